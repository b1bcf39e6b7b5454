"""Which tips each sampled split holds, and how long its branch is."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.summary.parameters import hpd, median
from phylomc.summary.sample import PosteriorSample, block_slices
from phylomc.tree.tree import taxon_count

ByRun = Sequence[NDArray[np.float32]]  # each run's [tree, node]


class TipOrder(NamedTuple):
    """Trees written out flat: the tips below a node are tips[start : start + size]. All are [tree, ...].

    Children come in the order of their lowest tips, so one topology always gives the same order.
    """

    tips: NDArray[np.int32]
    start: NDArray[np.int32]
    size: NDArray[np.int32]


class Interval(NamedTuple):
    """Of a length, an age or a rate, over the trees that have the branch."""

    mean: float
    median: float
    low: float  # the ends of the 95% HPD interval
    high: float


def clade_sizes(parent: NDArray[np.int32]) -> NDArray[np.int32]:
    """[tree, node]: how many tips are below each node, but for tip 0."""
    return _sizes(_above(parent)).T


def _above(parent: NDArray[np.int32]) -> NDArray[np.int64]:
    """[node, tree]: the place of its parent in a flat array of that shape."""
    return np.ascontiguousarray(parent.T) * np.int64(len(parent)) + np.arange(len(parent))


def _sizes(above: NDArray[np.int64]) -> NDArray[np.int32]:
    size = np.zeros(above.shape, dtype=np.int32)
    size[: taxon_count(len(above))] = 1
    flat_size = size.ravel()
    for node in range(1, len(above) - 1):
        flat_size[above[node]] += size[node]
    return size


def tip_order(parent: NDArray[np.int32]) -> TipOrder:
    """Tip 0 comes first, and the base counts as the parent of all the others."""
    trees, nodes = parent.shape
    taxa, above = taxon_count(nodes), _above(parent)
    size, lowest = _sizes(above), np.full((nodes, trees), taxa, dtype=np.int32)
    lowest[:taxa] = np.arange(taxa)[:, None]
    start = np.zeros_like(size)
    start[-1] = 1
    flat_size, flat_lowest, flat_start = size.ravel(), lowest.ravel(), start.ravel()
    for node in range(1, nodes - 1):
        flat_lowest[above[node]] = np.minimum(flat_lowest[above[node]], lowest[node])
    for node in range(nodes - 2, 0, -1):
        is_second = lowest[node] != flat_lowest[above[node]]
        start[node] = flat_start[above[node]] + is_second * (flat_size[above[node]] - size[node])
    tips = np.empty((trees, taxa), dtype=np.int32)
    np.put_along_axis(tips, start[:taxa].T, np.arange(taxa), axis=1)
    return TipOrder(tips, start.T, size.T)


def split_sides(sample: PosteriorSample, numbers: NDArray[np.int64]) -> list[NDArray[np.int32]]:
    """The tips on the side that lacks tip 0, ascending, for each of these splits."""
    tree_of = np.empty(len(sample.keys), dtype=np.int32)
    tree_of[sample.splits] = np.arange(sample.trees, dtype=np.int32)[:, None]
    examples, example_of = np.unique(tree_of[numbers], return_inverse=True)
    sides = {}
    for some in block_slices(len(examples), 2 * sample.taxa):
        order = tip_order(sample.parents(examples[some]))
        for place in np.flatnonzero((example_of >= some.start) & (example_of < some.stop)).tolist():
            row = example_of[place] - some.start
            node = sample.taxa + (sample.splits[examples[example_of[place]]] == numbers[place]).argmax()
            start = order.start[row, node]
            sides[place] = np.sort(order.tips[row, start : start + order.size[row, node]])
    return [sides[place] for place in range(len(numbers))]


def node_intervals(values: ByRun, nodes: Iterable[int]) -> list[Interval]:
    """For nodes that are the same in every tree: tips, and the base."""
    return [_interval(np.sort(np.concatenate([own[:, node] for own in values]))) for node in nodes]


def split_intervals(sample: PosteriorSample, numbers: NDArray[np.int64], values: ByRun) -> list[Interval]:
    """Of values that are never negative."""
    # A value's bits sort as the value does, so one sort of (place, bits) orders the values of every split.
    place = np.full(len(sample.keys), -1, dtype=np.int32)
    place[numbers] = np.arange(len(numbers))
    ends = np.cumsum(sample.counts[numbers])
    pairs, filled = np.empty(sample.counts[numbers].sum(), dtype=np.int64), 0
    for own, splits in zip(values, np.split(sample.splits, sample.run_starts[1:-1]), strict=True):
        for rows in block_slices(*own.shape):
            places = place[splits[rows]]
            wanted = places >= 0
            bits = np.abs(own[rows, sample.taxa : -1][wanted], dtype=np.float32).view(np.int32)
            pairs[filled : filled + len(bits)] = places[wanted].astype(np.int64) << 32 | bits
            filled += len(bits)
    pairs.sort()
    return [_interval(some.astype(np.int32).view(np.float32)) for some in np.split(pairs, ends)[:-1]]


def _interval(ordered: NDArray[np.float32]) -> Interval:
    return Interval(float(ordered.sum(dtype=float)) / len(ordered), median(ordered), *hpd(ordered))
