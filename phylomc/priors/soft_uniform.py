"""Uniform(lower, upper) with soft bounds (Yang & Rannala 2006).

A share of the probability lies beyond each bound: below it the density is a power of x, and above it exponential. Both
tails meet the flat part without a step.
"""

import math

import numpy as np

from phylomc.compiled import kernel

TAIL = 0.025


@kernel
def upper_log_density(x: float, lower: float, upper: float, flat_share: float) -> float:
    """From the lower bound on."""
    height = flat_share / (upper - lower)
    return math.log(height) - height / TAIL * max(x - upper, 0.0)


@kernel
def log_density(x: float, lower: float, upper: float) -> float:
    result = upper_log_density(x, lower, upper, 1.0 - 2.0 * TAIL)
    return result + (math.exp(result) * lower / TAIL - 1.0) * math.log(x / lower) if x < lower else result


def draw_upper(rng: np.random.Generator, lower: float, upper: float, flat_share: float) -> float:
    if rng.random() < TAIL / (TAIL + flat_share):
        return upper + rng.exponential(TAIL * (upper - lower) / flat_share)
    return rng.uniform(lower, upper)


def draw(rng: np.random.Generator, lower: float, upper: float) -> float:
    flat_share = 1.0 - 2.0 * TAIL
    if rng.random() < TAIL:
        return lower * rng.power(flat_share / (upper - lower) * lower / TAIL)
    return draw_upper(rng, lower, upper, flat_share)
