"""The samples that remain after burn-in, with every split in them numbered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phylomc.errors import InputError
from phylomc.store.samples import RunSamples
from phylomc.tree.hung import node_ages
from phylomc.tree.splits import split_keys
from phylomc.tree.tree import node_count, split_count, taxon_count

BLOCK_NODES = 1 << 19  # trees are worked on in blocks of about this many nodes, which bounds the temporary arrays


@dataclass(frozen=True)
class PosteriorSample:
    """Trees are numbered through all the runs, first run first. A split is the side that lacks tip 0."""

    runs: tuple[RunSamples, ...]
    splits: NDArray[np.int32]  # [tree, i]: the split below node taxa + i, for every inner node but the base
    keys: NDArray[np.uint64]  # [split], ascending
    counts: NDArray[np.int32]  # [split]: how many trees have it

    @property
    def taxa(self) -> int:
        return self.splits.shape[1] + 3

    @property
    def is_rooted(self) -> bool:
        """If so, `taxa` counts the tip that the trees are hung from, and a split is a clade."""
        return self.runs[0].is_rooted

    @cached_property
    def ages(self) -> list[NDArray[np.float32]]:
        """Of rooted trees: each run's [tree, node]."""
        return [np.concatenate([node_ages(parent, length) for _, parent, length in blocks([run])]) for run in self.runs]

    @property
    def trees(self) -> int:
        return len(self.splits)

    @property
    def run_starts(self) -> NDArray[np.int64]:
        """The number of each run's first tree, and last the number of trees."""
        return np.cumsum([0, *(len(run.parent) for run in self.runs)])

    def parents(self, trees: NDArray[np.integer]) -> NDArray[np.int32]:
        """The parent arrays of the trees with these numbers."""
        chosen = np.empty((len(trees), node_count(self.taxa)), dtype=np.int32)
        for run, start in zip(self.runs, self.run_starts, strict=False):
            here = (trees >= start) & (trees < start + len(run.parent))
            chosen[here] = run.parent[trees[here] - start]
        return chosen


def blocks(runs: Sequence[RunSamples]) -> Iterator[tuple[slice, NDArray[np.int32], NDArray[np.float32]]]:
    """All the trees, a block at a time: their numbers, parents and branch lengths."""
    done = 0
    for run in runs:
        for rows in block_slices(*run.parent.shape):
            parent = np.asarray(run.parent[rows])
            yield slice(done, done + len(parent)), parent, run.length[rows]
            done += len(parent)


def block_slices(trees: int, nodes: int) -> list[slice]:
    size = max(BLOCK_NODES // nodes, 256)
    return [slice(start, start + size) for start in range(0, trees, size)]


def firsts(ordered: NDArray) -> NDArray[np.bool_]:
    """Marks the first of each stretch of equal values."""
    marks = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=marks[1:])
    return marks


def after_burnin(run: RunSamples, burnin: float) -> RunSamples:
    trees, rows = (slice(int(burnin * len(own)), None) for own in (run.generations, run.column_generations))
    return run.take(trees, rows)


def posterior_sample(runs: Sequence[RunSamples], burnin: float) -> PosteriorSample:
    """Drops the first `burnin` of each run, rounded down as MrBayes does, and numbers the splits of the rest."""
    if not 0 <= burnin < 1:
        raise InputError(f"burnin is the share of samples to drop, at least 0 and below 1, not {burnin:g}")
    if not runs or not all(len(run.generations) for run in runs):
        raise InputError("a run has no samples yet")
    kept = tuple(after_burnin(run, burnin) for run in runs)
    taxa = taxon_count(kept[0].parent.shape[1])
    splits = np.empty((sum(len(run.parent) for run in kept), split_count(taxa)), dtype=np.int32)
    seen = []
    for trees, parent, _ in blocks(kept):
        block_keys, inverse = np.unique(split_keys(parent), return_inverse=True)
        splits[trees] = inverse.reshape(len(parent), -1)
        seen.append((trees, block_keys))
    keys = np.concatenate([block_keys for _, block_keys in seen])
    keys.sort()
    keys = keys[firsts(keys)]
    counts = np.zeros(len(keys), dtype=np.int32)
    for trees, block_keys in seen:
        numbers = np.searchsorted(keys, block_keys)
        counts[numbers] += np.bincount(splits[trees].ravel())
        splits[trees] = numbers[splits[trees]]
    return PosteriorSample(kept, splits, keys, counts)
