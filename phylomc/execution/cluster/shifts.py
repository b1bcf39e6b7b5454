"""Work on a run folder, done on a cluster with no shared file system.

It goes in shifts. A worker gets the folder's checkpoints, resumes from them in a temporary folder as it would from any
other, and sends back what changed. So any worker can take the next shift, and a lost one costs only its own.
"""

import math
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from phylomc.errors import InputError
from phylomc.execution.cluster.executor import LONG_PATIENCE, Cluster
from phylomc.store.transfer import Changes, Files, apply, changes_since, pack, unpack

T = TypeVar("T")
# Given a folder, the seconds to work for, and whether this is the last shift. It returns None if there is more to do.
Work = Callable[[Path, float, bool], T | None]

SHIFT_SHARE = 0.1  # of the time so far: long analyses have large checkpoints, and are slow to resume


def work_in_shifts(cluster: Cluster, work: Work[T], folder: Path, shortest: float, max_seconds: float | None) -> T:
    """Until `work` has a result. Hold the folder's lock meanwhile. A shift lasts at least `shortest` seconds."""
    allowed = max_seconds or math.inf
    spent = 0.0
    while True:
        seconds = max(shortest, SHIFT_SHARE * spent)
        left = allowed - spent
        working = cluster.submit(_work_shift, work, folder, pack(folder), min(seconds, left), left <= seconds)
        patience = LONG_PATIENCE + min(seconds, allowed)  # it may queue behind another shift
        changes, result = cluster.result(working, time.monotonic() + left, patience)
        apply(changes, folder)
        if result is not None:
            return result
        spent += seconds


def _work_shift(work: Work[T], home: Path, files: Files, seconds: float, is_last: bool) -> tuple[Changes, T | None]:
    """On a worker. Errors name the folder at `home`, which is the one that the user knows."""
    with tempfile.TemporaryDirectory(prefix="phylomc-") as temporary:
        path = Path(temporary)
        unpack(files, path)
        try:
            result = work(path, seconds, is_last)
        except InputError as error:
            raise InputError(str(error).replace(temporary, str(home))) from None
        return changes_since(files, path, with_results=result is not None), result
