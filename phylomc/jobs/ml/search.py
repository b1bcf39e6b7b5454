"""The search for the most likely topology.

It climbs from several parsimony trees, then keeps shaking the best few trees and climbing again, as in IQ-TREE's
stochastic search (Nguyen, Schmidt, von Haeseler and Minh 2015, Mol. Biol. Evol. 32:268).
"""

from collections.abc import Callable, Sequence

import numpy as np

from phylomc.compiled import on_compiling
from phylomc.compiled.random import new_generator
from phylomc.jobs.ml.coordinates import Fit
from phylomc.jobs.ml.fit import fit, fit_from_scratch, plausible_lengths
from phylomc.likelihood.climb import Climber, climb, new_climber
from phylomc.likelihood.engine import new_likelihood
from phylomc.models.model import Model
from phylomc.tree.linked import LinkedTree, link, unlink
from phylomc.tree.parsimony import guide_characters, new_parsimony
from phylomc.tree.stepwise import stepwise_tree
from phylomc.tree.tree import Tree

KEPT_TREES = 4
SAME_PEAK = 0.05  # trees this close in log likelihood count as one
CONTENDING = 2.0  # a tree this far behind may yet win, once the model is fitted to it
ROUGH = 0.02  # the tolerance of fits during the search


def search(
    model: Model,
    seed: int,
    starts: int,
    constraints: Sequence[frozenset[int]] = (),
    start_tree: Tree | None = None,
    tell: Callable[[str], None] = lambda message: None,
) -> Fit:
    """The best tree found from `starts` parsimony trees. Shaking stops after 2 * `starts` failures in a row."""
    taxa = len(model.components[0].patterns.masks)
    own_seed, *tree_seeds = np.random.SeedSequence(seed).spawn(starts + 1)
    climber = _climber(model, constraints, own_seed)
    choices = np.random.default_rng(own_seed)
    kept: list[Fit] = []

    def explore(tree: LinkedTree, shakes: int = 0) -> bool:
        """Whether climbing from this tree gave a new best."""
        best = kept[0].log_likelihood if kept else -np.inf
        reached = climb(climber, tree, shakes)
        other_peaks = [other for other in kept if abs(reached - other.log_likelihood) > SAME_PEAK]
        is_new_peak = len(other_peaks) == len(kept)
        if is_new_peak or reached > best:
            candidates = [*other_peaks, Fit(climber.values, unlink(tree), reached)]
            kept[:] = sorted(candidates, key=lambda found: -found.log_likelihood)[:KEPT_TREES]
        return reached > best + SAME_PEAK

    def refit_model() -> None:
        climber.values = fit(model, climber.values, kept[0].tree, tolerance=ROUGH).values
        trees = [link(found.tree) for found in kept]
        kept.clear()
        for tree in trees:
            explore(tree)

    parsimony_trees = (stepwise_tree(climber.parsimony, taxa, climber.sites, one, 2) for one in tree_seeds)
    with on_compiling(lambda: tell("Compiling the tree search; this happens once.")):
        first = fit_from_scratch(model, unlink(next(parsimony_trees)), tolerance=ROUGH)
        climber.values = first.values
        explore(link(first.tree))
    if start_tree is not None:
        explore(link(plausible_lengths(start_tree)))
    for number, tree in enumerate(parsimony_trees, 2):
        if explore(tree):
            tell(f"Start {number} of {starts} reached {kept[0].log_likelihood:.3f}.")
    refit_model()
    tell(f"Shaking the best trees, from log likelihood {kept[0].log_likelihood:.3f}.")
    failures = 0
    while failures < 2 * starts:
        failures += 1
        if explore(link(kept[choices.integers(len(kept))].tree), shakes=taxa // 2):
            failures = 0
            tell(f"Shaking reached {kept[0].log_likelihood:.3f}.")

    contenders = [found for found in kept if found.log_likelihood > kept[0].log_likelihood - CONTENDING]
    fits = (fit(model, found.values, found.tree, tolerance=ROUGH) for found in contenders)
    best = max(fits, key=lambda found: found.log_likelihood)
    climber.values = best.values
    polished = link(best.tree)
    climb(climber, polished, 0)
    return fit(model, best.values, unlink(polished))


def _climber(model: Model, constraints: Sequence[frozenset[int]], seed: np.random.SeedSequence) -> Climber:
    data = [component.patterns for component in model.components]
    parsimony = new_parsimony(guide_characters(data, len(data[0].masks)), constraints)
    likelihood = new_likelihood(model, np.float64)
    sites = sum(len(patterns.sites) for patterns in data)
    return new_climber(likelihood, parsimony, model.values, sites, new_generator(seed))
