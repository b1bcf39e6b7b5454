"""Default analyses of large published alignments: how long they take to converge, and what a second core gains.

    python -m benchmarks.published CONFIG... [--seconds 600] [--seed 1] [--parts converge threads]

`converge` runs each config on two cores until it stops by itself, or for --seconds. `threads` times the same rounds of
a single run on one core and on two, after its burn-in.
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Any

from benchmarks.programs import Bench, Outcome, benchmark, measure, row

BURN_IN_SECONDS = 10


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("configs", type=Path, nargs="+")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parts", nargs="+", choices=["converge", "threads"], default=["converge"])


def run(bench: Bench, config: Path, folder: Path, cores: int, **options: Any) -> Outcome:
    settings = {"output": ".", "seed": bench.options.seed, **options}
    script = f"import phylomc; phylomc.run({str(config.absolute())!r}, **{settings!r})"
    return measure([sys.executable, "-c", script], folder, cores)


def converge(bench: Bench) -> None:
    row("data", "seconds", "stopped", "generations", "largest standard error", "runs differ by", "MB", "verdict")
    for config in bench.options.configs:
        outcome = run(bench, config, bench.folder(), 2, max_seconds=bench.options.seconds)
        summary = outcome.record("summary.json")
        errors = summary["trees"]["largest_mcse"], summary["trees"]["largest_difference"]
        ending = summary["stopped"], summary["generations"]
        row(config.stem, outcome.wall_seconds, *ending, *errors, outcome.megabytes, summary["verdict"])


def threads(bench: Bench) -> None:
    row("data", "seconds on one core", "on two", "ratio")
    for config in bench.options.configs:
        start = run(bench, config, bench.folder(), 2, runs=1, max_seconds=BURN_IN_SECONDS)
        before, seconds = start.record(), []
        for cores in (1, 2):
            folder = Path(shutil.copytree(start.folder, bench.folder(), dirs_exist_ok=True))
            resumed = run(bench, config, folder, cores, runs=1, generations=2 * before["generations"])
            seconds.append(resumed.record()["seconds"] - before["seconds"])
        row(config.stem, *seconds, seconds[0] / seconds[1])


def main() -> None:
    with benchmark(__doc__, define) as bench:
        for part in bench.options.parts:
            {"converge": converge, "threads": threads}[part](bench)


if __name__ == "__main__":
    main()
