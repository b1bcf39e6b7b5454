"""All the probability at one value. It is for ages: a parameter that is fixed has no prior."""

import math

import numpy as np

from phylomc.compiled import kernel


@kernel
def log_density(x: float, value: float, _: float) -> float:
    return 0.0 if x == value else -math.inf


def draw(rng: np.random.Generator, value: float, _: float) -> float:
    return value
