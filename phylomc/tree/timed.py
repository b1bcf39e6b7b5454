"""The editable form of a rooted binary tree with ages, and with a rate on each branch under each clock.

Tips are nodes 0 to taxa - 1, and the root is the last node. A branch goes by the node below it. A tip of its parent's
age is a *sampled ancestor*. Edits go through a journal, which lists every node whose branch or children they touch.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Ints, Keys, Struct, kernel
from phylomc.tree.splits import tip_keys
from phylomc.tree.tree import children_of

NO_NODE = -1


class TimeTree(Struct):
    taxa: int
    root: int
    parent: Ints
    child: Ints  # [node, side]
    age: Floats
    log_rate: Floats  # [node, clock], with no columns under a strict clock
    key: Keys  # of each node's clade, as in a sample, where the tips count from 1
    focus: int = 0  # the node where local moves act
    is_rising: bool = False  # whether the focus has toured its subtree

    edited: Ints  # the journal: its first `edits` entries
    edits: int = 0
    is_edited: NDArray[np.bool_]
    is_rearranged: bool = False
    old_parent: Ints
    old_child: Ints
    old_age: Floats
    old_log_rate: Floats
    old_focus: int = 0

    order: Ints  # filled by `list_nodes`


def new_time_tree(parent: Sequence[int] | NDArray[np.int32], age: Floats, clocks: int) -> TimeTree:
    """From a rooted `Tree`'s parents. Call `key_clades` before its keys are read."""
    nodes, taxa = len(parent), (len(parent) + 1) // 2
    child = np.array([below or [NO_NODE, NO_NODE] for below in children_of(parent)])
    return TimeTree(
        taxa=taxa,
        root=nodes - 1,
        parent=np.array(parent, np.int64),
        child=child,
        age=np.array(age, np.float64),
        log_rate=np.zeros((nodes, clocks)),
        key=np.concatenate([tip_keys(taxa + 1)[1:], np.zeros(taxa - 1, np.uint64)]),
        edited=np.zeros(nodes, np.int64),
        is_edited=np.zeros(nodes, np.bool_),
        old_parent=np.zeros(nodes, np.int64),
        old_child=np.zeros_like(child),
        old_age=np.zeros(nodes),
        old_log_rate=np.zeros((nodes, clocks)),
        order=np.zeros(nodes, np.int64),
    )


def clade_key(tips: Sequence[int]) -> np.uint64:
    return np.bitwise_xor.reduce(tip_keys(max(tips) + 2)[1:][list(tips)])


@kernel
def clock_count(tree: TimeTree) -> int:
    """Of those with rates of their own."""
    return tree.log_rate.shape[1]


@kernel
def side_of(tree: TimeTree, node: int) -> int:
    return int(tree.child[tree.parent[node], 1] == node)


@kernel
def sibling(tree: TimeTree, node: int) -> int:
    return tree.child[tree.parent[node], 1 - side_of(tree, node)]


@kernel
def duration(tree: TimeTree, node: int) -> float:
    return tree.age[tree.parent[node]] - tree.age[node]


@kernel
def oldest_child_age(tree: TimeTree, node: int) -> float:
    return max(tree.age[tree.child[node, 0]], tree.age[tree.child[node, 1]])


@kernel
def is_ancestor(tree: TimeTree, node: int) -> bool:
    return node < tree.taxa and duration(tree, node) == 0.0


@kernel
def is_fork(tree: TimeTree, node: int) -> bool:
    """Whether a lineage divides there: an inner node that is not the place of a sampled ancestor."""
    return node >= tree.taxa and not (is_ancestor(tree, tree.child[node, 0]) or is_ancestor(tree, tree.child[node, 1]))


@kernel
def has_branch(tree: TimeTree, node: int) -> bool:
    return node != tree.root and not is_ancestor(tree, node)


@kernel
def _note(tree: TimeTree, node: int) -> None:
    if node != NO_NODE and not tree.is_edited[node]:
        tree.is_edited[node] = True
        tree.edited[tree.edits] = node
        tree.edits += 1
        tree.old_parent[node], tree.old_age[node] = tree.parent[node], tree.age[node]
        tree.old_child[node, 0], tree.old_child[node, 1] = tree.child[node, 0], tree.child[node, 1]
        for clock in range(clock_count(tree)):
            tree.old_log_rate[node, clock] = tree.log_rate[node, clock]


@kernel
def _note_with_children(tree: TimeTree, node: int) -> None:
    _note(tree, node)
    _note(tree, tree.child[node, 0])
    _note(tree, tree.child[node, 1])


@kernel
def set_age(tree: TimeTree, node: int, age: float) -> None:
    _note_with_children(tree, node)
    if node < tree.taxa:  # it may become an ancestor, or cease to be one
        _note(tree, tree.parent[node])
    tree.age[node] = age


@kernel
def set_log_rate(tree: TimeTree, node: int, clock: int, log_rate: float) -> None:
    _note_with_children(tree, node)
    tree.log_rate[node, clock] = log_rate


@kernel
def attach(tree: TimeTree, node: int, parent: int, side: int) -> None:
    """With NO_NODE as its parent, the node becomes the top; `renumber_root` must follow."""
    _note(tree, node)
    _note(tree, parent)
    if not tree.is_rearranged:
        tree.is_rearranged, tree.old_focus = True, tree.focus
    tree.parent[node] = parent
    if parent != NO_NODE:
        tree.child[parent, side] = node


@kernel
def _traded(node: int, one: int, other: int) -> int:
    return other if node == one else one if node == other else node


@kernel
def renumber_root(tree: TimeTree, top: int) -> None:
    """Trade the numbers of the top node and the last. The focus stays at the same place in the tree."""
    last = tree.root
    if top == last:
        return
    above, side, age = _traded(tree.parent[last], top, last), side_of(tree, last), tree.age[last]
    top_children, last_children = (tree.child[top, 0], tree.child[top, 1]), (tree.child[last, 0], tree.child[last, 1])
    set_age(tree, last, tree.age[top])
    set_age(tree, top, age)
    for clock in range(clock_count(tree)):
        tree.log_rate[top, clock], tree.log_rate[last, clock] = tree.log_rate[last, clock], 0.0
    for own_side in range(2):
        attach(tree, _traded(top_children[own_side], top, last), last, own_side)
        attach(tree, last_children[own_side], top, own_side)
    attach(tree, top, above, side)
    attach(tree, last, NO_NODE, 0)
    tree.focus = _traded(tree.focus, top, last)


@kernel
def rekey(tree: TimeTree) -> None:
    """Bring the keys up to date with the journal's edits, or with their undoing."""
    for index in range(tree.edits if tree.is_rearranged else 0):
        node = tree.edited[index]
        while node >= tree.taxa:
            key = tree.key[tree.child[node, 0]] ^ tree.key[tree.child[node, 1]]
            if key == tree.key[node]:
                break
            tree.key[node], node = key, tree.parent[node]


@kernel
def undo(tree: TimeTree) -> None:
    """The journal still lists what was touched."""
    for index in range(tree.edits):
        node = tree.edited[index]
        tree.parent[node], tree.age[node] = tree.old_parent[node], tree.old_age[node]
        tree.child[node, 0], tree.child[node, 1] = tree.old_child[node, 0], tree.old_child[node, 1]
        for clock in range(clock_count(tree)):
            tree.log_rate[node, clock] = tree.old_log_rate[node, clock]
    if tree.is_rearranged:
        tree.focus = tree.old_focus
    rekey(tree)


@kernel
def commit(tree: TimeTree) -> None:
    for index in range(tree.edits):
        tree.is_edited[tree.edited[index]] = False
    tree.edits, tree.is_rearranged = 0, False


@kernel
def list_nodes(tree: TimeTree) -> None:
    """Fill `order` with the inner nodes, children first and the root at index taxa - 2."""
    order, unfilled = tree.order, tree.taxa - 2
    order[unfilled] = tree.root
    for index in range(tree.taxa - 2, -1, -1):
        for side in range(2):
            if tree.child[order[index], side] >= tree.taxa:
                unfilled -= 1
                order[unfilled] = tree.child[order[index], side]


@kernel
def key_clades(tree: TimeTree) -> None:
    list_nodes(tree)
    for node in tree.order[: tree.taxa - 1]:
        tree.key[node] = tree.key[tree.child[node, 0]] ^ tree.key[tree.child[node, 1]]


@kernel
def step_focus(tree: TimeTree) -> None:
    """One step of a tour that passes each node twice. It permutes the places, so the focus stays uniform."""
    node = tree.focus
    if not tree.is_rising:
        tree.is_rising = node < tree.taxa
        tree.focus = node if tree.is_rising else tree.child[node, 0]
    elif node == tree.root:
        tree.is_rising = False
    elif side_of(tree, node) == 0:
        tree.focus, tree.is_rising = sibling(tree, node), False
    else:
        tree.focus = tree.parent[node]


@kernel
def total_duration(tree: TimeTree) -> float:
    total = 0.0
    for node in range(tree.root):
        total += duration(tree, node)
    return total
