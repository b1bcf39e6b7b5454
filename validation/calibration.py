"""Simulation-based calibration (Talts et al. 2018): is the truth just one more draw from each posterior?

    python -m validation.calibration [--cases NAME...] [--replicates 500] [--seed 1] [--wrong-prior]

Each replicate draws a tree, parameters and data from the prior, and runs the default sampler. With --wrong-prior the
sampler expects lengths or clock rates twice those drawn, and the command must fail.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from phylomc.execution.progress import Progress
from phylomc.execution.resources import usable_cores
from phylomc.mcmc.sampler import Sampler
from phylomc.models.columns import columns
from phylomc.prepare.analysis import Analysis
from phylomc.prepare.sampling_problem import make_ready, sampling_problem
from phylomc.summary.autocorrelation import ess, halves, normal_scores
from phylomc.tree.splits import clade_keys
from phylomc.tree.tree import taxon_count
from validation import truths
from validation.common import FALSE_ALARMS, Finding, conclude, new_parser

DRAWS = 15  # that the truth is ranked among
LEAST_ESS = 20
SPACING = 100
GROWTH = 1.5  # of a run whose ESS is too small
MOST_GENERATIONS = 2_000_000
PROBABILITY_BINS = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)
SUPPORT = "the tree's clade support"


class Case(NamedTuple):
    draw: Callable[[truths.Settings, bool, np.random.Generator], truths.Truth]
    settings: dict[str, Any]
    priors: dict[str, Any]  # the default's mean tree length of 10 would leave little signal
    generations: int  # at first


def gamma(shape: float, rate: float) -> dict[str, Any]:
    return {"distribution": "gamma", "shape": shape, "rate": rate}


HALVES = {"first": f"1-{truths.SITES // 2}", "second": f"{truths.SITES // 2 + 1}-."}
CLOCK = {"clock_rate": gamma(4, 50), "clock_sd": gamma(2, 4)}
FOSSIL_RATES = {
    "diversification": gamma(4, 12),
    "turnover": {"distribution": "beta", "a": 4, "b": 4},
    "fossil_fraction": {"distribution": "beta", "a": 4, "b": 4},
    "sampling_fraction": {"distribution": "fixed", "value": truths.SAMPLING_FRACTION},
    "origin_age": gamma(12, 4),
}
CASES = {
    "K80": Case(
        truths.unrooted, {"model": "K80"}, {"branch_lengths": {"distribution": "exponential", "rate": 10}}, 40_000
    ),
    "partitioned": Case(
        truths.unrooted,
        {"model": "GTR+I+G4", "partitions": HALVES},
        {"branch_lengths": {"distribution": "gamma_dirichlet", "shape": 3, "rate": 2}},
        60_000,
    ),
    "coalescent": Case(truths.coalescent, {"model": "K80"}, CLOCK | {"population_size": gamma(4, 2)}, 40_000),
    "fossils": Case(
        truths.fossils, {"model": "K80", "tree_prior": "fossilized_birth_death"}, CLOCK | FOSSIL_RATES, 40_000
    ),
}


class Replicate(NamedTuple):
    ranks: dict[str, float]  # uniform between 0 and 1, if all is well
    clades: list[tuple[float, bool]]  # the probability of each sampled or true clade, and whether it is true
    least_ess: float
    generations: int


def sample(analysis: Analysis, generations: int, seed: np.random.SeedSequence) -> tuple[NDArray[np.void], float, int]:
    """One run, extended until every ESS is enough. Its samples after burn-in, its least ESS and its length."""
    problem = make_ready(sampling_problem(analysis), analysis.config.mcmc.arithmetic, Progress(quiet=True))
    sampler = Sampler(problem, seed)
    records = sampler.advance(generations, SPACING)
    while True:
        kept = records[len(records) // 4 :]
        traces = quantities(analysis, kept["log_likelihood"], kept["values"], kept["length"])
        least = min(ess(normal_scores(halves(trace[None]))) for trace in traces.values())
        if least >= LEAST_ESS or sampler.generation >= MOST_GENERATIONS:
            return kept, least, sampler.generation
        records = np.concatenate([records, sampler.advance(int(GROWTH * sampler.generation), SPACING)])


def quantities(analysis: Analysis, lnl: NDArray, values: NDArray, length: NDArray) -> dict[str, NDArray[np.float64]]:
    of_tree = {"root_age": length[:, 0].astype(np.float64)} if analysis.prior.dating else {}
    of_tree["TL"] = length[:, len(of_tree) :].sum(axis=1, dtype=np.float64)
    return {"LnL": lnl, **of_tree, **columns(analysis.model, values)}


def clades_of(parent: NDArray[np.int32]) -> list[list[int]]:
    """Each tree's splits, as keys of the side that lacks tip 0."""
    return clade_keys(parent)[:, taxon_count(parent.shape[1]) : -1].tolist()


def rank(values: NDArray, rng: np.random.Generator) -> float:
    """Of the first value among them all, spread evenly over its place and those of its ties."""
    return float(((values < values[0]).sum() + rng.random() * (values == values[0]).sum()) / len(values))


def replicate(case: Case, is_wrong: bool, seed: np.random.SeedSequence) -> Replicate:
    truth_seed, chain_seed = seed.spawn(2)
    rng = np.random.default_rng(truth_seed)
    analysis, values, tree, log_likelihood = case.draw(case.settings | {"priors": case.priors}, is_wrong, rng)
    kept, least_ess, generations = sample(analysis, case.generations, chain_seed)

    draws = kept[np.linspace(0, len(kept) - 1, DRAWS, dtype=int)]
    truth = {"log_likelihood": log_likelihood, "values": values, "length": tree.length}
    ranked = quantities(analysis, *(np.concatenate([[value], draws[field]]) for field, value in truth.items()))
    trees = clades_of(np.concatenate([[tree.parent], draws["parent"]]))
    seen = Counter(clade for clades in trees for clade in clades)
    if case.draw is truths.fossils:
        ranked["sampled ancestors"] = (np.concatenate([[tree.length], draws["length"]]) == 0).sum(axis=1)
    ranked[SUPPORT] = np.array([sum(seen[clade] for clade in clades) for clades in trees])

    counts = Counter(clade for clades in clades_of(kept["parent"]) for clade in clades)
    clades = [(counts[clade] / len(kept), clade in trees[0]) for clade in {*counts, *trees[0]}]
    return Replicate({name: rank(trace, rng) for name, trace in ranked.items()}, clades, least_ess, generations)


def rank_p_values(replicates: list[Replicate]) -> dict[str, float]:
    """Kolmogorov-Smirnov tests: of the ranks, for bias, and of their distance from the middle, for a wrong width."""
    p_values = {}
    for name in replicates[0].ranks:
        ranks = np.array([each.ranks[name] for each in replicates])
        p_values[f"the location of {name}"] = stats.kstest(ranks, "uniform").pvalue
        p_values[f"the width of {name}"] = stats.kstest(np.abs(2 * ranks - 1), "uniform").pvalue
    return p_values


def clade_bins(replicates: list[Replicate]) -> Iterator[tuple[str, float]]:
    """Are clades true as often as their probabilities say? Only whole replicates are independent."""
    owner = np.repeat(np.arange(len(replicates)), [len(each.clades) for each in replicates])
    probability, is_true = np.concatenate([each.clades for each in replicates]).T
    bin_of = np.digitize(probability, PROBABILITY_BINS[1:-1])
    for number, (low, high) in enumerate(pairwise(PROBABILITY_BINS)):
        if (here := bin_of == number).any():
            excess = np.bincount(owner[here], (is_true - probability)[here])
            variance = max((excess**2).sum(), (probability * (1 - probability))[here].sum())
            yield (
                f"{here.sum():,} clades of probability {low:g} to {high:g}: mean {probability[here].mean():.4f}, "
                f"true {is_true[here].mean():.4f}",
                2 * stats.norm.sf(abs(excess.sum()) / math.sqrt(variance)) if variance else 1.0,
            )


def judge(replicates: list[Replicate]) -> Iterator[Finding]:
    short = sum(each.least_ess < LEAST_ESS for each in replicates)
    lengths = np.mean([each.generations for each in replicates])
    yield f"{len(replicates)} replicates of {lengths:,.0f} generations on average; {short} short of the ESS", True
    ranks, bins = rank_p_values(replicates), list(clade_bins(replicates))
    least_p = FALSE_ALARMS / (len(ranks) + len(bins))
    worst, *others = sorted(ranks, key=ranks.__getitem__)
    yield (
        f"{len(ranks)} tests of ranks; least p {ranks[worst]:.2g} (fails below {least_p:.1g}), for {worst}",
        ranks[worst] >= least_p,
    )
    yield from ((f"p {ranks[name]:.2g} for {name}", False) for name in others if ranks[name] < least_p)
    yield from ((f"{what}, p {p_value:.2g}", p_value >= least_p) for what, p_value in bins)


def findings(names: list[str], count: int, seed: int, is_wrong: bool) -> Iterator[Finding]:
    with ProcessPoolExecutor(usable_cores(None)) as pool:
        for number, (name, case) in enumerate(CASES.items()):
            if name not in names:
                continue
            seeds = np.random.SeedSequence([seed, number]).spawn(count)
            replicates = list(pool.map(partial(replicate, case, is_wrong), seeds))
            yield from ((f"{name}: {what}", holds) for what, holds in judge(replicates))


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--replicates", type=int, default=500, help="of each model")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--wrong-prior", action="store_true")
    options = parser.parse_args()
    conclude(findings(options.cases, options.replicates, options.seed, options.wrong_prior))


if __name__ == "__main__":
    main()
