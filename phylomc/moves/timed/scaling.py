"""Stretch the whole tree in time, and change the parameters' unit with it.

Each fork's height above its older child is multiplied by m, as is the origin's above the root. That keeps dated tips in
order; a fork that passes a sampled ancestor is refused. Those heights have Jacobian 1 with the ages, so each gives the
ratio a factor m. If the sum of the durations grows by R, a parameter whose unit is time ** p is multiplied by R ** p,
which is its factor too: the way back has 1 / R. With tips of one age R = m, and the lengths stay.
"""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import bactrian
from phylomc.models.model import ABSENT
from phylomc.moves.move import NO_MOVE, Acts, Move, Step
from phylomc.priors.calibrations import calibrated_node
from phylomc.priors.dating import Clock
from phylomc.target.state import State
from phylomc.tree.timed import (
    TimeTree,
    clock_count,
    duration,
    has_branch,
    list_nodes,
    oldest_child_age,
    set_age,
    set_log_rate,
    total_duration,
)


@kernel
def _stretch_forks(tree: TimeTree, factor: float) -> int:
    """Returns how many there are."""
    list_nodes(tree)
    forks = 0
    for node in tree.order[: tree.taxa - 1]:
        set_age(tree, node, tree.age[node])  # the journal then has the old ages of its children too
        left, right = tree.child[node, 0], tree.child[node, 1]
        height = tree.age[node] - max(tree.old_age[left], tree.old_age[right])
        if height > 0.0:
            tree.age[node] = oldest_child_age(tree, node) + factor * height
            forks += 1
    return forks


@kernel
def _stretch(state: State, log_m: float) -> float:
    model, tree, values = state.timed, state.timed.tree, state.values
    old_total, old_root = total_duration(tree), tree.age[tree.root]
    log_ratio = log_m * _stretch_forks(tree, math.exp(log_m))
    if model.free_origin != ABSENT:
        values[model.free_origin] = tree.age[tree.root] + math.exp(log_m) * (values[model.free_origin] - old_root)
        log_ratio += log_m
    log_growth = math.log(total_duration(tree) / old_total)
    for index in range(len(model.scaled)):
        values[model.scaled[index]] *= math.exp(model.time_power[index] * log_growth)
        log_ratio += model.time_power[index] * log_growth
    state.values_edited = True
    return log_ratio


@kernel
def scale_time(state: State, _: int, step: float) -> float:
    return _stretch(state, step * bactrian(state.rng))


@kernel
def scale_around_calibrations(state: State, _: int, step: float) -> float:
    """Calibrated nodes below the root stay, and give no factor. It is for tips of one age, where m scales each age."""
    tree, calibrations, log_m = state.timed.tree, state.timed.prior.calibrations, step * bactrian(state.rng)
    log_ratio = _stretch(state, log_m)
    for calibration in calibrations.of_nodes:
        node = calibrated_node(calibrations, tree, calibration)
        if node != tree.root and tree.age[node] != tree.old_age[node]:
            tree.age[node], log_ratio = tree.old_age[node], log_ratio - log_m
    return log_ratio


@kernel
def scale_time_at_constant_distance(state: State, _: int, step: float) -> float:
    """Each branch's rate makes up for what the clock rate does not, with Jacobian 1."""
    tree, slot = state.timed.tree, state.timed.prior.clocks.rate
    old_rate = state.values[slot]
    log_ratio = _stretch(state, step * bactrian(state.rng))
    for node in range(tree.root):
        if has_branch(tree, node):
            if duration(tree, node) <= 0.0:
                return NO_MOVE
            old_length = old_rate * (tree.old_age[tree.parent[node]] - tree.old_age[node])
            shift = math.log(old_length / (state.values[slot] * duration(tree, node)))
            for clock in range(clock_count(tree)):
                set_log_rate(tree, node, clock, tree.log_rate[node, clock] + shift)
    return log_ratio


STEP = Step(0.05, 1e-5, 5.0)
TIME_SCALE = Move("time_scale", scale_time, Acts.AGES, weight=2.0, step=STEP, whole_tree=True, is_irreducible=False)
PINNED_SCALE = Move(
    "pinned_scale",
    scale_around_calibrations,
    Acts.AGES,
    weight=2.0,
    step=STEP,
    when=lambda dating: not (dating.has_dated_tips or all(map(dating.is_of_root, dating.calibrations))),
    whole_tree=True,
    is_irreducible=False,
)
TIME_STRETCH = Move(
    "time_stretch",
    scale_time_at_constant_distance,
    Acts.AGES,
    weight=2.0,
    step=STEP,
    when=lambda dating: dating.is_relaxed and dating.clock is not Clock.AUTOCORRELATED and dating.has_dated_tips,
    whole_tree=True,
    is_irreducible=False,
)
