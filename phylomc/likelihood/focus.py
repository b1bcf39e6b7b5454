"""Evaluate at the tree's focus, from the four messages that reach its two ends.

Only the messages that an edit spoilt, or that faced another way, are made anew. So a change of the focus's own length,
or an NNI there, makes none. After an evaluation at the middle each is expanded from its records when first needed.
"""

from phylomc.compiled import kernel
from phylomc.compiled.simd import lanes
from phylomc.likelihood.cache import JOIN_BLOCKS, Cache, branch_matrices
from phylomc.likelihood.kernels import NO_TABLE, Blocks, Fork, Message, join_blocks, send
from phylomc.likelihood.middle import by_pattern
from phylomc.likelihood.records import expand
from phylomc.likelihood.slots import NO_SLOT, set_aside, take_slot
from phylomc.tree.linked import LinkedTree, children, is_tip, siblings
from phylomc.tree.orientation import list_missing, spoil_edited

SYMBOLS = -1  # in place of a tip, for the table of the symbols' own partials


@kernel
def _add_step(cache: Cache, tree: LinkedTree, half: int, is_expanded: bool) -> None:
    plan = cache.plan
    plan.half[plan.steps], plan.is_expanded[plan.steps] = half, is_expanded
    plan.steps += 1
    take_slot(cache.slots, tree.node[half])


@kernel
def _table(cache: Cache, tip: int, symbols: int) -> Message:
    stride = cache.buffers.table_blocks * cache.block_size
    return Message(cache.symbol_table + (tip - SYMBOLS) * cache.buffers.categories * stride, stride, symbols)


@kernel
def _make_table(cache: Cache, tree: LinkedTree, tip: int) -> None:
    own, table = _table(cache, SYMBOLS, NO_TABLE), _table(cache, tip, NO_TABLE)
    out, cache.table_length[tip] = Blocks(table.start, table.category_stride), tree.length[tip]
    send(cache.buffers, (own, own), branch_matrices(cache, tree, tip), out, cache.buffers.table_blocks)


@kernel
def _provide_for(cache: Cache, tree: LinkedTree, half: int) -> None:
    """The messages from an inner node's children are valid, but may still have to be written out."""
    for child in children(tree, half):
        if not is_tip(tree, child):
            if cache.slots.slot[tree.node[child]] == NO_SLOT:
                _add_step(cache, tree, child, True)
        elif cache.table_length[child] != tree.length[child]:
            _make_table(cache, tree, child)


@kernel
def _covers_an_edit(cache: Cache, tree: LinkedTree, half: int) -> bool:
    result = tree.is_edited[half]
    for own in siblings(tree, half):
        result |= tree.is_edited[own] | cache.slots.is_edited[tree.node[tree.across[own]]]
    return result


@kernel
def plan_messages(cache: Cache, tree: LinkedTree) -> None:
    slots, orientation, missing = cache.slots, cache.slots.orientation, 0
    for index in range(spoil_edited(orientation, tree)):
        set_aside(slots, tree.node[orientation.listed[index]], orientation.listed[index])
    for end in (tree.focus, tree.across[tree.focus]):
        if not is_tip(tree, end):
            for child in children(tree, end):
                missing = list_missing(orientation, tree, child, missing)
    cache.plan.steps = 0
    for index in range(missing - 1, -1, -1):
        half = orientation.listed[index]
        node = tree.node[half]
        set_aside(slots, node, orientation.facing[node])
        orientation.facing[node], slots.is_edited[node] = half, _covers_an_edit(cache, tree, half)
        _provide_for(cache, tree, half)
        _add_step(cache, tree, half, False)
    for end in (tree.focus, tree.across[tree.focus]):
        if not is_tip(tree, end):
            _provide_for(cache, tree, end)


@kernel
def _symbols_at(cache: Cache, tip: int, first: int) -> int:
    return (tip * cache.blocks + first) * lanes(cache.buffers.blocks)


@kernel
def _message(cache: Cache, tree: LinkedTree, half: int, first: int) -> Message:
    """That which leaves by `half`, from block `first` on."""
    if is_tip(tree, half):
        return _table(cache, half, _symbols_at(cache, half, first))
    start = cache.slots.slot[tree.node[half]] + first * cache.block_size
    return Message(start, cache.blocks * cache.block_size, NO_TABLE)


@kernel
def fork_at(cache: Cache, tree: LinkedTree, half: int, first: int) -> Fork:
    """A tip's partial is all 0 and 1, so it is its own square."""
    if is_tip(tree, half):
        own = _table(cache, SYMBOLS, _symbols_at(cache, half, first))
        return own, own
    left, right = children(tree, half)
    return _message(cache, tree, left, first), _message(cache, tree, right, first)


@kernel
def take_step(cache: Cache, tree: LinkedTree, step: int, first: int, count: int) -> None:
    half = cache.plan.half[step]
    message = _message(cache, tree, half, first)
    out = Blocks(message.start, message.category_stride)
    if cache.plan.is_expanded[step]:
        records = by_pattern(cache, cache.middle.sent[cache.middle.kept], tree.node[half], first)
        expand(cache.buffers, records, out, count)
    else:
        send(cache.buffers, fork_at(cache, tree, half, first), branch_matrices(cache, tree, half), out, count)


@kernel
def evaluate_at_focus(cache: Cache, tree: LinkedTree) -> float:
    """A range of patterns at a time, so that a message is still in the processor's cache when its parent needs it."""
    plan_messages(cache, tree)
    matrices, result = branch_matrices(cache, tree, tree.focus), 0.0
    for first in range(0, cache.blocks, JOIN_BLOCKS):
        count = min(JOIN_BLOCKS, cache.blocks - first)
        for step in range(cache.plan.steps):
            take_step(cache, tree, step, first, count)
        near, far = fork_at(cache, tree, tree.focus, first), fork_at(cache, tree, tree.across[tree.focus], first)
        result += join_blocks(cache.buffers, near, far, matrices, first, count)
    return result
