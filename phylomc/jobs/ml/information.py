"""Standard errors and tests from the curvature of any log likelihood at its maximum.

A `score` is the gradient of the log likelihood. Coordinates should be scaled so that STEP is a small change in each.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

Array = NDArray[np.float64]
Score = Callable[[Array], Array]

STEP = 1e-5
FLAT = 1e-7  # a curvature this far below the largest is rounding error: the data say nothing in that direction
UNSOLVED = 3e-5  # the most that a squared residual may be of its variance; with curvatures near 1, that is the error
WORTHWHILE = 0.4  # of the largest direction among the residuals; smaller ones wait, and often vanish


def standard_errors(score: Score, estimate: ArrayLike, jacobian: Array | None = None) -> Array:
    """The standard error of each coordinate, or of each function whose gradient is a row of `jacobian`.

    Every other coordinate is accounted for as a nuisance. The error is NaN for what the data do not identify.
    """
    point = np.asarray(estimate, dtype=np.float64)
    rows = np.eye(len(point)) if jacobian is None else jacobian
    return np.sqrt((rows * covariances(score, point, rows, np.eye(len(point)))).sum(axis=1))


def covariances(score: Score, point: Array, rows: Array, directions: Array) -> Array:
    """rows @ inverse(information): of each function with each coordinate, or NaN if the function is not identified.

    The observed information is minus the Hessian, and a difference of two scores gives its product with a direction.
    The equations are solved within the orthonormal `directions`, to which those of the largest residuals are added.
    All rows share them, so this takes a number of scores that hardly grows with the coordinates.
    """
    products = np.zeros((0, len(point)))
    while True:
        products = np.vstack(
            [products, *(_information_times(score, point, one) for one in directions[len(products) :])]
        )
        weights, is_identified = _solve(directions @ products.T, rows @ directions.T, (rows * rows).sum(axis=1))
        solutions, residuals = weights @ directions, rows - weights @ products
        residuals -= residuals @ directions.T @ directions
        scales = np.maximum((rows * solutions).sum(axis=1), FLAT * (rows * rows).sum(axis=1))
        is_open = is_identified & ((residuals * residuals).sum(axis=1) > UNSOLVED * scales)
        if len(directions) >= len(point) or not is_open.any():
            return np.where(is_identified[:, None], solutions, np.nan)
        _, sizes, more = np.linalg.svd(residuals[is_open] / np.sqrt(scales[is_open, None]), full_matrices=False)
        directions = np.vstack([directions, more[sizes >= WORTHWHILE * sizes[0]]])


def likelihood_ratio_test(null: float, alternative: float, degrees: int, at_bound: bool = False) -> tuple[float, float]:
    """The statistic and p-value for nested models with these maximised log likelihoods.

    If the null model puts one parameter `at_bound`, the statistic is an even mixture of chi-squares with `degrees`
    and one fewer degrees of freedom (Self and Liang 1987, J. Am. Stat. Assoc. 82:605).
    """
    statistic = max(2 * (alternative - null), 0.0)
    if statistic == 0:
        return 0.0, 1.0
    p_value = chdtrc(degrees, statistic)
    if at_bound:
        p_value = (p_value + (chdtrc(degrees - 1, statistic) if degrees > 1 else 0.0)) / 2
    return statistic, float(p_value)


def _information_times(score: Score, point: Array, vector: Array) -> Array:
    step = STEP / (np.abs(vector).max() or 1.0)
    return (score(point - step * vector) - score(point + step * vector)) / (2 * step)


def _solve(information: Array, rows: Array, squared_sizes: Array) -> tuple[Array, NDArray[np.bool_]]:
    """rows @ inverse(information), less the flat directions; and whether each row has next to no part in those."""
    curvatures, axes = np.linalg.eigh((information + information.T) / 2)
    is_curved, loadings = curvatures > FLAT * np.abs(curvatures).max(initial=0.0), rows @ axes
    is_identified = (loadings[:, ~is_curved] ** 2).sum(axis=1) <= 1e-4 * squared_sizes
    return loadings[:, is_curved] / curvatures[is_curved] @ axes[:, is_curved].T, is_identified
