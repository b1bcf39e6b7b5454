"""Where a tree's clades stand in a clade table. The tree is seen from tip 0."""

import numpy as np

from phylomc.approximations.clade_table import LEFT, RIGHT, UNKNOWN, CladeTable, find_clade, find_subsplit
from phylomc.compiled import Ints, Keys, Struct, kernel
from phylomc.tree.linked import LinkedTree, children, is_tip, siblings
from phylomc.tree.orientation import Orientation, list_missing, new_orientation


class Lookup(Struct):
    orientation: Orientation
    key: Keys  # for each half-edge toward tip 0
    clade: Ints  # with the next two, for each of those: its number in the table, or UNKNOWN
    subsplit: Ints
    context: Ints
    half: Ints  # for each clade in the table, a half-edge that had it when last seen
    follows_time_tree: bool = False  # whether it is up to date with one; see `timed_lookup`


def new_lookup(tree: LinkedTree, table: CladeTable) -> Lookup:
    clade, subsplit, context = np.full((3, len(tree.across)), UNKNOWN)
    clade[: tree.taxa] = np.arange(tree.taxa)
    return Lookup(
        orientation=new_orientation(tree.taxa),
        key=tree.key.copy(),
        clade=clade,
        subsplit=subsplit,
        context=context,
        half=np.arange(len(table.key)) % tree.taxa,
    )


@kernel
def _look_up_node(found: Lookup, tree: LinkedTree, table: CladeTable, half: int) -> int:
    """Returns its clade, and gives its children their contexts."""
    left, right = children(tree, half)
    found.key[half] = found.key[left] ^ found.key[right]
    clade = find_clade(table, found.key[half])
    subsplit = found.subsplit[half] = find_subsplit(table, clade, found.clade[left], found.clade[right])
    found.context[left] = found.context[right] = UNKNOWN
    if subsplit != UNKNOWN:
        side = LEFT if found.clade[left] < found.clade[right] else RIGHT
        found.context[left], found.context[right] = 2 * subsplit + side, 2 * subsplit + 1 - side
    for other in siblings(tree, half):
        found.clade[other] = UNKNOWN
    return clade


@kernel
def look_up(found: Lookup, tree: LinkedTree, table: CladeTable) -> None:
    """Bring the spoilt nodes up to date."""
    orientation = found.orientation
    for index in range(list_missing(orientation, tree, tree.across[0], 0) - 1, -1, -1):
        half = orientation.facing[tree.node[orientation.listed[index]]] = orientation.listed[index]
        clade = found.clade[half] = _look_up_node(found, tree, table, half)
        found.context[half] = UNKNOWN
        if clade != UNKNOWN:
            found.half[clade] = half


@kernel
def faces_first_tip(found: Lookup, tree: LinkedTree, half: int) -> bool:
    return half > 0 if is_tip(tree, half) else found.orientation.facing[tree.node[half]] == half


@kernel
def half_with(found: Lookup, clade: int) -> int:
    """The half-edge behind which the tree has that clade, or UNKNOWN."""
    half = found.half[clade]
    return half if found.clade[half] == clade else UNKNOWN
