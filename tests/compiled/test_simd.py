"""Each operation on vectors does what NumPy does, in both precisions."""

import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from phylomc.compiled import kernel, quads, simd
from phylomc.compiled.simd import lanes, load, store

DTYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@kernel
def store_four(out, row, four):
    for index in range(4):
        store(out, (row + index) * lanes(out), four[index])


@numba.njit
def arithmetic(x, numbers, out):
    width = lanes(x)
    a, b, c = load(x, 0), load(x, width), load(x, 2 * width)
    store_four(out, 0, (a + b, a - b, a * b, a / b))
    store_four(out, 4, (simd.multiply_add(a, b, c), simd.maximum(a, b), simd.broadcast(x, 3), simd.constant(x, 2.5)))
    exponent = simd.exponent_of(a)
    store_four(
        out,
        8,
        (exponent, simd.inverse_scale(a), simd.power_of_two(exponent), simd.pick(x, width, numbers, 1, width, a)),
    )
    return simd.total(a)


@numba.njit
def shuffles(x, offsets, out, strided):
    width = lanes(x)
    a, b, c, d = load(x, 0), load(x, width), load(x, 2 * width), load(x, 3 * width)
    store_four(out, 0, quads.transpose_quads(a, b, c, d))
    store_four(out, 4, quads.fill_quads(a))
    mixed = quads.interleave(quads.narrow(a), quads.narrow(b), quads.load_narrow(x, 1), quads.load_narrow(x, 7))
    store_four(out, 8, (mixed, quads.load_quads(x, 2, 8), quads.gather_quads(x, 3, offsets, 1), a))
    quads.store_quads(strided, 1, 8, a)


@numba.njit
def bits(words, out):
    a, b = load(words, 0), load(words, 8)
    store_four(out, 0, (a & b, a | b, ~a, b))
    return simd.count_bits(a)


def numbers(dtype, rows):
    return np.random.default_rng(0).lognormal(0.0, 5.0, (rows, simd.lanes_of(dtype))).astype(dtype)


@DTYPES
def test_arithmetic(dtype):
    x = numbers(dtype, 3)
    (a, b, c), out = x, np.zeros((12, x.shape[1]), dtype)
    wanted = np.arange(len(a) + 1, dtype=np.uint32) * 7 % (2 * len(a))
    total = arithmetic(x.ravel(), wanted, out.ravel())
    exponent, ones = np.frexp(a)[1] - 1, np.ones_like(a)
    expected = [a + b, a - b, a * b, a / b, a * b + c, np.maximum(a, b), a[3] * ones, 2.5 * ones]
    expected += [exponent, 2.0**-exponent, 2.0**exponent, np.where(wanted[1:] < len(a), a, b[wanted[1:] % len(a)])]
    np.testing.assert_allclose(out, expected, rtol=2 * np.finfo(dtype).eps)
    assert total == pytest.approx(a.sum(dtype=np.float64), rel=1e-14)


@DTYPES
def test_shuffles_of_quads(dtype):
    x = numbers(dtype, 4)
    flat, count = x.ravel(), x.shape[1] // 4
    out, strided = np.zeros((12, x.shape[1]), dtype), np.zeros(8 * count, dtype)
    offsets = np.arange(16, dtype=np.uint32)[::-1].copy()
    shuffles(flat, offsets, out.ravel(), strided)
    by_quad = x.reshape(4, count, 4)
    np.testing.assert_array_equal(out[:4], by_quad.transpose(2, 1, 0).reshape(4, -1))
    np.testing.assert_array_equal(out[4:8], by_quad[0].T.repeat(4, axis=1))
    np.testing.assert_array_equal(out[8], np.ravel([x[0, ::4], x[1, ::4], flat[1:][:count], flat[7:][:count]], "F"))
    np.testing.assert_array_equal(out[9], flat[2 + 8 * np.arange(count)[:, None] + np.arange(4)].ravel())
    np.testing.assert_array_equal(out[10], flat[3 + offsets[1::4][:count, None] + np.arange(4)].ravel())
    np.testing.assert_array_equal(strided.reshape(count, 8), np.pad(by_quad[0], ((0, 0), (1, 3))))


def test_bits():
    words, out = np.random.default_rng(0).integers(2**64, size=(2, 8), dtype=np.uint64), np.zeros((4, 8), np.uint64)
    count = bits(words.ravel(), out.ravel())
    a, b = words
    np.testing.assert_array_equal(out, [a & b, a | b, ~a, b])
    assert count == np.bitwise_count(a).sum()


@DTYPES
def test_aligned_zeros_start_on_a_cache_line(dtype):
    arrays = [simd.aligned_zeros(size, dtype) for size in range(1, 20)]
    assert [len(array) for array in arrays] == list(range(1, 20))
    assert not any(array.ctypes.data % 64 or array.any() for array in arrays)


CHECKED = """
import numba, numpy as np
from phylomc.compiled import kernel
from phylomc.compiled.simd import load, total

@kernel
def read(x, index, start):
    return x[index] + total(load(x, start))

call = numba.njit(lambda x, index, start: read(x, index, start))
for index, start in [(9, 2), (10, 2), (9, 3), (9, -1)]:
    try:
        print(call(np.ones(10), index, start))
    except IndexError:
        print("refused")
"""


def test_the_checked_mode_refuses_an_index_or_a_vector_past_either_end():
    environment, root = os.environ | {"NUMBA_BOUNDSCHECK": "1"}, Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", CHECKED], env=environment, cwd=root, capture_output=True, text=True)
    assert done.stdout.split() == ["9.0", "refused", "refused", "refused"], done.stderr
