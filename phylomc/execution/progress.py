"""Tell the user how a long job is going, on stderr: a bar on a terminal, sparse lines in a log."""

import sys
import time
from datetime import timedelta
from typing import Self, TextIO, cast

from phylomc.execution.streams import Unfailing

FIRST_LINE_SECONDS = 5.0
LONGEST_SILENCE_SECONDS = 600.0


def _stderr() -> TextIO:
    return cast(TextIO, Unfailing(sys.stderr))


def clock_time(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9))))


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self.quiet, self._started = quiet, time.monotonic()
        self._next_line = FIRST_LINE_SECONDS
        self._bar = None
        if not quiet and _stderr().isatty():
            from rich import console, progress

            columns = progress.BarColumn(20), progress.TextColumn("{task.description}", markup=False)
            self._bar = progress.Progress(*columns, console=console.Console(file=_stderr()), transient=True)
            self._task = self._bar.add_task("starting", total=1.0)

    def __enter__(self) -> Self:
        self._started = time.monotonic()  # compiling is no guide to the time left
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def say(self, message: str) -> None:
        if not self.quiet:
            print(message, file=_stderr(), flush=True)

    def update(self, done: float | None, seconds_left: float | None, status: str) -> None:
        """`done` is a share from 0 to 1. Either number is None while it is not known."""
        left = "" if seconds_left is None else f", about {clock_time(seconds_left)} left"
        text, elapsed = status if done is None else f"{done:.0%}{left}: {status}", time.monotonic() - self._started
        if self._bar:
            self._bar.update(self._task, completed=done or 0.0, description=text)
        elif elapsed >= self._next_line:
            self._next_line = elapsed + min(elapsed, LONGEST_SILENCE_SECONDS)
            self.say(text)
