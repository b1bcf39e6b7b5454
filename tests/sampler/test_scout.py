"""The scout, and when a run learns from it."""

import numpy as np
import pytest

from phylomc.mcmc.history import new_history, next_adaptation
from phylomc.mcmc.probe import Probe
from phylomc.mcmc.scout import reweighted
from phylomc.tree.splits import clade_keys, tip_keys
from tests.sampler import exact
from tests.sampler.harness import new_sampler, problem_of

DATA = exact.sequences(exact.SEVEN_TAXA)


def test_reweighting_favours_slow_characters_but_keeps_fast_ones():
    slow, fast = [1] * 18 + [2] * 2, [1, 2, 4, 8] * 5
    characters, rng = np.array([slow, fast] * 50, np.uint8).T, np.random.default_rng(0)
    samples = [reweighted(characters, rng, False) for _ in range(200)]
    assert {tuple(column) for sample in samples for column in sample.T} == {tuple(slow), tuple(fast)}
    shares = [np.mean(sample[1] == 1) for sample in samples]
    assert min(shares) < 0.6 < np.median(shares) < 0.9 < max(shares)


def test_every_climb_keeps_to_the_prior():
    priors = {"branch_lengths": {"distribution": "uniform", "lower": 0.1, "upper": 0.2}}
    problem = problem_of(DATA, "K80", constraints={"pair": ["t1", "t6"]}, priors=priors)
    sampler = new_sampler(problem)
    sampler.advance(5000, 100)
    found = sampler.found
    assert len(found.parent) >= 50
    assert (clade_keys(found.parent) == tip_keys(7)[1] ^ tip_keys(7)[6]).any(axis=1).all()
    assert found.length[:, :-1] == pytest.approx(0.15, abs=0.0501)


def test_the_scout_finds_the_same_trees_wherever_the_run_pauses():
    problem = problem_of(DATA, "K80")
    straight, paused = new_sampler(problem), new_sampler(problem)
    straight.advance(6000, 100)
    for generation in (*range(1, 6000, 377), 6000):
        paused.advance(generation, 100)
    assert len(np.unique(straight.found.parent, axis=0)) > 1
    for one, other in zip(straight.found, paused.found, strict=True):
        np.testing.assert_array_equal(one, other)


def test_an_adaptation_comes_before_the_history_overflows():
    history = new_history(problem_of(DATA, "K80"))
    for fitted in range(history.capacity):
        history.fitted = fitted
        assert fitted < next_adaptation(history) <= history.capacity


def test_a_probe_makes_no_learnt_move_while_it_settles():
    sampler = new_sampler(problem_of(DATA, "K80"))
    sampler.advance(5000, 100)
    (tuning,), likelihood = sampler.run.tunings, sampler.scout.run.chains[0].target.likelihood
    seed = np.random.SeedSequence(0)
    probe = Probe(sampler.scout.problem, sampler.operators, sampler.adaptation, tuning, likelihood, seed)
    is_learnt = [operator.move.is_learnt for operator in sampler.operators]
    for may_jump in (False, True):
        list(probe.walk(4, may_jump))
        assert (probe._run.tunings[0].tried > tuning.tried)[is_learnt].any() == may_jump
