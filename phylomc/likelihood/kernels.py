"""The SIMD inner loops of pruning.

A *message* is a subtree's partial carried across the branch above it, so a node's partial is the product of two. Both
are laid out as [category][block][row][lane]. A block holds one vector of patterns. Its rows are the states, padded to a
multiple of four, and then a binary exponent: a partial's largest state is kept between 1 and 2.

These loops wait for memory more than for arithmetic. So a tip's message is only a *table*, of the same form, with a
lane for each symbol of the alignment.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Reals, Struct, inline, kernel
from phylomc.compiled.simd import (
    Vector,
    broadcast,
    constant,
    exponent_of,
    inverse_scale,
    lanes,
    lanes_of,
    load,
    maximum,
    multiply_add,
    pick,
    power_of_two,
    store,
    total,
)

SINGLE_LANES = lanes_of(np.float32)
NO_TERM = -1e9  # the exponent of a term that is zero
LOG_2 = math.log(2.0)
ROOT_2 = math.sqrt(2.0)

AMINO_ACIDS = 20
NO_TABLE = -1

Symbols = NDArray[np.uint32]
Four = tuple[Vector, Vector, Vector, Vector]
Square = tuple[Four, Four, Four, Four]


class Buffers(Struct):
    """The arrays that the loops read and write, all flat."""

    rows: int  # states, padded
    categories: int
    tips: Symbols  # [taxon][pattern]: the number of its symbol
    table_blocks: int
    weights: Reals  # [pattern]
    blocks: Reals  # some scratch, the tables, and the messages for every pattern
    records: Reals  # the messages for each class of patterns; see `records`
    exponents: Reals  # for each four numbers of `records`
    matrices: Reals  # [half-edge][category][row][row]
    is_simple: bool = False  # each matrix is only its `write_simple_matrices` form
    root: Reals  # [category][row]: each state's frequency times the category's weight
    has_invariant: bool
    invariant: Reals  # [block][value, exponent][lane]: the likelihood that invariant sites contribute
    sums: Reals  # the same form, for the blocks that are being joined
    site_logs: Reals  # [pattern]: the log likelihoods of the last evaluation
    partials: Reals  # room for a block of each end of a branch


class Blocks(NamedTuple):
    """Where a range of blocks is in `Buffers.blocks`."""

    start: int
    category_stride: int


class Message(NamedTuple):
    """Where to read a range of blocks of one."""

    start: int  # of those blocks, or of a whole table
    category_stride: int
    symbols: int  # for a table, where the range starts in `Buffers.tips`; else NO_TABLE


class Source(NamedTuple):
    """The fields of `Buffers` that reading a message needs, taken out before a loop."""

    blocks: Reals
    tips: Symbols
    table_blocks: int
    rows: int


Fork = tuple[Message, Message]  # whose product is the partial at one end of a branch


@inline
def source_of(buffers: Buffers, rows: int) -> Source:
    """Four states have at most 15 symbols, so the number of blocks is then a constant too."""
    table_blocks = SINGLE_LANES // lanes(buffers.blocks) if rows == 4 else buffers.table_blocks
    return Source(buffers.blocks, buffers.tips, table_blocks, rows)


@inline
def broadcast_four(array: Reals, at: int) -> Four:
    return broadcast(array, at), broadcast(array, at + 1), broadcast(array, at + 2), broadcast(array, at + 3)


@inline
def load_square(matrices: Reals, at: int) -> Square:
    """Before a loop, so that it stays in registers."""
    return (
        broadcast_four(matrices, at),
        broadcast_four(matrices, at + 4),
        broadcast_four(matrices, at + 8),
        broadcast_four(matrices, at + 12),
    )


@inline
def load_four(array: Reals, at: int, stride: int) -> Four:
    return load(array, at), load(array, at + stride), load(array, at + 2 * stride), load(array, at + 3 * stride)


@inline
def store_four(array: Reals, at: int, x: Four) -> None:
    for row in range(4):
        store(array, at + row * lanes(array), x[row])


@inline
def dot(row: Four, x: Four) -> Vector:
    return multiply_add(row[3], x[3], multiply_add(row[2], x[2], multiply_add(row[1], x[1], row[0] * x[0])))


@inline
def products(a: Four, b: Four) -> Four:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@inline
def propagate_four(matrix: Square, x: Four, is_simple: bool) -> Four:
    if is_simple:
        redrawn, kept = dot(matrix[0], x), matrix[1][0]
        return (
            multiply_add(kept, x[0], redrawn),
            multiply_add(kept, x[1], redrawn),
            multiply_add(kept, x[2], redrawn),
            multiply_add(kept, x[3], redrawn),
        )
    return dot(matrix[0], x), dot(matrix[1], x), dot(matrix[2], x), dot(matrix[3], x)


@inline
def _pick_four(blocks: Reals, at: int, tips: Symbols, index: int, first: int, other: Four) -> Four:
    width = lanes(blocks)
    return (
        pick(blocks, at, tips, index, first, other[0]),
        pick(blocks, at + width, tips, index, first, other[1]),
        pick(blocks, at + 2 * width, tips, index, first, other[2]),
        pick(blocks, at + 3 * width, tips, index, first, other[3]),
    )


@inline
def _read(source: Source, message: Message, category: int, block: int, row: int) -> Four:
    """Four rows of a block."""
    blocks, tips, table_blocks, rows = source
    width = lanes(blocks)
    at = message.start + category * message.category_stride + row * width
    if message.symbols == NO_TABLE:
        return load_four(blocks, at + block * (rows + 1) * width, width)
    index, zero = message.symbols + block * width, constant(blocks, 0.0)
    x = _pick_four(blocks, at, tips, index, 0, (zero, zero, zero, zero))
    for later in range(1, table_blocks):
        x = _pick_four(blocks, at + later * (rows + 1) * width, tips, index, later * width, x)
    return x


@inline
def _read_exponent(source: Source, message: Message, category: int, block: int) -> Vector:
    blocks, rows = source.blocks, source.rows
    if message.symbols != NO_TABLE:
        return constant(blocks, 0.0)
    return load(
        blocks, message.start + category * message.category_stride + (block * (rows + 1) + rows) * lanes(blocks)
    )


@inline
def _multiply_four(source: Source, fork: Fork, category: int, block: int, row: int) -> Four:
    return products(_read(source, fork[0], category, block, row), _read(source, fork[1], category, block, row))


@inline
def _add_exponents(source: Source, fork: Fork, category: int, block: int) -> Vector:
    return _read_exponent(source, fork[0], category, block) + _read_exponent(source, fork[1], category, block)


@inline
def largest_of(x: Four) -> Vector:
    return maximum(maximum(x[0], x[1]), maximum(x[2], x[3]))


@inline
def partial_four(source: Source, fork: Fork, category: int, block: int) -> tuple[Four, Vector]:
    """A block of the partial, and its exponent."""
    x = _multiply_four(source, fork, category, block, 0)
    largest = largest_of(x)
    scale = inverse_scale(largest)
    exponent = _add_exponents(source, fork, category, block) + exponent_of(largest)
    return products(x, (scale, scale, scale, scale)), exponent


@inline
def _send_four(buffers: Buffers, fork: Fork, matrices: int, out: Blocks, count: int, is_simple: bool) -> None:
    source, blocks, width = source_of(buffers, 4), buffers.blocks, lanes(buffers.blocks)
    for category in range(buffers.categories):
        matrix, at = load_square(buffers.matrices, matrices + 16 * category), out.start + category * out.category_stride
        for block in range(count):
            x, exponent = partial_four(source, fork, category, block)
            store_four(blocks, at, propagate_four(matrix, x, is_simple))
            store(blocks, at + 4 * width, exponent)
            at += 5 * width


@inline
def rescale(partials: Reals, at: int, rows: int, largest: Vector, exponent: Vector) -> None:
    """Finish a block whose rows have been stored as they are."""
    width, scale = lanes(partials), inverse_scale(largest)
    for row in range(rows):
        store(partials, at + row * width, load(partials, at + row * width) * scale)
    store(partials, at + rows * width, exponent + exponent_of(largest))


@inline
def write_partial(source: Source, fork: Fork, category: int, block: int, partials: Reals, at: int) -> None:
    """A block with any number of rows."""
    largest = constant(partials, 0.0)
    for row in range(0, source.rows, 4):
        x = _multiply_four(source, fork, category, block, row)
        largest = maximum(largest, largest_of(x))
        store_four(partials, at + row * lanes(partials), x)
    rescale(partials, at, source.rows, largest, _add_exponents(source, fork, category, block))


@inline
def _add_columns(matrices: Reals, at: int, rows: int, x: Four, sums: Four) -> Four:
    """Four rows and four columns of a matrix, times those states of a block."""
    y0, y1, y2, y3 = sums
    for column in range(4):
        y0 = multiply_add(broadcast(matrices, at + column), x[column], y0)
        y1 = multiply_add(broadcast(matrices, at + rows + column), x[column], y1)
        y2 = multiply_add(broadcast(matrices, at + 2 * rows + column), x[column], y2)
        y3 = multiply_add(broadcast(matrices, at + 3 * rows + column), x[column], y3)
    return y0, y1, y2, y3


@inline
def propagate_rows(matrices: Reals, at: int, rows: int, source: Reals, start: int, out: Reals, to: int) -> None:
    """A matrix times a block. Loads are scarcer than multiplications, so amino acids are read only once."""
    width, zero = lanes(source), constant(source, 0.0)
    if rows == AMINO_ACIDS:
        a, b = load_four(source, start, width), load_four(source, start + 4 * width, width)
        c, d = load_four(source, start + 8 * width, width), load_four(source, start + 12 * width, width)
        e = load_four(source, start + 16 * width, width)
        for row in range(0, rows, 4):
            first = at + row * rows
            y = _add_columns(matrices, first, rows, a, (zero, zero, zero, zero))
            y = _add_columns(matrices, first + 8, rows, c, _add_columns(matrices, first + 4, rows, b, y))
            y = _add_columns(matrices, first + 16, rows, e, _add_columns(matrices, first + 12, rows, d, y))
            store_four(out, to + row * width, y)
        return
    for row in range(0, rows, 4):
        y = (zero, zero, zero, zero)
        for column in range(0, rows, 4):
            y = _add_columns(
                matrices, at + row * rows + column, rows, load_four(source, start + column * width, width), y
            )
        store_four(out, to + row * width, y)


@inline
def _send_many(buffers: Buffers, fork: Fork, matrices: int, out: Blocks, count: int, rows: int) -> None:
    blocks, partials, all_matrices, width = buffers.blocks, buffers.partials, buffers.matrices, lanes(buffers.blocks)
    source = source_of(buffers, rows)
    for category in range(buffers.categories):
        for block in range(count):
            write_partial(source, fork, category, block, partials, 0)
            at = out.start + category * out.category_stride + block * (rows + 1) * width
            propagate_rows(all_matrices, matrices + category * rows * rows, rows, partials, 0, blocks, at)
            store(blocks, at + rows * width, load(partials, rows * width))


@kernel
def send(buffers: Buffers, fork: Fork, matrices: int, out: Blocks, count: int) -> None:
    """One step of pruning: so many blocks of the message that leaves a fork."""
    if buffers.is_simple:
        _send_four(buffers, fork, matrices, out, count, True)
    elif buffers.rows == 4:
        _send_four(buffers, fork, matrices, out, count, False)
    elif buffers.rows == AMINO_ACIDS:
        _send_many(buffers, fork, matrices, out, count, AMINO_ACIDS)
    else:
        _send_many(buffers, fork, matrices, out, count, buffers.rows)


@inline
def _join_four(buffers: Buffers, near: Fork, far: Fork, matrices: int, count: int, is_simple: bool) -> None:
    source, sums = source_of(buffers, 4), buffers.sums
    for category in range(buffers.categories):
        matrix = load_square(buffers.matrices, matrices + 16 * category)
        root = broadcast_four(buffers.root, 4 * category)
        for block in range(count):
            b, far_exponent = partial_four(source, far, category, block)
            b = propagate_four(matrix, b, is_simple)
            a, near_exponent = partial_four(source, near, category, block)
            _add_term(sums, block, dot(root, products(a, b)), near_exponent + far_exponent, category == 0)


@inline
def _join_many(buffers: Buffers, near: Fork, far: Fork, matrices: int, count: int, rows: int) -> None:
    partials, all_matrices, root, width = buffers.partials, buffers.matrices, buffers.root, lanes(buffers.blocks)
    source, far_at = source_of(buffers, rows), (rows + 1) * width
    for category in range(buffers.categories):
        for block in range(count):
            write_partial(source, far, category, block, partials, 0)
            propagate_rows(all_matrices, matrices + category * rows * rows, rows, partials, 0, partials, far_at)
            far_exponent = load(partials, rows * width)
            write_partial(source, near, category, block, partials, 0)
            value = constant(partials, 0.0)
            for row in range(0, rows, 4):
                x = products(load_four(partials, row * width, width), load_four(partials, far_at + row * width, width))
                value = value + dot(broadcast_four(root, category * rows + row), x)
            exponent = load(partials, rows * width) + far_exponent
            _add_term(buffers.sums, block, value, exponent, category == 0)


@inline
def negligible(like: Reals) -> Vector:
    """An exponent so low that such a term adds nothing to 1, yet high enough that it is never denormal."""
    return constant(like, -80.0 if lanes(like) == SINGLE_LANES else -600.0)


@inline
def _add_term(sums: Reals, block: int, value: Vector, exponent: Vector, is_first: bool) -> None:
    """Add value * 2 ** exponent to a block's likelihoods, which are in the same form."""
    width = lanes(sums)
    at = 2 * block * width
    if not is_first:
        own, other = exponent, load(sums, at + width)
        exponent = maximum(own, other) + constant(sums, 0.0)  # without the sum, LLVM makes a slow masked store
        before = load(sums, at) * power_of_two(maximum(other - exponent, negligible(sums)))
        value = multiply_add(value, power_of_two(maximum(own - exponent, negligible(sums))), before)
    store(sums, at, value)
    store(sums, at + width, exponent)


@inline
def _log_near_one(x: Vector, width: int) -> Vector:
    """For x within a factor of sqrt(2) of 1, by the series of 2 atanh((x - 1) / (x + 1)), to full precision."""
    one = constant(x, 1.0)
    z = (x - one) / (x + one)
    terms = 5 if width == SINGLE_LANES else 10
    series = constant(x, 2.0 / (2 * terms - 1))
    for term in range(terms - 1):
        series = multiply_add(series, z * z, constant(x, 2.0 / (2 * (terms - term) - 3)))
    return series * z


@kernel
def join_blocks(buffers: Buffers, near: Fork, far: Fork, matrices: int, first: int, count: int) -> float:
    """The log likelihood of so many blocks, from the two ends of a branch.

    `near` and `far` point at block `first`. Keep `count` small: sums within a call are in the partials' precision.
    """
    if buffers.is_simple:
        _join_four(buffers, near, far, matrices, count, True)
    elif buffers.rows == 4:
        _join_four(buffers, near, far, matrices, count, False)
    elif buffers.rows == AMINO_ACIDS:
        _join_many(buffers, near, far, matrices, count, AMINO_ACIDS)
    else:
        _join_many(buffers, near, far, matrices, count, buffers.rows)
    return sum_logs(buffers, first, count)


@kernel
def sum_logs(buffers: Buffers, first: int, blocks: int) -> float:
    """The log likelihood of the blocks in `sums`, once the invariant sites are added.

    This is a loop of its own: the steps of one log wait for each other, and a short loop lets several logs overlap.
    """
    sums, site_logs, all_weights, width = buffers.sums, buffers.site_logs, buffers.weights, lanes(buffers.sums)
    if buffers.has_invariant:
        for block in range(blocks):
            at = 2 * (first + block) * width
            _add_term(sums, block, load(buffers.invariant, at), load(buffers.invariant, at + width), False)
    logs = exponents = constant(sums, 0.0)
    for block in range(blocks):
        value, at = load(sums, 2 * block * width), (first + block) * width
        rounded = value * constant(value, ROOT_2)
        log = _log_near_one(value * inverse_scale(rounded), width)
        exponent = load(sums, (2 * block + 1) * width) + exponent_of(rounded)
        store(site_logs, at, multiply_add(exponent, constant(log, LOG_2), log))
        weights = load(all_weights, at)
        logs = multiply_add(weights, log, logs)
        exponents = multiply_add(weights, exponent, exponents)
    return total(logs) + LOG_2 * total(exponents)
