"""What is said of the time that a run will take, before it and during it."""

import json

import pytest
from typer.testing import CliRunner

import phylomc
from phylomc.cli import app
from phylomc.config import McmcConfig
from phylomc.execution.progress import Progress
from phylomc.jobs.posterior import forecast, timing
from phylomc.jobs.posterior.forecast import Forecast
from phylomc.jobs.posterior.stopping import StoppingRule
from phylomc.store.folder import Position
from tests.runner.jobs import ALIGNMENT, run, traces

RULE = StoppingRule(McmcConfig(), 50)


class Shown(Progress):
    def __init__(self):
        super().__init__()
        self.updates = []

    def update(self, *update):
        self.updates.append(update)


def forecast_after(blocks, rule=RULE):
    """Each block is a generation and the seconds by then."""
    position = Position(1, "float32", 10)
    made = Forecast(rule, position)
    for position.generation, position.seconds in blocks:
        made.note_block()
    return made


def test_nothing_is_promised_before_a_diagnosis_and_no_end_before_the_first_check():
    made = forecast_after([(1000, 1.0), (2000, 2.0)])
    assert made.seconds_left() is None
    made.note_diagnosis(0.5, 0.0)
    assert made.seconds_left() == pytest.approx((RULE.first_check - 2000) / 1000)


def test_a_run_that_is_far_from_converging_is_not_said_to_end_at_its_next_check():
    made = forecast_after([(1000, 1.0), (RULE.first_check - 1, 2.0)])
    made.note_diagnosis(10.0, 0.0)
    assert 3 < made.last_generation() / RULE.first_check < 12


def test_the_pace_is_that_of_recent_blocks():
    blocks = [(100, 50.0), *((1000 * second, 100.0 + second) for second in range(1, 9))]
    assert forecast_after(blocks, StoppingRule(McmcConfig(generations=10_000), 50)).seconds_left() == pytest.approx(2)


def test_a_costly_diagnosis_puts_off_the_next_preview():
    position = Position(1, "float32", 10, generation=RULE.first_check, seconds=10.0)
    made = Forecast(RULE, position)
    made.note_diagnosis(2.0, seconds_taken=1.0)
    position.generation, position.seconds = 2 * position.generation, 20.0
    assert not made.wants_preview
    position.seconds = 100.0
    assert made.wants_preview


def test_previews_change_neither_the_samples_nor_the_end(out, tmp_path, monkeypatch):
    monkeypatch.setattr(StoppingRule, "first_check", 100_000)
    monkeypatch.setattr(forecast, "FIRST_PREVIEW_SECONDS", 0.0)
    monkeypatch.setattr(forecast, "PREVIEW_SHARE", 1e9)
    settings, shown = {"generations": "auto", "precision": 0.05}, Shown()
    watched = run(out, progress=shown, **settings)
    unwatched = run(tmp_path / "quiet", progress=Progress(quiet=True), **settings)
    assert watched.generations == unwatched.generations >= 100_000 and traces(out) == traces(tmp_path / "quiet")
    assert any(status.endswith("looking for other peaks") for *_, status in shown.updates)
    assert shown.updates[0][:2] == (None, None) and all(done is None or done < 1 for done, *_ in shown.updates)


def test_check_says_what_its_time_is_for(monkeypatch):
    monkeypatch.setattr(timing, "MEASURED_SECONDS", 0.01)
    assert phylomc.check(ALIGNMENT).timing is None
    auto = phylomc.check(ALIGNMENT, timing=True)
    assert auto.timing.generations == StoppingRule(McmcConfig(), 5).first_check
    assert auto.timing.seconds > auto.timing.generations / auto.timing.generations_per_second
    assert "cannot stop sooner" in auto.notes[-1]
    fixed = phylomc.check(ALIGNMENT, timing=True, generations=10**12, max_seconds=60).notes[-1]
    assert "for 1,000,000,000,000 generations" in fixed and "after 0:01:00" in fixed and "sooner" not in fixed


def test_the_command_measures_unless_a_program_reads_it(monkeypatch):
    def check(*options):
        return CliRunner().invoke(app, ["check", str(ALIGNMENT), *options]).stdout

    monkeypatch.setattr(timing, "MEASURED_SECONDS", 0.01)
    assert "\nTime: " in check() and "Time: " not in check("--no-timing")
    assert json.loads(check("--json"))["timing"] is None
    assert json.loads(check("--json", "--timing"))["timing"]["seconds"] > 0
