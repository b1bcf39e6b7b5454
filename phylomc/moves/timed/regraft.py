"""Take a subtree's *joint*, its parent, to another branch and age.

The branch that it leaves and the one that it cuts both keep their lengths. The difference between the log rates above
and below the joint goes with it; at the top of the tree, where nothing is above, the one log rate stands in for that.
In the log rates all this has Jacobian 1.

Under the IGR clock that difference depends too much on the durations to be carried. It is drawn anew from its prior
there, so the ratio has the density of the old one over that of the new.
"""

import math

from phylomc.compiled import kernel
from phylomc.moves.timed.holding import chooses_to_hold, follow_duration, log_mean
from phylomc.priors.clocks import IGR, draw_log_rate, gamma_shape, rate_log_density
from phylomc.target.state import State
from phylomc.tree.timed import (
    NO_NODE,
    TimeTree,
    attach,
    clock_count,
    duration,
    is_ancestor,
    renumber_root,
    set_age,
    set_log_rate,
    sibling,
    side_of,
)


@kernel
def _upper_share(tree: TimeTree, node: int) -> float:
    """Of its branch and its parent's together."""
    joint = tree.parent[node]
    return duration(tree, joint) / (duration(tree, joint) + duration(tree, node))


@kernel
def _prune(tree: TimeTree, node: int) -> None:
    """The joint's log rates then hold the differences."""
    joint, rest = tree.parent[node], sibling(tree, node)
    above = tree.parent[joint]
    for clock in range(clock_count(tree)):
        lower, upper = tree.log_rate[rest, clock], tree.log_rate[joint, clock]
        set_log_rate(tree, joint, clock, lower if above == NO_NODE else upper - lower)
        set_log_rate(tree, rest, clock, 0.0 if above == NO_NODE else log_mean(lower, upper, _upper_share(tree, rest)))
    attach(tree, rest, above, 0 if above == NO_NODE else side_of(tree, joint))


@kernel
def _split_log_density(state: State, lower: int) -> float:
    """Of the differences at the joint above that node, if they are drawn: the logit of a beta variate, shifted."""
    tree, clocks, result = state.timed.tree, state.timed.prior.clocks, 0.0
    joint = tree.parent[lower]
    for clock in range(clock_count(tree) if clocks.kind == IGR else 0):
        if tree.parent[joint] == NO_NODE:
            result += rate_log_density(clocks, tree, lower, clock)
        else:
            a, b = gamma_shape(clocks, tree, joint, clock), gamma_shape(clocks, tree, lower, clock)
            logit = tree.log_rate[joint, clock] - tree.log_rate[lower, clock] + math.log(a / b)
            result += a * logit - (a + b) * (log_mean(0.0, logit, 0.5) + math.log(2.0))
            result += math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    return result


@kernel
def _graft(state: State, node: int, target: int, age: float) -> None:
    tree, clocks = state.timed.tree, state.timed.prior.clocks
    joint, above = tree.parent[node], tree.parent[target]
    attach(tree, joint, above, 0 if above == NO_NODE else side_of(tree, target))
    attach(tree, target, joint, 1 - side_of(tree, node))
    set_age(tree, joint, age)
    for clock in range(clock_count(tree)):
        difference = lower = tree.log_rate[joint, clock]
        if clocks.kind == IGR:
            lower = draw_log_rate(clocks, tree, target, clock, state.rng)
            difference = 0.0 if above == NO_NODE else draw_log_rate(clocks, tree, joint, clock, state.rng) - lower
        if above != NO_NODE:
            lower = tree.log_rate[target, clock] - log_mean(0.0, difference, _upper_share(tree, target))
        set_log_rate(tree, target, clock, lower)
        set_log_rate(tree, joint, clock, 0.0 if above == NO_NODE else lower + difference)


@kernel
def regraft(state: State, node: int, target: int, age: float) -> float:
    """`target` is a node of the pruned tree. Returns the rates' part of the log ratio."""
    tree = state.timed.tree
    joint, old_duration, was_ancestor = tree.parent[node], duration(tree, node), is_ancestor(tree, node)
    top = sibling(tree, node) if joint == tree.root else tree.root
    log_ratio = _split_log_density(state, sibling(tree, node))
    _prune(tree, node)
    _graft(state, node, target, age)
    log_ratio -= _split_log_density(state, target)
    if not was_ancestor:
        log_ratio += follow_duration(state, node, old_duration, chooses_to_hold(state))
    renumber_root(tree, joint if target == top else top)
    return log_ratio
