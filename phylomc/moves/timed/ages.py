"""Moves on the age of one node. Each ratio also has the Jacobian of the rates, which `holding` gives."""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import bactrian, uniform
from phylomc.moves.move import NO_MOVE, Acts, Move, Step
from phylomc.moves.parameters.window import slide
from phylomc.moves.timed.holding import chooses_to_hold, expected_changes, move_node
from phylomc.priors.calibrations import UNCALIBRATED
from phylomc.priors.clocks import IGR
from phylomc.priors.dating import Clock
from phylomc.target.state import State
from phylomc.tree.timed import clock_count, is_ancestor, is_fork, oldest_child_age, sibling


@kernel
def multiply_root(state: State, _: int, step: float) -> float:
    """Symmetric in the log of the root's height above its older child, so the ratio is the factor."""
    tree = state.timed.tree
    if not is_fork(tree, tree.root):
        return NO_MOVE
    low, log_factor = oldest_child_age(tree, tree.root), step * bactrian(state.rng)
    age = low + (tree.age[tree.root] - low) * math.exp(log_factor)
    return log_factor + move_node(state, tree.root, age, chooses_to_hold(state)) if age > low else NO_MOVE


@kernel
def slide_node(state: State, _: int, step: float) -> float:
    """A window between the older child and the parent, reflected at both, so the ratio is 1.

    It narrows as a binomial count's deviation does with the substitutions in that stretch, so one step suits all nodes.
    """
    tree, node = state.timed.tree, state.timed.tree.focus
    if node == tree.root:
        return multiply_root(state, 0, uniform(state.rng))
    if not is_fork(tree, node):
        return NO_MOVE
    low, high = oldest_child_age(tree, node), tree.age[tree.parent[node]]
    width = step * (high - low) / math.sqrt(1.0 + expected_changes(state, high - low))
    age = slide(tree.age[node], width, uniform(state.rng), low, high)
    return move_node(state, node, age, False) if low < age < high else NO_MOVE


@kernel
def _rate_variation(state: State, time: float) -> float:
    """About the deviation of the log rates of branches that last so long, over all clocks."""
    clocks, precision = state.timed.prior.clocks, 0.0
    for clock in range(clock_count(state.timed.tree)):
        variation = state.values[clocks.variation + clock]
        precision += state.values[clocks.rate] * time / variation if clocks.kind == IGR else variation**-2
    return 1.0 / math.sqrt(precision + 0.25)


@kernel
def slide_at_constant_distance(state: State, _: int, step: float) -> float:
    """The three branches keep their lengths (Zhang & Drummond 2020), so only the prior has a say.

    The step is symmetric in the logit of the node's place between its older child and its parent, p, so the ratio is
    that of p (1 - p).
    """
    tree, node = state.timed.tree, state.timed.tree.focus
    if node == tree.root or not is_fork(tree, node):
        return NO_MOVE
    low, high = oldest_child_age(tree, node), tree.age[tree.parent[node]]
    below, above = tree.age[node] - low, high - tree.age[node]
    odds = below / above * math.exp(step * _rate_variation(state, 0.5 * (high - low)) * bactrian(state.rng))
    age = low + (high - low) * odds / (1.0 + odds)
    if not low < age < high:
        return NO_MOVE
    move_node(state, node, age, True)
    return math.log((age - low) * (high - age) / (below * above))


@kernel
def slide_tip(state: State, _: int, step: float) -> float:
    """A window in proportion to the spread of the tip's calibration, reflected at all its bounds. The ratio is 1."""
    tree, calibrations, tip = state.timed.tree, state.timed.prior.calibrations, state.timed.tree.focus
    if tip >= tree.taxa or calibrations.of_tip[tip] == UNCALIBRATED:
        return NO_MOVE
    own, node = calibrations.of_tip[tip], tree.parent[tip] if is_ancestor(tree, tip) else tip
    low = max(calibrations.bounds[own, 0], 0.0 if node == tip else tree.age[sibling(tree, tip)])
    high = min(calibrations.bounds[own, 1], math.inf if node == tree.root else tree.age[tree.parent[node]])
    age = slide(tree.age[tip], step * calibrations.spread[own] * uniform(state.rng), uniform(state.rng), low, high)
    return move_node(state, node, age, chooses_to_hold(state)) if low < age < high else NO_MOVE


NODE_AGE = Move("node_age", slide_node, Acts.AGES, weight=40.0, step=Step(2.0, 1e-3, 8.0, acceptance=0.44))
ROOT_AGE = Move(
    "root_age", multiply_root, Acts.AGES, weight=3.0, step=Step(0.3, 1e-4, 5.0), whole_tree=True, is_irreducible=False
)
CONSTANT_DISTANCE = Move(
    "constant_distance",
    slide_at_constant_distance,
    Acts.AGES,
    weight=40.0,
    step=Step(2.0, 1e-3, 20.0),
    when=lambda dating: dating.is_relaxed and dating.clock is not Clock.AUTOCORRELATED,
    is_irreducible=False,
    citation="Zhang & Drummond 2020",
)
TIP_AGE = Move(
    "tip_age",
    slide_tip,
    Acts.TIP_AGES,
    weight=15.0,
    step=Step(8.0, 1e-3, 20.0, acceptance=0.44),
    when=lambda dating: dating.has_sampled_tips,
)
