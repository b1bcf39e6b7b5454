import math

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

from phylomc.summary.autocorrelation import long_run_variance, normal_scores
from phylomc.summary.parameters import estimate_parameter, hpd
from tests.summary.invented import autoregressive


@pytest.mark.parametrize("correlation", [0.5, 0.95])
@pytest.mark.parametrize("runs", [2, 3])
@pytest.mark.parametrize("shape", [np.exp, np.round, lambda draws: draws + np.arange(len(draws))[:, None]])
def test_diagnostics_equal_those_of_arviz(correlation, runs, shape):
    rng = np.random.default_rng(1)
    draws = shape(np.array([autoregressive(rng, 2001, correlation) for _ in range(runs)]))
    ours = estimate_parameter(list(draws))
    # ArviZ adds half of one more term to Geyer's sum, and stops a few lags short of the end.
    assert ours.ess == pytest.approx(array_stats.ess(draws, method="bulk"), rel=0.02)
    assert ours.ess_tail == pytest.approx(array_stats.ess(draws, method="tail", prob=(0.05, 0.95)), rel=0.02)
    assert ours.mcse == pytest.approx(array_stats.mcse(draws, method="mean"), rel=0.02)
    assert ours.rhat == pytest.approx(array_stats.rhat(draws), rel=1e-4)


@pytest.mark.parametrize("changes", [0, 1, 5, 25])
def test_chains_that_seldom_change_are_judged_as_any_others(changes):
    """An array of several series always goes by Fourier transforms."""
    rng = np.random.default_rng(changes)
    ends = np.sort(rng.integers(0, 1001, (4, changes)))
    draws = np.array([rng.integers(0, 9, changes + 1).repeat(np.diff(own, prepend=0, append=1001)) for own in ends]) / 7
    assert np.ravel(long_run_variance(draws)) == pytest.approx(np.ravel(long_run_variance(draws[None])), rel=1e-9)
    ranks = stats.rankdata(draws).reshape(draws.shape)
    assert normal_scores(draws) == pytest.approx(stats.norm.ppf((ranks - 3 / 8) / (draws.size + 1 / 4)))


def test_the_hpd_is_the_shortest_interval():
    exponential_quantiles = -np.log1p(-np.arange(10_000) / 10_000)
    assert hpd(exponential_quantiles) == pytest.approx((0, -math.log(0.05)), abs=0.003)
    assert hpd(np.array([2.0])) == (2, 2)


def test_a_constant_is_stuck_unless_it_is_meant_to_be():
    runs = [np.full(100, 0.1)] * 2
    stuck, fixed = estimate_parameter(runs), estimate_parameter(runs, may_be_constant=True)
    assert stuck.stuck and math.isnan(stuck.ess)
    assert not fixed.stuck and (fixed.mean, fixed.sd) == (0.1, 0)


def test_unequal_runs_are_pooled_whole():
    assert estimate_parameter([np.arange(10.0), np.arange(30.0)]).mean == (45 + 435) / 40
