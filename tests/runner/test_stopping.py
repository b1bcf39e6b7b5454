"""When runs stop, how they are extended, and how much they write."""

import numpy as np
import pytest

from phylomc.compiled.random import new_generator
from phylomc.config import McmcConfig
from phylomc.execution import runs
from phylomc.jobs.posterior import driver, stopping
from phylomc.jobs.posterior.stopping import StoppingRule
from phylomc.mcmc.assemble import round_length
from phylomc.mcmc.heating import new_ladder
from phylomc.store.folder import RunFolder
from tests.runner.jobs import ROOT, Watcher, contents, generations, run, run_and_report, traces

AUTO = {"generations": "auto", "precision": 0.05}


def test_a_run_stops_when_it_converges_and_goes_on_for_a_tighter_precision(out, early_checks):
    loose, info = run_and_report(out, **AUTO)
    assert info.stopped == "converged" and loose.convergence.converged
    first = traces(out)
    assert run(out, **AUTO).generations == info.generations
    assert traces(out) == first

    precision = 0.7 * loose.convergence.splits.largest_mcse
    tight, longer = run_and_report(out, generations="auto", precision=precision)
    assert longer.stopped == "converged" and longer.generations > info.generations
    assert tight.convergence.splits.largest_mcse <= precision
    earlier = set(first["run1.p"].splitlines())
    assert all(row in earlier for row in rows_until(out / "run1.p", info.generations))


def test_max_generations_caps_a_run_that_stops_by_itself(out):
    info = run(out, **AUTO, max_generations=300)
    assert (info.stopped, info.generations) == ("generations", 300)


def test_a_temperature_gives_mrbayess_powers_to_start_from():
    ladder = new_ladder(4, 1.0, new_generator(np.random.SeedSequence(1)), temperature=0.25)
    assert ladder.power == pytest.approx([1, 1 / 1.25, 1 / 1.5, 1 / 1.75])
    assert np.exp(-np.cumsum(ladder.gap)) == pytest.approx(ladder.power[1:])


def rows_until(path, generation):
    return [row for row in path.read_bytes().splitlines()[2:] if int(row.split()[0]) <= generation]


@pytest.mark.parametrize("first", [1, 333, 640, 641, 1999])
def test_an_extended_run_is_the_longer_run(out, unbroken, thin_at, first):
    thin_at(64)
    assert run(out, generations=first).generations == first
    run(out)
    assert traces(out) == unbroken()


def test_a_finished_run_is_only_summarised_again(out):
    run_and_report(out)
    before = contents(out)
    (out / "summary.json").unlink()
    run_and_report(out)
    after = contents(out)
    assert after.keys() == before.keys()
    assert all(after[name] == before[name] for name in before if not name.endswith(".npz"))


def test_fewer_generations_than_were_run_lose_nothing(out, capsys):
    run(out)
    before = traces(out)
    assert run(out, generations=500).generations == 2000
    assert traces(out) == before
    assert "more than the 500 asked for" in capsys.readouterr().err


@pytest.mark.parametrize("taxa", [40, 500, 20_000])
def test_a_tour_of_any_tree_gives_about_as_many_samples(taxa):
    assert 7 < round_length(taxa) / StoppingRule(McmcConfig(), taxa).first_spacing <= 8


def test_a_run_too_short_for_a_second_sample_is_summarised(out):
    summary, _ = run_and_report(out, generations=1)
    assert summary.convergence.verdict.startswith("NOT CONVERGED")


def test_max_seconds_ends_a_run_that_the_same_command_goes_on_with(out, unbroken):
    summary, info = run_and_report(out, max_seconds=1e-9, generations="auto")
    assert info.stopped == "max_seconds" and not summary.convergence.converged
    assert (out / "summary.json").exists()
    assert run(out, max_seconds=3600).stopped == "generations"
    assert traces(out) == unbroken()


def test_a_resumed_run_advances_however_short_its_time_limit(out, unbroken):
    reached = [run(out, max_seconds=1e-9).generations for _ in range(4)]
    assert (np.diff(reached) > 0).all()
    run(out)
    assert traces(out) == unbroken()


def test_a_run_that_is_not_converging_says_so_as_it_goes(out, monkeypatch, capsys):
    run(out, generations=1000, moves={"local": 1})
    monkeypatch.setattr(driver, "FIRST_WARNING_SECONDS", 0.0)
    run(out, generations=5000, moves={"local": 1})
    assert "Not converging so far: " in capsys.readouterr().err


def test_samples_reach_the_files_as_the_run_goes(out):
    seen = []
    run(out, generations=20_000, progress=Watcher(lambda _: seen.append(len(generations(out / "run1.p")))))
    assert len(set(seen)) > 4


def test_samples_stay_evenly_spaced_and_bounded(out, thin_at, monkeypatch):
    thin_at(64)
    spacings, append = set(), RunFolder.append

    def append_and_look(folder, batches):
        """In the writer's own thread: from any other, a block could be in the .t file and not yet in the .p file."""
        append(folder, batches)
        for path in out.glob("run?.p"):
            sampled = generations(path)
            assert len(sampled) <= 65 and len(set(np.diff(sampled))) <= 1
            assert path.with_suffix(".t").read_text().count("tree gen.") == len(sampled)
            spacings.update(np.diff(sampled))
        assert len(list(out.glob("state/run1.*.samples"))) <= 3

    monkeypatch.setattr(RunFolder, "append", append_and_look)
    run(out, generations=20_000, checkpoint_seconds=1e-9)
    assert len(spacings) >= 5


def test_thinned_samples_are_those_of_a_sparser_run(out, unbroken, thin_at):
    thin_at(64)
    run(out)
    assert traces(out) == unbroken(sample_every=40)


def test_a_spacing_that_the_user_gave_is_kept_and_the_samples_are_limited(out, monkeypatch, capsys):
    monkeypatch.setattr(stopping, "FEWEST_KEPT", 4)
    monkeypatch.setattr(stopping, "MOST_SAMPLES", 100)
    assert run(out, generations="auto", precision=0.4, sample_every=3).stopped == "generations"
    assert generations(out / "run1.p") == list(range(0, 301, 3))
    assert "reached their limit" in capsys.readouterr().err


@pytest.mark.parametrize("precision", [0.05, 0.01, 0.001])
@pytest.mark.parametrize("runs", [1, 2, 8])
def test_thinning_leaves_enough_samples_for_the_precision(precision, runs):
    fewest = StoppingRule(McmcConfig(precision=precision, runs=runs), 10).next_thinning(1) / 2 * runs * 0.75
    assert (0.25 / fewest) ** 0.5 < precision


@pytest.mark.parametrize("cores", [2, 3, 8])
def test_the_samples_are_the_same_on_any_number_of_cores(out, unbroken, monkeypatch, cores):
    monkeypatch.setattr(runs, "SLOW_ROUND_SECONDS", 0.0)  # so that spare cores take chains
    settings = {"alignment": ROOT / "data/primates.fasta", "model": "HKY+G4", "chains": 3, "generations": 8000}
    run(out, cores=cores, **settings)
    assert traces(out) == unbroken(**settings)


def test_runs_and_seeds_differ(unbroken):
    rows = [text.splitlines()[-1] for seed in (1, 2) for name, text in unbroken(seed=seed).items() if ".p" in name]
    assert len(set(rows)) == 4
