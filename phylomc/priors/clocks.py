"""Clocks: the prior on the rate of each branch, relative to the clock rate c.

The state holds the log of each relative rate, so these are densities of that log. With L = c * the branch's duration:

    relaxed          log-normal, with mean 1 and a deviation of the log of clock_sd (Drummond et al. 2006)
    gamma            gamma, with mean 1 and deviation clock_sd
    igr              gamma, with mean 1 and variance clock_variance / L (Lepage et al. 2007)
    autocorrelated   the rate at the branch's younger end is log-normal, with that at its older end as its mean, and
                     variance clock_variance * L. The root's is 1, and a branch has the mean of its ends (Thorne &
                     Kishino 2002, as MrBayes has it)

The root and a sampled ancestor have no branch, so their logs are 0 and have no prior.
"""

import math

from phylomc.compiled import Floats, Struct, kernel
from phylomc.compiled.random import Generator, log_gamma, normal
from phylomc.models.kinds import CLOCK_RATE
from phylomc.models.model import ABSENT, Model
from phylomc.priors import normal as normal_family
from phylomc.priors.dating import Clock, Dating
from phylomc.tree.timed import TimeTree, duration

STRICT, RELAXED, GAMMA, IGR, AUTOCORRELATED = range(len(Clock))
LARGEST_LOG_RATE = 100.0  # past which a length could overflow
STIRLING_SHAPE = 1e4


class Clocks(Struct):
    kind: int
    values: Floats  # the state's
    rate: int  # with the next, a slot
    variation: int  # of the first clock; those of the others follow it


def new_clocks(dating: Dating, model: Model, values: Floats) -> Clocks:
    variation = dating.clock.variation
    return Clocks(
        kind=list(Clock).index(dating.clock),
        values=values,
        rate=model.global_slots[CLOCK_RATE.name],
        variation=model.global_slots[variation.name] if variation else ABSENT,
    )


@kernel
def clock_length(clocks: Clocks, tree: TimeTree, node: int) -> float:
    """Of the branch above a node, at the clock rate."""
    return clocks.values[clocks.rate] * duration(tree, node)


@kernel
def branch_rate(clocks: Clocks, tree: TimeTree, node: int, clock: int) -> float:
    """In substitutions per site and unit of time."""
    if clocks.kind == STRICT:
        return clocks.values[clocks.rate]
    relative = math.exp(tree.log_rate[node, clock])
    if clocks.kind == AUTOCORRELATED:
        relative = 0.5 * (relative + math.exp(tree.log_rate[tree.parent[node], clock]))
    return clocks.values[clocks.rate] * relative


@kernel
def _is_gamma(clocks: Clocks) -> bool:
    return clocks.kind == GAMMA or clocks.kind == IGR


@kernel
def gamma_shape(clocks: Clocks, tree: TimeTree, node: int, clock: int) -> float:
    """Of a gamma clock."""
    variation = clocks.values[clocks.variation + clock]
    return clock_length(clocks, tree, node) / variation if clocks.kind == IGR else 1.0 / (variation * variation)


@kernel
def _log_moments(clocks: Clocks, tree: TimeTree, node: int, clock: int) -> tuple[float, float]:
    """The mean and the deviation of the log rate, under a log-normal clock."""
    before, deviation = 0.0, clocks.values[clocks.variation + clock]
    if clocks.kind == AUTOCORRELATED:
        before = tree.log_rate[tree.parent[node], clock]
        deviation = math.sqrt(math.log1p(deviation * clock_length(clocks, tree, node) * math.exp(-2.0 * before)))
    return before - 0.5 * deviation * deviation, deviation


@kernel
def rate_log_density(clocks: Clocks, tree: TimeTree, node: int, clock: int) -> float:
    x = tree.log_rate[node, clock]
    if not x < LARGEST_LOG_RATE:
        return -math.inf
    if not _is_gamma(clocks):
        mean, deviation = _log_moments(clocks, tree, node, clock)
        return normal_family.log_density(x, mean, deviation)
    shape = gamma_shape(clocks, tree, node, clock)
    if shape < STIRLING_SHAPE:
        return shape * (math.log(shape) + x - math.exp(x)) - math.lgamma(shape)
    return 0.5 * math.log(shape / (2.0 * math.pi)) - 1.0 / (12.0 * shape) - shape * (math.expm1(x) - x)


@kernel
def draw_log_rate(clocks: Clocks, tree: TimeTree, node: int, clock: int, rng: Generator) -> float:
    """From the density that `rate_log_density` gives."""
    if _is_gamma(clocks):
        shape = gamma_shape(clocks, tree, node, clock)
        return log_gamma(rng, shape) - math.log(shape)
    mean, deviation = _log_moments(clocks, tree, node, clock)
    return mean + deviation * normal(rng)


@kernel
def gamma_log_spread(shape: float) -> float:
    return math.sqrt(1.0 + shape) / shape


@kernel
def log_rate_spread(clocks: Clocks, tree: TimeTree, node: int, clock: int) -> float:
    """About the deviation of that density."""
    if _is_gamma(clocks):
        return gamma_log_spread(gamma_shape(clocks, tree, node, clock))
    return _log_moments(clocks, tree, node, clock)[1]
