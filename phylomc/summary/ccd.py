"""The most probable tree of the conditional clade distribution.

With the trees rooted at tip 0, a tree's probability is taken as the product, over its clades, of the share of that
clade's samples in which it divides as it does here (Larget 2013; CCD1 of Berling et al. 2025). The best tree need
not have been sampled, so this estimate still works when no topology is sampled twice.
"""

import numpy as np
from numpy.typing import NDArray

from phylomc.summary.clades import clade_sizes
from phylomc.summary.sample import PosteriorSample, blocks, firsts
from phylomc.tree.splits import tip_keys
from phylomc.tree.tree import inner_node_count

DIVISIONS_AT_ONCE = 1 << 16  # bounds the temporary arrays


def ccd_splits(sample: PosteriorSample) -> NDArray[np.int64]:
    """The numbers of the best tree's splits."""
    # Clades are numbered by size: the tips as they are, then the splits, and last all the tips but tip 0.
    taxa, clades = sample.taxa, sample.taxa + len(sample.keys) + 1
    number, size_ends = _numbers_by_size(sample)
    keys = np.empty(clades, dtype=np.uint64)
    keys[:taxa], keys[number] = tip_keys(taxa), sample.keys
    keys[-1] = np.bitwise_xor.reduce(keys[1:taxa])

    def sibling(clade: NDArray, child: NDArray) -> NDArray:
        key = keys[clade] ^ keys[child]
        tips = np.argsort(keys[:taxa])
        found = tips[np.searchsorted(keys[tips], key).clip(max=taxa - 1)]
        is_split = keys[found] != key
        found[is_split] = number[np.searchsorted(sample.keys, key[is_split])]
        return found

    divisions = _divisions(sample, number)
    score, best_child = np.zeros(clades), np.zeros(clades, dtype=np.int32)
    cuts = np.union1d(size_ends, divisions[::DIVISIONS_AT_ONCE] // clades)
    for same_size in np.split(divisions, np.searchsorted(divisions, cuts * clades))[1:-1]:
        starts = np.flatnonzero(firsts(same_size))
        counts = np.diff(starts, append=len(same_size))
        clade, child = np.divmod(same_size[starts], clades)
        groups = np.flatnonzero(firsts(clade))
        scores = np.log(counts) + score[child] + score[sibling(clade, child)]
        best = np.lexsort((-scores, clade))[groups]
        score[clade[best]] = scores[best] - np.log(np.add.reduceat(counts, groups))
        best_child[clade[best]] = child[best]

    chosen, level = [], np.array([clades - 1])
    while len(level):
        level = np.concatenate([best_child[level], sibling(level, best_child[level])])
        level = level[level >= taxa]
        chosen.append(level)
    return np.searchsorted(sample.keys, keys[np.concatenate(chosen)])


def _numbers_by_size(sample: PosteriorSample) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Each split's number as a clade, and the numbers at which each size of clade ends."""
    taxa, size = sample.taxa, np.empty(len(sample.keys), dtype=np.min_scalar_type(sample.taxa))
    for trees, parent, _ in blocks(sample.runs):
        size[sample.splits[trees]] = clade_sizes(parent)[:, taxa:-1]
    number = np.empty(len(size), dtype=np.int32)
    number[np.argsort(size, kind="stable")] = np.arange(taxa, taxa + len(size), dtype=np.int32)
    return number, taxa + np.append(np.cumsum(np.bincount(size, minlength=1)), len(size) + 1)


def _divisions(sample: PosteriorSample, number: NDArray[np.int32]) -> NDArray[np.int64]:
    """Every inner node of every tree as clade * clades + its higher-numbered child, ascending."""
    taxa, clades = sample.taxa, sample.taxa + len(number) + 1
    divisions = np.empty((sample.trees, inner_node_count(taxa)), dtype=np.int64)
    for trees, parent, _ in blocks(sample.runs):
        clade = np.empty(parent.shape, dtype=np.int64)
        clade[:, :taxa], clade[:, taxa:-1], clade[:, -1] = np.arange(taxa), number[sample.splits[trees]], clades - 1
        child = np.zeros_like(clade)
        above = parent[:, :-1] + parent.shape[1] * np.arange(len(parent))[:, None]
        np.maximum.at(child.ravel(), above.ravel(), clade[:, :-1].ravel())
        divisions[trees] = clade[:, taxa:] * clades + child[:, taxa:]
    divisions.ravel().sort()
    return divisions.ravel()
