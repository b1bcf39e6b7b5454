"""Where a time tree's clades stand in a clade table. Its nodes take the places of half-edges in the `Lookup`."""

from phylomc.approximations.clade_table import (
    JUMPS,
    LEFT,
    OUTSIDE,
    RIGHT,
    UNKNOWN,
    CladeTable,
    find_clade,
    find_subsplit,
)
from phylomc.approximations.lookup import Lookup
from phylomc.compiled import kernel
from phylomc.tree.timed import TimeTree


@kernel
def _look_up_node(found: Lookup, tree: TimeTree, table: CladeTable, node: int) -> None:
    """It reads only the tree's keys, so nodes may be taken in any order."""
    clade = found.clade[node] = find_clade(table, tree.key[node])
    found.key[node], found.subsplit[node] = tree.key[node], UNKNOWN
    if clade != UNKNOWN:
        found.half[clade] = node
    if node >= tree.taxa:
        left, right = tree.child[node, 0], tree.child[node, 1]
        one, other = find_clade(table, tree.key[left]), find_clade(table, tree.key[right])
        subsplit = found.subsplit[node] = find_subsplit(table, clade, one, other)
        found.context[left] = found.context[right] = UNKNOWN
        if subsplit != UNKNOWN:
            side = LEFT if one < other else RIGHT
            found.context[left], found.context[right] = 2 * subsplit + side, 2 * subsplit + 1 - side
    found.context[tree.root] = UNKNOWN


@kernel
def look_up_timed(found: Lookup, tree: TimeTree, table: CladeTable) -> None:
    if not found.follows_time_tree:
        found.follows_time_tree = True
        for node in range(len(tree.age)):
            _look_up_node(found, tree, table, node)


@kernel
def follow_edits(found: Lookup, tree: TimeTree, table: CladeTable) -> None:
    """Of a rearrangement that is being kept."""
    for node in tree.edited[: tree.edits * (tree.is_rearranged and found.follows_time_tree)]:
        while found.key[node] != tree.key[node] and node != tree.root:
            _look_up_node(found, tree, table, node)
            node = tree.parent[node]
        _look_up_node(found, tree, table, node)


@kernel
def timed_effort(found: Lookup, tree: TimeTree, table: CladeTable, is_jump: bool) -> float:
    """For a jump inside the clade at the focus, or else for moving that clade."""
    look_up_timed(found, tree, table)
    clade = found.clade[tree.focus]
    if is_jump and (clade == UNKNOWN or tree.focus < tree.taxa):
        return 0.0
    return 1.0 if clade == UNKNOWN else table.effort[clade, JUMPS if is_jump else OUTSIDE]
