"""The most likely branch lengths and model parameters on a given topology."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import Bounds, minimize

from phylomc.jobs.ml.coordinates import Coordinates, Fit
from phylomc.jobs.ml.site_rates import em_applies, fit_rate_classes
from phylomc.jobs.ml.surface import Surface
from phylomc.likelihood.climb import OVERSHOOT
from phylomc.likelihood.newton import LENGTH_BOUNDS
from phylomc.tree.tree import Tree

Array = NDArray[np.float64]

START_LENGTH = 0.05
PLAUSIBLE_LENGTHS = (1e-4, 1.0)
STEPS_PER_ROUND = 60
MOST_ROUNDS = 100
OTHER_PEAK = 1.0  # the least gain that shows one
FLATTEST = 0.05  # the least curvature that is allowed for, in telling what is left to gain


def fit_from_scratch(surface: Surface, tree: Tree, free_lengths: bool = True, tolerance: float = 1e-5) -> Fit:
    """Fit from the model's own start values, on a tree whose lengths may be absent or in other units."""
    values = surface.model.values
    if not free_lengths:
        return fit(surface, values, tree, free_lengths, tolerance)
    tree, sets = plausible_lengths(tree), max(component.lengths for component in surface.model.components)
    if sets:
        tree = Tree(tree.parent, np.broadcast_to(tree.length, (sets, len(tree.parent))).copy())
    elif em_applies(surface.model):
        lengths = Coordinates(surface, values, tree)
        rough = climb(lengths, np.zeros(len(lengths)), 1.0, lengths.is_value())[1]
        values, tree = fit_rate_classes(surface, rough.values, rough.tree).estimate
    return fit(surface, values, tree, tolerance=tolerance)


def fit(surface: Surface, values: Array, tree: Tree, free_lengths: bool = True, tolerance: float = 1e-5) -> Fit:
    """Climb in rounds that each take new coordinates, until a round gains less than `tolerance`."""
    best = Fit(values, tree if free_lengths else _without_zeros(tree), -np.inf)
    for _ in range(MOST_ROUNDS):
        coordinates = Coordinates(surface, best.values, best.tree, free_lengths)
        previous, best = best, climb(coordinates, np.zeros(len(coordinates)), tolerance)[1]
        if best.log_likelihood - previous.log_likelihood < tolerance:
            break
    return best


def try_longer_tree(surface: Surface, best: Fit, tolerance: float = 1e-5) -> Fit:
    """Come down from above, and keep the higher peak."""
    if not surface.model.parameters:
        return best
    longer = fit(surface, best.values, Tree(best.tree.parent, OVERSHOOT * best.tree.length), tolerance=OTHER_PEAK)
    if longer.log_likelihood > best.log_likelihood + OTHER_PEAK:
        return fit(surface, longer.values, longer.tree, tolerance=tolerance)
    return best


def fit_topology(surface: Surface, tree: Tree, free_lengths: bool) -> Fit:
    first = fit_from_scratch(surface, tree, free_lengths)
    return try_longer_tree(surface, first) if free_lengths else first


def climb(
    coordinates: Coordinates,
    start: Array,
    tolerance: float,
    is_held: ArrayLike = False,
    steps: int = STEPS_PER_ROUND,
) -> tuple[Array, Fit]:
    """By L-BFGS-B. Returns the point reached, too."""
    lower, upper = np.where(is_held, start, coordinates.lower), np.where(is_held, start, coordinates.upper)

    def cost(point: Array) -> tuple[float, Array]:
        total, score = coordinates.log_likelihood_and_score(point)
        return -total, -score

    def is_level(point: Array) -> bool:
        """With curvatures near 1, the score is also the step to the peak. The surface remembers it."""
        score = coordinates.log_likelihood_and_score(point)[1]
        step = np.clip(score, lower - point, upper - point)
        return bool(step @ (score - step / 2) < FLATTEST * tolerance)

    def stop_if_level(point: Array) -> None:
        if is_level(point):
            raise StopIteration

    point = np.clip(start, lower, upper)
    if not is_level(point):
        options, bounds = {"maxiter": steps, "maxcor": 30, "ftol": 1e-14, "gtol": 0.0}, Bounds(lower, upper)
        point = minimize(
            cost, point, jac=True, method="L-BFGS-B", bounds=bounds, callback=stop_if_level, options=options
        ).x
    return point, Fit(*coordinates.state(point), -cost(point)[0])


def saturate(surface: Surface, best: Fit, tolerance: float = 1e-5) -> Fit:
    """Put saturated branches at their bound. Their gradient dies away long before it, at some arbitrary length."""
    for node in np.argsort(-best.tree.length, axis=None):
        if best.tree.length.flat[node] <= PLAUSIBLE_LENGTHS[1]:
            break
        tree = Tree(best.tree.parent, best.tree.length.copy())
        tree.length.flat[node] = LENGTH_BOUNDS[1]
        reached = surface.log_likelihood(best.values, tree)
        if reached < best.log_likelihood - tolerance:
            break
        best = Fit(best.values, tree, reached)
    return best


def plausible_lengths(tree: Tree) -> Tree:
    """A safe start. The likelihood is flat on saturated branches, such as a dated tree's, so no gradient leads back."""
    length = np.nan_to_num(tree.length, nan=START_LENGTH)
    length = np.clip(length / max(length.max() / PLAUSIBLE_LENGTHS[1], 1.0), *PLAUSIBLE_LENGTHS)
    return Tree(tree.parent, length * (tree.parent >= 0))


def _without_zeros(tree: Tree) -> Tree:
    return Tree(tree.parent, np.append(np.maximum(tree.length[:-1], LENGTH_BOUNDS[0]), 0.0))
