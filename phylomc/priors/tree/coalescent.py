"""The coalescent, given the tips' ages: each pair of lineages joins at the rate 1 / N(t).

N(t) = population_size * exp(-growth_rate * t), where the size may shift between epochs. The *intensity* of an age is
the integral of 1 / N up to it. With k lineages, the log density is

    - the sum of log N over the inner nodes - the *exposure*, the integral of k (k - 1) / 2 over the intensity.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.simd import aligned_zeros, constant, lanes, lanes_of, load, maximum, multiply_add, total
from phylomc.models.kinds import GROWTH_RATE, POPULATION_SIZE
from phylomc.models.model import Model
from phylomc.priors.dating import Dating
from phylomc.priors.tree.epochs import Shifting, epoch_of, new_shifting, value_at
from phylomc.priors.tree.timeline import sort_by_age
from phylomc.tree.timed import TimeTree


class Coalescent(Struct):
    size: Shifting
    growth: Shifting
    epoch_intensity: Floats  # at the start of each
    intensity: Floats  # with the next two, of each node, padded to whole vectors
    kept_intensity: Floats
    added: Floats  # to the lineages, going back in time: 1 at a tip, and -1 at an inner node


def new_coalescent(dating: Dating, model: Model, values: Floats) -> Coalescent:
    taxa, size = dating.taxa, new_shifting(POPULATION_SIZE, dating, model, values)
    intensity, kept, added = (aligned_zeros(2 * taxa + -2 * taxa % lanes_of(np.float64), np.float64) for _ in range(3))
    added[:taxa], added[taxa : 2 * taxa - 1] = 1.0, -1.0
    return Coalescent(
        size=size,
        growth=new_shifting(GROWTH_RATE, dating, model, values),
        epoch_intensity=np.zeros(len(size.start)),
        intensity=intensity,
        kept_intensity=kept,
        added=added,
    )


@kernel
def follow_values(prior: Coalescent) -> None:
    start = prior.size.start
    for epoch in range(1, len(start)):
        gained = (start[epoch] - start[epoch - 1]) / value_at(prior.size, start[epoch - 1])
        prior.epoch_intensity[epoch] = prior.epoch_intensity[epoch - 1] + gained


@kernel
def _intensity(prior: Coalescent, age: float) -> float:
    """A size that grows has one epoch."""
    size, growth = prior.size, value_at(prior.growth, 0.0)
    epoch = epoch_of(size.start, age)
    time = math.expm1(growth * age) / growth if growth else age - size.start[epoch]
    return prior.epoch_intensity[epoch] + time / size.values[size.slot + epoch]


@kernel
def node_term(prior: Coalescent, tree: TimeTree, node: int) -> float:
    age = tree.age[node]
    return 0.0 if node < tree.taxa else value_at(prior.growth, 0.0) * age - math.log(value_at(prior.size, age))


@kernel
def exposure(prior: Coalescent, tree: TimeTree, order: Ints) -> float:
    sort_by_age(order, tree.age)
    result = lineages = before = 0.0
    for node in order:
        intensity = prior.intensity[node] = _intensity(prior, tree.age[node])
        result += 0.5 * lineages * (lineages - 1.0) * (intensity - before)
        lineages, before = lineages + prior.added[node], intensity
    return result


@kernel
def exposure_change(prior: Coalescent, tree: TimeTree, node: int) -> float:
    """From taking the node to its new age. In between, k changes by d, and the pairs by d k + d (d - 1) / 2."""
    intensity, old, new = prior.intensity, prior.intensity[node], _intensity(prior, tree.age[node])
    if new == old:
        return 0.0
    low, high, zero = constant(intensity, min(old, new)), constant(intensity, max(old, new)), constant(intensity, 0.0)
    lineage_time = zero
    for first in range(0, len(intensity), lanes(intensity)):
        lasting = maximum(high - maximum(load(intensity, first), low), zero)
        lineage_time = multiply_add(load(prior.added, first), lasting, lineage_time)
    change = prior.added[node] if new < old else -prior.added[node]
    intensity[node] = new
    return change * total(lineage_time) + 0.5 * change * (change - 1.0) * abs(new - old)


@kernel
def settle(prior: Coalescent, node: int, is_kept: bool) -> None:
    if is_kept:
        prior.kept_intensity[node] = prior.intensity[node]
    else:
        prior.intensity[node] = prior.kept_intensity[node]
