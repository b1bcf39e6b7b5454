"""Compiled hill climbing over topologies and branch lengths, with the model held still.

Each subtree is tried on the four branches next to its own, which are the NNIs, and on the few anywhere in the tree
that parsimony likes best. Only the branches around the change are refitted, as in lazy SPR (Stamatakis, Ludwig and
Meier 2005, Bioinformatics 21:456). Maximum likelihood takes only improvements, and a scout also moves that lose little.

A sweep works on the nodes that are *due*. A move makes those around it due again.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import Generator, uniform
from phylomc.likelihood.engine import Likelihood, evaluate_edits, keep
from phylomc.likelihood.newton import TRUSTED_GAIN, Tables, best_length, follow_processes, new_tables, tabulate
from phylomc.priors.rules import Rules, keeps_rules
from phylomc.tree.edits import graft, prune
from phylomc.tree.linked import LinkedTree, children, commit, is_tip, list_subtree, set_length, siblings
from phylomc.tree.orientation import spoil_all, spoil_edited
from phylomc.tree.parsimony import CONSTRAINT_WEIGHT, MOST_CHARACTERS, Parsimony, own_cost, score_grafts

NEIGHBOURS = 4
DISTANT_TARGETS = 4
HOPELESS, NARROWING = 8.0, 0.6  # a graft this many log units down is given up, times the latter for each branch fitted
SMALLEST_GAIN = 0.002
ROUNDING = 1e-7  # of the log likelihood in single precision, for each site
FEW_CHANGES = 10  # so that a subtree on a short branch gets some slack too
DISTURBED = 7  # branches around each end of a move
# Saturated sites can give the parameters several peaks, and a climb from parsimony's lengths stops at that of the
# shortest tree. So climbers also come down from a tree that is this many times too long.
OVERSHOOT = 4.0


class Climber(Struct):
    likelihood: Likelihood
    tables: Tables
    parsimony: Parsimony
    rules: Rules
    values: Floats
    sites: int
    targets: Ints  # NEIGHBOURS + DISTANT_TARGETS half-edges
    is_due: NDArray[np.bool_]  # for each node
    listed: Ints  # room for every half-edge
    rng: Generator
    temperature: float = 0.0  # a move that loses d log units is made with probability exp(-d / temperature)
    leniency: float = 0.0  # is added to HOPELESS, for each substitution on the subtree's own branch
    parsimony_slack: float = math.inf  # a target may add this share more changes than the subtree's own place
    moves: int = 0  # how many it has made


def new_climber(
    likelihood: Likelihood, parsimony: Parsimony, rules: Rules, values: Floats, sites: int, rng: Generator
) -> Climber:
    return Climber(
        likelihood=likelihood,
        tables=new_tables(likelihood, sites),
        parsimony=parsimony,
        rules=rules,
        values=values,
        sites=sites,
        targets=np.zeros(NEIGHBOURS + DISTANT_TARGETS, np.int64),
        is_due=np.zeros(len(likelihood.rooting.order), np.bool_),
        listed=np.zeros(len(likelihood.rooting.across), np.int64),
        rng=rng,
    )


@kernel
def rearrange(climber: Climber, tree: LinkedTree) -> float:
    """Fit each branch, and then try to move each subtree. Returns the log likelihood."""
    set_out(climber)
    climber.is_due.fill(True)
    return move_subtrees(climber, tree, fit_branches(climber, tree))


@kernel
def set_out(climber: Climber) -> None:
    """From the tree and the values that the likelihood has kept."""
    spoil_all(climber.parsimony.orientation)
    follow_processes(climber.tables, climber.likelihood)


@kernel
def smallest_gain(climber: Climber) -> float:
    return SMALLEST_GAIN + ROUNDING * climber.sites


@kernel
def make_due(climber: Climber, tree: LinkedTree, half: int, branches: int) -> None:
    """The ends of about so many branches, the nearest to that of `half`."""
    nearest, count, done = tree.pending, 2, 0
    nearest[0], nearest[1] = half, tree.across[half]
    while done < count:
        half, done = nearest[done], done + 1
        climber.is_due[tree.node[half]] = True
        if count < branches and not is_tip(tree, half):
            nearest[count], nearest[count + 1] = children(tree, half)
            count += 2


@kernel
def _close_journal(climber: Climber, tree: LinkedTree) -> None:
    spoil_edited(climber.parsimony.orientation, tree)
    commit(tree)


@kernel
def _evaluate(climber: Climber, tree: LinkedTree) -> float:
    """At the focus, whatever the journal holds: a table may have taken the last edits."""
    set_length(tree, tree.focus, tree.length[tree.focus])
    result = evaluate_edits(climber.likelihood, tree, climber.values, False)
    keep(climber.likelihood)
    _close_journal(climber, tree)
    return result


@kernel
def fit_branch(climber: Climber, tree: LinkedTree, half: int) -> float:
    """Returns about the log likelihood."""
    tree.focus = half
    tabulate(climber.tables, climber.likelihood, tree)
    _close_journal(climber, tree)
    length, reached = best_length(climber.tables, climber.likelihood, tree.length[half])
    set_length(tree, half, length)
    return reached


@kernel
def _list_due(climber: Climber, tree: LinkedTree) -> int:
    """The due nodes' half-edges. Depth-first order keeps them close together, so few messages are turned round."""
    count = 0
    for index in range(list_subtree(tree, tree.across[0], 0)):
        for half in (tree.order[index], tree.across[tree.order[index]]):
            if climber.is_due[tree.node[half]]:
                climber.listed[count] = half
                count += 1
    return count


@kernel
def fit_branches(climber: Climber, tree: LinkedTree) -> float:
    """Those between two due nodes. Returns the log likelihood."""
    for index in range(_list_due(climber, tree)):
        half = climber.listed[index]
        if half < tree.across[half] and climber.is_due[tree.node[tree.across[half]]]:
            fit_branch(climber, tree, half)
    return _evaluate(climber, tree)


@kernel
def move_subtrees(climber: Climber, tree: LinkedTree, current: float) -> float:
    """Those at the due nodes, from a tree of that log likelihood. Returns the new one."""
    count = _list_due(climber, tree)
    climber.is_due.fill(False)
    for index in range(count):
        if not is_tip(tree, climber.listed[index]):
            current = _move_subtree(climber, tree, climber.listed[index], current)
    return _evaluate(climber, tree)


@kernel
def _choose_targets(climber: Climber, tree: LinkedTree, stem: int) -> int:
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
    for _ in range(len(climber.targets) - NEIGHBOURS):
        best = 0
        for index in range(1, branches):
            if cost[index] < cost[best]:
                best = index
        if best:
            climber.targets[count], cost[best] = parsimony.target[best], forbidden
            count += 1
    return count


@kernel
def _fit_graft(climber: Climber, tree: LinkedTree, stem: int, origin: int, current: float) -> float:
    """Fit the branches that a move changed, for as long as they may yet reach the current log likelihood."""
    first, second = siblings(tree, stem)
    margin = HOPELESS + climber.leniency * tree.length[stem] * climber.sites
    reached = before = fit_branch(climber, tree, stem)
    for half in (second, first, origin):
        margin *= NARROWING
        if not reached > current - margin:
            return reached
        reached = fit_branch(climber, tree, half)
    if current - 0.5 * (reached - before) < reached < current - TRUSTED_GAIN:  # a second round gains less
        for half in (stem, second, first):
            reached = fit_branch(climber, tree, half)
    return reached


@kernel
def _move_subtree(climber: Climber, tree: LinkedTree, stem: int, current: float) -> float:
    """Move the subtree across `stem` to the first target that is good enough, or leave it as it is."""
    first, second = siblings(tree, stem)
    near, far, own = tree.length[first], tree.length[second], tree.length[stem]
    targets = _choose_targets(climber, tree, stem)
    if not targets:
        return current
    origin, least = prune(tree, stem), current + smallest_gain(climber)
    if climber.temperature > 0.0:
        least += climber.temperature * math.log(uniform(climber.rng))
    for index in range(targets):
        target = climber.targets[index]
        length = tree.length[target]
        inner = length / 2
        # On one side an NNI keeps its inner branch short. That loses so little that a hot sweep would go no further.
        if not climber.temperature and tree.node[tree.across[target]] == tree.node[origin]:
            inner = min(inner, near)
        graft(tree, stem, target, length - inner, inner)
        if keeps_rules(climber.rules, tree) and _fit_graft(climber, tree, stem, origin, current) > least:
            reached = _evaluate(climber, tree)
            if reached > least:
                climber.moves += 1
                make_due(climber, tree, stem, DISTURBED)
                make_due(climber, tree, origin, DISTURBED)
                return reached
        prune(tree, stem)
        set_length(tree, target, length)
        set_length(tree, origin, near + far)
        set_length(tree, stem, own)
    graft(tree, stem, origin, near, far)
    return current
