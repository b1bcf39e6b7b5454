"""Metropolis-Hastings for a coin's chance of heads, with the window that moves kappa."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from phylomc.moves.parameters.window import slide
from phylomc.target.acceptance import accepts

HEADS, TAILS = 3, 2
WINDOW = 0.5


def log_likelihood(chance: float) -> float:
    return HEADS * math.log(chance) + TAILS * math.log(1 - chance)


def maximum_likelihood() -> float:
    return float(minimize_scalar(lambda chance: -log_likelihood(chance), bounds=(0, 1), method="bounded").x)


def sample(a: float, b: float, power: float, steps: int = 50_000, seed: int = 1) -> NDArray[np.float64]:
    """Draws under a Beta(a, b) prior. A power of 1 gives the posterior, and 0 ignores the data."""

    def log_prior(chance: float) -> float:
        return (a - 1) * math.log(chance) + (b - 1) * math.log(1 - chance)

    rng, chance, draws = np.random.default_rng(seed), 0.5, np.empty(steps)
    for step in range(steps):
        proposed = slide(chance, WINDOW, rng.random(), 0.0, 1.0)
        likelihood_change = log_likelihood(proposed) - log_likelihood(chance)
        if accepts(likelihood_change, log_prior(proposed) - log_prior(chance), 0.0, power, rng.random()):
            chance = proposed
        draws[step] = chance  # a rejection counts the old value again
    return draws


def main() -> None:
    print(f"Maximum likelihood: {maximum_likelihood():.4f}")
    for title, a, b, power in [("Posterior", 0.2, 0.2, 1.0), ("No data", 2.0, 2.0, 0.0)]:
        draws = sample(a, b, power)
        a, b = a + power * HEADS, b + power * TAILS
        mean, sd = a / (a + b), math.sqrt(a * b / (a + b + 1)) / (a + b)
        print(f"{title}: mean {draws.mean():.3f}, sd {draws.std():.3f}; Beta({a:g}, {b:g}) has {mean:.3f}, {sd:.3f}")


if __name__ == "__main__":
    main()
