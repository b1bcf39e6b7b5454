"""The lines of .p and .t files, written by compiled code: in Python they would take longer than the sampling."""

import math

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Ints, entry, inline, kernel

Bytes = NDArray[np.uint8]
TreeArrays = tuple[NDArray[np.int32], NDArray[np.float32], NDArray[np.float32]]  # parent, length and rate
ZERO, TAB, NEWLINE, MINUS, PLUS, POINT, E, COLON, COMMA, OPEN, CLOSE, SEMICOLON = b"0\t\n-+.e:,();"
TREE_START = np.frombuffer(b"   tree gen.", np.uint8)
UNROOTED = np.frombuffer(b" = [&U] ", np.uint8)
ROOTED = np.frombuffer(b" = [&R] ", np.uint8)
COMMENT, RATE = np.frombuffer(b"[&", np.uint8), np.frombuffer(b"rate", np.uint8)
EQUALS, END_COMMENT = b"=]"
NOT_A_NUMBER = np.frombuffer(b"NaN", np.uint8)  # Tracer refuses "nan"
INFINITY = np.frombuffer(b"inf", np.uint8)
POWERS_OF_TEN = np.array([float(f"1e{power}") for power in range(-308, 309)])
THREE_DIGITS = np.frombuffer("".join(f"{number:03}" for number in range(1000)).encode(), np.uint8).reshape(-1, 3)
LOG10_2 = math.log10(2)
NO_NODE = -1


def parameter_lines(generations: Ints, table: Floats) -> bytes:
    """From table[sample, column]."""
    out = np.empty(len(table) * (24 + 16 * table.shape[1]), np.uint8)
    return out[: _write_rows(out, generations, np.require(table, requirements=["C", "W"]))].tobytes()


def tree_lines(
    generations: Ints,
    parent: NDArray[np.int32],
    length: NDArray[np.float32],
    is_rooted: bool = False,
    rate: NDArray[np.float32] | None = None,
) -> bytes:
    """From trees [sample, node], with tips numbered from 1. Rooted ones, and their rates, are as `tree.hung` says."""
    (samples, nodes), rate = parent.shape, length[:, :0] if rate is None else rate
    out, links = np.empty(samples * (48 + 28 * (nodes + rate.shape[1])), np.uint8), np.empty((2, nodes), np.int64)
    arrays = np.array(parent, order="C"), np.array(length, order="C"), np.array(rate, order="C")
    return out[: _write_trees(out, generations, arrays, int(is_rooted), (links[0], links[1]))].tobytes()


@inline
def _put(out: Bytes, at: int, character: int) -> int:
    out[at] = character
    return at + 1


@kernel
def _put_text(out: Bytes, at: int, text: Bytes) -> int:
    for character in text:
        at = _put(out, at, character)
    return at


@kernel
def _put_integer(out: Bytes, at: int, number: int) -> int:
    end, rest = at + 1, number
    while rest >= 10:
        end, rest = end + 1, rest // 10
    for place in range(end - 1, at - 1, -1):
        out[place] = ZERO + number % 10
        number //= 10
    return end


@inline
def _put_digits(out: Bytes, at: int, number: int, count: int) -> int:
    """The last `count` of its three."""
    for place in range(3 - count, 3):
        at = _put(out, at, THREE_DIGITS[number, place])
    return at


@kernel
def _put_number(out: Bytes, at: int, number: float) -> int:
    """As "%.6e" does, but a near tie may round the other way, and a number below 1e-300 is written as 0."""
    if math.isnan(number):
        return _put_text(out, at, NOT_A_NUMBER)
    if number < 0.0:
        at = _put(out, at, MINUS)
    if math.isinf(number):
        return _put_text(out, at, INFINITY)
    exponent = digits = 0
    if abs(number) >= 1e-300:
        exponent = math.floor((math.frexp(number)[1] - 1) * LOG10_2)  # or one more; a logarithm is slower
        exponent += abs(number) >= POWERS_OF_TEN[308 + 1 + exponent]
        digits = int(np.rint(abs(number) * POWERS_OF_TEN[308 + 6 - exponent]))
        if digits >= 10_000_000:
            exponent, digits = exponent + 1, digits // 10
    at = _put(out, _put(out, at, ZERO + digits // 1_000_000), POINT)
    at = _put_digits(out, _put_digits(out, at, digits // 1000 % 1000, 3), digits % 1000, 3)
    at = _put(out, _put(out, at, E), MINUS if exponent < 0 else PLUS)
    return _put_digits(out, at, abs(exponent), 2) if abs(exponent) < 100 else _put_digits(out, at, abs(exponent), 3)


@entry
def _write_rows(out: Bytes, generations: Ints, table: Floats) -> int:
    at = 0
    for row in range(len(table)):
        at = _put_integer(out, at, generations[row])
        for column in range(table.shape[1]):
            at = _put_number(out, _put(out, at, TAB), table[row, column])
        at = _put(out, at, NEWLINE)
    return at


@kernel
def _put_rates(out: Bytes, at: int, rate: NDArray[np.float32], node: int, nodes: int) -> int:
    """[&rate=...], as BEAST has it; with several clocks, [&rate1=...,rate2=...]."""
    clocks = len(rate) // nodes
    for clock in range(clocks):
        at = _put_text(out, _put(out, at, COMMA) if clock else _put_text(out, at, COMMENT), RATE)
        at = _put(out, _put_integer(out, at, clock + 1) if clocks > 1 else at, EQUALS)
        at = _put_number(out, at, np.float64(rate[clock * nodes + node]))
    return _put(out, at, END_COMMENT) if clocks else at


@kernel
def _put_newick(out: Bytes, at: int, tree: TreeArrays, first_tip: int, links: tuple[Ints, Ints]) -> int:
    (parent, length, rate), (child, sibling) = tree, links
    base = len(parent) - 1
    for node in range(len(parent)):
        child[node] = NO_NODE
    for node in range(first_tip, base):
        sibling[node], child[parent[node]] = child[parent[node]], node
    node = base
    while True:
        while child[node] != NO_NODE:
            at, node = _put(out, at, OPEN), child[node]
        at = _put_integer(out, at, node + 1 - first_tip)
        while True:
            at = _put(out, _put_rates(out, at, rate, node, len(parent)), COLON)
            at = _put_number(out, at, np.float64(length[node]))
            if sibling[node] != NO_NODE:
                break
            at, node = _put(out, at, CLOSE), parent[node]
            if node == base:
                return at
        at, node = _put(out, at, COMMA), sibling[node]


@entry
def _write_trees(out: Bytes, generations: Ints, trees: TreeArrays, first_tip: int, links: tuple[Ints, Ints]) -> int:
    at, (parent, length, rate) = 0, trees
    for row in range(len(parent)):
        at = _put_integer(out, _put_text(out, at, TREE_START), generations[row])
        at = _put_text(out, at, ROOTED if first_tip else UNROOTED)
        at = _put_newick(out, at, (parent[row], length[row], rate[row]), first_tip, links)
        at = _put(out, _put(out, at, SEMICOLON), NEWLINE)
    return at


def warm_up() -> None:
    """Compile these functions, or load them."""
    generations = np.zeros(0, np.int64)
    parameter_lines(generations, np.zeros((0, 1)))
    tree_lines(generations, np.zeros((0, 4), np.int32), np.zeros((0, 4), np.float32))
