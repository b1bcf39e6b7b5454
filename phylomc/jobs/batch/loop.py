"""Keep a runner busy until every alignment has an outcome."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path

from phylomc.arguments import with_spelling
from phylomc.config import Config
from phylomc.errors import InputError, Unanswered
from phylomc.execution.cluster import ClusterError
from phylomc.execution.progress import Progress
from phylomc.execution.signals import deferred_signals
from phylomc.jobs.batch.outcome import Outcome, write_table
from phylomc.jobs.batch.rows import is_current
from phylomc.jobs.batch.runners import Runner

MOST_AT_ONCE = 500  # each holds a lock file open, and 1,024 open files is a common limit


def run_all(
    jobs: Sequence[Outcome],
    config_of: Callable[[Outcome], Config],
    runner: Runner,
    folder: Path,
    overwrite: bool,
    progress: Progress,
) -> list[Outcome]:
    """`jobs` are the table's rows before any work. The table is rewritten as analyses end."""

    def attempt(job: Outcome) -> Outcome:
        try:
            return replace(runner.run(config_of(job), overwrite), source=job.source)
        except (ClusterError, Unanswered):
            raise
        except Exception as error:
            message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return Outcome(job.folder, "failed", source=job.source, message=message)

    outcomes = list(jobs)
    waiting = deque(range(len(jobs)))
    started = time.monotonic()
    running: dict[Future[Outcome], int] = {}
    with ThreadPoolExecutor(MOST_AT_ONCE) as threads, progress:
        try:
            write_table(folder, outcomes)
            while waiting or running:
                capacity = min(max(runner.capacity(), 1), MOST_AT_ONCE)
                while waiting and len(running) < capacity:
                    running[threads.submit(with_spelling(partial(attempt, jobs[waiting[0]])))] = waiting[0]
                    waiting.popleft()
                ended = wait(running, timeout=1.0, return_when=FIRST_COMPLETED).done
                for future in ended:
                    outcome = outcomes[running.pop(future)] = future.result()
                    _announce(outcome, progress)
                if ended:
                    write_table(folder, outcomes)
                done = len(jobs) - len(waiting) - len(running)
                _show_progress(done, len(jobs), time.monotonic() - started, progress)
        finally:
            with deferred_signals():
                runner.stop()
                if running:
                    write_table(folder, _after_stop(outcomes, running))
    return outcomes


def _announce(outcome: Outcome, progress: Progress) -> None:
    if outcome.status == "failed":
        progress.say(f"{outcome.folder.stem} failed: {outcome.message}")
    elif outcome.notes:
        progress.say(f"{outcome.folder.stem}: {outcome.notes}")


def _show_progress(done: int, total: int, seconds: float, progress: Progress) -> None:
    seconds_left = seconds * (total - done) / done if done else None
    progress.update(done / total, seconds_left, f"{done:,} of {total:,} alignments done")


def _after_stop(outcomes: Sequence[Outcome], running: Mapping[Future[Outcome], int]) -> list[Outcome]:
    """An analysis that was cut short has not failed. It is unfinished, unless it was only being summarised again."""
    rows = list(outcomes)
    for future, number in running.items():
        row = rows[number]
        if future.exception() is None and future.result().status != "failed":
            rows[number] = future.result()
        elif not is_current(row):
            rows[number] = Outcome(row.folder, "unfinished", source=row.source)
    return rows
