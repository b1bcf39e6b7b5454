"""Nearest-neighbour interchange on a time tree: a child of the focus trades places with the focus's sibling.

The focus then gets a uniform age between its new older child and its parent, so the ratio is the new range over the
old. As on unrooted trees, it is seldom tried across a branch with many substitutions; the ratio has those chances too.

The rates may hold the lengths of the unrooted tree. At the root that tree does not change, and the root moves to the
child's branch. That is divided as the root's branch was, which is one to one with Jacobian 1 in the log lengths.
"""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import below, uniform
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.timed.holding import chooses_to_hold, expected_changes, follow_duration, log_mean
from phylomc.moves.unrooted.nni import FEW_SUBSTITUTIONS, LEAST_CHANCE
from phylomc.target.state import State
from phylomc.tree.timed import (
    TimeTree,
    attach,
    clock_count,
    duration,
    is_fork,
    oldest_child_age,
    set_age,
    sibling,
    side_of,
)


@kernel
def _chance(state: State, node: int) -> float:
    changes = expected_changes(state, duration(state.timed.tree, node))
    return max(FEW_SUBSTITUTIONS / max(changes, FEW_SUBSTITUTIONS), LEAST_CHANCE)


@kernel
def _move_root(tree: TimeTree, node: int, risen: int, sunk: int) -> None:
    """From rates that hold the old lengths of the three branches, which are in the journal."""
    for clock in range(clock_count(tree)):
        own = tree.log_rate[node, clock] + math.log(duration(tree, node))
        of_risen = tree.log_rate[risen, clock] + math.log(duration(tree, risen))
        of_sunk = tree.log_rate[sunk, clock] + math.log(duration(tree, sunk))
        joined = log_mean(own, of_sunk, 0.5) + math.log(2.0)
        tree.log_rate[sunk, clock] += joined - of_sunk
        tree.log_rate[node, clock] += of_risen - joined
        tree.log_rate[risen, clock] += of_sunk - joined


@kernel
def propose(state: State, _: int, step: float) -> float:
    tree, rng, node = state.timed.tree, state.rng, state.timed.tree.focus
    if node == tree.root or not (is_fork(tree, node) and is_fork(tree, tree.parent[node])):
        return NO_MOVE
    chance = _chance(state, node)
    if uniform(rng) > chance:
        return NO_MOVE
    side, parent, sunk = below(rng, 2), tree.parent[node], sibling(tree, node)
    risen, staying, high = tree.child[node, side], tree.child[node, 1 - side], tree.age[parent]
    old_age, old_range = tree.age[node], high - oldest_child_age(tree, node)
    attach(tree, risen, parent, side_of(tree, sunk))
    attach(tree, sunk, node, side)
    low = oldest_child_age(tree, node)
    set_age(tree, node, low + (high - low) * uniform(rng))
    if not low < tree.age[node] < high:
        return NO_MOVE
    log_ratio, holds = math.log((high - low) * _chance(state, node) / (old_range * chance)), chooses_to_hold(state)
    log_ratio += follow_duration(state, node, high - old_age, holds)
    log_ratio += follow_duration(state, sunk, high - tree.age[sunk], holds)
    log_ratio += follow_duration(state, risen, old_age - tree.age[risen], holds)
    log_ratio += follow_duration(state, staying, old_age - tree.age[staying], holds)
    if holds and parent == tree.root:
        _move_root(tree, node, risen, sunk)
    return log_ratio


TIMED_NNI = Move("timed_nni", propose, Acts.TOPOLOGY, weight=15.0, when=lambda _: True)
