"""Effective sample sizes and R-hat, as Vehtari et al. (2021, Bayesian Analysis 16:667) define them.

These are tested against ArviZ's, which takes too long to import for a run that checks itself as it goes. Draws are
arrays [..., chain, draw]. A series that never varies gets NaN, where ArviZ gives it the full sample size.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
FEWEST_DRAWS = 8  # in each run; its halves then have four each


def halves(draws: NDArray) -> NDArray:
    """Each chain as two, so that a drift within a chain shows as disagreement between chains."""
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2)


def long_run_variance(draws: NDArray) -> tuple[Floats, Floats]:
    """The variance of one draw, and that times the autocorrelation time.

    The second, over the number of draws, is the squared standard error of the mean. Autocovariances include the
    variance between chains, and are summed by Geyer's (1992) initial monotone sequence.
    """
    count = draws.shape[-1]
    means = draws.mean(axis=-1, keepdims=True)
    between = means[..., 0].var(axis=-1, ddof=1) if draws.shape[-2] > 1 else np.zeros(draws.shape[:-2])
    within = _lagged_products(draws - means) / (count * draws.shape[-2])
    covariance = within + between[..., None]
    covariance[..., 1:] -= within[..., :1] / (count - 1)
    pairs = covariance[..., 0 : count - 1 : 2] + covariance[..., 1::2]
    summed = 2 * np.minimum.accumulate(pairs, axis=-1).clip(min=0).sum(axis=-1) - covariance[..., 0]
    return covariance[..., 0], summed


def _lagged_products(centred: Floats) -> Floats:
    """[..., lag]: the products of draws so far apart, summed over all chains."""
    count = centred.shape[-1]
    if centred.ndim == 2:
        steps = np.count_nonzero(centred[:, 1:] != centred[:, :-1], axis=1) + 2
        if steps @ steps <= centred.size:
            return _lagged_products_from_steps(centred)
    power_of_two = 1 << (2 * count - 1).bit_length()
    padded = min(size for size in np.array([5, 6, 8]) * power_of_two // 8 if size >= 2 * count)
    spectrum = np.fft.rfft(centred, padded)
    return np.fft.irfft((spectrum.real**2 + spectrum.imag**2).sum(axis=-2), padded)[..., :count]


def _lagged_products_from_steps(centred: Floats) -> Floats:
    """The same for chains that seldom change, as each of a thousand parameters does, without Fourier transforms.

    With zeros before and after a chain, the lagged products of its steps are minus the second differences of its own.
    """
    count = centred.shape[-1]
    lags, products = [], []
    for chain in centred:
        starts = np.flatnonzero(chain[1:] != chain[:-1]) + 1
        places, levels = np.concatenate([[0], starts, [count]]), np.concatenate([[0, chain[0]], chain[starts], [0]])
        steps = levels[1:] - levels[:-1]
        lags.append(np.abs(places[:, None] - places).ravel())
        products.append((steps[:, None] * steps).ravel())
    of_steps = np.bincount(np.concatenate(lags), np.concatenate(products), count + 1) / 2  # each pair came twice
    return -of_steps[:0:-1].cumsum().cumsum()[::-1]


def ess(draws: NDArray) -> float:
    """The effective sample size of the mean, at most the number of draws."""
    if draws.min() == draws.max():
        return np.nan
    variance, long_run = long_run_variance(draws)
    return float(draws.size * variance / max(long_run, variance))


def rhat(draws: Floats) -> float:
    within = draws.var(axis=-1, ddof=1).mean()
    between = draws.mean(axis=-1).var(ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.sqrt(1 - 1 / draws.shape[-1] + between / within))


@lru_cache(maxsize=1)
def _scores(count: int) -> Floats:
    """The normal score of each rank 1, 1.5, 2, ..., count."""
    levels = (np.arange(2, 2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4)
    return np.array(list(map(NormalDist().inv_cdf, levels.tolist())))


def normal_scores(draws: Floats) -> Floats:
    """Each draw replaced by the normal score of its rank. Ties share their mean rank."""
    flat = draws.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))  # a value that is repeated is sorted once
    repeats = np.diff(starts, append=len(flat))
    _, inverse = np.unique(flat[starts], return_inverse=True)
    counts = np.bincount(inverse, repeats).astype(np.int64)
    return _scores(draws.size)[2 * np.cumsum(counts) - counts - 1][inverse].repeat(repeats).reshape(draws.shape)
