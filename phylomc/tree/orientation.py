"""Which results that are kept for the inner nodes of a tree still hold.

A node's result covers the subtree behind one of its half-edges, which it *faces*, and that half-edge's branch. All
valid nodes face one place. So an edit spoils only those between it and that place, and asking for another branch turns
round only those on the way there. The likelihood, parsimony and the look-up of clades each keep their results so.
"""

import numpy as np

from phylomc.compiled import Ints, Struct, kernel
from phylomc.tree.linked import LinkedTree, children, is_tip
from phylomc.tree.tree import node_count

STALE = -1


class Orientation(Struct):
    facing: Ints  # for each node, a half-edge or STALE, as a tip always is
    listed: Ints  # filled by `spoil_edited` and by `list_missing`


def new_orientation(taxa: int) -> Orientation:
    return Orientation(facing=np.full(node_count(taxa), STALE), listed=np.zeros(node_count(taxa), np.int64))


@kernel
def spoil_all(orientation: Orientation) -> None:
    for node in range(len(orientation.facing)):
        orientation.facing[node] = STALE


@kernel
def spoil_edited(orientation: Orientation, tree: LinkedTree) -> int:
    """Spoil the nodes that cover a half-edge in the journal. Returns their number, and lists what they faced."""
    facing, count = orientation.facing, 0
    for index in range(tree.edits):
        faced = facing[tree.node[tree.edited[index]]]
        while faced != STALE:
            facing[tree.node[faced]], orientation.listed[count] = STALE, faced
            count += 1
            entrance = tree.across[faced]
            faced = facing[tree.node[entrance]]
            if faced == entrance:
                break
    return count


@kernel
def list_missing(orientation: Orientation, tree: LinkedTree, half: int, count: int) -> int:
    """Append to `listed[:count]`, parents first, the half-edges whose results are lacking for that of `half`.

    The caller works them out in reverse, and makes their nodes face them. Returns the new count.
    """
    facing, listed, done = orientation.facing, orientation.listed, count
    if not is_tip(tree, half) and facing[tree.node[half]] != half:
        listed[count] = half
        count += 1
    while done < count:
        for child in children(tree, listed[done]):
            if not is_tip(tree, child) and facing[tree.node[child]] != child:
                listed[count] = child
                count += 1
        done += 1
    return count
