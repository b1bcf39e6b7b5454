import json
import shutil
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from phylomc.cli import app
from phylomc.errors import InputError
from phylomc.jobs.ml import analyse
from phylomc.jobs.ml.output import LOCK
from phylomc.store.lock import holding

DATA = Path(__file__).parents[3] / "data"
ON_TRUE_TREE = (DATA / "simulated.fasta", "--tree", DATA / "simulated.nwk")


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def results(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def test_primates_give_iqtrees_estimates(tmp_path):
    shown = command("ml", DATA / "primates.fasta", "--model", "K80", "--starts", 2, "--out", tmp_path)
    record = json.loads((tmp_path / "ml.json").read_text())
    assert record["notes"][0].startswith("Data: 12 taxa")
    assert record["log_likelihood"] == pytest.approx(-6142.4291, abs=1e-3)  # IQ-TREE 2.0.7
    assert record["parameters"]["kappa"]["estimate"] == pytest.approx(4.572, abs=2e-3)
    assert "Log likelihood -6142.429" in shown and "profile-likelihood interval" in shown
    assert Image.open(tmp_path / "kappa_profile.png").width > 500
    assert (tmp_path / "kappa_profile.pdf").read_bytes().startswith(b"%PDF")
    fitted = ("--tree", tmp_path / "ml.nwk", "--model", *record["fitted_models"])
    again = json.loads(command("loglik", DATA / "primates.fasta", *fitted, "--json"))
    assert again["log_likelihood"] == pytest.approx(record["log_likelihood"], abs=1e-6)


def test_ranked_models_and_site_rates_are_written(tmp_path):
    shown = command("ml", *ON_TRUE_TREE, "--model", "JC69", "--model", "JC69+G4", "--out", tmp_path)
    record = json.loads((tmp_path / "ml.json").read_text())
    assert [one["model"] for one in record["ranking"]] == ["JC69+G4", "JC69"]
    assert record["likelihood_ratio_tests"][0]["degrees"] == 1 and "JC69 in JC69+G4" in shown
    header, *rows = (line.split("\t") for line in (tmp_path / "site_rates.tsv").read_text().splitlines())
    assert header == ["site", "partition", "mean_rate", "category", "probability"]
    assert [int(row[0]) for row in rows] == list(range(1, 1001))
    assert sum(float(row[2]) for row in rows) / 1000 == pytest.approx(1, abs=0.05)


def test_results_are_replaced_only_when_asked(tmp_path):
    command("ml", *ON_TRUE_TREE, "--model", "JC69+I", "--out", tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = results(tmp_path)
    with pytest.raises(InputError, match="exists; use --overwrite"):
        command("ml", *ON_TRUE_TREE, "--model", "JC69", "--out", tmp_path)
    with pytest.raises(InputError, match="not one of the models"):
        command("ml", *ON_TRUE_TREE, "--model", "JC96", "--out", tmp_path, "--overwrite")
    assert results(tmp_path) == before
    command("ml", *ON_TRUE_TREE, "--model", "JC69", "--out", tmp_path, "--overwrite")
    assert results(tmp_path).keys() == {"ml.json", "ml.nwk", "notes.txt"}


def test_a_folder_that_another_analysis_will_write_is_refused(tmp_path):
    with holding(tmp_path, tmp_path / LOCK), pytest.raises(InputError, match="in use"):
        command("ml", *ON_TRUE_TREE, "--model", "JC69", "--out", tmp_path)


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="cannot write to"):
        command("ml", *ON_TRUE_TREE, "--model", "JC69", "--out", tmp_path / "out")


def test_an_interrupted_analysis_keeps_its_search_and_goes_on_from_it(tmp_path, monkeypatch):
    def ml(out, *options):
        models = ("--model", "K80", "--model", "HKY")
        command("ml", DATA / "simulated.fasta", *models, "--starts", 1, "--out", tmp_path / out, *options)
        return results(tmp_path / out)

    def interrupt(*_):
        raise KeyboardInterrupt

    whole = ml("whole")
    shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    with monkeypatch.context() as patch:
        patch.setattr(analyse, "Peak", interrupt)
        kept = ml("cut", "--overwrite")
    assert kept.keys() == {"ml.nwk"} and kept["ml.nwk"].count(b",") == whole["ml.nwk"].count(b",")
    with pytest.raises(InputError, match="another analysis, which differs in --seed"):
        ml("cut", "--seed", 2)
    monkeypatch.setattr(analyse, "search", None)
    assert ml("cut") == whole
    with pytest.raises(InputError, match="exists; use --overwrite"):
        ml("cut")
