"""Random numbers from xoshiro256++ (Blackman & Vigna 2021), whose whole state is four words in an array."""

import math

import numpy as np

from phylomc.compiled.decorators import entry, kernel
from phylomc.compiled.structs import Keys

Generator = Keys


def new_generator(seed: np.random.SeedSequence) -> Generator:
    return seed.generate_state(4, np.uint64).astype(np.uint64)


@entry
def uniform(rng: Generator) -> float:
    """In (0, 1), ends excluded."""
    a, b, c, d = rng[0], rng[1], rng[2], rng[3]
    mixed = a + d
    word = ((mixed << np.uint64(23)) | (mixed >> np.uint64(41))) + a
    c ^= a
    d ^= b
    rng[0] = a ^ d
    rng[1] = b ^ c
    rng[2] = c ^ (b << np.uint64(17))
    rng[3] = (d << np.uint64(45)) | (d >> np.uint64(19))
    return (np.int64(word >> np.uint64(12)) + 0.5) * 2.0**-52  # type: ignore[return-value]


@kernel
def below(rng: Generator, count: int) -> int:
    return int(uniform(rng) * count)


@kernel
def coin(rng: Generator) -> bool:
    return uniform(rng) < 0.5


@kernel
def normal(rng: Generator) -> float:
    return math.sqrt(-2.0 * math.log(uniform(rng))) * math.cos(2.0 * math.pi * uniform(rng))


@kernel
def bactrian(rng: Generator) -> float:
    """A symmetric step near -1 or 1. It mixes better than one that is often near 0 (Yang & Rodriguez 2013)."""
    size = 0.95 + 0.75 * (uniform(rng) - uniform(rng))
    return size if coin(rng) else -size


@kernel
def gamma(rng: Generator, shape: float) -> float:
    """With rate 1 and a shape of at least 1, by the method of Marsaglia & Tsang (2000)."""
    centre = shape - 1.0 / 3.0
    while True:
        z = normal(rng)
        root = 1.0 + z / math.sqrt(9.0 * centre)
        cube = root * root * root
        if root > 0.0 and math.log(uniform(rng)) < 0.5 * z * z + centre * (1.0 - cube + math.log(cube)):
            return centre * cube


@kernel
def log_gamma(rng: Generator, shape: float) -> float:
    """The log of such a draw, for any shape. With a small one the draw itself would underflow."""
    return math.log(gamma(rng, shape + 1.0)) + math.log(uniform(rng)) / shape
