"""The fossilised birth-death process with sampled ancestors (Stadler 2010; Gavryushkina et al. 2014).

Lineages divide at rate lambda, end at rate mu and leave fossils at rate psi, and a share rho of the living is sampled.
For a lineage of age t, u(t) is the chance that it leaves a sample, and q(t) is proportional to the chance that it leads
to the next younger node and to no other sample. The density of a labelled tree is the product of

    2 lambda q(t) at each fork,    psi at each sampled ancestor,    psi (1 - u(t)) / q(t) at each other fossil,
    rho at each living tip,    and q(origin) / the chance of a sampled living descendant.

Without living tips, that chance is u(origin). Without an origin the process starts at the root, with two lineages that
both leave samples, as in MrBayes: the root then has (q / u) ** 2.

Under diversified sampling (Zhang et al. 2016) the n living tips are one from each lineage at a *cut*, which lies just
short of the youngest fork or fossil. So rho counts as 1, no fossil is left after the cut, and each of the n / rho - n
other living species gives the chance that it branched off after it.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Struct, kernel
from phylomc.models.kinds import DIVERSIFICATION, FOSSIL_FRACTION, ORIGIN_AGE, SAMPLING_FRACTION, TURNOVER
from phylomc.models.model import ABSENT, Model
from phylomc.priors.dating import Dating
from phylomc.priors.tree.epochs import Shifting, epoch_of, new_shifting, value_at
from phylomc.tree.timed import TimeTree, is_ancestor, is_fork

CUT = 0.95  # of the age of the youngest fork or fossil, as in MrBayes


class Fossils(Struct):
    values: Floats  # the state's
    origin: int  # a slot, or ABSENT
    diversification: Shifting
    turnover: Shifting
    fossil_fraction: Shifting
    sampling_fraction: Shifting
    living: int  # tips
    is_diversified: bool
    shifts: Floats  # the ages at which any rate does
    cut: float = 0.0

    start: Floats  # with the rest, for each epoch between the shifts and the cut
    birth: Floats
    death: Floats
    fossilisation: Floats
    sampled: Floats  # u at its start
    log_q: Floats  # likewise


def new_fossils(dating: Dating, model: Model, values: Floats) -> Fossils:
    kinds = (DIVERSIFICATION, TURNOVER, FOSSIL_FRACTION, SAMPLING_FRACTION)
    shifts = np.unique(np.array([age for kind in kinds for age in dating.shifts.get(kind.name, ())], np.float64))
    start, birth, death, fossilisation, sampled, log_q = np.zeros((6, len(shifts) + 2))
    diversification, turnover, fossil_fraction, sampling_fraction = (
        new_shifting(kind, dating, model, values) for kind in kinds
    )
    return Fossils(
        values=values,
        origin=model.global_slots.get(ORIGIN_AGE.name, ABSENT),
        diversification=diversification,
        turnover=turnover,
        fossil_fraction=fossil_fraction,
        sampling_fraction=sampling_fraction,
        living=dating.tip_ages.count(0.0),
        is_diversified=dating.is_diversified,
        shifts=shifts,
        start=start,
        birth=birth,
        death=death,
        fossilisation=fossilisation,
        sampled=sampled,
        log_q=log_q,
    )


@kernel
def _go_back(birth: float, death: float, fossilisation: float, sampled: float, time: float) -> tuple[float, float]:
    """u, and the gain in log q, after some time at these rates. u moves between the roots of a quadratic."""
    net = birth - death - fossilisation
    speed = math.sqrt(net * net + 4.0 * birth * fossilisation)
    outer = 0.5 * (abs(net) + speed)
    upper, lower = (outer / birth, -fossilisation / outer) if net > 0.0 else (fossilisation / outer, -outer / birth)
    remaining = math.exp(-speed * time)
    pull = birth * (sampled - lower) * -math.expm1(-speed * time) / speed
    return (upper * pull + sampled * remaining) / (pull + remaining), -speed * time - 2.0 * math.log(pull + remaining)


@kernel
def _within(prior: Fossils, epoch: int, age: float) -> tuple[float, float]:
    """u and log q."""
    birth, death, fossilisation = prior.birth[epoch], prior.death[epoch], prior.fossilisation[epoch]
    sampled, gain = _go_back(birth, death, fossilisation, prior.sampled[epoch], age - prior.start[epoch])
    return sampled, prior.log_q[epoch] + gain


@kernel
def cut_of(prior: Fossils, tree: TimeTree) -> float:
    if not prior.is_diversified:
        return 0.0
    youngest = math.inf
    for age in tree.age:
        youngest = min(youngest, age if age > 0.0 else math.inf)
    return CUT * youngest


@kernel
def follow_values(prior: Fossils, cut: float) -> None:
    prior.cut, younger = cut, 0
    for shift in prior.shifts:
        younger += shift < cut
    prior.sampled[0] = 1.0 if prior.is_diversified else value_at(prior.sampling_fraction, 0.0)
    for epoch in range(len(prior.start)):
        if epoch:
            prior.start[epoch] = cut if epoch == younger + 1 else prior.shifts[epoch - 1 - (epoch > younger)]
            prior.sampled[epoch], prior.log_q[epoch] = _within(prior, epoch - 1, prior.start[epoch])
        age = prior.start[epoch]
        turnover, fraction = value_at(prior.turnover, age), value_at(prior.fossil_fraction, age)
        prior.birth[epoch] = value_at(prior.diversification, age) / (1.0 - turnover)
        prior.death[epoch] = turnover * prior.birth[epoch]
        prior.fossilisation[epoch] = prior.death[epoch] * fraction / (1.0 - fraction) if age >= cut else 0.0


@kernel
def _survival(prior: Fossils, age: float) -> float:
    """The chance of a sampled living descendant, which is u without fossils."""
    chance, last = prior.sampled[0], epoch_of(prior.start, age)
    for epoch in range(last + 1):
        time = (age if epoch == last else prior.start[epoch + 1]) - prior.start[epoch]
        chance = _go_back(prior.birth[epoch], prior.death[epoch], 0.0, chance, time)[0]
    return chance


@kernel
def _unsampled_term(prior: Fossils) -> float:
    """With rho = 1 and no fossils, q / u is the chance that a surviving lineage has just one living descendant."""
    if not prior.is_diversified:
        return 0.0
    sampled, log_q = _within(prior, epoch_of(prior.start, prior.cut), prior.cut)
    others = round(prior.living / value_at(prior.sampling_fraction, 0.0)) - prior.living
    return others * math.log(-math.expm1(log_q - math.log(sampled)))


@kernel
def _origin_term(prior: Fossils, tree: TimeTree) -> float:
    origin = prior.values[prior.origin]
    if not origin > tree.age[tree.root]:
        return -math.inf
    sampled, log_q = _within(prior, epoch_of(prior.start, origin), origin)
    return log_q - math.log(_survival(prior, origin) if prior.living else sampled)


@kernel
def _own_term(prior: Fossils, tree: TimeTree, node: int) -> float:
    age = tree.age[node]
    if age == 0.0:
        return math.log(prior.sampled[0])
    epoch = epoch_of(prior.start, age)
    if is_ancestor(tree, node):
        return math.log(prior.fossilisation[epoch])
    sampled, log_q = _within(prior, epoch, age)
    if node < tree.taxa:
        return math.log(prior.fossilisation[epoch] * (1.0 - sampled)) - log_q
    if node == tree.root and prior.origin == ABSENT:
        return 2.0 * (log_q - math.log(sampled)) if is_fork(tree, node) else -math.inf
    return math.log(2.0 * prior.birth[epoch]) + log_q if is_fork(tree, node) else 0.0


@kernel
def node_term(prior: Fossils, tree: TimeTree, node: int) -> float:
    """The root's has the terms of the whole tree."""
    result = _own_term(prior, tree, node)
    if node == tree.root:
        result += _unsampled_term(prior) + (0.0 if prior.origin == ABSENT else _origin_term(prior, tree))
    return result
