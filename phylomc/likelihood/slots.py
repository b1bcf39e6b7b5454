"""Where the messages for every pattern are kept, and how a proposal's are taken back.

A message that an evaluation replaces is set aside, and the new one gets a slot of its own. So a rejection costs
nothing. The slot that was freed last is used first, while it is still in the processor's cache.
"""

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Ints, Struct, kernel
from phylomc.tree.orientation import Orientation, new_orientation
from phylomc.tree.tree import inner_node_count, node_count

NO_SLOT = -1


class Slots(Struct):
    """A slot is known by where it starts in `Buffers.blocks`."""

    orientation: Orientation
    slot: Ints  # for each node. A valid one has none until its message is first needed
    first: int
    size: int
    untouched: int  # the first of the slots that have never been taken, and so take no memory
    free: Ints
    free_count: int = 0

    aside: Ints  # the nodes whose messages the evaluation under way has set aside
    aside_count: int = 0
    is_aside: NDArray[np.bool_]  # with the next three, for each node
    old_facing: Ints
    old_slot: Ints
    is_edited: NDArray[np.bool_]  # whether it has to get its old message back if the proposal is rejected


def most_slots(taxa: int) -> int:
    return 2 * inner_node_count(taxa)


def new_slots(taxa: int, first: int, size: int) -> Slots:
    nodes = node_count(taxa)
    aside, old_facing, old_slot = np.zeros((3, nodes), np.int64)
    is_aside, is_edited = np.zeros((2, nodes), np.bool_)
    return Slots(
        orientation=new_orientation(taxa),
        slot=np.full(nodes, NO_SLOT),
        first=first,
        size=size,
        untouched=first,
        free=np.zeros(most_slots(taxa), np.int64),
        aside=aside,
        is_aside=is_aside,
        old_facing=old_facing,
        old_slot=old_slot,
        is_edited=is_edited,
    )


@kernel
def take_slot(slots: Slots, node: int) -> None:
    if slots.free_count:
        slots.free_count -= 1
        slots.slot[node] = slots.free[slots.free_count]
    else:
        slots.slot[node] = slots.untouched
        slots.untouched += slots.size


@kernel
def _release(slots: Slots, slot: int) -> None:
    if slot != NO_SLOT:
        slots.free[slots.free_count] = slot
        slots.free_count += 1


@kernel
def set_aside(slots: Slots, node: int, faced: int) -> None:
    if not slots.is_aside[node]:
        slots.aside[slots.aside_count] = node
        slots.aside_count += 1
        slots.is_aside[node] = slots.is_edited[node] = True
        slots.old_facing[node], slots.old_slot[node], slots.slot[node] = faced, slots.slot[node], NO_SLOT


@kernel
def settle(slots: Slots, is_accepted: bool) -> None:
    """A message that was only turned round holds for the old tree too, and stays either way."""
    for index in range(slots.aside_count):
        node = slots.aside[index]
        if is_accepted or not slots.is_edited[node]:
            _release(slots, slots.old_slot[node])
        else:
            _release(slots, slots.slot[node])
            slots.orientation.facing[node], slots.slot[node] = slots.old_facing[node], slots.old_slot[node]
        slots.is_aside[node] = slots.is_edited[node] = False
    slots.aside_count = 0


@kernel
def release_all(slots: Slots) -> None:
    slots.untouched, slots.free_count = slots.first, 0
    for node in range(len(slots.slot)):
        slots.slot[node] = NO_SLOT
