"""How long a run will still take. It is only ever shown: nothing that a run does depends on it."""

import math
from collections import deque

from phylomc.jobs.posterior.stopping import StoppingRule
from phylomc.store.folder import Position

FIRST_PREVIEW = 1 / 16  # of the way to the first check; before that a run shows only its burn-in
FIRST_PREVIEW_SECONDS = 1.0  # of this command's sampling
PREVIEW_GROWTH = 1.4  # of the run, from one diagnosis to a preview, at least
PREVIEW_SHARE = 0.02  # of the time, at most
DISCOUNT = 0.7  # a power: errors fall faster than a shortfall supposes, while the burn-in fades and the moves adapt
RECENT = 0.25  # the share of this command's generations that gives the pace, as the first ones are slower


class Forecast:
    """A *preview* is a diagnosis between checks, which is made for this alone."""

    def __init__(self, rule: StoppingRule, position: Position) -> None:
        self._rule, self._position = rule, position
        self._resumed_at = position.generation
        self._marks: deque[tuple[int, float]] = deque()  # the generation and the seconds, after recent blocks
        self._goal: float | None = None  # the generation by which the run should converge
        self._preview_generation, self._preview_seconds = FIRST_PREVIEW * rule.first_check, math.inf

    @property
    def wants_preview(self) -> bool:
        position = self._position
        is_due = position.generation >= self._preview_generation and position.seconds >= self._preview_seconds
        return self._rule.stops_by_itself and is_due

    def note_diagnosis(self, shortfall: float, seconds_taken: float) -> None:
        position = self._position
        self._goal = position.generation * shortfall**DISCOUNT
        self._preview_generation = PREVIEW_GROWTH * position.generation
        self._preview_seconds = position.seconds + seconds_taken / PREVIEW_SHARE

    def note_block(self) -> None:
        generation, marks = self._position.generation, self._marks
        if not marks:
            self._preview_seconds = self._position.seconds + FIRST_PREVIEW_SECONDS
        marks.append((generation, self._position.seconds))
        while len(marks) > 2 and generation - marks[1][0] >= RECENT * (generation - self._resumed_at):
            marks.popleft()

    def seconds_left(self) -> float | None:
        """None until there is a pace, and an idea of where the run ends."""
        if len(self._marks) < 2 or (end := self.last_generation()) is None:
            return None
        (earlier, earlier_seconds), (generation, seconds) = self._marks[0], self._marks[-1]
        return max(0.0, end - generation) * (seconds - earlier_seconds) / (generation - earlier)

    def last_generation(self) -> float | None:
        """A run can end only at a check, so this is the first of those that lies past the goal."""
        rule = self._rule
        if not rule.stops_by_itself:
            return rule.last_generation
        if self._goal is None:
            return None
        check, goal = max(self._position.next_check, rule.first_check), min(self._goal, rule.last_generation)
        while check < goal < math.inf:
            check = rule.check_after(check, goal / check)
        return min(check, rule.last_generation)
