"""Estimates and diagnostics of one column of the samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phylomc.summary.autocorrelation import FEWEST_DRAWS, Floats, ess, halves, long_run_variance, normal_scores, rhat


@dataclass(frozen=True)
class ParameterEstimate:
    """Pooled over the runs. A diagnostic is NaN if the samples are too few, not finite or all equal."""

    mean: float
    sd: float
    median: float
    hpd95: tuple[float, float]
    ess: float = math.nan  # bulk
    ess_tail: float = math.nan
    rhat: float = math.nan
    mcse: float = math.nan  # of the mean
    stuck: bool = False  # it should vary, and in some run it never did


def hpd(ordered: NDArray, mass: float = 0.95) -> tuple[float, float]:
    """The shortest interval that holds `mass` of the sorted values."""
    inside = math.ceil(mass * len(ordered))
    start = int(np.argmin(ordered[inside - 1 :] - ordered[: len(ordered) - inside + 1]))
    return float(ordered[start]), float(ordered[start + inside - 1])


def median(ordered: NDArray) -> float:
    """Of sorted values."""
    return (float(ordered[len(ordered) // 2]) + float(ordered[(len(ordered) - 1) // 2])) / 2


def equal_lengths(runs: Sequence[Floats]) -> Floats:
    """The runs as one array [run, draw], the longer ones thinned evenly to the length of the shortest."""
    count = min(map(len, runs))
    return np.stack([run if len(run) == count else run[np.arange(count) * len(run) // count] for run in runs])


def estimate_parameter(runs: Sequence[Floats], may_be_constant: bool = False) -> ParameterEstimate:
    ordered = np.sort(np.concatenate(runs))
    if not np.isfinite(ordered).all():
        return ParameterEstimate(math.nan, math.nan, math.nan, (math.nan, math.nan))
    if may_be_constant and ordered[-1] - ordered[0] <= 1e-6 * abs(ordered[0]):
        value = float(ordered[0])
        return ParameterEstimate(value, 0.0, value, (value, value), mcse=0.0)
    sd = float(ordered.std(ddof=1)) if len(ordered) > 1 else 0.0
    location = float(ordered.mean()), sd, median(ordered), hpd(ordered)
    if min(map(len, runs)) < FEWEST_DRAWS:
        return ParameterEstimate(*location)
    draws = halves(equal_lengths(runs))
    bulk = normal_scores(draws)
    folded = normal_scores(np.abs(draws - median(np.sort(draws, axis=None))))
    low, high = (ordered[int(share * (len(ordered) - 1))] for share in (0.05, 0.95))
    return ParameterEstimate(
        *location,
        ess=ess(bulk),
        ess_tail=float(np.fmin(ess(draws <= low), ess(draws <= high))),
        rhat=float(np.fmax(rhat(bulk), rhat(folded))),
        mcse=sd / math.sqrt(ess(draws)),
        stuck=not may_be_constant and any(run.min() == run.max() for run in runs),
    )


def trend(runs: Sequence[Floats]) -> tuple[float, float]:
    """The mean of the runs' last half less that of their first fifth (Geweke 1992), and its standard error.

    The error comes from the last half alone, since a trend in the first fifth would inflate its own.
    """
    draws = equal_lengths(runs)
    count = draws.shape[1]
    early, late = draws[:, : count // 5], draws[:, count // 2 :]
    variance = max(map(float, long_run_variance(late)))
    return float(late.mean() - early.mean()), math.sqrt(variance * (1 / early.size + 1 / late.size))
