"""The SIMD loops that prune once for each class of patterns.

Here a message has one *record* for each class, which holds the rows of every category. Each quad of rows has its
exponent in a second array. Whichever loop makes a message, the arithmetic is that of `kernels.send`, to the bit, so a
result never depends on what happened to be kept.
"""

from typing import NamedTuple

import numpy as np

from phylomc.compiled import Reals, inline, kernel
from phylomc.compiled.quads import (
    QUAD,
    fill_quads,
    gather_quads,
    interleave,
    load_narrow,
    load_quads,
    narrow,
    store_quads,
    transpose_quads,
)
from phylomc.compiled.simd import (
    Vector,
    constant,
    exponent_of,
    inverse_scale,
    lanes,
    load,
    maximum,
    multiply_add,
    power_of_two,
    store,
)
from phylomc.likelihood.kernels import (
    AMINO_ACIDS,
    NO_TERM,
    Blocks,
    Buffers,
    Four,
    largest_of,
    load_four,
    load_square,
    negligible,
    propagate_four,
    propagate_rows,
    rescale,
    store_four,
    sum_logs,
)
from phylomc.likelihood.repeats import Offsets


class Records(NamedTuple):
    """Which records of a message to read, one after another."""

    start: int
    offsets: Offsets


Three = tuple[Records, Records, Records]


@kernel
def from_block(records: Records, block: int, width: int) -> Records:
    return Records(records.start, records.offsets[block * width :])


@inline
def _place(records: Records, index: int, field: int) -> int:
    return records.start + field + records.offsets[np.uint64(index)]  # unsigned, to spare the test for a negative index


@inline
def _quad_at(place: int) -> np.uint64:
    return np.uint64(place) // np.uint64(QUAD)


@inline
def _gather(messages: Reals, records: Records, block: int, field: int) -> Four:
    """Four fields of a block's records. Transposed, they are a vector each."""
    start, offsets, at = records.start + field, records.offsets, block * lanes(messages)
    return (
        gather_quads(messages, start, offsets, at),
        gather_quads(messages, start, offsets, at + 1),
        gather_quads(messages, start, offsets, at + 2),
        gather_quads(messages, start, offsets, at + 3),
    )


@inline
def _multiply_blocks(buffers: Buffers, left: Records, right: Records, out: Blocks, count: int, rows: int) -> None:
    blocks, messages, exponents, width = buffers.blocks, buffers.records, buffers.exponents, lanes(buffers.blocks)
    for category in range(buffers.categories):
        start, field = out.start + category * out.category_stride, category * rows
        for block in range(count):
            for lane in range(width):
                one, other = _place(left, block * width + lane, field), _place(right, block * width + lane, field)
                at = np.uint64(start + (block * (rows + 1) + rows) * width + lane)
                blocks[at] = exponents[_quad_at(one)] + exponents[_quad_at(other)]
        for block in range(count):
            first, largest = start + block * (rows + 1) * width, constant(blocks, 0.0)
            for row in range(0, rows, QUAD):
                a, b = _gather(messages, left, block, field + row), _gather(messages, right, block, field + row)
                x = transpose_quads(a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3])
                largest = maximum(largest, largest_of(x))
                store_four(blocks, first + row * width, x)
            rescale(blocks, first, rows, largest, load(blocks, first + rows * width))


@kernel
def multiply(buffers: Buffers, left: Records, right: Records, out: Blocks, count: int) -> None:
    """So many blocks of a node's partial, from its children's messages."""
    if buffers.rows == 4:
        _multiply_blocks(buffers, left, right, out, count, 4)
    else:
        _multiply_blocks(buffers, left, right, out, count, buffers.rows)


@kernel
def expand(buffers: Buffers, records: Records, out: Blocks, count: int) -> None:
    """So many blocks of a message, from its records."""
    blocks, messages, exponents = buffers.blocks, buffers.records, buffers.exponents
    rows, width = buffers.rows, lanes(buffers.blocks)
    for block in range(count):
        for category in range(buffers.categories):
            at, field = out.start + category * out.category_stride + block * (rows + 1) * width, category * rows
            for row in range(0, rows, QUAD):
                x = _gather(messages, records, block, field + row)
                store_four(blocks, at + row * width, transpose_quads(x[0], x[1], x[2], x[3]))
            for lane in range(width):
                place = _place(records, block * width + lane, field)
                blocks[np.uint64(at + rows * width + lane)] = exponents[_quad_at(place)]


@inline
def _send_blocks(buffers: Buffers, source: Blocks, matrices: int, out: int, count: int, rows: int) -> None:
    blocks, messages, exponents, all_matrices = buffers.blocks, buffers.records, buffers.exponents, buffers.matrices
    width, size = lanes(messages), buffers.categories * rows
    for block in range(count):
        for category in range(buffers.categories):
            at = source.start + category * source.category_stride + block * (rows + 1) * width
            if rows != 4:
                propagate_rows(all_matrices, matrices + category * rows * rows, rows, blocks, at, buffers.partials, 0)
            for field in range(category * rows, (category + 1) * rows, QUAD):
                matrix, first = matrices + field * rows, out + block * width * size + field
                if rows == 4:
                    y = propagate_four(
                        load_square(all_matrices, matrix), load_four(blocks, at, width), buffers.is_simple
                    )
                else:
                    y = load_four(buffers.partials, (field - category * rows) * width, width)
                quads = transpose_quads(y[0], y[1], y[2], y[3])
                for lane in range(QUAD):
                    store_quads(messages, first + lane * size, QUAD * size, quads[lane])
                for lane in range(width):
                    exponents[_quad_at(first + lane * size)] = blocks[np.uint64(at + rows * width + lane)]


@kernel
def send_blocks(buffers: Buffers, source: Blocks, matrices: int, out: int, count: int) -> None:
    """Carry so many blocks of a partial across its branch, into the records from `out` on."""
    if buffers.rows == AMINO_ACIDS:
        _send_blocks(buffers, source, matrices, out, count, AMINO_ACIDS)
    else:
        _send_blocks(buffers, source, matrices, out, count, buffers.rows)


@inline
def _send_vectors(
    buffers: Buffers, left: Records, right: Records, at: int, out: int, count: int, is_simple: bool
) -> None:
    messages, exponents, matrices, size = buffers.records, buffers.exponents, buffers.matrices, 4 * buffers.categories
    for field in range(0, size, lanes(messages)):
        first, second = load_quads(matrices, at + 4 * field, 16), load_quads(matrices, at + 4 * field + 4, 16)
        third, fourth = load_quads(matrices, at + 4 * field + 8, 16), load_quads(matrices, at + 4 * field + 12, 16)
        columns = fill_quads(first) if is_simple else transpose_quads(first, second, third, fourth)
        unchanged = fill_quads(second)[0]
        for index in range(count):
            a, b, place = _place(left, index, field), _place(right, index, field), out + index * size + field
            x = load(messages, a) * load(messages, b)
            states = fill_quads(x)
            y = columns[0] * states[0]
            for state in range(1, 4):
                y = multiply_add(columns[state], states[state], y)
            if is_simple:
                y = multiply_add(unchanged, x, y)
            largest = largest_of(states)
            exponent = load_narrow(exponents, _quad_at(a)) + load_narrow(exponents, _quad_at(b))
            store(messages, place, y * inverse_scale(largest))
            store(exponents, _quad_at(place), exponent + exponent_of(narrow(largest)))


@kernel
def send_directly(buffers: Buffers, left: Records, right: Records, matrices: int, out: int, count: int) -> None:
    """`multiply` and `send_blocks` in one, for four states in categories that fill whole vectors."""
    if buffers.is_simple:
        _send_vectors(buffers, left, right, matrices, out, count, True)
    else:
        _send_vectors(buffers, left, right, matrices, out, count, False)


@inline
def _product(buffers: Buffers, three: Three, index: int, field: int) -> tuple[Vector, Vector]:
    """Of a vector from each of three records, and its quads' exponents."""
    messages, exponents = buffers.records, buffers.exponents
    a, b, c = _place(three[0], index, field), _place(three[1], index, field), _place(three[2], index, field)
    exponent = load_narrow(exponents, _quad_at(a)) + load_narrow(exponents, _quad_at(b))
    return load(messages, a) * load(messages, b) * load(messages, c), exponent + load_narrow(exponents, _quad_at(c))


@inline
def _write_terms(buffers: Buffers, three: Three, patterns: int) -> None:
    """Each quad of rows adds one term to a likelihood. They go to the scratch as [quad][value, exponent][pattern]."""
    scratch = buffers.blocks
    for field in range(0, buffers.categories * buffers.rows, lanes(scratch)):
        weights, at = fill_quads(load(buffers.root, field)), field // QUAD * 2 * patterns
        for index in range(0, patterns, QUAD):
            a, b = _product(buffers, three, index, field), _product(buffers, three, index + 1, field)
            c, d = _product(buffers, three, index + 2, field), _product(buffers, three, index + 3, field)
            states = transpose_quads(a[0], b[0], c[0], d[0])
            terms = weights[0] * states[0]
            for state in range(1, QUAD):
                terms = multiply_add(weights[state], states[state], terms)
            store_quads(scratch, at + index, 2 * patterns, terms)
            store_quads(scratch, at + patterns + index, 2 * patterns, interleave(a[1], b[1], c[1], d[1]))


@kernel
def meet(buffers: Buffers, three: Three, first: int, count: int) -> float:
    """The log likelihood of so many blocks of patterns, from the three messages that reach a node."""
    scratch, sums, width = buffers.blocks, buffers.sums, lanes(buffers.sums)
    patterns, quads = count * width, buffers.categories * buffers.rows // QUAD
    _write_terms(buffers, three, patterns)
    for start in range(0, patterns, width):
        largest = constant(sums, NO_TERM)
        for quad in range(quads):
            at = start + 2 * quad * patterns
            largest = maximum(largest, load(scratch, at + patterns) + exponent_of(load(scratch, at)))
        total = power_of_two(negligible(sums))  # not zero, so that no sum on the way is denormal
        for quad in range(quads):
            at = start + 2 * quad * patterns
            factor = power_of_two(maximum(load(scratch, at + patterns) - largest, negligible(sums)))
            total = multiply_add(load(scratch, at), factor, total)
        store(sums, 2 * start, total)
        store(sums, 2 * start + width, largest)
    return sum_logs(buffers, first, count)
