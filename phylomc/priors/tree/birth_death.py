"""The Yule and birth-death priors, for tips of one age. Ranked histories are equally likely.

Under the Yule prior with birth rate b, the time with k lineages is Exponential(k b).

The birth-death prior is conditioned on the number of tips and on the root's age h (Yang & Rannala 1997). With r the
diversification, a the turnover and rho the sampling fraction, the other nodes' ages are independent, with density

    exp(-r t) / D(t) ** 2 / G,    D(t) = rho + (1 - rho - a) exp(-r t),    G = (1 - exp(-r h)) / (r (1 - a) D(h)).
"""

import math

from phylomc.compiled import Floats, Struct, kernel
from phylomc.models.kinds import BIRTH_RATE, DIVERSIFICATION, SAMPLING_FRACTION, TURNOVER
from phylomc.models.model import ABSENT, Model
from phylomc.tree.timed import TimeTree


class BirthDeath(Struct):
    values: Floats  # the state's; the rest are slots
    birth_rate: int
    diversification: int
    turnover: int
    sampling_fraction: int


def new_birth_death(model: Model, values: Floats) -> BirthDeath:
    kinds = (BIRTH_RATE, DIVERSIFICATION, TURNOVER, SAMPLING_FRACTION)
    return BirthDeath(values=values, **{kind.name: model.global_slots.get(kind.name, ABSENT) for kind in kinds})


@kernel
def yule_term(prior: BirthDeath, tree: TimeTree, node: int) -> float:
    rate, lineages_added = prior.values[prior.birth_rate], 2.0 if node == tree.root else 1.0
    return 0.0 if node < tree.taxa else math.log(rate) - lineages_added * rate * tree.age[node]


@kernel
def birth_death_term(prior: BirthDeath, tree: TimeTree, node: int) -> float:
    if node < tree.taxa:
        return 0.0
    rate, kept_share = prior.values[prior.diversification], 1.0 - prior.values[prior.turnover]
    faded = -math.expm1(-rate * tree.age[node])
    denominator = prior.values[prior.sampling_fraction] * faded + kept_share * (1.0 - faded)
    if node == tree.root:
        return -(tree.taxa - 2) * math.log(faded / (rate * kept_share * denominator))
    return -rate * tree.age[node] - 2.0 * math.log(denominator)
