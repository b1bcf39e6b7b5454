"""Where stones go, which of them need more samples, and when to stop. All of it follows from the samples."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from phylomc.jobs.evidence.state import Replicate, Stone, Stones
from phylomc.mcmc.snapshot import Snapshot
from phylomc.summary.stones import PathEstimate, estimate_path

LONGEST_STRIDE = 2.0
MOST_STONES = 1024  # in a replicate
LEAST_ESS = 100  # of each stone, before its error is believed
DISAGREEMENT = 0.002  # replicates disagree if their errors would leave them so far apart less often than this
STRICTER = 2.0  # replicates that disagree go on until their errors are this much smaller than asked


@dataclass(frozen=True)
class Estimate:
    paths: tuple[PathEstimate, ...]

    @property
    def log_evidence(self) -> float:
        return float(np.mean([path.log_evidence for path in self.paths]))

    @property
    def within_se(self) -> float:
        """From each stone's own samples."""
        return math.sqrt(sum(path.variance for path in self.paths)) / len(self.paths)

    @property
    def _between_se(self) -> float:
        return float(np.std([path.log_evidence for path in self.paths], ddof=1)) / math.sqrt(len(self.paths))

    @property
    def replicates_agree(self) -> bool:
        """If they do, (k - 1) times the ratio of the two variances is chi-square with k - 1 degrees of freedom."""
        freedom = len(self.paths) - 1
        variance_ratio = (self._between_se / (self.within_se + 1e-9)) ** 2
        return bool(chdtrc(freedom, freedom * variance_ratio) >= DISAGREEMENT)

    @property
    def se(self) -> float:
        return max(self.within_se, self._between_se)

    @property
    def is_settled(self) -> bool:
        """Whether the stones are close enough, and sampled well enough, for their errors to mean something."""
        return all(
            max(path.strides) <= LONGEST_STRIDE and min(stone.ess for stone in path.stones) >= LEAST_ESS
            for path in self.paths
        )


def first_stones(steps: int, start: Snapshot | None = None) -> list[Stone]:
    return [Stone(power, chain=start or {}) for power in np.linspace(0.0, 1.0, steps + 1).tolist()]


def estimate(stones: Stones, burnin: float) -> Estimate:
    """From the stones that have samples. Independent draws leave no chain, and need no burn-in."""
    paths = []
    for replicate in stones.replicates:
        sampled = [stone for stone in replicate.stones if stone.done]
        kept = [stone.log_weights[int(burnin * len(stone.log_weights)) if stone.chain else 0 :] for stone in sampled]
        paths.append(estimate_path([stone.power for stone in sampled], kept))
    return Estimate(tuple(paths))


def plan_next(stones: Stones, so_far: Estimate, target: float) -> None:
    """Make more jobs due, unless the work is done."""
    pairs = list(zip(stones.replicates, so_far.paths, strict=True))
    added = [_add_stones(replicate, path) for replicate, path in pairs]
    if any(added):
        return
    if not so_far.replicates_agree:
        target /= STRICTER
    is_precise = so_far.within_se <= target and (so_far.se <= target or so_far.within_se <= target / STRICTER)
    both = [pair for replicate, path in pairs for pair in zip(replicate.stones, path.stones, strict=True)]
    gains = [sampled.variance / stone.done for stone, sampled in both]  # about what one more job takes off the variance
    worthwhile = np.mean(gains) / 3
    for (stone, sampled), gain in zip(both, gains, strict=True):
        if sampled.ess < LEAST_ESS or (not is_precise and gain >= worthwhile):
            stone.due += max(1, stone.done // 4)


def _add_stones(replicate: Replicate, path: PathEstimate) -> bool:
    """Halve each step that is too long. The new stone sets out from where the one above it is."""
    stones = replicate.stones
    new = [
        Stone((stones[step].power + stones[step + 1].power) / 2, chain=stones[step + 1].chain)
        for step, stride in enumerate(path.strides)
        if stride > LONGEST_STRIDE
    ][: max(0, MOST_STONES - len(stones))]
    replicate.stones = sorted(stones + new, key=lambda stone: stone.power)
    return bool(new)
