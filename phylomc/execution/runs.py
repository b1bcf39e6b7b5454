"""The independent runs of an analysis, advanced together."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from phylomc.likelihood.layout import useful_threads
from phylomc.likelihood.team import at_work
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.sampler import Sampler
from phylomc.mcmc.snapshot import Snapshot, restore_snapshot, take_snapshot
from phylomc.mcmc.warmup import warm_up_team

SLOW_ROUND_SECONDS = 1e-3  # below this, handing chains to threads at every swap costs more than it gains


class Runs(Protocol):
    """The independent runs of one analysis. Wherever they are, their samples are the same."""

    started: float  # by time.monotonic: when work on the runs began, after any wait for machines
    block_seconds: float  # how long a call of `advance` should take

    def advance(self, until: int, spacing: int) -> list[NDArray[np.void]]:
        """`Sampler.advance` for each run."""

    def snapshots(self) -> list[Snapshot]: ...

    def close(self) -> None: ...


def start_sampler(problem: Problem, seed: int, run: int, snapshot: Snapshot | None) -> Sampler:
    sampler = Sampler(problem, np.random.SeedSequence(seed, spawn_key=(run,)))
    if snapshot is not None:
        restore_snapshot(sampler, snapshot)
    return sampler


def team_size(problem: Problem, cores: int) -> int:
    """The threads that share a chain's likelihood, in a run with so many cores."""
    return max(min(cores, useful_threads(problem.model)), 1) if problem.chains == 1 and problem.power > 0 else 1


class ThreadedRuns:
    """Runs in threads. With more cores than runs, each run's chains get threads too, or its one chain does."""

    block_seconds = 1.0  # runs wait for each other at the end of each block

    def __init__(self, problem: Problem, seed: int, snapshots: Sequence[Snapshot | None], cores: int) -> None:
        runs = len(snapshots)
        self._team_size = team_size(problem, cores // runs)
        if self._team_size > 1:
            warm_up_team(problem.arithmetic)
        self.started = time.monotonic()
        self._run_threads = ThreadPoolExecutor(min(cores, runs))
        self._chain_threads = ThreadPoolExecutor(cores) if cores > runs and problem.chains > 1 else None
        self._rounds_are_slow = False
        self._samplers = list(
            self._run_threads.map(lambda run: start_sampler(problem, seed, run, snapshots[run]), range(runs))
        )

    def advance(self, until: int, spacing: int) -> list[NDArray[np.void]]:
        threads = self._chain_threads if self._rounds_are_slow else None
        first = self._samplers[0]
        rounds = (until - first.generation) / first.run.round_length
        started = time.perf_counter()

        def advance(sampler: Sampler) -> NDArray[np.void]:
            with at_work(sampler.team, self._team_size):
                return sampler.advance(until, spacing, threads)

        samples = list(self._run_threads.map(advance, self._samplers))
        if rounds >= 4 and threads is None:
            self._rounds_are_slow = time.perf_counter() - started > rounds * SLOW_ROUND_SECONDS
        return samples

    def snapshots(self) -> list[Snapshot]:
        return [take_snapshot(sampler) for sampler in self._samplers]

    def close(self) -> None:
        self._run_threads.shutdown()
        if self._chain_threads is not None:
            self._chain_threads.shutdown()
