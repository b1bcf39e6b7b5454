"""Time trees and their rates drawn from a prior, for simulation. A tree's lengths are durations."""

import math

import numpy as np

from phylomc.compiled import Floats
from phylomc.compiled.random import new_generator
from phylomc.priors.clocks import Clocks, branch_rate, draw_log_rate
from phylomc.priors.dating import Clock
from phylomc.tree.timed import has_branch, new_time_tree
from phylomc.tree.tree import Tree, depths


def coalescent_tree(tip_ages: Floats, size: float, growth: float, rng: np.random.Generator) -> Tree:
    """`growth` is not negative. Pairs join at rate 1 on the scale of the intensity."""
    intensity = (np.expm1(growth * tip_ages) / growth if growth else tip_ages) / size
    waiting, now, lineages, joins = sorted(intensity.tolist(), reverse=True), 0.0, 0, []
    while waiting or lineages > 1:
        then = now + rng.exponential() / math.comb(lineages, 2) if lineages > 1 else math.inf
        if waiting and waiting[-1] <= then:
            now, lineages = waiting.pop(), lineages + 1
        else:
            now, lineages = then, lineages - 1
            joins.append(math.log1p(growth * size * now) / growth if growth else size * now)
    return _joined_at(tip_ages, joins, rng)


def yule_tree(taxa: int, birth_rate: float, rng: np.random.Generator) -> Tree:
    waits = rng.exponential(1.0 / (birth_rate * np.arange(taxa, 1, -1)))
    return _joined_at(np.zeros(taxa), waits.cumsum().tolist(), rng)


def _joined_at(tip_ages: Floats, node_ages: list[float], rng: np.random.Generator) -> Tree:
    """A random pair of the lineages joins at each of the rising ages."""
    age, waiting = np.append(tip_ages, node_ages), np.argsort(-tip_ages).tolist()
    parent, lineages = np.full(len(age), -1, np.int32), list[int]()
    for node in range(len(tip_ages), len(age)):
        while waiting and age[waiting[-1]] <= age[node]:
            lineages.append(waiting.pop())
        for _ in range(2):
            parent[lineages.pop(rng.integers(len(lineages)))] = node
        lineages.append(node)
    return Tree(parent, age[parent] - age)


def in_substitutions(tree: Tree, clock: Clock, rate: float, variation: float, rng: np.random.Generator) -> Tree:
    """The rooted binary tree with each duration multiplied by a rate from the clock."""
    timed = new_time_tree(tree.parent, -depths(tree), 1)
    clocks = Clocks(kind=list(Clock).index(clock), values=np.array([rate, variation]), rate=0, variation=1)
    generator, length = new_generator(np.random.SeedSequence(int(rng.integers(2**63)))), np.zeros(len(tree.parent))
    for node in reversed(range(timed.root)):
        if tree.length[node] > 0 and has_branch(timed, node):
            if clock is not Clock.STRICT:
                timed.log_rate[node, 0] = draw_log_rate(clocks, timed, node, 0, generator)
            length[node] = tree.length[node] * branch_rate(clocks, timed, node, 0)
    return Tree(tree.parent, length)
