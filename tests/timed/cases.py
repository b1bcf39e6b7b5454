"""Small dated analyses that between them have every clock, tree prior and kind of calibration; and their true means."""

from functools import cache

import numpy as np
from scipy import stats

from phylomc.config import configure
from phylomc.models.columns import columns
from phylomc.prepare.from_config import prepare
from phylomc.prepare.sampling_problem import sampling_problem
from phylomc.tree.hung import node_ages
from tests.timed import oracle

DRAWS = 200_000
SEQUENCES = {"A": "CAAAAA", "B": "CAAAAG", "C": "AAACAA", "D": "AAACAA", "E": "AAAAAA"}
HALVES = {"left": "1-3", "right": "4-6"}
CLOCK_RATE = {"distribution": "lognormal", "mu": -2.5, "sigma": 0.4}


def gamma(shape, rate, **offset):
    return {"distribution": "gamma", "shape": shape, "rate": rate, **offset}


def fixed(value):
    return {"distribution": "fixed", "value": value}


def between(lower, upper, distribution="uniform"):
    return {"distribution": distribution, "lower": lower, "upper": upper}


def beta(a, b):
    return {"distribution": "beta", "a": a, "b": b}


def _tips(rng, *ages):
    return np.column_stack([rng.uniform(*np.broadcast_to(age, 2), DRAWS) for age in ages])


def _with_clocks(rng, trees, clock, name=None, prior=(), clocks=1, **values):
    trees.values |= values | {"clock_rate": rng.lognormal(CLOCK_RATE["mu"], CLOCK_RATE["sigma"], DRAWS)}
    for number in range(1, clocks + 1):
        variation = rng.gamma(prior[0], 1 / prior[1], DRAWS) if name else None
        trees.values |= {name + f"({number})" * (clocks > 1): variation} if name else {}
        oracle.add_clock(rng, trees, clock, trees.values["clock_rate"], variation)
    return trees


def _soft_uniform(x, lower, upper):
    height = 0.95 / (upper - lower)
    left, right = (x / lower) ** (height * lower / 0.025 - 1), np.exp(-height / 0.025 * (x - upper))
    return np.log(np.where(x < lower, left, np.where(x > upper, right, 1 + 0 * x)))


def growing(rng):
    size, growth = rng.gamma(6, 1 / 2, DRAWS), rng.gamma(3, 1 / 10, DRAWS)
    trees = oracle.growing_coalescent(rng, _tips(rng, 0, (0.2, 1.5), 0.5, 1, 0), size, growth)
    trees = _with_clocks(rng, trees, "relaxed", "clock_sd", (2, 4), population_size=size, growth_rate=growth)
    return trees.weigh(_soft_uniform(trees.age[:, -1], 2.0, 5.0))


def gridded(rng):
    deviation = rng.gamma(4, 1 / 8, DRAWS)
    steps = np.column_stack([np.log(rng.gamma(6, 1 / 3, DRAWS)), rng.normal(size=(DRAWS, 2)) * deviation[:, None]])
    sizes = np.exp(steps.cumsum(axis=1))
    trees = oracle.skygrid(rng, _tips(rng, 0, 0.3, 0.5, 1.2, 0), np.array([0.0, 1.0, 2.0]), sizes)
    named = {f"population_size({epoch + 1})": size for epoch, size in enumerate(sizes.T)}
    return _with_clocks(rng, trees, "gamma", "clock_sd", (4, 8), clocks=2, skygrid_sd=deviation, **named)


def calibrated(rng):
    birth_rate = rng.gamma(8, 1 / 16, DRAWS)
    trees = _with_clocks(rng, oracle.yule(rng, 5, birth_rate), "relaxed", "clock_sd", (2, 4), birth_rate=birth_rate)
    return trees.weigh(stats.gamma(2, 0.3, 1 / 1.5).logpdf(trees.age_of([2, 3], stem=True)))


def uniform(rng):
    return _with_clocks(rng, oracle.uniform(rng, _tips(rng, 0, 0, (0.4, 1.8), 1.5, 0), np.full(DRAWS, 3.0)), "strict")


def _fossil_rates(diversification, turnover, fraction):
    birth = diversification / (1 - turnover)
    return birth[:, None], (birth * turnover)[:, None], (birth * turnover * fraction / (1 - fraction))[:, None]


def shifting(rng):
    trees = oracle.any_fossil_trees(rng, _tips(rng, 0, 0, (0.5, 1.5), 0, 2.0), [2, 4], 1.5)
    young, old = rng.gamma(20, 1 / 50, (2, DRAWS))
    early, late = rng.beta(20, 20, (2, DRAWS))
    turnover, origin = np.full(DRAWS, 0.5), 2.0 + rng.gamma(3, 1 / 1.5, DRAWS)
    epochs = [(0.0, young, late), (0.8, young, early), (1.7, old, early)]
    epochs = [(start, *_fossil_rates(rate, turnover, fraction)) for start, rate, fraction in epochs]
    values = {"diversification(1)": young, "diversification(2)": old, "origin_age": origin}
    values |= {"fossil_fraction(1)": late, "fossil_fraction(2)": early}
    trees = _with_clocks(rng, trees, "igr", "clock_variance", (4, 100), **values)
    return trees.weigh(oracle.fossil_log_density(trees, epochs, 0.6, origin[:, None]))


def diversified(rng):
    trees = oracle.any_fossil_trees(rng, _tips(rng, 0, 0, 1.0, 0, 1.6), [2, 4], 1.5)
    turnover = rng.beta(20, 20, DRAWS)
    rates = _fossil_rates(np.full(DRAWS, 0.4), turnover, np.full(DRAWS, 0.5))
    trees = _with_clocks(rng, trees, "autocorrelated", "clock_variance", (4, 3), turnover=turnover)
    root = stats.gamma(3, 1.6, 1 / 2).logpdf(trees.age[:, -1])
    return trees.weigh(oracle.diversified_log_density(trees, *rates, others=2) + root)


def _fossils(c, e):
    return [{"taxa": ["C"], "age": c}, {"taxa": ["E"], "age": e}]


SETTINGS = {
    growing: {
        "dates": {"A": 0, "B": "-1.5 to -0.2", "C": -0.5, "D": -1, "E": 0},
        "tree_prior": "exponential_growth",
        "priors": {"population_size": gamma(6, 2), "growth_rate": gamma(3, 10), "clock_sd": gamma(2, 4)},
        "calibrations": [{"taxa": "all", "age": between(2, 5, "soft_uniform")}],
    },
    gridded: {
        "dates": {"A": 0, "B": -0.3, "C": -0.5, "D": -1.2, "E": 0},
        "tree_prior": "skygrid",
        "skygrid": {"intervals": 3, "cutoff": 2},
        "clock": "gamma",
        "clocks": "each",
        "partitions": HALVES,
        "partition_rates": "equal",
        "priors": {"population_size": gamma(6, 3), "skygrid_sd": gamma(4, 8), "clock_sd": gamma(4, 8)},
    },
    calibrated: {
        "tree_prior": "yule",
        "priors": {"birth_rate": gamma(8, 16), "clock_sd": gamma(2, 4)},
        "calibrations": [{"taxa": ["C", "D"], "stem": True, "age": gamma(2, 1.5, offset=0.3)}],
    },
    uniform: {
        "tree_prior": "uniform",
        "clock": "strict",
        "priors": {"root_age": fixed(3)},
        "calibrations": [{"taxa": ["C"], "age": between(0.4, 1.8)}, {"taxa": ["D"], "age": 1.5}],
    },
    shifting: {
        "clock": "igr",
        "calibrations": _fossils(between(0.5, 1.5), 2),
        "rate_shifts": {"diversification": [1.7], "fossil_fraction": [0.8]},
        "priors": {"diversification": gamma(20, 50), "turnover": fixed(0.5), "fossil_fraction": beta(20, 20)}
        | {"sampling_fraction": fixed(0.6), "origin_age": gamma(3, 1.5, offset=2), "clock_variance": gamma(4, 100)},
    },
    diversified: {
        "clock": "autocorrelated",
        "calibrations": _fossils(1, 1.6),
        "sampling": "diversified",
        "priors": {"diversification": fixed(0.4), "turnover": beta(20, 20), "fossil_fraction": fixed(0.5)}
        | {"sampling_fraction": fixed(0.6), "root_age": gamma(3, 2, offset=1.6), "clock_variance": gamma(4, 3)},
    },
}


def analysis_for(case, **more):
    settings = SETTINGS[case] | {"model": "JC69"} | more
    return prepare(configure(settings | {"priors": {"clock_rate": CLOCK_RATE} | settings["priors"]}), SEQUENCES)


def problem_for(case, **mcmc):
    return sampling_problem(analysis_for(case, mcmc=mcmc))


def statistics(trees):
    """What is compared, for each draw."""
    clades, durations = trees.clades, trees.duration
    series = {name: np.log(values) for name, values in trees.values.items()}
    series |= {"root": np.log(trees.age[:, -1]), "time": np.log(durations.sum(axis=1))}
    series["youngest fork"] = np.sqrt(trees.age[:, 5:].min(axis=1))
    for clock, rates in enumerate(trees.rates):
        series[f"length {clock}"] = np.sqrt((rates * durations).sum(axis=1))
        series[f"rate of A {clock}"] = np.sqrt(rates[:, 0] / trees.values["clock_rate"])
        at_root = np.where(trees.parent[:, :-1] == trees.age.shape[1] - 1, rates * durations, np.inf)
        series[f"shorter at root {clock}"] = np.sqrt(at_root.min(axis=1))
    series |= {f"clade {bits:05b}": (clades == bits).any(axis=1) for bits in (3, 12, 24, 17, 7, 28, 15, 30, 27)}
    series |= {f"ancestor {tip}": durations[:, tip] == 0 for tip in (2, 4)}
    return series | {f"tip {tip}": trees.age[:, tip] for tip in (1, 2)}


@cache
def truth(case, power):
    """The means of the statistics that vary, and their errors."""
    trees = case(np.random.default_rng(0))
    rows = SEQUENCES.values()
    parts = [rows] if len(trees.rates) == 1 else [[row[:3] for row in rows], [row[3:] for row in rows]]
    for clock, sequences in enumerate(parts if power else ()):
        trees.weigh(oracle.jc_log_likelihood(trees, clock, sequences))
    weight = np.exp(trees.log_weight - trees.log_weight.max())
    weight, is_possible = weight[weight > 0] / weight.sum(), weight > 0
    series = {name: values[is_possible] for name, values in statistics(trees).items()}
    means = {name: weight @ values for name, values in series.items() if np.ptp(values * 1.0) > 1e-6}
    return means, {name: np.sqrt(weight**2 @ (series[name] - mean) ** 2) for name, mean in means.items()}


def as_trees(problem, samples):
    """A chain's samples as the oracle has its own."""
    parent, length = samples["parent"], samples["length"]
    age = node_ages(parent, length)[:, 1:].astype(float)
    trees = oracle.Trees(np.maximum(parent[:, 1:] - 1, -1), age, np.zeros(len(age)))
    trees.values = columns(problem.model, samples["values"])
    trees.rates = list(samples["rate"].reshape(len(age), -1, parent.shape[1])[:, :, 1:-1].transpose(1, 0, 2))
    return trees
