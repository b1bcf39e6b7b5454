"""Where one analysis is computed: in threads of this process, or on a cluster. Its results are the same."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from phylomc.config import McmcConfig
from phylomc.execution.cluster import Cluster
from phylomc.execution.cluster.runs import ClusterRuns
from phylomc.execution.resources import memory_available, usable_cores
from phylomc.execution.runs import Runs, ThreadedRuns
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.snapshot import Snapshot


class Backend(Protocol):
    own_cores: int  # of this machine, for the runs

    def start_runs(self, problem: Problem, seed: int, snapshots: Sequence[Snapshot | None]) -> Runs:
        """One independent run for each snapshot; None starts a new one."""

    def await_workers(self) -> None:
        """Wait until tasks can start. The time limit that `watch` keeps counts from then."""

    def executor(self, task_bytes: int) -> AbstractContextManager[Executor]:
        """For tasks that are picklable and safe to repeat, each of which takes about this much memory."""

    def watch(self) -> None:
        """Call it often while waiting for tasks. It raises `Unanswered` if they will not end within the time limit."""


def backend_for(mcmc: McmcConfig, cluster: Cluster | None = None) -> Backend:
    return ClusterBackend(cluster, mcmc.max_seconds) if cluster else ThreadBackend(usable_cores(mcmc.cores))


class ThreadBackend:
    def __init__(self, cores: int) -> None:
        self.own_cores = cores

    def start_runs(self, problem: Problem, seed: int, snapshots: Sequence[Snapshot | None]) -> Runs:
        return ThreadedRuns(problem, seed, snapshots, self.own_cores)

    def await_workers(self) -> None:
        """Threads are always at hand."""

    def executor(self, task_bytes: int) -> AbstractContextManager[Executor]:
        room = memory_available() // (2 * task_bytes)
        return ThreadPoolExecutor(max(1, min(self.own_cores, room)))

    def watch(self) -> None:
        """Threads always answer."""


class ClusterBackend:
    own_cores = 0

    def __init__(self, cluster: Cluster, max_seconds: float | None) -> None:
        self._cluster = cluster
        self._max_seconds = max_seconds
        self._deadline = math.inf

    def start_runs(self, problem: Problem, seed: int, snapshots: Sequence[Snapshot | None]) -> Runs:
        return ClusterRuns(self._cluster, self._max_seconds, problem, seed, snapshots)

    def await_workers(self) -> None:
        self._cluster.await_worker(self._max_seconds)
        self._deadline = time.monotonic() + (self._max_seconds or math.inf)

    def executor(self, task_bytes: int) -> AbstractContextManager[Executor]:
        return nullcontext(self._cluster)  # it outlives this analysis

    def watch(self) -> None:
        self._cluster.watch(self._deadline)
