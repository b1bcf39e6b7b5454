"""The independent runs of one analysis, each on a worker.

Every block of generations returns the run's snapshot, so any worker can make the next one, and a lost worker costs only
the block that it was making. The worker also keeps the sampler, which is quicker than restoring it.
"""

import math
import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from signal import SIGINT
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.errors import Unanswered
from phylomc.execution.cluster.executor import LONG_PATIENCE, SHORT_PATIENCE, Cluster
from phylomc.execution.runs import start_sampler
from phylomc.execution.signals import deferred_signals
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.sampler import Sampler
from phylomc.mcmc.snapshot import Snapshot, take_snapshot
from phylomc.mcmc.warmup import warm_up

SHORTEST_BLOCK_SECONDS, LONGEST_BLOCK_SECONDS = 2.0, 30.0
BLOCK_PER_OVERHEAD = 20  # so that a slow network takes no more than a twentieth of the time
KEPT_SECONDS = 120.0  # a worker forgets a sampler that nobody comes back for

_kept: dict[str, tuple[Sampler, threading.Timer]] = {}  # on a worker, by the key of the block that it last made


class _Start(NamedTuple):
    problem: Problem
    seed: int
    run: int
    snapshot: Snapshot | None


class _Block(NamedTuple):
    worker: str
    key: str
    samples: NDArray[np.void]
    snapshot: Snapshot
    seconds: float


def _make_block(start: _Start | str, until: int, spacing: int) -> _Block | None:
    """On a worker. `start` may be the key of the block before; the answer is None if this worker does not have it."""
    from distributed import get_worker

    began = time.monotonic()
    if isinstance(start, _Start):
        sampler = start_sampler(*start)
    elif kept := _kept.pop(start, None):
        sampler, timer = kept
        timer.cancel()
    else:
        return None
    samples, key = sampler.advance(until, spacing), uuid.uuid4().hex
    timer = threading.Timer(KEPT_SECONDS, _kept.pop, (key, None))
    timer.daemon = True
    _kept[key] = sampler, timer
    timer.start()
    return _Block(get_worker().address, key, samples, take_snapshot(sampler), time.monotonic() - began)


@dataclass
class _Run:
    start: _Start
    worker: str | None = None
    key: str | None = None  # under which that worker keeps its sampler


class ClusterRuns:
    def __init__(
        self,
        cluster: Cluster,
        max_seconds: float | None,
        problem: Problem,
        seed: int,
        snapshots: Sequence[Snapshot | None],
    ) -> None:
        self._cluster = cluster
        self._runs = [_Run(_Start(problem, seed, run, snapshot)) for run, snapshot in enumerate(snapshots)]
        self._overhead = 0.0
        self._has_answered = False  # the first block builds the start trees, or rebuilds the chains of a resumed run
        self.block_seconds = SHORTEST_BLOCK_SECONDS
        cluster.await_worker(max_seconds)
        self._place()
        allowed = max_seconds or math.inf
        deadline = time.monotonic() + allowed
        for ready in [cluster.submit_to(run.worker, partial(warm_up, problem.arithmetic)) for run in self._runs]:
            cluster.result(ready, deadline)
        self.started = time.monotonic()
        self._deadline = self.started + allowed

    def _place(self) -> None:
        """A run stays where it is, unless its worker is gone or crowded and another has a thread to spare."""
        spare = Counter(self._cluster.workers())
        unplaced = []
        for run in self._runs:
            if run.worker and spare[run.worker] > 0:
                spare[run.worker] -= 1
            else:
                unplaced.append(run)
        threads = list(spare.elements())
        for run in unplaced:
            if run.worker not in spare:
                run.worker = run.key = None
        random.Random().shuffle(threads)  # other analyses may share the cluster
        for run, worker in zip(unplaced, threads, strict=False):
            run.worker, run.key = worker, None

    def advance(self, until: int, spacing: int) -> list[NDArray[np.void]]:
        """If it raises `Unanswered`, the snapshots are still those from before it."""
        began = time.monotonic()
        with deferred_signals() as signals:
            blocks = self._make_blocks(until, spacing, signals)
        if blocks is None:
            raise Unanswered("stopped by a signal")
        for run, block in zip(self._runs, blocks, strict=True):
            run.worker, run.key = block.worker, block.key
            run.start = run.start._replace(snapshot=block.snapshot)
        self._has_answered = True
        self._adapt_block_seconds(time.monotonic() - began - max(block.seconds for block in blocks))
        return [block.samples for block in blocks]

    def _adapt_block_seconds(self, overhead: float) -> None:
        """To the smaller of the last two overheads, so that one delay lengthens no block."""
        usual = min(overhead, self._overhead)
        self._overhead = overhead
        self.block_seconds = min(max(SHORTEST_BLOCK_SECONDS, BLOCK_PER_OVERHEAD * usual), LONGEST_BLOCK_SECONDS)

    def _make_blocks(self, until: int, spacing: int, signals: list[int]) -> list[_Block] | None:
        """One for each run, or None after a signal, which does not wait for workers that may never answer."""

        def submit(run: _Run) -> Future[_Block | None]:
            return self._cluster.submit_to(run.worker, partial(_make_block, run.key or run.start, until, spacing))

        self._place()
        is_first = not self.snapshots()
        patience = SHORT_PATIENCE + self.block_seconds if self._has_answered else LONG_PATIENCE
        pending = {submit(run): run for run in self._runs}
        blocks = {}
        while pending:
            if signals and is_first:  # there is nothing to save
                raise KeyboardInterrupt if signals[0] == SIGINT else SystemExit(128 + signals[0])
            if signals:
                return None
            for future in self._cluster.finished(pending, self._deadline, patience):
                run = pending.pop(future)
                if block := future.result():
                    blocks[run.start.run] = block
                else:
                    run.worker = run.key = None
                    pending[submit(run)] = run
        return [blocks[run] for run in range(len(blocks))]

    def snapshots(self) -> list[Snapshot]:
        return [run.start.snapshot for run in self._runs if run.start.snapshot is not None]

    def close(self) -> None:
        self._runs = []
