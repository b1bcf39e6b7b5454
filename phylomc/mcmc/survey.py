"""What a run makes of its scout's climbs: which end on other peaks, and whether the chain can reach those.

A climb that ends with something foreign to the chain is polished, and a probe then sets out from it with the run's own
moves. If the probe soon comes back, the way is open. As the flow between two regions is the same in both directions, a
region that is quickly left and never entered has next to no probability. If it stays, and its peak is not far lower,
that peak and the nearest one of the chain's are given to `peak_jump`. It remains a *rival*, which forbids the verdict
"Converged", until the chain has been there or probes do come back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from phylomc.approximations.peak_table import MOST_PEAKS, Peaks
from phylomc.compiled import Ints
from phylomc.mcmc.discoveries import Discoveries
from phylomc.mcmc.probe import Probe
from phylomc.mcmc.schema import ChainStates, joined
from phylomc.mcmc.visited import Visited
from phylomc.models.model import Model
from phylomc.tree.splits import split_keys

FIRST_REVIEW = 384  # in rounds: by then the chain has a history to compare with
FEWEST_ROUNDS, FEWEST_CLIMBS = 2048, 28  # before a run is believed; the scout's own pace makes so many by then
SHARE = 0.25  # the most work that probes may do, beside the run's since then
SETTLING_ROUNDS = 4  # for a polished state to become a sample of its own peak
PROBING_ROUNDS = 16
PROBING_SHARE = 1 / 128  # of the run's rounds, if that is more: what is left so soon has about that probability at most
RETURNS_NEEDED = 2  # in a row, to clear a rival: one could be luck
REPEATS = 3  # of climbs with the same foreign splits, so many are probed
MARGIN = 15.0  # in log units. A peak may be this much lower and still compete, if it is a plateau of many topologies
SAME_PEAK = 0.1  # the relative difference of their values, and of their tree lengths


class Finding(Enum):
    RETURNED = auto()
    FAR_LOWER = auto()
    RIVAL = auto()


@dataclass
class Survey:
    """All of it is stored in checkpoints."""

    peaks: Peaks
    rivals: ChainStates
    returns: Ints  # for each rival, how many probes in a row have come back
    learnt_at: Ints  # for each climb, the round from which the chain could jump to it
    reviewed: int = 0  # climbs
    wanted: int = 0  # climbs, as the discoveries so far demand
    discovered_at: int = 0  # the round in which the chain first had the last of them
    lag: int = 0  # how many generations the scout was behind the run at the last adaptation
    work: int = 0  # of the probes, in rounds

    def review(
        self,
        model: Model,
        history: ChainStates,
        rounds: int,
        climbs: list[ChainStates],
        probe: Callable[[], Probe] | None,
        pace: float = 1.0,
    ) -> None:
        """`history` is evenly spaced over the run's `rounds`, and `climbs` has the states kept of each.

        The probes get their share of `pace` times those rounds. A time tree has none, since it cannot be polished.
        """
        self.learnt_at = np.append(self.learnt_at, np.full(len(climbs) - len(self.learnt_at), rounds))
        if rounds < FIRST_REVIEW or not climbs:
            return
        discoveries = Discoveries(history, rounds, climbs, self.learnt_at)
        self.wanted, self.discovered_at = discoveries.climbs_wanted, max(self.discovered_at, discoveries.last_round)
        allowance = int(SHARE * (pace * rounds - FIRST_REVIEW)) - self.work
        if probe is None:
            self.reviewed = len(climbs)
        elif self.reviewed < len(climbs) or len(self.returns):
            review = _Review(self, Visited(history, model), probe, rounds, allowance)
            review.try_rivals()
            review.try_climbs(climbs)
            self.work += review.work

    def add_peaks(self, *peaks: Peaks) -> None:
        """They replace any that are the same. The lowest of the others make room."""
        for peak in peaks:
            self.peaks = joined(peak, self.peaks.take(np.flatnonzero(~_is_same(self.peaks, peak))))
        worth = self.peaks.log_mass.copy()
        worth[: len(peaks)] = math.inf
        self.peaks = self.peaks.take(np.argsort(-worth, kind="stable")[:MOST_PEAKS])


def _is_same(peaks: Peaks, peak: Peaks) -> NDArray[np.bool_]:
    has_topology = (np.sort(split_keys(peaks.parent)) == np.sort(split_keys(peak.parent))).all(axis=1)
    has_values = np.isclose(peaks.values, peak.values, rtol=SAME_PEAK).all(axis=1)
    return has_topology & has_values & np.isclose(peaks.length.sum(axis=1), peak.length.sum(), rtol=SAME_PEAK)


class _Review:
    """The probing that follows one adaptation."""

    def __init__(
        self, survey: Survey, visited: Visited, new_probe: Callable[[], Probe], rounds: int, allowance: int
    ) -> None:
        self._survey, self._visited, self._new_probe, self._allowance = survey, visited, new_probe, allowance
        self._longest_walk = max(PROBING_ROUNDS, int(PROBING_SHARE * rounds))
        self._probe: Probe | None = None

    @property
    def work(self) -> int:
        return self._probe.rounds if self._probe else 0

    def try_rivals(self) -> None:
        """Those that have waited longest come first."""
        survey = self._survey
        for _ in range(len(survey.returns)):
            rival, returns = survey.rivals.take(slice(1)), survey.returns[0]
            if is_lacking := bool(self._visited.lacking(rival)):
                if 2 * self.work >= self._allowance:  # the rest is for new climbs
                    return
                finding, reached = self._try(rival)
                rival, returns = (reached, 0) if finding is Finding.RIVAL else (rival, returns + 1)
            survey.rivals, survey.returns = survey.rivals.take(slice(1, None)), survey.returns[1:]
            if is_lacking and returns < RETURNS_NEEDED:
                self._add_rival(rival, returns)

    def try_climbs(self, climbs: list[ChainStates]) -> None:
        """One that ends with the same foreign splits as several before it, and with nothing else, tells nothing new."""
        ends = joined(*(climb.take(slice(-1, None)) for climb in climbs))
        signatures = self._visited.signatures(ends)
        for number in range(self._survey.reviewed, len(climbs)):
            end, repeats = ends.take(slice(number, number + 1)), np.sum(signatures[:number] == signatures[number])
            if (signatures[number] and repeats < REPEATS) or self._visited.outlying(end):
                if self.work >= self._allowance:
                    return
                finding, reached = self._try(end)
                if finding is Finding.RIVAL:
                    self._add_rival(reached, 0)
            self._survey.reviewed += 1

    def _add_rival(self, rival: ChainStates, returns: int) -> None:
        survey = self._survey
        survey.rivals, survey.returns = joined(survey.rivals, rival), np.append(survey.returns, returns)

    def _try(self, state: ChainStates) -> tuple[Finding, ChainStates]:
        """What a probe finds that sets out from there, and where it ends."""
        probe = self._probe = self._probe or self._new_probe()
        visited = self._visited
        probe.polish(state)
        lacking, slow, has_returned = visited.lacking(probe.state), visited.slow(probe.state), False
        walk = chain(probe.walk(SETTLING_ROUNDS, may_jump=False), probe.walk(self._longest_walk, may_jump=True))
        for rounds, state in enumerate(walk, 1):
            lacking, slow = lacking & visited.lacking(state), slow & visited.slow(state)
            has_returned |= not lacking and visited.is_usual(state)
            if has_returned and not slow:
                return Finding.RETURNED, state
            if has_returned and rounds >= SETTLING_ROUNDS + PROBING_ROUNDS:
                break
        peak, nearest = probe.polish(state), probe.polish(visited.nearest(state, without=slow))
        if peak.log_mass[0] < nearest.log_mass[0] - MARGIN:
            return Finding.FAR_LOWER, state
        self._survey.add_peaks(nearest, peak)
        return Finding.RETURNED if has_returned else Finding.RIVAL, state
