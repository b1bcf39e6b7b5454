"""The prior on branch lengths: independent draws from one family, or the compound gamma-Dirichlet.

In the second (Rannala, Zhu & Yang 2012), the tree length is Gamma(shape, rate) and the branches share it by a
Dirichlet, with `concentration` for outer branches and `concentration * inner_ratio` for inner ones. Either way the log
density is a sum of one term for each branch, plus a function of the tree length, so an edit updates it at once.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Struct, kernel
from phylomc.priors import Prior
from phylomc.priors.families import draw, encode, scalar_log_density
from phylomc.tree.linked import LinkedTree
from phylomc.tree.tree import branch_count, split_count

FIXED = -1
COMPOUND = -2


class BranchPrior(Struct):
    family: int  # FIXED, COMPOUND or a number from `encode`
    first: float = 0.0
    second: float = 0.0
    outer_power: float = 0.0  # the compound density is a product of powers of the lengths, and exp(-rate * total)
    inner_power: float = 0.0
    total_power: float = 0.0
    rate: float = 0.0
    constant: float = 0.0


def _concentrations(prior: Prior, taxa: int) -> Floats:
    _, _, concentration, inner_ratio = prior.constants
    return np.repeat([concentration, concentration * inner_ratio], [taxa, split_count(taxa)])


def compile_branch_prior(prior: Prior | None, taxa: int) -> BranchPrior:
    if prior is None:
        return BranchPrior(family=FIXED)
    if prior.family != "gamma_dirichlet":
        family, first, second = encode(prior)
        return BranchPrior(family=family, first=first, second=second)
    (shape, rate), shares = prior.constants[:2], _concentrations(prior, taxa)
    dirichlet_constant = math.lgamma(shares.sum()) - sum(map(math.lgamma, shares))
    return BranchPrior(
        family=COMPOUND,
        outer_power=shares[0] - 1.0,
        inner_power=shares[-1] - 1.0,
        total_power=shape - shares.sum(),
        rate=rate,
        constant=shape * math.log(rate) - math.lgamma(shape) + dirichlet_constant,
    )


def draw_lengths(prior: Prior, taxa: int, rng: np.random.Generator) -> Floats:
    """The `length` of a binary `Tree`."""
    if prior.family == "gamma_dirichlet":
        lengths = draw(Prior("gamma", prior.arguments[:2]), rng) * rng.dirichlet(_concentrations(prior, taxa))
    else:
        lengths = np.concatenate([draw(prior, rng) for _ in range(branch_count(taxa))])
    return np.append(lengths, 0.0)


@kernel
def _term(prior: BranchPrior, length: float, is_outer: bool) -> float:
    if prior.family == FIXED:
        return 0.0
    if not 1e-300 < length < 1e300:
        return -math.inf
    if prior.family != COMPOUND:
        return scalar_log_density(prior.family, length, prior.first, prior.second)
    power = prior.outer_power if is_outer else prior.inner_power
    return power * math.log(length) if power != 0.0 else 0.0


@kernel
def sum_branches(prior: BranchPrior, tree: LinkedTree) -> tuple[float, float]:
    """The sum of the branches' terms, and the tree length."""
    terms = total = 0.0
    for half in range(len(tree.across)):
        if half < tree.across[half]:
            terms += _term(prior, tree.length[half], half < tree.taxa)
            total += tree.length[half]
    return terms, total


@kernel
def resum_branches(prior: BranchPrior, tree: LinkedTree, terms: float, total: float) -> tuple[float, float]:
    """`sum_branches` after the edits in the tree's journal, from its values before them."""
    if tree.edits == len(tree.across):
        return sum_branches(prior, tree)
    for index in range(tree.edits):
        half = tree.edited[index]
        if half < tree.across[half]:
            terms += _term(prior, tree.length[half], half < tree.taxa)
            total += tree.length[half]
        if half < tree.old_across[half]:
            terms -= _term(prior, tree.old_length[half], half < tree.taxa)
            total -= tree.old_length[half]
    return terms, total


@kernel
def branch_log_density(prior: BranchPrior, terms: float, total: float) -> float:
    if prior.family != COMPOUND:
        return terms
    return terms + prior.total_power * math.log(total) - prior.rate * total + prior.constant
