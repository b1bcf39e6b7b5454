"""Evaluate the whole tree at its middle node, once for each class of patterns.

A proposal's records go to a second store, so undoing costs nothing.
"""

from phylomc.compiled import kernel
from phylomc.compiled.simd import lanes
from phylomc.likelihood.cache import JOIN_BLOCKS, Cache, Sent, branch_matrices
from phylomc.likelihood.kernels import Blocks
from phylomc.likelihood.records import Records, from_block, meet, multiply, send_blocks, send_directly
from phylomc.likelihood.repeats import find_class_map, protect
from phylomc.likelihood.rooting import Rooting
from phylomc.likelihood.slots import release_all
from phylomc.tree.linked import LinkedTree
from phylomc.tree.orientation import STALE


@kernel
def by_pattern(cache: Cache, sent: Sent, node: int, first: int) -> Records:
    """A node's records for every pattern, from block `first` on."""
    repeats = cache.middle.repeats
    classes = repeats.tip_classes[node] if node < len(repeats.tip_classes) else repeats.classes[sent.class_map[node]]
    return from_block(Records(sent.start[node], classes), first, lanes(cache.buffers.records))


@kernel
def _send(cache: Cache, tree: LinkedTree, rooting: Rooting, new: Sent, node: int) -> int:
    """Make a node's message, and return its size. A tip has the symbols' own records as both of its children."""
    buffers, middle, repeats, width = cache.buffers, cache.middle, cache.middle.repeats, lanes(cache.buffers.records)
    matrices, out, class_map = branch_matrices(cache, tree, rooting.half[node]), new.start[node], new.class_map[node]
    left = right = Records(2 * middle.capacity, repeats.symbols)
    count = middle.symbols
    if node >= tree.taxa:
        left = Records(new.start[rooting.left[node]], repeats.left[class_map])
        right = Records(new.start[rooting.right[node]], repeats.right[class_map])
        count = repeats.count[class_map]
    all_blocks = (count + width - 1) // width
    if middle.is_direct:
        send_directly(buffers, left, right, matrices, out, count)
    else:
        scratch = Blocks(0, middle.chunk * cache.block_size)
        for first in range(0, all_blocks, middle.chunk):
            blocks = min(middle.chunk, all_blocks - first)
            multiply(buffers, from_block(left, first, width), from_block(right, first, width), scratch, blocks)
            send_blocks(buffers, scratch, matrices, out + first * width * repeats.unit, blocks)
    return all_blocks * width * repeats.unit


@kernel
def _find_class_map(cache: Cache, rooting: Rooting, new: Sent, node: int) -> int:
    left, right = by_pattern(cache, new, rooting.left[node], 0), by_pattern(cache, new, rooting.right[node], 0)
    return find_class_map(cache.middle.repeats, rooting.subsplit[node], left.offsets, right.offsets)


@kernel
def _send_all(cache: Cache, tree: LinkedTree, rooting: Rooting) -> None:
    middle = cache.middle
    kept, new, used = middle.sent[middle.kept], middle.sent[1 - middle.kept], (1 - middle.kept) * middle.capacity
    protect(middle.repeats, kept.class_map)
    new.subsplit[rooting.order[-1]] = 0
    for node in rooting.order[:-1]:
        new.start[node], new.subsplit[node], new.class_map[node] = used, rooting.subsplit[node], kept.class_map[node]
        if new.subsplit[node] != kept.subsplit[node]:
            new.class_map[node] = _find_class_map(cache, rooting, new, node)
        used += _send(cache, tree, rooting, new, node)


@kernel
def evaluate_at_middle(cache: Cache, tree: LinkedTree, rooting: Rooting) -> float:
    _send_all(cache, tree, rooting)
    new, node, result = cache.middle.sent[1 - cache.middle.kept], rooting.order[-1], 0.0
    for first in range(0, cache.blocks, JOIN_BLOCKS):
        left = by_pattern(cache, new, rooting.left[node], first)
        right = by_pattern(cache, new, rooting.right[node], first)
        third = by_pattern(cache, new, rooting.third, first)
        result += meet(cache.buffers, (left, right, third), first, min(JOIN_BLOCKS, cache.blocks - first))
    return result


@kernel
def keep_records(cache: Cache, rooting: Rooting) -> None:
    """The last evaluation's take the place of all messages that were kept."""
    cache.middle.kept = 1 - cache.middle.kept
    release_all(cache.slots)
    facing = cache.slots.orientation.facing
    for node in range(len(cache.table_length), len(facing)):
        facing[node] = rooting.half[node]
    facing[rooting.order[-1]] = STALE
