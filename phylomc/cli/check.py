"""`phylomc check`: the preflight alone."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from phylomc.cli.options import AsJson, ModelString, Source

WithTiming = Annotated[
    bool | None,
    typer.Option("--timing/--no-timing", help="Sample for a second to estimate the time. By default, unless --json."),
]


def check(source: Source, model: ModelString = None, as_json: AsJson = False, timing: WithTiming = None) -> None:
    """Read the data and settings, and report what a run would analyse."""
    from phylomc.api import check as api

    preflight = api.check(source, model=model, timing=not as_json if timing is None else timing)
    print(json.dumps(asdict(preflight), indent=1) if as_json else preflight)
