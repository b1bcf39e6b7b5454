"""One step of a random walk on the log scale: log x is normal, with mean log(previous) and deviation sigma."""

import math

import numpy as np

from phylomc.compiled import kernel
from phylomc.priors import lognormal


@kernel
def log_density(x: float, previous: float, sigma: float) -> float:
    return lognormal.log_density(x, math.log(previous), sigma)


def draw(rng: np.random.Generator, previous: float, sigma: float) -> float:
    return lognormal.draw(rng, math.log(previous), sigma)
