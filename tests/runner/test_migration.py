"""Format 1 is understood whatever today's layout is, and migrating it risks nothing.

`stored/0.1.0-analyses.json` has what phylomc 0.1.0 made of some configs: the fingerprint, the values by slot, and each
operator's move with the first slots of the parameters that it acts on.
"""

import hashlib
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import phylomc
from phylomc.api.posterior import with_output
from phylomc.config import configure
from phylomc.errors import InputError
from phylomc.execution.progress import Progress
from phylomc.jobs.posterior.analyse import opened_folder, sample
from phylomc.likelihood.pruning import log_likelihood
from phylomc.models.keys import parameter_key
from phylomc.prepare.fingerprint import run_fingerprint
from phylomc.prepare.from_config import prepare
from phylomc.store import guard
from phylomc.store.checkpoint import Checkpoint
from phylomc.store.migrations.fingerprints import migrated_fingerprint
from phylomc.store.migrations.positions import slot_places, stored_operators
from phylomc.tree.tree import Tree
from tests.runner.jobs import contents, restore, traces
from tests.runner.store_folder import STORED
from tests.runner.test_crashes import before_file_operations
from tests.store.layouts import relaid

RECORDED = json.loads((STORED / "0.1.0-analyses.json").read_text())
CASES = RECORDED["analyses"]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["config"]["model"])


@pytest.fixture
def analyse(tmp_path, monkeypatch):
    monkeypatch.chdir(restore(tmp_path, {name: text.encode() for name, text in RECORDED["files"].items()}))

    def analysis(config):
        Path("config.yaml").write_text(json.dumps(config))
        return prepare(configure(Path("config.yaml")), check_memory=False)

    return analysis


def require_resumable(case, analysis):
    wanted = run_fingerprint(analysis, -1, "auto")
    checkpoint = Checkpoint({"fingerprint": case["fingerprint"]}, [], format=1)
    guard.require_same(Path("out"), migrated_fingerprint(checkpoint, wanted, analysis.model), wanted)
    return wanted


@each_case
@pytest.mark.parametrize("lay_out", [lambda analysis: analysis, relaid], ids=["today", "relaid"])
def test_what_was_stored_by_position_gets_its_name(analyse, case, lay_out):
    analysis = lay_out(analyse(case["config"]))
    fingerprint, model = require_resumable(case, analysis), analysis.model
    place = slot_places(model)
    assert np.array(case["values"])[place] == pytest.approx(model.values, rel=1e-5)
    key_at = {place[parameter.start]: parameter_key(model, parameter) for parameter in model.parameters}
    operators = [(move, min(map(key_at.get, starts), default="")) for move, starts in case["operators"]]
    assert stored_operators(fingerprint, model) == operators


@each_case
def test_a_fingerprint_ignores_the_layout(analyse, case):
    analysis = analyse(case["config"])
    assert run_fingerprint(relaid(analysis), 1, "auto") == run_fingerprint(analysis, 1, "auto")


@pytest.mark.parametrize(
    ("number", "changes", "message"),
    [
        (0, {"exclude": "1"}, "the data"),
        (1, {"priors": {"alpha": {"distribution": "exponential", "rate": 2}}}, r"the prior on alpha \(exponential\(1"),
        (2, {"constraints": {"pair": ["t1", "t3"]}}, r"the constraints \(checksum"),
        (5, {"link": ["kappa", "alpha", "pinvar"]}, "fixed or linked parameters"),
        (5, {"priors": {"pinvar": {"distribution": "beta", "a": 1, "b": 2}}}, "the prior on pinvar of partition 1"),
        (6, {"link": {"category_weights": [["a", "b"]], "rates": [["b", "c"]]}}, "fixed or linked parameters"),
    ],
)
def test_another_analysis_is_refused_in_either_format(analyse, number, changes, message):
    case = CASES[number]
    own, other = analyse(case["config"]), analyse(case["config"] | changes)
    with pytest.raises(InputError, match=message):
        require_resumable(case, other)
    with pytest.raises(InputError, match=message):
        guard.require_same(Path("out"), run_fingerprint(own, 1, "auto"), run_fingerprint(other, 1, "auto"))


def test_another_fixed_value_is_another_fingerprint(analyse):
    fixed = ({"kappa": {"distribution": "fixed", "value": value}} for value in (2, 2.001))
    one, other = (run_fingerprint(analyse(CASES[7]["config"] | {"priors": each}), 1, "auto") for each in fixed)
    assert one["parameters"] != other["parameters"]


@each_case
def test_data_in_memory_find_the_folder_of_an_earlier_release(analyse, case):
    analysis = analyse(case["config"])
    analysis = replace(analysis, config=analysis.config.model_copy())
    analysis.config.model_fields_set.discard("output")
    digest = hashlib.sha256(json.dumps(case["fingerprint"], sort_keys=True).encode()).hexdigest()
    earlier = Path(f"alignment-{digest[:8]}.phylomc")
    assert with_output(analysis).config.output.name != earlier.name
    earlier.mkdir()
    assert with_output(analysis).config.output.name == earlier.name


def unpacked(release, home):
    shutil.unpack_archive(STORED / f"{release}.zip", home)
    return home / "out"


def extend(out, lay_out=lambda analysis: analysis, **changes):
    analysis = lay_out(prepare(configure(out.parent / "config.yaml", generations=4200, **changes)))
    with opened_folder(analysis, out, overwrite=False) as folder:
        sample(analysis, folder, Progress())
        return folder.samples()


def test_a_crash_before_any_file_operation_of_a_migration(tmp_path, monkeypatch):
    out, states = unpacked("0.1.0", tmp_path / "whole"), []
    with before_file_operations(monkeypatch, out, lambda _: states.append(contents(out.parent))):
        extend(out)
    distinct = [state for state, before in zip(states[1:], states, strict=False) if state != before]
    is_headed = [
        [state[f"out/state/run{run}.every100.samples"][:7] == b"phylomc" for run in (1, 2)] for state in distinct
    ]
    assert [True, False] in is_headed or [False, True] in is_headed
    for number, state in enumerate(distinct):
        crashed = restore(tmp_path / f"crash{number}", state) / "out"
        extend(crashed)
        assert traces(crashed) == traces(out), sorted(state)
        assert not list(crashed.rglob("*.tmp"))


def test_a_damaged_checkpoint_falls_back_to_one_of_format_1(tmp_path, capsys):
    out = unpacked("0.1.0", tmp_path)
    extend(out)
    whole = traces(out)
    (out / "state/checkpoint.npz").write_bytes(b"")
    capsys.readouterr()
    extend(out)
    assert "from generation 4,000" in capsys.readouterr().err
    assert traces(out) == whole


def test_neither_a_refusal_nor_a_summary_migrates_a_folder(tmp_path):
    out = unpacked("0.1.0", tmp_path)
    before = contents(out)
    with pytest.raises(InputError, match=r"the model \(HKY\+G4, HKY\+G4 there"):
        extend(out, model="K80")
    assert contents(out) == before
    phylomc.summarize(out)
    assert before.items() <= contents(out).items()


@pytest.mark.parametrize("release", [path.stem for path in sorted(STORED.glob("*.zip"))])
def test_a_stored_run_resumes_in_another_layout(tmp_path, release):
    """The moves then come in another order, so only the stored samples are the same."""
    runs = extend(unpacked(release, tmp_path / "today"))
    out = unpacked(release, tmp_path / "relaid")
    for run, other in zip(runs, extend(out, relaid), strict=True):
        for name, column in run.columns.items():
            np.testing.assert_array_equal(other.columns[name][:41], column[:41])
    analysis = prepare(configure(out.parent / "config.yaml"))
    with opened_folder(analysis, out, overwrite=False) as folder:
        _, snapshots = folder.resume(lambda at, _: run_fingerprint(analysis, at.seed, at.arithmetic), pytest.fail)
        for run, states, snapshot in zip(folder.samples(), folder.states(), snapshots, strict=True):
            assert run.generations[-1] == 4200
            np.testing.assert_array_equal(snapshot["chain0.values"], states.values[-1])
            fresh = log_likelihood(
                analysis.model, states.values[-1], Tree(run.parent[-1], run.length[-1].astype(float))
            )
            assert run.columns["LnL"][-1] == pytest.approx(fresh, abs=2e-3)
