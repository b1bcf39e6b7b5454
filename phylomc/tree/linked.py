"""The editable form of an unrooted binary tree.

Each branch is two half-edges, one at either end, and `across` leads from one to the other. A tip has one half-edge,
numbered as the taxon. An inner node has three, and `turn` goes round them.

    across[turn[h]] --.                        .--
                       o h ------- across[h] o
    across[turn[turn[h]]] --'                  '--

The subtree *behind* h is the one on h's own side of its branch. Every edit goes through `join`, which keeps a
journal, so that a rejected proposal is undone, and caches learn what changed, without any help from the move.
"""

import copy

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Ints, Keys, Struct, entry, kernel
from phylomc.tree.splits import tip_keys
from phylomc.tree.tree import Tree, half_edge_count, node_count


class LinkedTree(Struct):
    taxa: int
    across: Ints
    length: Floats  # the same at both halves of a branch
    turn: Ints  # never changes; a tip turns to itself
    node: Ints  # never changes; tips first
    focus: int = 0  # the half-edge where local moves act and the likelihood is evaluated

    edited: Ints  # the journal: the first `edits` entries are the half-edges changed since `commit`
    edits: int = 0
    is_edited: NDArray[np.bool_]
    old_across: Ints
    old_length: Floats

    order: Ints  # filled by `list_subtree`
    pending: Ints  # a stack for traversals
    number: Ints  # scratch
    key: Keys  # filled by `key_clades`; a tip's key never changes


def unjoined(taxa: int) -> LinkedTree:
    """The nodes of a tree, with no branches yet."""
    halves = half_edge_count(taxa)
    inner = np.arange(halves - taxa)
    return LinkedTree(
        taxa=taxa,
        across=np.arange(halves),
        length=np.zeros(halves),
        turn=np.concatenate([np.arange(taxa), taxa + inner - inner % 3 + (inner + 1) % 3]),
        node=np.concatenate([np.arange(taxa), taxa + inner // 3]),
        edited=np.zeros(halves, np.int64),
        is_edited=np.zeros(halves, np.bool_),
        old_across=np.zeros(halves, np.int64),
        old_length=np.zeros(halves),
        order=np.zeros(halves, np.int64),
        pending=np.zeros(halves, np.int64),
        number=np.zeros(halves, np.int64),
        key=np.concatenate([tip_keys(taxa), np.zeros(len(inner), np.uint64)]),
    )


def link(tree: Tree) -> LinkedTree:
    """The editable form of a binary tree."""
    linked = unjoined(tree.taxa)
    free = [*range(tree.taxa), *range(tree.taxa, len(linked.across), 3)]
    for child, parent in enumerate(tree.parent[:-1]):
        lower, upper = free[child], free[parent]
        free[parent] += 1
        linked.across[[lower, upper]] = upper, lower
        linked.length[[lower, upper]] = tree.length[child]
    return linked


def unlink(linked: LinkedTree, lengths: Floats | None = None) -> Tree:
    """`lengths`, for each half-edge, stand in for the tree's own."""
    tree = Tree(np.zeros(node_count(linked.taxa), np.int32), np.zeros(node_count(linked.taxa)))
    if lengths is not None:
        linked = copy.copy(linked)
        linked.length = lengths
    _export(linked, *tree)
    return tree


@kernel
def is_tip(tree: LinkedTree, half: int) -> bool:
    return half < tree.taxa


@kernel
def is_inner_branch(tree: LinkedTree, half: int) -> bool:
    return min(half, tree.across[half]) >= tree.taxa


@kernel
def siblings(tree: LinkedTree, half: int) -> tuple[int, int]:
    """The other two half-edges of an inner node."""
    second = tree.turn[half]
    return second, tree.turn[second]


@kernel
def children(tree: LinkedTree, half: int) -> tuple[int, int]:
    """The half-edges behind which lie the two parts of the subtree behind `half`."""
    second = tree.turn[half]
    return tree.across[second], tree.across[tree.turn[second]]


@kernel
def _edit(tree: LinkedTree, half: int, across: int, length: float) -> None:
    if not tree.is_edited[half]:
        tree.is_edited[half] = True
        tree.edited[tree.edits] = half
        tree.edits += 1
        tree.old_across[half] = tree.across[half]
        tree.old_length[half] = tree.length[half]
    tree.across[half] = across
    tree.length[half] = length


@kernel
def join(tree: LinkedTree, one: int, other: int, length: float) -> None:
    _edit(tree, one, other, length)
    _edit(tree, other, one, length)


@kernel
def set_length(tree: LinkedTree, half: int, length: float) -> None:
    join(tree, half, tree.across[half], length)


@kernel
def commit(tree: LinkedTree) -> None:
    """Empty the journal."""
    for index in range(tree.edits):
        tree.is_edited[tree.edited[index]] = False
    tree.edits = 0


@kernel
def undo(tree: LinkedTree) -> None:
    """Restore the tree as it was at the last `commit`. The journal still lists what was touched."""
    for index in range(tree.edits):
        half = tree.edited[index]
        tree.across[half] = tree.old_across[half]
        tree.length[half] = tree.old_length[half]


@kernel
def is_all_edited(tree: LinkedTree) -> bool:
    return tree.edits == len(tree.across)


@kernel
def topology_edited(tree: LinkedTree) -> bool:
    for index in range(tree.edits):
        half = tree.edited[index]
        if tree.across[half] != tree.old_across[half]:
            return True
    return False


@kernel
def tree_length(tree: LinkedTree) -> float:
    twice = 0.0
    for length in tree.length:
        twice += length
    return 0.5 * twice


@kernel
def list_subtree(tree: LinkedTree, half: int, count: int) -> int:
    """Append the subtree behind `half` to `order[:count]`, depth first and parents first. Returns the new count."""
    order, pending = tree.order, tree.pending
    pending[0] = half
    waiting = 1
    while waiting:
        waiting -= 1
        half = pending[waiting]
        order[count] = half
        count += 1
        if not is_tip(tree, half):
            pending[waiting], pending[waiting + 1] = children(tree, half)
            waiting += 2
    return count


@kernel
def key_clades(tree: LinkedTree, count: int) -> None:
    """Key the clade behind each half-edge in `order[:count]`, as `splits.clade_keys` does."""
    for index in range(count - 1, -1, -1):
        half = tree.order[index]
        if not is_tip(tree, half):
            left, right = children(tree, half)
            tree.key[half] = tree.key[left] ^ tree.key[right]


@kernel
def hash_clades(tree: LinkedTree) -> int:
    """List the tree as seen from tip 0, and key each clade. Returns the count listed."""
    count = list_subtree(tree, tree.across[0], 0)
    key_clades(tree, count)
    return count


@kernel
def export(tree: LinkedTree, parent: NDArray[np.int32], length: NDArray[np.floating]) -> None:
    """Write the arrays of a `Tree` whose base is next to tip 0."""
    base = len(parent) - 1
    parent[base], length[base] = -1, 0.0
    parent[0], length[0] = base, tree.length[0]
    unused = base
    for index in range(list_subtree(tree, tree.across[0], 0)):
        half = number = tree.order[index]
        if not is_tip(tree, half):
            number = tree.number[tree.node[half]] = unused
            unused -= 1
        if number != base:
            parent[number] = tree.number[tree.node[tree.across[half]]]
            length[number] = tree.length[half]


@entry
def _export(tree: LinkedTree, parent: NDArray[np.int32], length: Floats) -> None:
    export(tree, parent, length)
