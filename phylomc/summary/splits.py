"""Split probabilities with their Monte Carlo errors, and how well the runs agree on them.

Whether a tree has a split is a series of 0s and 1s. Each run is cut into batches, and the autocovariances are
those of the batch means: averaging removes the fast noise that would hide a slow switch between peaks and end
Geyer's sum too early.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phylomc.summary.autocorrelation import FEWEST_DRAWS, Floats, halves, long_run_variance
from phylomc.summary.sample import PosteriorSample

REPORTED = 0.001  # rarer splits are left out of tables and diagnostics
COMPARED = 0.1  # runs are compared on the splits that reach this in one of them, as in MrBayes
BATCHES = 64  # in each run
SPLITS_AT_ONCE = 4096


@dataclass(frozen=True)
class SplitEstimates:
    """Parallel arrays, the most probable split first."""

    numbers: NDArray[np.int64]  # in the PosteriorSample
    probability: Floats
    mcse: Floats
    by_run: Floats  # [run, split]
    tree_ess: float  # NaN if only one topology was sampled, or the samples are too few

    @property
    def reported(self) -> int:
        return int(np.count_nonzero(self.probability >= REPORTED))

    @property
    def largest_mcse(self) -> float:
        return float(self.mcse[: self.reported].max(initial=0))

    @property
    def asdsf(self) -> float:
        """The average standard deviation of split frequencies between runs."""
        if len(self.by_run) == 1:
            return math.nan
        compared = self.by_run[:, self.by_run.max(axis=0) >= COMPARED]
        return float(compared.std(axis=0, ddof=1).mean()) if compared.size else math.nan

    @property
    def largest_difference(self) -> float:
        """Between the frequencies of one split in two runs."""
        return float(np.ptp(self.by_run, axis=0).max(initial=0)) if len(self.by_run) > 1 else math.nan


def estimate_splits(sample: PosteriorSample, also: NDArray[np.int64] | None = None) -> SplitEstimates:
    """Every split that reaches REPORTED, and those numbered in `also`."""
    wanted = sample.counts / sample.trees >= REPORTED
    if also is not None:
        wanted[also] = True
    numbers = np.flatnonzero(wanted)
    numbers = numbers[np.argsort(-sample.counts[numbers], kind="stable")]
    probability = sample.counts[numbers] / sample.trees
    counts, sizes = _batch_counts(sample, numbers)
    by_run = counts.sum(axis=2).T / sizes.sum(axis=1, keepdims=True)
    if sizes.shape[1] < FEWEST_DRAWS:
        return SplitEstimates(numbers, probability, np.full(len(numbers), 0.5), by_run, math.nan)

    independent = probability * (1 - probability)
    variance = independent / sample.trees
    for start in range(0, len(numbers), SPLITS_AT_ONCE):
        some = slice(start, start + SPLITS_AT_ONCE)
        variance[some] = np.maximum(
            variance[some], np.maximum(*long_run_variance(halves(counts[some] / sizes))) / sizes.size
        )
    if len(by_run) > 1:
        # Half, because a variance from so few runs is noisy: the largest over many splits would overstate the error.
        variance = np.maximum(variance, by_run.var(axis=0, ddof=1) / len(by_run) / 2)

    # The split-frequency ESS of Magee et al. (2024): as many independent trees would give the same total error.
    reported = probability >= REPORTED
    total = variance[reported].sum()
    tree_ess = independent[reported].sum() / total if total > 0 else math.nan
    if not reported.any() and sample.taxa > 3:
        tree_ess = sample.trees
    # One more effective sample could have differed from all the others, so no split is ever known exactly.
    unseen = 1 / np.fmin(tree_ess, sample.trees)
    mcse = np.sqrt(variance + unseen**2).clip(max=0.5)
    return SplitEstimates(numbers, probability, mcse, by_run, float(tree_ess))


def batch_edges(sample: PosteriorSample) -> NDArray[np.int64]:
    """[run, batch]: the number of each batch's first tree, and last that of the tree after the run's."""
    starts = sample.run_starts
    shortest = int(np.diff(starts).min())
    batches = min(BATCHES, max(shortest - shortest % 2, 1))
    return starts[:-1, None] + np.diff(starts)[:, None] * np.arange(batches + 1) // batches


def _batch_counts(sample: PosteriorSample, numbers: NDArray[np.int64]) -> tuple[NDArray, NDArray[np.int64]]:
    """How many trees of each batch have each split, as [split, run, batch], and the batches' sizes [run, batch]."""
    edges = batch_edges(sample)
    sizes = np.diff(edges)
    place = np.zeros(len(sample.keys), dtype=np.int32)
    place[numbers] = np.arange(1, len(numbers) + 1)
    counts = np.empty((*sizes.shape, len(numbers)), dtype=np.min_scalar_type(sizes.max()))
    for run, batch in np.ndindex(sizes.shape):
        present = place[sample.splits[edges[run, batch] : edges[run, batch + 1]]]
        counts[run, batch] = np.bincount(present.ravel(), minlength=len(numbers) + 1)[1:]
    return counts.transpose(2, 0, 1), sizes
