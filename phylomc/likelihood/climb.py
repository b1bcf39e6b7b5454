"""Compiled hill climbing over topologies and branch lengths, with the model held still.

Each subtree is tried on the four branches next to its own, which are the NNIs, and on the few anywhere in the tree
that parsimony likes best. Only the branches around the change are refitted, as in lazy SPR (Stamatakis, Ludwig and
Meier 2005, Bioinformatics 21:456). Maximum likelihood takes only improvements, and a scout also moves that lose little.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, entry, kernel
from phylomc.compiled.random import Generator, below, uniform
from phylomc.likelihood.engine import Likelihood, evaluate_edits, keep
from phylomc.tree.edits import graft, prune, scale
from phylomc.tree.linked import LinkedTree, children, commit, list_subtree, set_length, siblings
from phylomc.tree.orientation import spoil_all, spoil_edited
from phylomc.tree.parsimony import CONSTRAINT_WEIGHT, MOST_CHARACTERS, Parsimony, own_cost, score_grafts

LENGTH_BOUNDS = (1e-8, 100.0)
NEIGHBOURS = 4
DISTANT_TARGETS = 4
HOPELESS = 8.0  # a graft this many log units down is given up; the margin narrows with each branch refitted
SMALLEST_GAIN = 0.002
FEW_CHANGES = 10  # so that a subtree on a short branch gets some slack too
MOST_ROUNDS = 50


class Climber(Struct):
    likelihood: Likelihood
    parsimony: Parsimony
    values: Floats
    sites: int
    targets: Ints  # NEIGHBOURS + DISTANT_TARGETS half-edges
    branches: Ints  # room for a half-edge of each branch
    rng: Generator
    temperature: float = 0.0  # a move that loses d log units is made with probability exp(-d / temperature)
    leniency: float = 0.0  # is added to HOPELESS, for each substitution on the subtree's own branch
    parsimony_slack: float = math.inf  # a target may add this share more changes than the subtree's own place


def new_climber(likelihood: Likelihood, parsimony: Parsimony, values: Floats, sites: int, rng: Generator) -> Climber:
    return Climber(
        likelihood=likelihood,
        parsimony=parsimony,
        values=values,
        sites=sites,
        targets=np.zeros(NEIGHBOURS + DISTANT_TARGETS, np.int64),
        branches=np.zeros(len(likelihood.rooting.across) // 2, np.int64),
        rng=rng,
    )


@entry
def climb(climber: Climber, tree: LinkedTree, shakes: int) -> float:
    """Make `shakes` random NNIs, then improve the tree until no move helps. Returns its log likelihood."""
    spoil_all(climber.parsimony.orientation)
    for _ in range(shakes):
        _shake(climber, tree, tree.taxa + below(climber.rng, len(tree.across) - tree.taxa))
    scale(tree, 1.0)  # with every branch in the journal, nothing is kept from the last tree
    current = evaluate_edits(climber.likelihood, tree, climber.values, True)
    keep(climber.likelihood)
    commit(tree)
    for _ in range(MOST_ROUNDS):
        before, current = current, rearrange(climber, tree)
        if current - before < 10 * SMALLEST_GAIN:
            break
    return current


@kernel
def rearrange(climber: Climber, tree: LinkedTree) -> float:
    """Fit each branch, and then try to move each subtree. Returns the log likelihood."""
    spoil_all(climber.parsimony.orientation)
    current = _fit_all_branches(climber, tree)
    # Depth-first order keeps successive moves close together, so few partials have to be turned round.
    for half in climber.branches:
        for stem in (half, tree.across[half]):
            if stem >= tree.taxa:
                current = _move_subtree(climber, tree, stem, current)
    return current


@kernel
def _evaluate(climber: Climber, tree: LinkedTree, focus: int) -> float:
    tree.focus = focus
    result = evaluate_edits(climber.likelihood, tree, climber.values, False)
    keep(climber.likelihood)
    spoil_edited(climber.parsimony.orientation, tree)
    commit(tree)
    return result


@kernel
def _at_root_length(climber: Climber, tree: LinkedTree, half: int, root: float) -> float:
    set_length(tree, half, root * root)
    return _evaluate(climber, tree, half)


@kernel
def _vertex(at_zero: float, step: float, at_step: float, other: float, at_other: float) -> float:
    """The top of the parabola through three points, within six steps.

    In Newton's form it is f(0) + slope * x + bend * x * (x - step), with the first and second divided differences.
    """
    slope = (at_step - at_zero) / step
    next_slope = (at_other - at_step) / (other - step)
    bend = min((next_slope - slope) / other, -1e-9)
    return min(max(0.5 * (step - slope / bend), -6 * step), 6 * step)


@kernel
def _fit_branch(climber: Climber, tree: LinkedTree, half: int, current: float) -> float:
    """Fit parabolas in the square root of the length, on which scale the curvature hardly varies."""
    lowest, highest = math.sqrt(LENGTH_BOUNDS[0]), math.sqrt(LENGTH_BOUNDS[1])
    best = math.sqrt(tree.length[half])
    for _ in range(8):
        start, before = best, current
        step = 0.3 / math.sqrt(climber.sites) + 0.05 * start
        up, other = start + step, start - step if start - step > lowest else start + 2 * step
        at_up, at_other = _at_root_length(climber, tree, half, up), _at_root_length(climber, tree, half, other)
        peak = min(max(start + _vertex(before, step, at_up, other - start, at_other), lowest), highest)
        for root, reached in ((up, at_up), (other, at_other), (peak, _at_root_length(climber, tree, half, peak))):
            if reached > current and root <= highest:
                best, current = root, reached
        if current - before < 0.3:
            break
    set_length(tree, half, best * best)
    return current


@kernel
def _fit_all_branches(climber: Climber, tree: LinkedTree) -> float:
    """Also lists the branches, depth first, in `climber.branches`."""
    count = list_subtree(tree, tree.across[0], 0)
    for index in range(count):
        climber.branches[index] = tree.order[index]
    current = _evaluate(climber, tree, climber.branches[0])
    for index in range(count):
        current = _fit_branch(climber, tree, climber.branches[index], current)
    return current


@kernel
def _choose_targets(climber: Climber, tree: LinkedTree, stem: int, distant: int) -> int:
    """Fill `climber.targets` with branches that the subtree across `stem` may go to without breaking a constraint."""
    parsimony, subtree, count = climber.parsimony, tree.across[stem], 0
    spoil_edited(parsimony.orientation, tree)
    cost, own = parsimony.cost, own_cost(parsimony, tree, stem, subtree)
    slack = int(min(climber.parsimony_slack * (own % CONSTRAINT_WEIGHT + FEW_CHANGES), MOST_CHARACTERS))
    branches, forbidden = score_grafts(parsimony, tree, stem, subtree, own + 2.0 * slack), own + slack
    left, right = children(tree, stem)
    for index in range(1, branches):
        top = tree.node[tree.across[parsimony.target[index]]]
        if cost[index] < forbidden and (top == tree.node[left] or top == tree.node[right]):
            climber.targets[count], cost[index] = parsimony.target[index], forbidden
            count += 1
    cost[0] = forbidden
    for _ in range(distant):
        best = 0
        for index in range(1, branches):
            if cost[index] < cost[best]:
                best = index
        if best:
            climber.targets[count], cost[best] = parsimony.target[best], forbidden
            count += 1
    return count


@kernel
def _shake(climber: Climber, tree: LinkedTree, stem: int) -> None:
    count = _choose_targets(climber, tree, stem, 0)
    commit(tree)
    target = prune(tree, stem)
    if count:
        target = climber.targets[below(climber.rng, count)]
    graft(tree, stem, target, tree.length[target] / 2, tree.length[target] / 2)


@kernel
def _move_subtree(climber: Climber, tree: LinkedTree, stem: int, current: float) -> float:
    """Move the subtree across `stem` to the first target that is good enough, or leave it as it is."""
    first, second = siblings(tree, stem)
    near, far, own = tree.length[first], tree.length[second], tree.length[stem]
    targets = _choose_targets(climber, tree, stem, len(climber.targets) - NEIGHBOURS)
    if not targets:
        return current
    origin, least = prune(tree, stem), current + SMALLEST_GAIN
    if climber.temperature > 0.0:
        least += climber.temperature * math.log(uniform(climber.rng))
    for index in range(targets):
        target = climber.targets[index]
        length = tree.length[target]
        graft(tree, stem, target, length / 2, length / 2)
        reached = _evaluate(climber, tree, stem)
        margin = HOPELESS + climber.leniency * own * climber.sites
        for half in (stem, second, first, origin):
            if reached > current - margin:
                reached = _fit_branch(climber, tree, half, reached)
                margin *= 0.6
        if reached > least:
            return reached
        prune(tree, stem)
        set_length(tree, target, length)
        set_length(tree, origin, near + far)
        set_length(tree, stem, own)
    graft(tree, stem, origin, near, far)
    return current
