"""The whole prior on a time tree, with its clocks and calibrations, kept up to date edit by edit.

Each node has a term, which is worked out again when the journal lists it. A change of a parameter makes all of them
anew. After `edited_log_prior`, call `settle`.
"""

import math

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.models.kinds import KINDS
from phylomc.models.model import Model
from phylomc.priors.calibrations import (
    UNCALIBRATED,
    Calibrations,
    calibration_log_density,
    new_calibrations,
    nodes_log_density,
)
from phylomc.priors.clocks import Clocks, new_clocks, rate_log_density
from phylomc.priors.dating import Dating, TreePrior
from phylomc.priors.parameters import LARGEST
from phylomc.priors.tree import birth_death, coalescent, fossils, uniform
from phylomc.tree.timed import TimeTree, clock_count, duration, is_ancestor, key_clades, rekey, sibling

COALESCENT, YULE, BIRTH_DEATH, FOSSILS, UNIFORM = range(5)
_KINDS = {
    TreePrior.YULE: YULE,
    TreePrior.BIRTH_DEATH: BIRTH_DEATH,
    TreePrior.FOSSILIZED_BIRTH_DEATH: FOSSILS,
    TreePrior.UNIFORM: UNIFORM,
}
MOST_LOCAL_EDITS = 24


class TimePrior(Struct):
    kind: int
    coalescent: coalescent.Coalescent
    birth_death: birth_death.BirthDeath
    fossils: fossils.Fossils
    clocks: Clocks
    calibrations: Calibrations
    order: Ints  # of the nodes by age, when last needed

    values: Floats  # the state's
    slots: Ints  # of the free parameters that it depends on
    kept_values: Floats  # beside `values`
    kept_cut: float = 0.0
    term: Floats  # of each node of the kept tree
    edited_term: Floats
    running: float = 0.0  # the sum of the terms, less the coalescent's exposure
    edited_running: float = 0.0
    is_whole: bool = False  # whether the last evaluation made every term anew
    is_stale: bool = True  # whether the epochs' tables may be those of a rejected proposal


def new_time_prior(dating: Dating, model: Model, values: Floats, tree: TimeTree) -> TimePrior:
    slots = [parameter.start for parameter in model.parameters if KINDS[parameter.kind].is_temporal]
    return TimePrior(
        kind=_KINDS.get(dating.tree_prior, COALESCENT),
        coalescent=coalescent.new_coalescent(dating, model, values),
        birth_death=birth_death.new_birth_death(model, values),
        fossils=fossils.new_fossils(dating, model, values),
        clocks=new_clocks(dating, model, values),
        calibrations=new_calibrations(dating),
        order=np.argsort(tree.age),
        values=values,
        slots=np.array(slots, np.int64),
        kept_values=values.copy(),
        term=np.zeros(len(tree.age)),
        edited_term=np.zeros(len(tree.age)),
    )


@kernel
def _is_in_order(prior: TimePrior, tree: TimeTree, node: int) -> bool:
    age = tree.age[node]
    if node == tree.root:
        return age < LARGEST
    if is_ancestor(tree, node):
        return prior.kind == FOSSILS and age > 0.0 and duration(tree, sibling(tree, node)) > 0.0
    return age >= 0.0 and duration(tree, node) > 0.0


@kernel
def _tree_term(prior: TimePrior, tree: TimeTree, node: int) -> float:
    if prior.kind == COALESCENT:
        return coalescent.node_term(prior.coalescent, tree, node)
    if prior.kind == YULE:
        return birth_death.yule_term(prior.birth_death, tree, node)
    if prior.kind == BIRTH_DEATH:
        return birth_death.birth_death_term(prior.birth_death, tree, node)
    return fossils.node_term(prior.fossils, tree, node) if prior.kind == FOSSILS else 0.0


@kernel
def _node_term(prior: TimePrior, tree: TimeTree, node: int) -> float:
    if not _is_in_order(prior, tree, node):
        return -math.inf
    result = _tree_term(prior, tree, node)
    if node < tree.taxa and prior.calibrations.of_tip[node] != UNCALIBRATED:
        result += calibration_log_density(prior.calibrations, tree, prior.calibrations.of_tip[node])
    if node != tree.root and duration(tree, node) > 0.0:
        for clock in range(clock_count(tree)):
            result += rate_log_density(prior.clocks, tree, node, clock)
    return result


@kernel
def _follow_values(prior: TimePrior, cut: float) -> None:
    if prior.kind == COALESCENT:
        coalescent.follow_values(prior.coalescent)
    elif prior.kind == FOSSILS:
        fossils.follow_values(prior.fossils, cut)


@kernel
def _whole_sum(prior: TimePrior, tree: TimeTree) -> float:
    result = 0.0
    for node in range(len(tree.age)):
        prior.edited_term[node] = _node_term(prior, tree, node)
        result += prior.edited_term[node]
    if prior.kind == COALESCENT and result > -math.inf:
        result -= coalescent.exposure(prior.coalescent, tree, prior.order)
    return result


@kernel
def _local_sum(prior: TimePrior, tree: TimeTree) -> float:
    change = 0.0
    for node in tree.edited[: tree.edits]:
        prior.edited_term[node] = _node_term(prior, tree, node)
        change += prior.edited_term[node] - prior.term[node]
    if prior.kind == COALESCENT and change > -math.inf:
        for node in tree.edited[: tree.edits]:
            if tree.age[node] != tree.old_age[node]:
                change -= coalescent.exposure_change(prior.coalescent, tree, node)
    return prior.running + change


@kernel
def _log_prior(prior: TimePrior, tree: TimeTree, is_whole: bool) -> float:
    """Rounding can take an extreme proposal's to NaN or infinity, and it then counts as impossible."""
    cut = fossils.cut_of(prior.fossils, tree)
    prior.is_whole = is_whole or cut != prior.kept_cut
    if prior.is_whole or prior.is_stale:
        _follow_values(prior, cut)
    prior.is_stale = prior.is_whole
    prior.edited_running = result = _whole_sum(prior, tree) if prior.is_whole else _local_sum(prior, tree)
    if result > -math.inf:
        result += nodes_log_density(prior.calibrations, tree)
    if result > -math.inf and prior.kind == UNIFORM:
        result += uniform.log_density(tree, prior.order)
    return result if result < math.inf else -math.inf


@kernel
def edited_log_prior(prior: TimePrior, tree: TimeTree, values_edited: bool) -> float:
    rekey(tree)
    is_whole = tree.edits > MOST_LOCAL_EDITS
    if values_edited:
        for slot in prior.slots:
            is_whole |= prior.values[slot] != prior.kept_values[slot]
    return _log_prior(prior, tree, is_whole)


@kernel
def settle(prior: TimePrior, tree: TimeTree, is_kept: bool) -> None:
    for index in range(len(tree.age) if prior.is_whole else tree.edits):
        node = index if prior.is_whole else tree.edited[index]
        coalescent.settle(prior.coalescent, node, is_kept)
        if is_kept:
            prior.term[node] = prior.edited_term[node]
    if is_kept:
        prior.running, prior.kept_cut, prior.is_stale = prior.edited_running, prior.fossils.cut, False
        for slot in prior.slots[: len(prior.slots) * prior.is_whole]:
            prior.kept_values[slot] = prior.values[slot]
    prior.is_whole = False


@kernel
def fresh_log_prior(prior: TimePrior, tree: TimeTree) -> float:
    """Of a tree that has the constrained clades. It is kept."""
    key_clades(tree)
    result = _log_prior(prior, tree, True)
    settle(prior, tree, True)
    return result
