"""SPR on a time tree, guided by parsimony as `parsimony_spr` is.

A level of parsimony is drawn for the subtree at the focus, and a window of time is laid at random round its joint. The
branches at or below that level each offer the time that they have in the window, above the subtree. The joint goes to
a uniform point of what the other branches offer. A sampled ancestor keeps its age, and each branch that spans it
offers 1.

Given the level and the window, the way back has the same offers, whose sum is W. So the ratio is the old place's weight
over the new one's, times W less the old branch's offer over W less the new one's.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import uniform
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.timed.holding import expected_changes
from phylomc.moves.timed.regraft import regraft
from phylomc.moves.unrooted.parsimony_guided import CITATION, draw_sharpness, list_branches
from phylomc.target.state import State
from phylomc.target.time_model import upward_half
from phylomc.tree.linked import is_tip
from phylomc.tree.timed import NO_NODE, TimeTree, has_branch, is_ancestor, sibling

NARROWEST = 1.0  # of the windows, in expected substitutions; the widest is twice the tree's height


class Offers(Struct):
    """The move's scratch."""

    earliest: float = 0.0  # with the next, the ages that the joint may have
    latest: float = 0.0
    count: int = 0
    node: Ints  # with the rest, for each branch that offers any
    time: Floats
    cost: Ints


def new_offers(state: State) -> Offers:
    node, cost = np.zeros((2, len(state.timed.tree.age)), np.int64)
    return Offers(node=node, time=np.zeros(len(node)), cost=cost)


@kernel
def _pruned_parent(tree: TimeTree, node: int) -> int:
    """Its parent once the joint of the focus is taken out."""
    joint = tree.parent[tree.focus]
    return tree.parent[joint] if tree.parent[node] == joint else tree.parent[node]


@kernel
def _offer(offers: Offers, tree: TimeTree, node: int) -> float:
    above = _pruned_parent(tree, node)
    low, high = tree.age[node], math.inf if above == NO_NODE else tree.age[above]
    if offers.earliest == offers.latest:
        return 1.0 * (low < offers.latest < high)
    return max(min(high, offers.earliest) - max(low, offers.latest), 0.0)


@kernel
def _add(offers: Offers, tree: TimeTree, node: int, cost: int) -> None:
    time = _offer(offers, tree, node)
    if time and node != sibling(tree, tree.focus):
        offers.node[offers.count], offers.time[offers.count], offers.cost[offers.count] = node, time, cost
        offers.count += 1


@kernel
def _add_between(offers: Offers, tree: TimeTree, one: int, other: int, cost: int) -> None:
    """The unrooted branch between two nodes. That of the root stands for its two branches, and the line above it."""
    if _pruned_parent(tree, other) != one:
        _add(offers, tree, one, cost)
    if _pruned_parent(tree, one) != other:
        _add(offers, tree, other, cost)
    if _pruned_parent(tree, one) == _pruned_parent(tree, other):
        _add(offers, tree, _pruned_parent(tree, one), cost)


@kernel
def _lay_window(state: State, offers: Offers) -> None:
    """Its width is log-uniform, between limits that depend only on the pruned tree and the subtree."""
    tree, node = state.timed.tree, state.timed.tree.focus
    joint = tree.parent[node]
    offers.earliest = offers.latest = tree.age[joint]
    if not is_ancestor(tree, node):
        widest = 2.0 * max(tree.age[sibling(tree, node) if joint == tree.root else tree.root], tree.age[node])
        width = widest * max(expected_changes(state, widest) / NARROWEST, 1.0) ** -uniform(state.rng)
        offers.earliest += width * uniform(state.rng)
        offers.latest = max(offers.earliest - width, tree.age[node])


@kernel
def propose(state: State, _: int, step: float, offers: Offers) -> float:
    tree, unrooted, parsimony, node = state.timed.tree, state.tree, state.parsimony, state.timed.tree.focus
    if node == tree.root or not has_branch(tree, sibling(tree, node)):
        return NO_MOVE
    stem = unrooted.across[upward_half(tree, node)]
    if is_tip(unrooted, stem):
        return NO_MOVE
    sharpness = draw_sharpness(state.rng)
    count, level = list_branches(state, stem, unrooted.across[stem], sharpness)
    _lay_window(state, offers)
    offers.count = 0
    for index in range(count):
        if parsimony.cost[index] <= level:
            ends = unrooted.node[parsimony.target[index]], unrooted.node[parsimony.outer[index]]
            _add_between(offers, tree, ends[0], ends[1], parsimony.cost[index])
    if not offers.count:
        return NO_MOVE
    others = offers.time[: offers.count].sum()
    point, chosen = others * uniform(state.rng), 0
    while chosen < offers.count - 1 and point >= offers.time[chosen]:
        point, chosen = point - offers.time[chosen], chosen + 1
    way_back = others - offers.time[chosen] + _offer(offers, tree, sibling(tree, node))
    target = offers.node[chosen]
    age = tree.age[node] if is_ancestor(tree, node) else max(tree.age[target], offers.latest) + point
    log_ratio = math.log(others / way_back) + sharpness * (offers.cost[chosen] - parsimony.cost[0])
    return log_ratio + regraft(state, node, target, age)


TIMED_SPR = Move(
    "timed_spr",
    propose,
    Acts.TOPOLOGY,
    weight=5.0,
    scratch=new_offers,
    when=lambda _: True,
    extra=0.15,
    citation=CITATION,
)
