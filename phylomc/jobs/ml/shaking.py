"""The compiled part of the search: climbing to a peak, and shaking one region after another to find a higher one.

A shake is a hot sweep over a region, which moves only the subtrees that the data hold loosely. The climb back goes no
further than the moves lead it, and the tree is put back if it has lost. So a shake costs about the same on a tree of
any size, and a gain in one region is never cancelled by a loss in another.
"""

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, entry, kernel
from phylomc.compiled.random import below, uniform
from phylomc.likelihood.climb import Climber, fit_branches, make_due, move_subtrees, set_out, smallest_gain
from phylomc.likelihood.engine import evaluate_afresh
from phylomc.tree.linked import LinkedTree, commit, join
from phylomc.tree.tree import half_edge_count

MOST_SWEEPS = 50
SMALLEST_REGION, LARGEST_REGION = 10, 60  # branches. Each shake draws its own, and its temperature
COOLEST, HOTTEST = 2.0, 20.0


class Shaker(Struct):
    climber: Climber
    across: Ints  # with the next, the tree before a shake
    length: Floats


def new_shaker(climber: Climber, taxa: int) -> Shaker:
    halves = half_edge_count(taxa)
    return Shaker(climber=climber, across=np.zeros(halves, np.int64), length=np.zeros(halves))


@kernel
def _climb(climber: Climber, tree: LinkedTree) -> float:
    """Sweep the due nodes until none is left."""
    for _ in range(MOST_SWEEPS):
        moves = climber.moves
        reached = move_subtrees(climber, tree, fit_branches(climber, tree))
        if climber.moves == moves:
            break
    return reached


@kernel
def _shake(shaker: Shaker, tree: LinkedTree, current: float) -> float:
    climber, moves = shaker.climber, shaker.climber.moves
    for half in range(len(tree.across)):
        shaker.across[half], shaker.length[half] = tree.across[half], tree.length[half]
    region = SMALLEST_REGION + below(climber.rng, LARGEST_REGION - SMALLEST_REGION)
    make_due(climber, tree, below(climber.rng, len(tree.across)), region)
    climber.temperature = COOLEST * (HOTTEST / COOLEST) ** uniform(climber.rng)
    move_subtrees(climber, tree, current)
    climber.temperature = 0.0
    if climber.moves == moves:
        return current
    reached = _climb(climber, tree)
    if reached > current - smallest_gain(climber):  # so that it can cross a plateau
        return reached
    for half in range(len(tree.across)):
        if tree.across[half] != shaker.across[half] or tree.length[half] != shaker.length[half]:
            join(tree, half, shaker.across[half], shaker.length[half])
    return current


@entry
def explore(shaker: Shaker, tree: LinkedTree, shakes: int) -> float:
    """Climb until no move helps, and then make so many shakes. Returns the log likelihood."""
    climber = shaker.climber
    evaluate_afresh(climber.likelihood, tree, climber.values)
    set_out(climber)
    climber.is_due.fill(True)
    current = _climb(climber, tree)
    for _ in range(shakes):
        current = _shake(shaker, tree, current)
    commit(tree)
    return current
