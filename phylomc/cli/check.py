"""`phylomc check`: the preflight alone."""

import json
from dataclasses import asdict
from typing import Annotated, Any

import typer

from phylomc.cli.options import AsJson, ClockName, DatePattern, Dates, ModelString, Source, TreePriorName

WithTiming = Annotated[
    bool | None,
    typer.Option("--timing/--no-timing", help="Sample for a second to estimate the time. By default, unless --json."),
]


def check(
    source: Source,
    model: ModelString = None,
    dates: Dates = None,
    date_pattern: DatePattern = None,
    clock: ClockName = None,
    tree_prior: TreePriorName = None,
    as_json: AsJson = False,
    timing: WithTiming = None,
) -> None:
    """Read the data and settings, and report what a run would analyse."""
    from phylomc.api import check as api

    options: dict[str, Any] = {"dates": dates, "date_pattern": date_pattern, "clock": clock, "tree_prior": tree_prior}
    preflight = api.check(source, model=model, timing=not as_json if timing is None else timing, **options)
    print(json.dumps(asdict(preflight), indent=1) if as_json else preflight)
