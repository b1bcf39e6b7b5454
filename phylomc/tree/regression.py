"""The regression of the tips' distances from the root on their ages (Rambaut et al. 2016), for every place of the root.

Sums over the tips follow from a node's to its children's, so all places together take linear time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.tree.tree import Tree, depths

Array = NDArray[np.float64]
SHARES = np.linspace(0.02, 0.98, 9)  # of a branch, from its lower end


class Rooting(NamedTuple):
    """The best for each set of ages."""

    node: NDArray[np.int64]  # the root is on the branch above it
    share: Array
    rate: Array  # the slope, or 0 if older tips lie further out or all are of one age
    correlation: Array  # of the distance with time


def _sums_below(tree: Tree, weights: Array) -> tuple[Array, Array]:
    """For each node, over the tips below it: the sum of weights[tip, set], and of those times the distance."""
    total = np.concatenate([weights, np.zeros((len(tree.parent) - len(weights), weights.shape[1]))])
    moment = np.zeros_like(total)
    for node, (above, length) in enumerate(zip(tree.parent[:-1].tolist(), tree.length.tolist(), strict=False)):
        total[above] += total[node]
        moment[above] += moment[node] + length * total[node]
    return total, moment


def _sums_over_all(tree: Tree, total: Array, moment_below: Array) -> tuple[Array, Array]:
    """For each node, over all tips: the weighted sums of the distance; and the plain sum of its square."""
    moment, squares, taxa = moment_below.copy(), np.zeros(len(tree.parent)), tree.taxa
    squares[-1] = np.sum(depths(tree)[:taxa] ** 2)
    for node in range(len(tree.parent) - 2, -1, -1):
        above, length = tree.parent[node], tree.length[node]
        moment[node] = moment[above] + length * (total[-1] - 2.0 * total[node])
        inside = moment_below[node, 0] + length * total[node, 0]
        squares[node] = squares[above] + taxa * length**2 + 2.0 * length * (moment[above, 0] - 2.0 * inside)
    return moment, squares


def best_rooting(tree: Tree, ages: Array, allowed: NDArray[np.bool_] | None = None) -> Rooting:
    """The least squared residuals, for ages[tip, set]. The root goes above an `allowed` node."""
    taxa, times = tree.taxa, ages.mean(axis=0) - ages
    total, below = _sums_below(tree, np.column_stack([np.ones(taxa), times]))
    moment, squares = _sums_over_all(tree, total, below)
    time_squares = np.maximum((times**2).sum(axis=0), np.finfo(float).tiny)
    least, best = np.full(ages.shape[1], np.inf), np.zeros((4, ages.shape[1]))
    for share in SHARES:
        shift = share * tree.length
        sums = moment + shift[:, None] * (2.0 * total - total[-1])
        own_squares = squares + 2.0 * shift * (2.0 * below[:, 0] - moment[:, 0]) + taxa * shift**2
        spread, products = own_squares - sums[:, 0] ** 2 / taxa, sums[:, 1:]
        residual = (spread[:, None] - np.maximum(products, 0.0) ** 2 / time_squares)[:-1]
        if allowed is not None:
            residual[~allowed[:-1]] = np.inf
        node, sets = residual.argmin(axis=0), np.arange(ages.shape[1])
        product = products[node, sets]
        correlation = product / np.sqrt(np.maximum(spread[node] * time_squares, np.finfo(float).tiny))
        found = np.array([node, np.full(len(node), share), np.maximum(product, 0.0) / time_squares, correlation])
        is_better = residual[node, sets] < least
        least[is_better], best[:, is_better] = residual[node, sets][is_better], found[:, is_better]
    return Rooting(best[0].astype(np.int64), *best[1:])
