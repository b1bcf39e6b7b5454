"""Moves on all of a skygrid's population sizes at once, which their random walk ties together."""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import bactrian, below, coin
from phylomc.moves.move import Acts, Move, Step
from phylomc.target.state import State


@kernel
def spread_sizes(state: State, parameter: int, step: float) -> float:
    """Multiply the walk's deviation by m, and stretch the K log sizes by as much about their mean, which stays.

    The ratio is m for the deviation and m ** (K - 1) for the logs. The product of the sizes does not change.
    """
    size, log_m = state.timed.prior.coalescent.size, step * bactrian(state.rng)
    sizes, mean = state.values[size.slot : size.slot + len(size.start)], 0.0
    for value in sizes:
        mean += math.log(value) / len(sizes)
    for epoch in range(len(sizes)):
        sizes[epoch] = math.exp(mean + math.exp(log_m) * (math.log(sizes[epoch]) - mean))
    state.values[state.spans.start[parameter]] *= math.exp(log_m)
    state.values_edited = True
    return len(sizes) * log_m


@kernel
def multiply_sizes(state: State, _: int, step: float) -> float:
    """Multiply those from a random epoch on, or up to it, by m. The ratio is m for each."""
    size, log_m = state.timed.prior.coalescent.size, step * bactrian(state.rng)
    epoch = below(state.rng, len(size.start))
    first, end = (0, epoch + 1) if coin(state.rng) else (epoch, len(size.start))
    for slot in range(size.slot + first, size.slot + end):
        state.values[slot] *= math.exp(log_m)
    state.values_edited = True
    return (end - first) * log_m


STEP = Step(0.3, 1e-4, 5.0)
SKYGRID_SPREAD = Move(
    "skygrid_spread", spread_sizes, Acts.PARAMETER, weight=3.0, step=STEP, whole_tree=True, is_irreducible=False
)
SKYGRID_STRETCH = Move(
    "skygrid_stretch",
    multiply_sizes,
    Acts.AGES,
    weight=10.0,
    step=STEP,
    when=lambda dating: "population_size" in dating.shifts,
    whole_tree=True,
    is_irreducible=False,
)
