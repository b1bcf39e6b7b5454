"""The search for the most likely topology.

It climbs from several parsimony trees and shakes the best few, dropping the worse half as it goes. The last is shaken
until that stops helping. The model is refitted along the way, in double precision; the climbs are in single.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from phylomc.compiled.random import new_generator
from phylomc.jobs.ml.coordinates import Fit
from phylomc.jobs.ml.fit import fit, fit_from_scratch, plausible_lengths, try_longer_tree
from phylomc.jobs.ml.shaking import explore, new_shaker
from phylomc.jobs.ml.surface import Surface
from phylomc.likelihood.climb import NEIGHBOURS, new_climber
from phylomc.likelihood.engine import new_likelihood
from phylomc.likelihood.newton import LENGTH_BOUNDS
from phylomc.priors.rules import Rule, new_rules, partial_sides, tree_within
from phylomc.tree.linked import link, unlink
from phylomc.tree.parsimony import guide_characters, new_parsimony
from phylomc.tree.stepwise import stepwise_tree
from phylomc.tree.tree import Tree

KEPT_TREES = 4
HEAT_ROUNDS = 2  # of shaking, for each tree, before the worse half is dropped
SAME_PEAK = 0.05  # trees this close in log likelihood count as one
SETTLED = 1.0  # a climb is repeated until it gains less than this
ROUGH = 0.1  # the tolerance of fits during the search
TAXA_PER_SHAKE, FEWEST_SHAKES = 10, 4  # of a round, which reaches a typical node once or twice
QUICK, THOROUGH = (0.3, 4), (math.inf, 16)  # the climber's parsimony slack, and its distant targets
SINGLE_ROUNDING = 1e-5  # relative; a larger error comes from the floor under the transition probabilities


class Searcher:
    """Climbs and shakes trees, each with the values that come with it."""

    def __init__(
        self,
        surface: Surface,
        constraints: Sequence[frozenset[int]],
        rules: Sequence[Rule],
        seed: np.random.SeedSequence,
        dtype: DTypeLike,
    ) -> None:
        model, data = surface.model, [component.patterns for component in surface.model.components]
        self._surface, self._taxa = surface, len(data[0].masks)
        self._constraints, self._rules = constraints, rules
        parsimony = new_parsimony(guide_characters(data, self._taxa), constraints, partial_sides(rules))
        sites = sum(len(patterns.sites) for patterns in data)
        self._climber = new_climber(
            new_likelihood(model, dtype),
            parsimony,
            new_rules(rules, self._taxa),
            model.values,
            sites,
            new_generator(seed),
        )
        self._shaker = new_shaker(self._climber, self._taxa)

    def parsimony_tree(self, seed: np.random.SeedSequence) -> Tree:
        build = partial(stepwise_tree, self._climber.parsimony, self._taxa, self._climber.sites, rounds=2)
        return unlink(tree_within(self._rules, self._constraints, build, seed))

    def climbed(self, start: Fit, effort: tuple[float, int] = QUICK) -> Fit:
        """Moves and lengths far apart affect each other a little, which one climb does not follow up."""
        while (reached := self._explored(start, 0, effort)).log_likelihood > start.log_likelihood + SETTLED:
            start = reached
        return reached

    def climbed_from(self, tree: Tree, like: Fit) -> Fit:
        """With the values and the tree length of a fit. Parsimony's lengths are all too short."""
        length = np.clip(tree.length[:-1] * (like.tree.length.sum() / tree.length.sum()), *LENGTH_BOUNDS)
        return self.climbed(Fit(like.values, Tree(tree.parent, np.append(length, 0.0)), -np.inf))

    def shaken(self, start: Fit, rounds: int = 1) -> Fit:
        return self._explored(start, rounds * max(self._taxa // TAXA_PER_SHAKE, FEWEST_SHAKES), QUICK)

    def refitted(self, start: Fit) -> Fit:
        return fit(self._surface, start.values, start.tree, tolerance=ROUGH)

    def _explored(self, start: Fit, shakes: int, effort: tuple[float, int]) -> Fit:
        climber, tree = self._climber, link(start.tree)
        climber.values, climber.parsimony_slack = start.values, effort[0]
        climber.targets = np.zeros(NEIGHBOURS + effort[1], np.int64)
        reached = explore(self._shaker, tree, shakes)
        return Fit(start.values, unlink(tree), reached)


def _first_peak(
    surface: Surface, constraints: Sequence[frozenset[int]], rules: Sequence[Rule], *seeds: np.random.SeedSequence
) -> tuple[Searcher, Fit]:
    searcher = Searcher(surface, constraints, rules, seeds[0], np.float32)
    rough = fit_from_scratch(surface, searcher.parsimony_tree(seeds[1]), tolerance=SETTLED)
    first = searcher.climbed(rough)
    if not math.isclose(
        first.log_likelihood, surface.log_likelihood(first.values, first.tree), rel_tol=SINGLE_ROUNDING
    ):
        searcher = Searcher(surface, constraints, rules, seeds[0], np.float64)
        first = searcher.climbed(rough)
    return searcher, searcher.refitted(first)


def quick_fit(surface: Surface) -> Fit:
    """One climb, which is the same every time."""
    return _first_peak(surface, (), (), *np.random.SeedSequence(0).spawn(2))[1]


def search(
    surface: Surface,
    seed: int,
    starts: int,
    constraints: Sequence[frozenset[int]] = (),
    start_tree: Tree | None = None,
    tell: Callable[[str], None] = lambda message: None,
    rules: Sequence[Rule] = (),
) -> Fit:
    """The best tree found from `starts` parsimony trees. Shaking stops after as many rounds in a row without a gain."""
    own_seed, first_seed, *tree_seeds = np.random.SeedSequence(seed).spawn(starts + 1)
    searcher, first = _first_peak(surface, constraints, rules, own_seed, first_seed)
    first = try_longer_tree(surface, first, ROUGH)
    peaks = [first]
    if start_tree is not None:
        peaks.append(searcher.climbed_from(plausible_lengths(start_tree), first))
    for number, tree_seed in enumerate(tree_seeds, 2):
        peaks.append(searcher.climbed_from(searcher.parsimony_tree(tree_seed), first))
        if len(highest := _highest(peaks, 2)) > 1 and highest[0] is peaks[-1]:
            tell(f"Start {number} of {starts} reached {peaks[-1].log_likelihood:.3f}.")

    peaks = _highest(peaks, KEPT_TREES)
    tell(f"Shaking the best trees, from log likelihood {peaks[0].log_likelihood:.3f}.")
    while len(peaks) > 1:
        peaks = _highest([searcher.refitted(searcher.shaken(peak, HEAT_ROUNDS)) for peak in peaks], len(peaks) // 2)
    best = _shake_until_still(searcher, peaks[0], starts, tell)
    return fit(surface, best.values, best.tree)


def _highest(peaks: Sequence[Fit], most: int) -> list[Fit]:
    """Each only once."""
    kept: list[Fit] = []
    for peak in sorted(peaks, key=lambda peak: -peak.log_likelihood):
        if not kept or peak.log_likelihood < kept[-1].log_likelihood - SAME_PEAK:
            kept.append(peak)
    return kept[:most]


def _shake_until_still(searcher: Searcher, current: Fit, patience: int, tell: Callable[[str], None]) -> Fit:
    """The last try before giving up is a climb that trusts parsimony less."""
    failures, record = 0, current.log_likelihood
    while failures <= patience:
        current = searcher.shaken(current) if failures < patience else searcher.climbed(current, THOROUGH)
        failures += 1
        if current.log_likelihood > record + SAME_PEAK:
            found, current = current.log_likelihood, searcher.refitted(current)
            failures, record = 0, max(found, current.log_likelihood)
            tell(f"Shaking reached {current.log_likelihood:.3f}.")
    return current
