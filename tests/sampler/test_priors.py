"""The priors' densities are normalised, and their samplers draw from them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from phylomc.moves.parameters.window import slide
from phylomc.priors import Prior
from phylomc.priors.families import FAMILIES, draw
from tests.sampler import exact
from tests.sampler.harness import assert_means, draws, new_sampler, problem_of

TWINS = {
    Prior("exponential", (3.0,)): stats.expon(scale=1 / 3),
    Prior("gamma", (2.5, 4.0)): stats.gamma(2.5, scale=0.25),
    Prior("lognormal", (-1.0, 0.5)): stats.lognorm(0.5, scale=np.exp(-1)),
    Prior("uniform", (0.1, 0.7)): stats.uniform(0.1, 0.6),
    Prior("beta", (2.0, 0.7)): stats.beta(2, 0.7),
    Prior("beta_prime", (2.0, 7.0)): stats.betaprime(2, 7),
    Prior("log_step", (2.0, 0.5)): stats.lognorm(0.5, scale=2),
    Prior("normal", (-0.5, 2.0)): stats.norm(-0.5, 2),
}


def test_every_family_has_a_twin():
    assert {prior.family for prior in TWINS} == set(FAMILIES) - {
        "soft_uniform",
        "soft_maximum",
        "fixed",
        "truncated_normal",
    }


@pytest.mark.parametrize(("family", "below"), [("soft_uniform", 0.025), ("soft_maximum", 0.0)])
def test_a_soft_bound_has_its_share_beyond_it(family, below):
    prior, x, rng = Prior(family, (2.0, 5.0)), np.linspace(0, 8, 8001), np.random.default_rng(0)
    cumulative = np.cumsum(prior.density(x)) * x[1]
    assert np.interp([2, 5, 8], x, cumulative) == pytest.approx([below, 0.975, 1], abs=1e-3)
    assert (
        stats.kstest([draw(prior, rng)[0] for _ in range(2000)], lambda at: np.interp(at, x, cumulative)).pvalue > 1e-4
    )


@pytest.mark.parametrize("prior", TWINS, ids=lambda prior: prior.family)
def test_a_family_is_scipys(prior):
    x, rng = np.array([-1.0, 0.01, 0.3, 0.9, 1.5, 20.0]), np.random.default_rng(0)
    assert prior.density(x) == pytest.approx(TWINS[prior].pdf(x))
    assert stats.kstest([draw(prior, rng)[0] for _ in range(2000)], TWINS[prior].cdf).pvalue > 1e-4


@pytest.mark.parametrize(
    ("settings", "twin"),
    [
        ({"distribution": "gamma", "shape": 2.5, "rate": 4}, stats.gamma(2.5, scale=0.25)),
        ({"distribution": "lognormal", "mu": -1, "sigma": 0.5}, stats.lognorm(0.5, scale=np.exp(-1))),
        ({"distribution": "uniform", "lower": 0.1, "upper": 0.7}, stats.uniform(0.1, 0.6)),
        ({"distribution": "beta_prime", "a": 2, "b": 7}, stats.betaprime(2, 7)),
    ],
    ids=lambda value: value["distribution"] if isinstance(value, dict) else "",
)
def test_a_chain_samples_independent_branch_lengths(settings, twin):
    problem = problem_of(exact.sequences(exact.SIX_TAXA), "JC69", power=0.0, priors={"branch_lengths": settings})
    samples = draws(new_sampler(problem), 300_000)
    lengths = samples["length"][:, :-1]
    assert samples["log_prior"] == pytest.approx(twin.logpdf(lengths).sum(axis=1) - np.log(105), abs=1e-3)
    series = {"mean": lengths.mean(axis=1), "short": lengths[:, 0] < twin.ppf(0.2)}
    assert_means(series, {"mean": twin.mean(), "short": 0.2})


def test_a_chain_samples_the_compound_prior():
    settings = {"distribution": "gamma_dirichlet", "shape": 3, "rate": 2, "concentration": 2, "inner_ratio": 0.5}
    problem = problem_of(exact.sequences(exact.SIX_TAXA), "JC69", power=0.0, priors={"branch_lengths": settings})
    samples = draws(new_sampler(problem), 500_000)
    lengths = samples["length"][:, :-1].astype(float)
    total = lengths.sum(axis=1)
    density = stats.gamma(3, scale=0.5).logpdf(total) + stats.dirichlet([2] * 6 + [1] * 3).logpdf(lengths.T / total)
    assert samples["log_prior"] == pytest.approx(density - 8 * np.log(total) - np.log(105), abs=1e-3)
    series = {"TL": total, "inner share": lengths[:, 6:].sum(axis=1) / total}
    assert_means(series, {"TL": 1.5, "inner share": 0.2})


@given(st.floats(0, 1), st.floats(1e-3, 50), st.floats(0, 1), st.floats(0, 5), st.floats(0.1, 5))
def test_the_window_reflects_as_a_ball_bounces(place, width, draw, lower, span):
    value = lower + place * span
    expected = value + width * (draw - 0.5)
    while not lower - 1e-12 <= expected <= lower + span + 1e-12:
        expected = 2 * (lower if expected < lower else lower + span) - expected
    assert slide(value, width, draw, lower, lower + span) == pytest.approx(expected, abs=1e-8)
