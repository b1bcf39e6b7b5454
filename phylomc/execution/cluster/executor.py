"""A Dask cluster as a `concurrent.futures.Executor`."""

import functools
import hashlib
import math
import pickle
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Collection
from concurrent import futures
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from phylomc.arguments import with_spelling
from phylomc.errors import InputError, Unanswered
from phylomc.execution.cluster.health import PAUSED, WorkerHealth
from phylomc.version import __version__

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")

LOOK_SECONDS = 1.0  # between questions to the scheduler
SCHEDULER_SECONDS = 60.0  # for its answer
SHORT_PATIENCE = 15.0  # seconds, for a call that is brief or has no fit worker
LONG_PATIENCE = 300.0  # for one that may have to compile, build start trees or make a report
LONGEST_QUIET = 120.0  # before the user hears of any wait

LOST = "the connection to the scheduler is lost. The same command resumes from the last checkpoint"


class ClusterError(InputError):
    """The cluster cannot be used, whatever the job."""


@functools.cache
def exact_version() -> str:
    """With a checksum of the source, since two commits can share a version number and still sample differently."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_text(encoding="utf-8").encode())
    return f"phylomc {__version__} (source {digest.hexdigest()[:8]})"


@dataclass
class _Call:
    pickled: bytes
    future: Future[Any] = field(default_factory=Future)
    # The newest attempt's. It is weak, since a cycle would keep finished results in the workers' memory.
    remote: Callable[[], Future[Any] | None] = lambda: None
    was_moved: bool = False

    def withdraw(self) -> None:
        if remote := self.remote():
            remote.cancel()


class Cluster(futures.Executor):
    """Calls must be picklable and safe to repeat: when a worker is lost or unfit, its calls go to another."""

    def __init__(self, client: "Client", say: Callable[[str], None]) -> None:
        self._client, self._say, self._health = client, say, WorkerHealth(say)
        self._pending: dict[str, _Call] = {}  # by the start of their keys in Dask
        self._is_shut = False
        self._looking = threading.RLock()
        self._looked = self._heard = self._complained = time.monotonic()

    def workers(self) -> dict[str, int]:
        """The threads of each worker that can take work, by its address. Tells the user of those that cannot."""
        with self._looking:
            if not self._health.has_had_workers:  # a wait in the cluster's queue is no worker's fault
                self._heard = time.monotonic()
            self._health.update(self._ask_scheduler("identity")["workers"])
            self._looked = time.monotonic()
            if self._health.unfit and self._health.threads:
                self._move_stranded_calls()
            return self._health.threads

    def watch(self, deadline: float, patience: float = LONG_PATIENCE) -> None:
        """Call it often while waiting. It reports a silence, and gives up once that has gone on past the deadline.

        `deadline` is by `time.monotonic`, and `patience` is how many seconds an answer may rightly take.
        """
        with self._looking:
            if time.monotonic() - self._looked >= LOOK_SECONDS:
                self.workers()
            if not self._health.has_had_workers:
                return
            now = time.monotonic()
            quiet = now - self._heard
            overdue = now - max(self._heard, deadline)
            silence = f"no worker has answered for {quiet:.0f} seconds"
            if overdue > (patience if self._health.threads else SHORT_PATIENCE):
                self._say(f"The time is up, and {silence}.")
                raise Unanswered("the workers did not answer within max_seconds; see their logs, and run it again")
            quiet_when_told = self._complained - self._heard
            if quiet > max(min(patience, LONGEST_QUIET), 2 * quiet_when_told):
                self._complained = now
                self._say(f"Still waiting: {silence}.")

    def result(self, future: Future[T], deadline: float, patience: float = LONG_PATIENCE) -> T:
        while not future.done():
            self.finished([future], deadline, patience)
        return future.result()

    def finished(self, pending: Collection[Future[T]], deadline: float, patience: float) -> set[Future[T]]:
        """Those that end within a moment. If none does, it keeps `watch`."""
        done = futures.wait(pending, LOOK_SECONDS, futures.FIRST_COMPLETED).done
        if not done:
            self.watch(deadline, patience)
        return done

    def await_worker(self, max_seconds: float | None) -> None:
        """Until one has a free thread. The time counts from when the cluster has any worker."""
        while not (self.workers() or self._health.unfit):
            self.watch(time.monotonic() if max_seconds else math.inf)
            time.sleep(LOOK_SECONDS)
        self.result(self.submit(int), time.monotonic() + (max_seconds or math.inf), SHORT_PATIENCE)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return self.submit_to(None, functools.partial(fn, *args, **kwargs))

    def submit_to(self, worker: str | None, function: Callable[[], T]) -> Future[T]:
        """Prefer the worker at this address."""
        name, call = f"phylomc-{uuid.uuid4().hex}", _Call(pickle.dumps(with_spelling(function)))
        if not self._pending:
            self._heard = time.monotonic()
        self._send(name, call, worker)
        call.future.add_done_callback(lambda _: self._pending.pop(name).withdraw())
        return call.future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._is_shut = True
        pending = [call.future for call in self._pending.copy().values()]
        for future in pending if cancel_futures else ():
            future.cancel()
        if wait:
            futures.wait(pending)

    def _send(self, name: str, call: _Call, worker: str | None) -> None:
        if self._is_shut or self._client.status != "running":
            raise ClusterError(LOST)
        avoiding_unfit = list(self._health.threads) if self._health.unfit else []
        preferred = [worker] if worker else avoiding_unfit
        place = {"workers": preferred, "allow_other_workers": True} if preferred else {}
        executor = self._client.get_executor(pure=False, **place)
        remote = executor.submit(_portable_call(name), exact_version(), call.pickled)
        call.remote = weakref.ref(remote)
        if not call.was_moved:
            self._pending[name] = call
        remote.add_done_callback(functools.partial(self._settle, call))

    def _settle(self, call: _Call, remote: Future[tuple[str, bytes | None]]) -> None:
        with suppress(RuntimeError):  # it is settled already
            if remote is call.remote() and call.future.set_running_or_notify_cancel():
                self._heard = time.monotonic()
                try:
                    call.future.set_result(_answer(remote))
                except BaseException as error:
                    call.future.set_exception(error)

    def _move_stranded_calls(self) -> None:
        """A call leaves a paused worker only once: it may be what fills each worker's memory."""
        for worker, keys in self._ask_scheduler("processing").items():
            for name in map(_call_name, keys if worker in self._health.unfit else ()):
                call = self._pending.get(name)
                if call and not (call.was_moved and self._health.unfit[worker] == PAUSED):
                    call.was_moved, stranded = True, call.remote()
                    self._send(name, call, None)
                    if stranded:
                        stranded.cancel()

    def _ask_scheduler(self, question: str) -> Any:
        """Dask's own methods wait for ever on a scheduler that is frozen."""
        if self._client.status == "running":
            with suppress(OSError):
                asking = getattr(self._client.scheduler, question)
                return self._client.sync(asking, callback_timeout=SCHEDULER_SECONDS)
        raise ClusterError(LOST)


def _call_name(key: object) -> str:
    """Dask's key for a task is our name for the call, `phylomc-HEX`, and then a token of its own."""
    return "-".join(str(key).split("-")[:2])


def _portable_call(name: str) -> Callable[[str, bytes], tuple[str, bytes | None]]:
    """Dask sends a nested function whole, so this one runs even where phylomc is missing or differs, and says so."""

    def phylomc_call(wanted: str, call: bytes) -> tuple[str, bytes | None]:
        try:
            from phylomc.execution.cluster import executor

            found = executor.exact_version()
        except ImportError as error:
            found = f"no working phylomc ({error})"
        return found, pickle.dumps(pickle.loads(call)()) if found == wanted else None

    phylomc_call.__name__ = name  # Dask starts the task's key with it
    return phylomc_call


def _answer(remote: Future[tuple[str, bytes | None]]) -> Any:
    from distributed import KilledWorker

    try:
        found, answer = remote.result()
    except futures.CancelledError:
        raise ClusterError(LOST) from None
    except KilledWorker as error:
        raise InputError(
            f"{error.allowed_failures + 1} workers died during one job, perhaps for lack of memory; see their logs. "
            "The same command resumes from the last checkpoint"
        ) from None
    if answer is None:
        raise ClusterError(
            f"a worker has {found}, but this machine has {exact_version()}. "
            "Install the same phylomc on every worker, and restart them"
        )
    return pickle.loads(answer)
