"""Peaks are polished, crossed in the right proportions, and never hidden from the verdict."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import phylomc
from phylomc.approximations.clade_table import UNKNOWN, branch_moments, find_clade, tabulate
from phylomc.jobs.simulate import random_tree
from phylomc.likelihood.pruning import log_likelihood
from phylomc.mcmc import scout
from phylomc.mcmc.assemble import round_length
from phylomc.mcmc.discoveries import Discoveries
from phylomc.mcmc.probe import Probe
from phylomc.mcmc.sampler import Sampler
from phylomc.mcmc.schema import ChainStates, joined
from phylomc.mcmc.snapshot import restore_snapshot, take_snapshot
from phylomc.mcmc.visited import Spells
from phylomc.tree.newick import parse_newick
from phylomc.tree.splits import tip_keys
from phylomc.tree.tree import Tree, reroot
from tests.sampler.harness import EXPONENTIAL, assert_means, has_splits, new_sampler, problem_of, samples_with_pauses
from tests.sampler.twins import AT_ONE_PEAK, AT_THE_OTHER, key_of, twin_peaks
from tests.small_cases import partly_saturated, simulated
from tests.tiers import checked, long

PLAIN_MOVES = {"nni": 5, "parsimony_spr": 2, "branch_window": 5}


def state_of(tree, values=(1.0,)):
    return ChainStates(
        tree.parent[None], tree.length[None].astype(np.float32), np.array([values]), *np.zeros((2, 1, 0))
    )


def new_probe(problem):
    sampler = new_sampler(problem)
    (chain,), (tuning,) = sampler.run.chains, sampler.run.tunings
    return Probe(
        problem, sampler.operators, sampler.adaptation, tuning, chain.target.likelihood, np.random.SeedSequence(0)
    )


def test_polishing_reaches_the_top_of_the_density_of_the_logs():
    data, tree = simulated("K80{4}+G4{0.5}", 5, 2000, 0.2)
    gamma = {"distribution": "gamma", "shape": 2, "rate": 1}
    problem = problem_of(data, "K80+G4", priors=EXPONENTIAL | {"kappa": gamma, "alpha": gamma})
    tree, model = reroot(tree, 0), problem.model
    slots = [parameter.start for parameter in model.parameters]

    def depth(logs):
        values, numbers = model.values.copy(), np.exp(logs)
        values[slots] = numbers[:2]
        log_prior = np.sum(logs[:2] - numbers[:2]) - 10 * numbers[2:].sum()
        return -log_likelihood(model, values, Tree(tree.parent, np.append(numbers[2:], 0))) - log_prior - logs.sum()

    peak = new_probe(problem).polish(state_of(Tree(tree.parent, 5 * tree.length[::-1].clip(0.01)), model.values))
    tree = Tree(peak.parent[0], peak.length[0])
    polished = np.log([*peak.values[0, slots], *tree.length[:-1]])
    assert depth(polished) - minimize(depth, polished).fun < 0.15

    step = np.eye(len(polished))[2] * 0.01
    curvature = (depth(polished + step) + depth(polished - step) - 2 * depth(polished)) / 0.01**2
    assert peak.spread[0, 0] == pytest.approx(0.5 * math.sqrt(tree.length[0] / curvature), rel=0.1)


@checked
def test_polishing_keeps_to_the_prior_and_takes_a_length_that_was_rounded_to_zero():
    data, tree = simulated("JC69", 5, 200, 0.01)
    problem = problem_of(data, "JC69", priors={"branch_lengths": {"distribution": "uniform", "lower": 0.1, "upper": 1}})
    peak = new_probe(problem).polish(state_of(Tree(reroot(tree, 0).parent, np.zeros(8)), problem.model.values))
    assert peak.length[0, :-1] == pytest.approx(0.11, abs=0.01)
    assert np.isfinite(peak.log_mass).all()


@pytest.mark.parametrize(("saturated_sites", "is_long"), [(900, False), (1320, True)])
def test_the_burn_in_ends_on_the_higher_of_a_short_and_a_long_trees_peak(saturated_sites, is_long):
    problem = problem_of(partly_saturated(saturated_sites)[0], "JC69+G4")
    for seed in np.random.SeedSequence(0).spawn(3):
        sampler = Sampler(problem, seed)
        last = sampler.advance(5 * sampler.run.round_length, 10)[-1]
        assert (last["length"].sum() > 50) == is_long


def test_polishing_leaves_a_tree_of_near_identical_taxa_where_its_posterior_is():
    sampler = new_sampler(problem_of(simulated("HKY85{4}+G4{0.5}", 60, 300, 0.002)[0], "HKY85+G4"))
    each_round = sampler.advance(200 * sampler.run.round_length, sampler.run.round_length)
    mean_logs = np.log(each_round["length"][:, :-1]).mean(axis=1)
    assert abs(mean_logs[10] - mean_logs[50:].mean()) < 0.5


def test_the_scout_goes_back_to_the_runs_peak_wherever_that_is_paused(monkeypatch):
    monkeypatch.setattr(scout, "LEADING_SITES", 2000)
    problem = problem_of(partly_saturated(1320)[0], "JC69+G4")
    sampler, end = new_sampler(problem), 130 * round_length(20)
    whole = sampler.advance(end, 50)
    assert [climb.length[-1].sum() > 50 for climb in sampler.scout.climbs[3::2]] == [True] * 3
    assert np.array_equal(samples_with_pauses(problem, [1234, 4321, end], 50), whole)


def test_the_first_taxons_branch_goes_by_the_split_beside_it():
    trees = [
        parse_newick(f"(a:{length},{one}:1,({other}:1,d:1):1);", "abcd")
        for length, one, other in [(0.001, *"bc"), (1, *"cb")]
    ]
    states = joined(*(state_of(reroot(tree, 0)) for tree in trees * 500))
    table = tabulate(states.parent, states.length, 1.0)
    clade = find_clade(table, np.bitwise_xor.reduce(tip_keys(4)[1:]))
    splits = range(table.first_subsplit[clade], table.first_subsplit[clade + 1])
    assert sorted(branch_moments(table, clade, UNKNOWN, split)[0] for split in splits) == pytest.approx(
        [0.1, 1], abs=0.01
    )


@checked
@pytest.mark.parametrize("moves", [None, PLAIN_MOVES | {"peak_jump": 1}], ids=["default", "by peak_jump alone"])
def test_twin_peaks_are_equally_probable(moves):
    samples = new_sampler(problem_of(twin_peaks(), "JC69", moves)).advance(200_000, 50)[2000:]
    keys = [key_of(AT_ONE_PEAK), key_of(AT_THE_OTHER)]
    assert_means(has_splits(samples, keys), {f"split {key}": 0.5 for key in keys})


@checked
def test_probing_gives_the_same_samples_wherever_a_run_is_paused_and_restored():
    problem = problem_of(twin_peaks(), "K80", PLAIN_MOVES | {"peak_jump": 1, "kappa_window": 1})
    unbroken = new_sampler(problem)
    whole = unbroken.advance(50_000, 100)
    assert len(unbroken.survey.peaks.log_mass) >= 2
    assert samples_with_pauses(problem, range(17_000, 50_001, 2750), 100).tobytes() == whole.tobytes()


def run(folder, data, model, **mcmc):
    return phylomc.run(data, model=model, output=folder, quiet=True, mcmc={"seed": 1, **mcmc})


def test_a_peak_that_the_chain_cannot_reach_forbids_the_verdict(tmp_path):
    """`leap` gives the run a scout, but no way across. By the samples alone, it has converged."""
    moves = PLAIN_MOVES | {"kappa_window": 1, "leap": 0.1}
    result = run(tmp_path, twin_peaks(), "K80", runs=1, moves=moves, generations=500_000)
    fault = "a scout found a peak that competes with its run's, and the run has not sampled it"
    assert not result.converged and f"So far, {fault}. " in result.verdict
    assert "unless another peak overturns them" in result.verdict
    assert phylomc.summarize(tmp_path, output=tmp_path / "again").verdict == result.verdict
    (tmp_path / "run.json").unlink()
    assert phylomc.summarize(tmp_path, output=tmp_path / "samples alone").converged


def test_a_run_is_not_converged_before_its_scout_has_looked_round(tmp_path):
    result = run(tmp_path, simulated("JC69", 4, 500)[0], "JC69", generations=50_000, precision=0.1)
    assert not result.converged and "So far, the search for other peaks is not over (" in result.verdict
    assert run(tmp_path, simulated("JC69", 4, 500)[0], "JC69", generations=110_000, precision=0.1).converged


def test_a_run_whose_topology_has_no_move_is_not_converged(tmp_path):
    result = run(tmp_path, simulated("JC69", 5, 100)[0], "JC69", moves={"branch_window": 1}, generations=100_000)
    assert result.verdict.startswith("NOT CONVERGED: mcmc.moves lacks a move that suffices for the topology.")


@long
def test_the_evidence_counts_both_peaks(tmp_path):
    """Each peak is one topology of the 10,395."""
    data, settings = twin_peaks(), {"model": "JC69", "seed": 1, "quiet": True}
    both = phylomc.evidence(data, output=tmp_path / "both", **settings)
    one = phylomc.evidence(data, output=tmp_path / "one", topology=tmp_path / "both/most_probable.nwk", **settings)
    expected = one.log_marginal_likelihood + math.log(2 / 10_395)
    assert both.converged
    assert both.log_marginal_likelihood == pytest.approx(expected, abs=4 * math.hypot(both.se, one.se) + 0.02)


def test_spells_count_each_splits_trees_and_arrivals():
    seen = Spells(np.array([[5, 5], [5, 7], [7, 9], [9, 5]], np.uint64))
    assert [array.tolist() for array in (seen.key, seen.first, seen.count, seen.spells)] == [
        [5, 7, 9],
        [0, 1, 2],
        [3, 2, 2],
        [2, 1, 1],
    ]


def random_states(count, rng):
    return [state_of(reroot(random_tree(12, 0.1, rng), 0)) for _ in range(count)]


def discoveries_of(history, ends):
    return Discoveries(joined(*history), len(history), ends, 10 * np.arange(len(ends)))


def test_a_diffuse_posterior_has_no_discoveries():
    rng = np.random.default_rng(0)
    found = discoveries_of(random_states(1000, rng), random_states(100, rng))
    assert found.last_round == 0
    assert found.climbs_wanted <= 100


def test_a_late_peak_doubles_the_search():
    old, new = random_states(2, np.random.default_rng(0))
    found = discoveries_of([old] * 600 + [old, new] * 200, [old] * 19 + [new] * 11)
    assert (found.last_round, found.climbs_wanted) == (602, 40)


def test_a_peak_that_few_climbs_reach_prolongs_the_search():
    old, new = random_states(2, np.random.default_rng(0))
    history = [old] * 20 + [new] * 980
    assert discoveries_of(history, [old, new] + [old] * 28).climbs_wanted == 60
    assert discoveries_of(history, [old, new] * 15).climbs_wanted < 30


def test_tuning_is_restored_by_move_and_target():
    problem = problem_of(twin_peaks(), "HKY", {"branch_window": 1, "frequencies": 1})
    before, after = new_sampler(problem), new_sampler(replace(problem, moves={"local": 1, **problem.moves}))
    before.advance(1000, 100)
    restore_snapshot(after, take_snapshot(before))
    assert after.run.tunings[0].tried.tolist() == [0, *before.run.tunings[0].tried]
    assert after.run.tunings[0].step[1:].tolist() == before.run.tunings[0].step.tolist()
