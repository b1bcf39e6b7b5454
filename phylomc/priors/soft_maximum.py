"""Uniform(lower, upper) with a hard lower bound, as a fossil gives, and the soft upper one of `soft_uniform`."""

import math

import numpy as np

from phylomc.compiled import kernel
from phylomc.priors.soft_uniform import TAIL, draw_upper, upper_log_density


@kernel
def log_density(x: float, lower: float, upper: float) -> float:
    return upper_log_density(x, lower, upper, 1.0 - TAIL) if x >= lower else -math.inf


def draw(rng: np.random.Generator, lower: float, upper: float) -> float:
    return draw_upper(rng, lower, upper, 1.0 - TAIL)
