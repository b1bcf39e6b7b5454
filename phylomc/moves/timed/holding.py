"""Edits that hold a branch's length in substitutions while its duration changes.

They shift log rates by amounts that depend only on the ages, so their Jacobian is 1. Under the autocorrelated clock,
whose rates are at the nodes, they are not made.

Under the IGR clock a brief branch's log rate has a far wider prior than a long one's. So an edit that does not hold the
length scales the log rate with that width, which is its Jacobian.
"""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import coin
from phylomc.priors.clocks import AUTOCORRELATED, IGR, gamma_log_spread
from phylomc.target.state import State
from phylomc.tree.timed import NO_NODE, TimeTree, clock_count, duration, has_branch, set_age, set_log_rate


@kernel
def expected_changes(state: State, time: float) -> float:
    """At the clock rate, on one lineage."""
    return state.timed.sites * state.values[state.timed.prior.clocks.rate] * time


@kernel
def chooses_to_hold(state: State) -> bool:
    """Holding the lengths suits branches that the data know better than the clock does, and only some are."""
    return clock_count(state.timed.tree) > 0 and state.timed.prior.clocks.kind != AUTOCORRELATED and coin(state.rng)


@kernel
def hold_length(tree: TimeTree, node: int, old_duration: float) -> None:
    shift = math.log(old_duration / duration(tree, node))
    for clock in range(clock_count(tree)):
        set_log_rate(tree, node, clock, tree.log_rate[node, clock] + shift)


@kernel
def follow_duration(state: State, node: int, old_duration: float, holds_length: bool) -> float:
    """Adjust the rates of a branch whose duration has changed. Returns the log Jacobian."""
    tree, clocks, log_jacobian = state.timed.tree, state.timed.prior.clocks, 0.0
    if holds_length:
        hold_length(tree, node, old_duration)
    for clock in range(clock_count(tree) if clocks.kind == IGR and not holds_length else 0):
        pace = clocks.values[clocks.rate] / clocks.values[clocks.variation + clock]
        factor = gamma_log_spread(pace * duration(tree, node)) / gamma_log_spread(pace * old_duration)
        set_log_rate(tree, node, clock, factor * tree.log_rate[node, clock])
        log_jacobian += math.log(factor)
    return log_jacobian


@kernel
def move_node(state: State, node: int, age: float, holds_lengths: bool) -> float:
    """A sampled ancestor at that node goes with it. Returns the log Jacobian of the rates."""
    tree, log_jacobian = state.timed.tree, 0.0
    shift, left, right = age - tree.age[node], tree.child[node, 0], tree.child[node, 1]
    for child in (left, right):
        if child != NO_NODE and not has_branch(tree, child):
            set_age(tree, child, age)
    set_age(tree, node, age)
    for own, change in ((node, -shift), (left, shift), (right, shift)):
        if clock_count(tree) and own != NO_NODE and has_branch(tree, own):
            log_jacobian += follow_duration(state, own, duration(tree, own) - change, holds_lengths)
    return log_jacobian


@kernel
def log_mean(log_first: float, log_second: float, second_share: float) -> float:
    """The log of a weighted mean, from logs that may be too far below 0 for `exp`."""
    top = max(log_first, log_second)
    return top + math.log((1.0 - second_share) * math.exp(log_first - top) + second_share * math.exp(log_second - top))
