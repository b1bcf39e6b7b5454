"""Metropolis coupling, with non-reversible swaps (Syed et al. 2022) on a ladder that tunes itself.

Even and odd pairs of rungs take turns to swap, so a state tends to keep its direction along the ladder.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import Generator, uniform
from phylomc.target.acceptance import accepts

SWAP_RATE = 0.3  # what each gap is tuned toward
FIRST_GAP = 0.2
LARGEST_GAP = 0.7  # between the logs of neighbouring powers
UNSEEN, RISING, FALLING = 0, 1, 2


class Ladder(Struct):
    power: Floats  # of each rung; the first is the cold one
    gap: Floats
    chain_at: Ints  # each rung
    heading: Ints  # of each chain
    tried: Ints  # swaps, for each gap
    accepted: Ints
    round_trips: int = 0
    rng: Generator


def new_ladder(chains: int, cold_power: float, rng: Generator, temperature: float | None = None) -> Ladder:
    """With a `temperature`, rung i starts at the power 1 / (1 + i * temperature), as in MrBayes."""
    rungs = np.arange(chains)
    heat = np.log1p(temperature * rungs) if temperature else FIRST_GAP * rungs
    return Ladder(
        power=cold_power * np.exp(-heat),
        gap=np.diff(heat) if temperature else np.full(chains - 1, FIRST_GAP),
        chain_at=np.arange(chains),
        heading=np.full(chains, UNSEEN),
        tried=np.zeros(chains - 1, np.int64),
        accepted=np.zeros(chains - 1, np.int64),
        rng=rng,
    )


@kernel
def accepts_swap(
    power: float, other_power: float, log_likelihood: float, other_log_likelihood: float, draw: float
) -> bool:
    """Whether two chains trade powers."""
    return accepts(other_log_likelihood - log_likelihood, 0.0, 0.0, power - other_power, draw)


@kernel
def swap_round(ladder: Ladder, log_likelihoods: Floats, round_number: int) -> None:
    """Try the pairs whose turn it is, given each chain's log likelihood."""
    chain_at, gaps = ladder.chain_at, len(ladder.gap)
    for rung in range(round_number % min(2, gaps), gaps, 2):
        colder, hotter = chain_at[rung], chain_at[rung + 1]
        powers, draw = (ladder.power[rung], ladder.power[rung + 1]), uniform(ladder.rng)
        swapped = accepts_swap(powers[0], powers[1], log_likelihoods[colder], log_likelihoods[hotter], draw)
        if swapped:
            chain_at[rung], chain_at[rung + 1] = hotter, colder
        ladder.tried[rung] += 1
        ladder.accepted[rung] += swapped
        nudge = (swapped - SWAP_RATE) / (ladder.tried[rung] + 100.0) ** 0.7
        ladder.gap[rung] = min(ladder.gap[rung] * math.exp(nudge), LARGEST_GAP)
    for rung in range(gaps):
        ladder.power[rung + 1] = ladder.power[rung] * math.exp(-ladder.gap[rung])
    ladder.round_trips += ladder.heading[chain_at[0]] == FALLING
    ladder.heading[chain_at[0]] = RISING
    if ladder.heading[chain_at[gaps]] == RISING:
        ladder.heading[chain_at[gaps]] = FALLING
