"""Time trees drawn without MCMC, from each prior's own story, and weighted by a likelihood of their own.

Arrays are [draw, node], with the tips first and the inner nodes from the youngest to the root.
"""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Trees:
    parent: np.ndarray
    age: np.ndarray
    log_weight: np.ndarray
    values: dict = field(default_factory=dict)
    rates: list = field(default_factory=list)  # in substitutions per unit of time, for each clock

    @property
    def taxa(self):
        return (self.parent.shape[1] + 1) // 2

    @property
    def duration(self):
        return np.take_along_axis(self.age, np.abs(self.parent[:, :-1]), axis=1) - self.age[:, :-1]

    @property
    def clades(self):
        """Each node's tips, as bits."""
        bits, rows = np.zeros(self.parent.shape, int), np.arange(len(self.parent))
        bits[:, : self.taxa] = 1 << np.arange(self.taxa)
        for node in range(bits.shape[1] - 1):
            bits[rows, self.parent[:, node]] |= bits[:, node]
        return bits

    def age_of(self, tips, stem=False):
        """NaN where they are no clade."""
        has = self.clades == sum(1 << tip for tip in tips)
        rows, node = np.arange(len(has)), has.argmax(axis=1)
        return np.where(has.any(axis=1), self.age[rows, self.parent[rows, node] if stem else node], np.nan)

    def weigh(self, log_weight):
        self.log_weight = self.log_weight + np.nan_to_num(log_weight, nan=-np.inf, neginf=-np.inf)
        return self


def join_at(rng, tip_age, node_age):
    """A random pair of the lineages joins at each age. A tip of that very age is always one of the two."""
    draws, taxa = tip_age.shape
    age, rows = np.column_stack([tip_age, np.sort(node_age, axis=1)]), np.arange(draws)[:, None]
    parent, log_chance = np.full(age.shape, -1), np.zeros(draws)
    for node in range(taxa, age.shape[1]):
        is_free = (parent[:, :node] < 0) & (age[:, :node] <= age[:, node, None])
        is_here = is_free & (age[:, :node] == age[:, node, None])
        parent[rows, np.argsort(-(is_free + is_here * 1.0 + rng.random(is_free.shape)), axis=1)[:, :2]] = node
        lineages = is_free.sum(axis=1)
        log_chance -= np.log(np.where(is_here.any(axis=1), lineages - 1, lineages * (lineages - 1) / 2))
    return Trees(parent, age, np.zeros(draws)), log_chance


def coalesce(rng, tips):
    """The times at which lineages that start at `tips` join, each pair at rate 1; and their log density."""
    draws, taxa = tips.shape
    waiting, rows = np.column_stack([np.sort(tips, axis=1), np.full(draws, np.inf)]), np.arange(draws)
    now, started, joined = waiting[:, 0].copy(), np.ones(draws, int), np.zeros(draws, int)
    times, log_density = np.zeros((draws, taxa)), np.zeros(draws)
    for _ in range(2 * taxa - 2):
        pairs = (started - joined) * (started - joined - 1) / 2
        with np.errstate(divide="ignore"):
            joining = now + rng.exponential(size=draws) / pairs
        joins = joining < waiting[rows, started]
        then = np.where(joins, joining, waiting[rows, started])
        log_density += np.log(np.where(joins, pairs, 1.0)) - pairs * (then - now)
        times[rows, joined], now, started, joined = then, then, started + ~joins, joined + joins
    return times[:, :-1], log_density


def growing_coalescent(rng, tip_age, size, growth):
    size, growth = size[:, None], growth[:, None]
    intensity, _ = coalesce(rng, np.expm1(growth * tip_age) / (growth * size))
    return join_at(rng, tip_age, np.log1p(intensity * growth * size) / growth)[0]


def skygrid(rng, tip_age, starts, sizes):
    widths = np.diff(starts, append=np.inf)
    at_tips = (np.clip(tip_age[..., None] - starts, 0, widths) / sizes[:, None]).sum(axis=2)
    at_starts = np.column_stack([np.zeros(len(sizes)), np.cumsum(widths[:-1] / sizes[:, :-1], axis=1)])
    intensity, _ = coalesce(rng, at_tips)
    age = np.clip((intensity[..., None] - at_starts[:, None]) * sizes[:, None], 0, widths).sum(axis=2)
    return join_at(rng, tip_age, age)[0]


def yule(rng, taxa, birth_rate):
    waits = rng.exponential(size=(len(birth_rate), taxa - 1)) / np.arange(taxa, 1, -1) / birth_rate[:, None]
    return join_at(rng, np.zeros((len(birth_rate), taxa)), waits.cumsum(axis=1))[0]


def uniform(rng, tip_age, root_age):
    ages = rng.uniform(np.sort(tip_age, axis=1)[:, 1:-1], root_age[:, None])
    return join_at(rng, tip_age, np.column_stack([ages, root_age]))[0]


def any_fossil_trees(rng, tip_age, fossils, size):
    """Each fossil is an ancestor by the toss of a coin. The weights undo that proposal, leaving a flat density."""
    parts = []
    for choice, tips in enumerate(np.array_split(tip_age, 2 ** len(fossils))):
        ancestors = [fossil for bit, fossil in enumerate(fossils) if choice >> bit & 1]
        times, log_density = coalesce(rng, np.delete(tips, ancestors, axis=1) / size)
        trees, log_chance = join_at(rng, tips, np.column_stack([times * size, tips[:, ancestors]]))
        parts.append((trees.parent, trees.age, times.shape[1] * np.log(size) - log_density - log_chance))
    return Trees(*map(np.concatenate, zip(*parts, strict=True)))


def _p_and_log_q(age, epochs, rho):
    """As Stadler et al. (2013) write them. Each epoch is its start, and the rates of birth, death and fossils."""
    p, log_q, rates = 1.0 - rho + 0 * age, 0 * age, np.zeros((2, *age.shape))
    for (start, birth, death, psi), end in zip(epochs, [*(epoch[0] for epoch in epochs[1:]), np.inf], strict=True):
        a = np.sqrt((birth - death - psi) ** 2 + 4 * birth * psi)
        b = ((1 - 2 * p) * birth + death + psi) / a
        e = np.exp(-a * np.clip(age - start, 0, end - start))
        log_q = log_q + np.log(4 * e / (1 + b + (1 - b) * e) ** 2)
        p = (birth + death + psi - a * (1 + b - (1 - b) * e) / (1 + b + (1 - b) * e)) / (2 * birth)
        rates = np.where(age >= start, np.broadcast_arrays(birth, psi, age)[:2], rates)
    return p, log_q, *rates


def fossil_log_density(trees, epochs, rho, origin=None):
    """Up to a constant. Parameters are [draw, 1]. Without an origin, the root's two lineages both leave samples."""
    taxa, rows = trees.taxa, np.arange(len(trees.age))[:, None]
    p, log_q, birth, psi = _p_and_log_q(trees.age, epochs, rho)
    is_ancestor, is_fork = trees.duration[:, :taxa] == 0, np.ones(trees.age.shape, bool)
    is_fork[rows, np.where(is_ancestor, trees.parent[:, :taxa], 0)] = False
    with np.errstate(divide="ignore", invalid="ignore"):
        of_fossils = np.log(psi[:, :taxa]) + np.where(is_ancestor, 0, np.log(p)[:, :taxa] - log_q[:, :taxa])
    result = np.where(trees.age[:, :taxa] > 0, of_fossils, np.log(rho)).sum(axis=1)
    result += np.where(is_fork, np.log(2 * birth) + log_q, 0)[:, taxa:].sum(axis=1)
    if origin is None:
        at_root = log_q[:, -1] - 2 * np.log1p(-p[:, -1]) - np.log(2 * birth[:, -1])
        return np.where(is_fork[:, -1], result + at_root, -np.inf)
    extinct = _p_and_log_q(origin, [(*epoch[:3], 0.0) for epoch in epochs], rho)[0]
    at_origin = (_p_and_log_q(origin, epochs, rho)[1] - np.log1p(-extinct))[:, 0]
    return np.where(origin[:, 0] > trees.age[:, -1], result + at_origin, -np.inf)


def diversified_log_density(trees, birth, death, psi, others):
    cut = 0.95 * np.where(trees.age > 0, trees.age, np.inf).min(axis=1, keepdims=True)
    faded = np.exp(-(birth - death) * cut)
    unsampled = others * np.log(birth * (1 - faded) / (birth - death * faded))
    return fossil_log_density(trees, [(0.0, birth, death, 0.0), (cut, birth, death, psi)], 1.0) + unsampled[:, 0]


def add_clock(rng, trees, clock, clock_rate, variation=None):
    rate, shape = clock_rate[:, None], trees.duration.shape
    length = np.maximum(rate * trees.duration, 1e-300)
    if clock == "strict":
        relative = np.ones(shape)
    elif clock == "relaxed":
        relative = rng.lognormal(-(variation[:, None] ** 2) / 2, variation[:, None], shape)
    elif clock in ("gamma", "igr"):
        inverse_variance = length / variation[:, None] if clock == "igr" else variation[:, None] ** -2.0
        relative = rng.gamma(inverse_variance, size=shape) / inverse_variance
    else:
        at_node, rows = np.ones(trees.age.shape), np.arange(len(length))
        for node in reversed(range(shape[1])):
            before = at_node[rows, trees.parent[:, node]]
            log_variance = np.log1p(variation * length[:, node] / before**2)
            at_node[:, node] = before * rng.lognormal(-log_variance / 2, np.sqrt(log_variance))
        relative = (at_node[:, :-1] + np.take_along_axis(at_node, trees.parent[:, :-1], axis=1)) / 2
    trees.rates.append(rate * relative)
    return trees


def jc_log_likelihood(trees, clock, sequences):
    columns, counts = np.unique([["ACGT".index(base) for base in row] for row in sequences], axis=1, return_counts=True)
    kept, rows = np.exp(-4 / 3 * trees.rates[clock] * trees.duration).astype(np.float32), np.arange(len(trees.age))
    partial = np.ones((trees.age.shape[1], len(rows), 4, len(counts)), np.float32)
    partial[: trees.taxa] = np.eye(4)[columns].transpose(0, 2, 1)[:, None]
    for node in range(kept.shape[1]):
        own = kept[:, node, None, None]
        partial[trees.parent[:, node], rows] *= own * partial[node] + (1 - own) * partial[node].mean(1, keepdims=True)
    with np.errstate(divide="ignore"):
        return np.log(partial[-1].mean(axis=1, dtype=float)) @ counts
