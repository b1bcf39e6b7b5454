import shlex
from collections import Counter
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import phylomc
from phylomc.cli import app
from phylomc.data.alphabets import SYMBOLS
from phylomc.jobs.simulate import random_tree
from phylomc.likelihood.pruning import pattern_log_likelihoods
from phylomc.models.strings import parse_model
from phylomc.tree.newick import parse_newick
from tests.small_cases import analysis_of, lengths_by_split, simulated

DATA = Path(__file__).parents[2] / "data"
RARE = 1e-4  # the chance that a correct simulation fails a test


@pytest.mark.parametrize(
    ("model", "states"),
    [("GTR{1,2,3,4,5}+F{0.3,0.2,0.1,0.4}+I{0.2}+G4{0.5}", None), ("K80{4}+R2{3,1,1,5}", None), ("MK+ASC+G4{0.5}", 2)],
)
def test_patterns_come_as_often_as_the_likelihood_says(model, states):
    tree, spec = parse_newick("((a:0.3,b:0.6):0.2,c:0.4,d:0.8);", "abcd"), parse_model(model)
    seen = Counter(zip(*simulated(model, 4, 100_000, states=states, tree=tree)[0].values(), strict=True))
    patterns = [
        one for one in product(SYMBOLS[spec.datatype][:states], repeat=4) if not spec.coding or len(set(one)) > 1
    ]
    built = analysis_of(dict(zip("abcd", map("".join, zip(*patterns, strict=True)), strict=True)), model).model
    (part,) = built.components
    chances = np.exp(pattern_log_likelihoods(part, built.values, tree))[part.patterns.pattern_of_site]
    assert stats.chisquare([seen[one] for one in patterns], 100_000 * chances).pvalue > RARE


def test_random_topologies_are_uniform():
    rng = np.random.default_rng(0)
    counts = Counter(frozenset(lengths_by_split(random_tree(5, 0.1, rng))) for _ in range(1500))
    assert len(counts) == 15 and stats.chisquare(list(counts.values())).pvalue > RARE


@pytest.mark.parametrize("suffix", [".fasta", ".nex"])
@pytest.mark.parametrize(("model", "states"), [("K80{4}", None), ("LG", None), ("MK+ASC", 3)])
def test_the_files_hold_what_was_simulated(model, states, suffix, tmp_path):
    made = phylomc.simulate(model=model, states=states, taxa=5, sites=60, seed=1, output=tmp_path / f"a{suffix}")
    from_files = phylomc.loglik(*made.files, model=model)
    assert from_files.log_likelihood == pytest.approx(phylomc.loglik(made.sequences, made.tree, model=model)[0])


@pytest.mark.parametrize("existing", ["a.fasta", "a.nwk"])
def test_nothing_is_overwritten_unasked(existing, tmp_path):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(phylomc.InputError, match="exists; use `overwrite=True`"):
        phylomc.simulate(taxa=4, output=tmp_path / "a.fasta")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    phylomc.simulate(taxa=4, output=tmp_path / "a.fasta", overwrite=True)
    assert (tmp_path / existing).read_text() != "mine"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "K80"}, "Give kappa"),
        ({"model": "F81+F"}, "there are none"),
        ({"model": "JC69", "states": 3}, "is for morphology"),
        ({"model": "MK+ASC", "branch_length": 1e-12}, "too short"),
    ],
)
def test_an_impossible_request_is_refused(options, message):
    with pytest.raises(phylomc.InputError, match=message):
        phylomc.simulate(taxa=4, **options)


def test_the_recorded_command_makes_the_example_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (DATA / "README.md").read_text(encoding="utf-8").splitlines()
    (command,) = (line for line in lines if line.startswith("phylomc simulate --taxa"))
    assert CliRunner().invoke(app, shlex.split(command)[1:]).exit_code == 0
    for name in ("simulated.fasta", "simulated.nwk"):
        assert (tmp_path / "data" / name).read_text() == (DATA / name).read_text()
