"""Time `phylomc ml` beside IQ-TREE, on one core each, and compare the log likelihoods that they reach.

    python -m benchmarks.ml FOLDER [--sets dna150 200x1000 50x300x16] [--seeds 1]

A set is either NAME.json in FOLDER, a config with an alignment, a model and perhaps partitions, or TAXAxSITES[xGENES]
to simulate. Both programs estimate the frequencies of DNA, and give each partition its own model and relative rate.
Times are CPU seconds. phylomc's are of the whole command, and of its part after the tree is saved; neither includes
compiling.
"""

import argparse
import gzip
import json
import re
import time
from pathlib import Path
from typing import Any

import numpy as np

import phylomc
from benchmarks.programs import PHYLOMC, PRIMATES, Bench, Outcome, benchmark, measure, row, simulated
from phylomc.api.trees import given_tree
from phylomc.config import configure
from phylomc.jobs.ml.analyse import maximum_likelihood
from phylomc.prepare.from_config import prepare

Config = dict[str, Any]

SETS = ["dna150", "maples354", "plants500", "fishes65", "protein140", "200x1000", "500x1000", "50x300x16"]


def define(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", type=int, default=1)


def published(bench: Bench, name: str) -> Config:
    config = json.loads((bench.options.folder / f"{name}.json").read_text(encoding="utf-8"))
    source = bench.options.folder / config["alignment"]
    alignment = bench.folder() / source.name.removesuffix(".gz")
    alignment.write_bytes(gzip.decompress(source.read_bytes()) if source.suffix == ".gz" else source.read_bytes())
    return config | {"alignment": str(alignment), "model": config["model"].replace("GTR", "GTR+FO")}


def simulated_genes(bench: Bench, taxa: int, sites: int, genes: int) -> Config:
    """On one tree, each with its own rate and values."""
    rng, tree = np.random.default_rng(1), simulated(bench, taxa, 1).with_suffix(".nwk").read_text(encoding="utf-8")
    sequences: dict[str, str] = {}
    for gene in range(genes):
        rates = ",".join(f"{rate:.3f}" for rate in rng.lognormal(np.log([1, 4, 1, 1, 4, 1]), 0.4))
        frequencies = ",".join(map(str, rng.multinomial(100, [0.25] * 4) / 100))
        model, speed = f"GTR{{{rates}}}+F{{{frequencies}}}+G4{{{rng.uniform(0.3, 1.5):.2f}}}", rng.lognormal(0, 0.6)
        scaled = re.sub(r"(?<=:)[^,);]+", lambda length, speed=speed: str(speed * float(length[0])), tree.strip())  # type: ignore[misc]
        for taxon, sequence in phylomc.simulate(model=model, sites=sites, tree=scaled, seed=gene).sequences.items():
            sequences[taxon] = sequences.get(taxon, "") + sequence
    alignment = bench.folder() / "genes.fasta"
    alignment.write_text("".join(f">{taxon}\n{sequence}\n" for taxon, sequence in sequences.items()), encoding="utf-8")
    parts = [{"name": f"gene{gene}", "sites": f"{gene * sites + 1}-{(gene + 1) * sites}"} for gene in range(genes)]
    return {"alignment": str(alignment), "model": "GTR+FO+G4", "partitions": parts}


def data_set(bench: Bench, name: str) -> Config:
    if not re.fullmatch(r"\d+x\d+(x\d+)?", name):
        return published(bench, name)
    taxa, sites, *genes = map(int, name.split("x"))
    if genes:
        return simulated_genes(bench, taxa, sites, genes[0])
    return {"alignment": str(simulated(bench, taxa, sites)), "model": "GTR+FO+G4"}


def run_ml(config: Config, seed: int, out: Path) -> tuple[float, Outcome]:
    (out / "config.yaml").write_text(json.dumps(config), encoding="utf-8")
    outcome = measure([*PHYLOMC, "ml", "config.yaml", "--seed", seed, "--out", out], out)
    return outcome.record("ml.json")["log_likelihood"], outcome


def run_iqtree(config: Config, seed: int, out: Path) -> tuple[float, Outcome]:
    options = ["-s", config["alignment"], "-m", config["model"], "-seed", seed, "-nt", 1, "-pre", "run", "-keep-ident"]
    if "partitions" in config:
        charsets = "".join(f"charset {part['name']} = {part['sites']};\n" for part in config["partitions"])
        (out / "sets.nex").write_text(f"#NEXUS\nbegin sets;\n{charsets}end;\n", encoding="utf-8")
        options += ["-p", "sets.nex"]
    outcome = measure(["iqtree2", *options], out)
    report = (out / "run.iqtree").read_text(encoding="utf-8")
    return float(re.findall(r"Log-likelihood of the tree: (\S+)", report)[0]), outcome


def seconds_for_errors(config: Config, out: Path) -> float:
    """The part of that command's time that went on standard errors and profiles, repeated here on its tree."""
    analysis, times = prepare(configure(config)), []
    topology = given_tree(out / "ml.nwk", analysis.taxa)[0]
    maximum_likelihood([analysis], topology, tell=lambda _: times.append(time.thread_time()))
    return time.thread_time() - times[-1]


def main() -> None:
    with benchmark(__doc__, define) as bench:
        run_ml({"alignment": str(PRIMATES)}, 1, bench.folder())
        row("data", "seed", "phylomc's lnL", "IQ-TREE's", "phylomc's seconds", "of them for errors", "IQ-TREE's")
        for name in bench.options.sets:
            config = data_set(bench, name)
            for seed in range(1, bench.options.seeds + 1):
                (reached, ours), (rival, theirs) = (run(config, seed, bench.folder()) for run in (run_ml, run_iqtree))
                errors = seconds_for_errors(config, ours.folder)
                row(name, seed, f"{reached:.2f}", f"{rival:.2f}", ours.cpu_seconds, errors, theirs.cpu_seconds)


if __name__ == "__main__":
    main()
