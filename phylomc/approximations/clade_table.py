"""How the clades of some sampled trees divide, and how long their branches are.

Trees are seen from tip 0. A *subsplit* is a clade's division in two. Each of the two parts then has a *context*: that
subsplit, and its side of it. How a clade divides can depend strongly on its context, as it does between peaks, so that
is what the table conditions on (a subsplit Bayesian network; Zhang & Matsen 2018). A *link* is a context together with
a subsplit that was seen in it, or with a tip, and so it stands for one branch. Lengths are described by the mean and
spread of their cube roots, on which scale a gamma distribution is nearly normal.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Ints, Keys, Struct, kernel
from phylomc.compiled.random import Generator, uniform
from phylomc.tree.splits import clade_keys, tip_keys
from phylomc.tree.tree import inner_node_count, taxon_count

if TYPE_CHECKING:
    from phylomc.approximations.peak_table import PeakTable

UNKNOWN = -1
LEFT, RIGHT = 0, 1
INSIDE, OUTSIDE, JUMPS = 0, 1, 2  # the kinds of effort: at each end of a clade's branch, and for jumps inside it
PRIOR_TREES = 1.0  # the weight, in each context, of how its clade divides in all contexts
TINY = 1e-300
PRIOR_LENGTHS = 5.0  # the weight of a wider estimate of a branch's length


class CladeTable(Struct):
    key: Keys  # of each clade; the tips come first
    buckets: Ints  # an open hash table of clades
    first_subsplit: (
        Ints  # clade c has the subsplits from first_subsplit[c] up to first_subsplit[c + 1], likeliest first
    )
    parts: Ints  # [2 * subsplit + side], which is a context's number: clades, the lower number on the left
    share: Floats  # of each subsplit, given only its clade
    first_link: Ints  # of each context, like first_subsplit
    link_subsplit: Ints
    link_share: Floats
    rest: Floats  # for each context, what its links leave over; that is divided by `share`
    mean: Floats  # for each clade's branch; then for each link's; then for the branch above each subsplit
    spread: Floats
    effort: Floats  # [clade, kind]; see `effort`


class _Roots(NamedTuple):
    """The cube roots of some lengths."""

    root: Floats
    weight: Floats


def number_clades(parent: NDArray[np.int32]) -> tuple[Keys, Ints]:
    """The key of each clade in the trees [sample, node], and the number of the clade below each node."""
    samples, taxa = len(parent), taxon_count(parent.shape[1])
    keys = clade_keys(parent)[:, taxa:]
    keys[:, -1] ^= tip_keys(1)[0]
    inner_keys, inner = np.unique(keys, return_inverse=True)
    clade = np.concatenate([np.tile(np.arange(taxa), (samples, 1)), taxa + inner.reshape(keys.shape)], axis=1)
    return np.concatenate([tip_keys(taxa), inner_keys]), clade


def child_pairs(parent: NDArray[np.int32], clade: Ints) -> Ints:
    """The two children of each inner node, as flat indices, with the lower clade on the left."""
    samples, nodes = parent.shape
    others = slice(1, -1)  # tip 0 and the base hang from no inner node
    by_parent_then_clade = parent[:, others].astype(np.int64) * (clade.max(initial=0) + 1) + clade[:, others]
    children = others.start + np.argsort(by_parent_then_clade, axis=1)
    return (children + nodes * np.arange(samples)[:, None]).reshape(-1, 2)


def tabulate(
    parent: NDArray[np.int32], length: NDArray[np.float32], flattening: float, trust: Floats | None = None
) -> CladeTable:
    """From binary trees [sample, node] whose base is next to tip 0.

    A subsplit's weight is its count ** `flattening`. A tree's lengths count as much as its `trust`, by default 1.
    """
    samples, taxa = len(parent), taxon_count(parent.shape[1])
    key, clade = number_clades(parent)
    below = child_pairs(parent, clade)
    roots = np.cbrt(length, dtype=np.float64)
    roots[:, -1] = roots[:, 0]

    # Each inner node is an instance of a subsplit.
    owners, parts = clade[:, taxa:].ravel(), clade.ravel()[below]
    subsplit, example, count = _number(owners, parts[:, LEFT])
    weight, owner = count**flattening, owners[example]

    # Each of its children is an instance of a link: a context, and the child's own subsplit.
    child = below.ravel()
    context: Ints = np.column_stack([2 * subsplit + LEFT, 2 * subsplit + RIGHT]).ravel()
    node_subsplit = np.full(parent.shape, UNKNOWN)
    node_subsplit[:, taxa:] = subsplit.reshape(samples, inner_node_count(taxa))
    child_subsplit = node_subsplit.ravel()[child]
    link, link_example, link_count = _number(context, child_subsplit - UNKNOWN)
    link_weight, link_context = link_count**flattening, context[link_example]
    context_weight = np.bincount(link_context, link_weight, 2 * len(count)) + PRIOR_TREES

    # A branch's moments are drawn toward those of the next wider group: link, context, clade, all.
    weights = np.broadcast_to(np.reshape(1.0 if trust is None else trust, (-1, 1)), roots.shape)
    every = _Roots(roots.ravel(), weights.ravel())
    of_children, of_inner = (
        _Roots(*(each[child] for each in every)),
        _Roots(roots[:, taxa:].ravel(), weights[:, taxa:].ravel()),
    )
    clade_moments = _moments(clade.ravel(), every, np.zeros(len(key), np.int64), _pooled(clade.ravel(), every))
    context_moments = _moments(context, of_children, parts[example].ravel(), clade_moments)
    link_moments = _moments(link, of_children, link_context, context_moments)
    subsplit_moments = _moments(subsplit, of_inner, owner, clade_moments)
    mean, variance = np.concatenate([clade_moments, link_moments, subsplit_moments], axis=1)
    return CladeTable(
        key=key,
        buckets=hash_table(key),
        first_subsplit=np.searchsorted(owner, np.arange(len(key) + 1)),
        parts=parts[example].ravel(),
        share=weight / np.bincount(owner, weight)[owner],
        first_link=np.searchsorted(link_context, np.arange(2 * len(count) + 1)),
        link_subsplit=child_subsplit[link_example],
        link_share=link_weight / context_weight[link_context],
        rest=PRIOR_TREES / context_weight,
        mean=mean,
        spread=np.sqrt(variance),
        effort=np.ones((len(key), 3)),
    )


def _number(major: Ints, minor: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the distinct pairs, by `major` and then commonest first. Also gives an example of each, and its count."""
    codes = major * (minor.max(initial=0) + 1) + minor
    _, number, count = np.unique(codes, return_inverse=True, return_counts=True)
    example = np.zeros(len(count), np.int64)
    example[number] = np.arange(len(number))  # `return_index` would need a slow, stable sort
    order = np.lexsort((-count, major[example]))
    return np.argsort(order)[number], example[order], count[order]


def _pooled(clade: Ints, roots: _Roots) -> Floats:
    """No mean, and the variance within clades."""
    count = np.bincount(clade, roots.weight)
    mean = np.bincount(clade, roots.weight * roots.root) / np.maximum(count, TINY)
    squares = np.sum(roots.weight * (roots.root - mean[clade]) ** 2)
    return np.array([[np.nan], [squares / max(np.maximum(count - 1, 0).sum(), 1) + 1e-12]])


def _moments(group: Ints, roots: _Roots, wider: Ints, wider_moments: Floats) -> Floats:
    """[mean or variance, group], drawn toward those of each group's wider one."""
    count, (prior_mean, prior_variance) = np.bincount(group, roots.weight, len(wider)), wider_moments[:, wider]
    sums = np.bincount(group, roots.weight * roots.root, len(wider))
    prior_mean = np.where(np.isnan(prior_mean), sums / np.maximum(count, TINY), prior_mean)
    mean = (sums + PRIOR_LENGTHS * prior_mean) / (count + PRIOR_LENGTHS)
    squares = np.bincount(group, roots.weight * (roots.root - mean[group]) ** 2, len(wider))
    return np.array([mean, (squares + 4 * PRIOR_LENGTHS * prior_variance) / (count + 4 * PRIOR_LENGTHS)])


def hash_table(key: Keys) -> Ints:
    """With linear probing, at most a quarter full."""
    buckets = np.full(4 << len(key).bit_length(), UNKNOWN)
    waiting, place = np.arange(len(key)), (key & np.uint64(len(buckets) - 1)).astype(np.int64)
    while len(waiting):
        free = buckets[place] == UNKNOWN
        buckets[place[free]] = waiting[free]
        unplaced = buckets[place] != waiting
        waiting, place = waiting[unplaced], (place[unplaced] + 1) % len(buckets)
    return buckets


@kernel
def find_clade(table: "CladeTable | PeakTable", key: np.uint64) -> int:
    mask = len(table.buckets) - 1
    place = np.int64(key) & mask
    while table.buckets[place] != UNKNOWN and table.key[table.buckets[place]] != key:
        place = (place + 1) & mask
    return table.buckets[place]


@kernel
def find_subsplit(table: CladeTable, clade: int, one: int, other: int) -> int:
    """The subsplit of `clade` into two others. Any of the three may be UNKNOWN."""
    if clade != UNKNOWN:
        for subsplit in range(table.first_subsplit[clade], table.first_subsplit[clade + 1]):
            if table.parts[2 * subsplit + LEFT] == min(one, other):
                return subsplit
    return UNKNOWN


@kernel
def find_link(table: CladeTable, context: int, subsplit: int) -> int:
    if context != UNKNOWN:
        for link in range(table.first_link[context], table.first_link[context + 1]):
            if table.link_subsplit[link] == subsplit:
                return link
    return UNKNOWN


@kernel
def subsplit_probability(table: CladeTable, context: int, subsplit: int) -> float:
    """Of a known subsplit, in a context that may be UNKNOWN."""
    if context == UNKNOWN:
        return table.share[subsplit]
    link = find_link(table, context, subsplit)
    return table.rest[context] * table.share[subsplit] + (0.0 if link == UNKNOWN else table.link_share[link])


@kernel
def draw_subsplit(table: CladeTable, clade: int, context: int, rng: Generator) -> int:
    if context != UNKNOWN:
        point = uniform(rng)
        for link in range(table.first_link[context], table.first_link[context + 1]):
            point -= table.link_share[link]
            if point < 0.0:
                return table.link_subsplit[link]
    point, subsplit = uniform(rng), table.first_subsplit[clade]
    while point > table.share[subsplit] and subsplit + 1 < table.first_subsplit[clade + 1]:
        point -= table.share[subsplit]
        subsplit += 1
    return subsplit


@kernel
def branch_moments(table: CladeTable, clade: int, context: int, subsplit: int) -> tuple[float, float]:
    """The mean and spread of the cube root of the length of a known clade's branch.

    The first taxon's branch, above the clade of all the others, never has a context. It goes by the subsplit below it.
    """
    link = find_link(table, context, subsplit)
    row = clade if link == UNKNOWN else len(table.key) + link
    if context == UNKNOWN and subsplit != UNKNOWN:
        row = len(table.key) + len(table.link_subsplit) + subsplit
    return table.mean[row], table.spread[row]
