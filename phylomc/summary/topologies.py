"""Whole topologies: their probabilities, and a map of how the sampled trees lie."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phylomc.summary.clades import tip_order
from phylomc.summary.sample import PosteriorSample, block_slices
from phylomc.tree.newick import quote
from phylomc.tree.splits import scramble

CREDIBLE = 0.95
MAPPED_TREES = 400
MAP_ITERATIONS = 40


@dataclass(frozen=True)
class Topologies:
    """The distinct sampled topologies, the most frequent first."""

    counts: NDArray[np.int64]
    examples: NDArray[np.int64]  # the first tree of the sample that has each

    @property
    def probability(self) -> NDArray[np.float64]:
        return self.counts / self.counts.sum()

    @property
    def cumulative(self) -> NDArray[np.float64]:
        return np.cumsum(self.counts) / self.counts.sum()

    @property
    def credible(self) -> int:
        """How many make up the 95% credible set."""
        return int(np.searchsorted(self.cumulative, CREDIBLE)) + 1


@dataclass(frozen=True)
class TreeMap:
    """Evenly spaced trees of each run, placed in the plane so that similar trees lie close together."""

    points: NDArray[np.float64]  # [tree, 2]
    runs: NDArray[np.int64]  # [tree]
    explained: float  # the share of the trees' variation that the plane shows


def count_topologies(sample: PosteriorSample) -> Topologies:
    keys = np.concatenate(
        [scramble(sample.keys[sample.splits[some]]).sum(axis=1) for some in block_slices(sample.trees, sample.taxa)]
    )
    _, examples, counts = np.unique(keys, return_index=True, return_counts=True)
    order = np.lexsort((examples, -counts))
    return Topologies(counts[order], examples[order])


def topology_newicks(sample: PosteriorSample, trees: NDArray[np.int64], taxa: Sequence[str]) -> Iterator[str]:
    """These trees without lengths. Children are in the order of their first taxa, so equal topologies read alike."""
    taxa = ["", *taxa] if sample.is_rooted else taxa
    names = np.array([quote(name) for name in taxa], dtype=object)
    opening, closing = (np.array([mark * count for count in range(len(taxa))], dtype=object) for mark in "()")
    for some in block_slices(len(trees), 2 * len(taxa)):
        tips, start, size = tip_order(sample.parents(trees[some]))
        first = start[:, len(taxa) : -1] + len(taxa) * np.arange(len(tips))[:, None]
        last = first + size[:, len(taxa) : -1] - 1
        opens, closes = (np.bincount(end.ravel(), minlength=tips.size).reshape(tips.shape) for end in (first, last))
        for words in (opening[opens] + names[tips] + closing[closes]).tolist():
            yield f"({','.join(words[sample.is_rooted :])});"


def map_trees(sample: PosteriorSample) -> TreeMap:
    """Classical scaling of the square roots of Robinson-Foulds distances: the principal components of the splits."""
    starts = sample.run_starts
    each = min(max(MAPPED_TREES // len(sample.runs), 1), int(np.diff(starts).min()))
    trees = (starts[:-1, None] + np.diff(starts)[:, None] * np.arange(each) // each).ravel()
    _, inverse, counts = np.unique(sample.splits[trees], return_inverse=True, return_counts=True)
    points = _principal_components(inverse.reshape(len(trees), -1))
    spread = (counts * (len(trees) - counts)).sum() / len(trees)
    explained = (points**2).sum() / spread if spread else 1.0
    return TreeMap(points, np.repeat(np.arange(len(sample.runs)), each), float(explained))


def _principal_components(splits: NDArray[np.int64]) -> NDArray[np.float64]:
    """The first two, as [tree, 2], of the table of 0s and 1s whose row for a tree has its 1s at splits[tree].

    By power iteration: the table is sparse, and a dense solver's threads spin for seconds on a busy machine.
    """
    rng, found = np.random.default_rng(0), np.zeros((len(splits), 2))
    for component in range(2):
        axis, variance = rng.normal(size=len(splits)), 0.0
        for _ in range(MAP_ITERATIONS):
            loadings = np.bincount(splits.ravel(), np.repeat(axis - axis.mean(), splits.shape[1]))
            scores = loadings[splits].sum(axis=1)
            axis = scores - scores.mean() - found @ (axis @ found)
            if (variance := float(np.linalg.norm(axis))) < 1e-6:
                return found
            axis /= variance
        found[:, component] = axis * np.sqrt(variance)
    return found
