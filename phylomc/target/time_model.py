"""A time tree with its prior, and the unrooted trees in substitutions that the likelihood reads: one for each clock.

Those are *projections*. A node has the same number there, with its first half-edge toward the root, and the root's two
branches are one. Only a length that has changed goes into their journals, so a move that keeps the products of rate and
time costs no pruning.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Ints, Struct, entry, kernel
from phylomc.models.kinds import CLOCK_RATE, ORIGIN_AGE
from phylomc.models.model import ABSENT, Model
from phylomc.priors.calibrations import calibrated_age
from phylomc.priors.clocks import branch_rate
from phylomc.priors.dating import Clock, Dating, TreePrior
from phylomc.priors.tree.density import TimePrior, edited_log_prior, fresh_log_prior, new_time_prior, settle
from phylomc.tree import linked, timed
from phylomc.tree.linked import LinkedTree, join, set_length, unjoined
from phylomc.tree.timed import TimeTree, duration, list_nodes, new_time_tree, sibling, side_of

ROUNDING = 1e-10  # relative; a length that differs by less is the same


class TimeModel(Struct):
    tree: TimeTree
    prior: TimePrior
    projections: tuple[LinkedTree, ...]
    sites: int  # of the data, which with the clock rate says how much a stretch of time is known
    has_free_rate: bool
    scaled: Ints  # the slots of the free parameters whose unit is a power of time, but for the origin's
    time_power: Ints  # beside them
    free_origin: int  # a slot, or ABSENT
    number: Ints  # scratch


def new_time_model(dating: Dating, model: Model, values: Floats, tree: TimeTree, sites: int) -> TimeModel:
    free = {parameter.kind: parameter.start for parameter in model.parameters}
    scaled = [each for each in model.parameters if each.declaration.time_power and each.kind != ORIGIN_AGE.name]
    return TimeModel(
        tree=tree,
        prior=new_time_prior(dating, model, values, tree),
        projections=tuple(unjoined(dating.taxa) for _ in dating.clocks),
        sites=sites,
        has_free_rate=CLOCK_RATE.name in free,
        scaled=np.array([parameter.start for parameter in scaled], np.int64),
        time_power=np.array([parameter.declaration.time_power for parameter in scaled], np.int64),
        free_origin=free.get(ORIGIN_AGE.name, ABSENT),
        number=np.zeros(len(tree.age), np.int64),
    )


@functools.cache
def no_time_model() -> TimeModel:
    """It holds the place in an undated analysis, and is never read."""
    dating = Dating(clock=Clock.STRICT, tree_prior=TreePrior.UNIFORM, tip_ages=(0.0,) * 3)
    model = Model(np.ones(1), (), (), {CLOCK_RATE.name: 0})
    return new_time_model(dating, model, model.values, new_time_tree([3, 3, 4, 4, -1], np.zeros(5), 0), 0)


@kernel
def upward_half(tree: TimeTree, node: int) -> int:
    return node if node < tree.taxa else tree.taxa + 3 * (node - tree.taxa)


@kernel
def _length(model: TimeModel, node: int, clock: int) -> float:
    return branch_rate(model.prior.clocks, model.tree, node, clock) * duration(model.tree, node)


@kernel
def _project_branch(model: TimeModel, node: int, clock: int) -> None:
    tree, projection = model.tree, model.projections[clock]
    half, length = upward_half(tree, node), _length(model, node, clock)
    if tree.parent[node] == tree.root:
        other, length = upward_half(tree, sibling(tree, node)), length + _length(model, sibling(tree, node), clock)
    else:
        other = upward_half(tree, tree.parent[node]) + 1 + side_of(tree, node)
    is_joined = projection.across[half] == other and projection.across[other] == half
    if not (is_joined and abs(projection.length[half] - length) <= ROUNDING * length):
        join(projection, half, other, length)


@kernel
def _project(model: TimeModel, is_whole: bool) -> None:
    tree = model.tree
    for clock in range(len(model.projections)):
        projection = model.projections[clock]
        for index in range(len(tree.age) if is_whole else tree.edits):
            node = index if is_whole else tree.edited[index]
            if node != tree.root:
                _project_branch(model, node, clock)
        if len(projection.across) // 2 < projection.edits < len(projection.across):
            for half in range(len(projection.across)):  # so that the likelihood starts afresh, which is then faster
                set_length(projection, half, projection.length[half])
        projection.focus = upward_half(tree, tree.child[tree.root, 0] if tree.focus == tree.root else tree.focus)


@kernel
def log_prior(model: TimeModel) -> float:
    """Worked out from nothing, as the projections are."""
    _project(model, True)
    close_journals(model)
    return fresh_log_prior(model.prior, model.tree)


@entry
def refresh(model: TimeModel) -> float:
    """`log_prior`, for Python."""
    return log_prior(model)


@kernel
def edited_prior(model: TimeModel, values_edited: bool) -> float:
    """The log prior after the edits since the tree was last kept. Unless that is -inf, they are also projected."""
    prior = model.prior
    result = edited_log_prior(prior, model.tree, values_edited)
    if result > -np.inf:
        _project(model, prior.values[prior.clocks.rate] != prior.kept_values[prior.clocks.rate])
    return result


@kernel
def keep(model: TimeModel) -> None:
    settle(model.prior, model.tree, True)


@kernel
def restore(model: TimeModel) -> None:
    settle(model.prior, model.tree, False)
    timed.undo(model.tree)
    for projection in model.projections:
        linked.undo(projection)


@kernel
def close_journals(model: TimeModel) -> None:
    timed.commit(model.tree)
    for projection in model.projections:
        linked.commit(projection)


@kernel
def export(
    model: TimeModel, parent: NDArray[np.int32], length: NDArray[np.float32], rate: NDArray[np.float32], ages: Floats
) -> None:
    """As `tree.hung` describes a sample: hung from an extra tip 0, with durations for lengths."""
    tree, number, nodes = model.tree, model.number, len(parent)
    list_nodes(tree)
    for tip in range(tree.taxa):
        number[tip] = tip + 1
    for index in range(tree.taxa - 1):
        number[tree.order[index]] = tree.taxa + 1 + index
    parent[0], length[0] = nodes - 1, tree.age[tree.root]
    parent[nodes - 1], length[nodes - 1] = -1, 0.0
    for node in range(tree.root):
        parent[number[node]], length[number[node]] = number[tree.parent[node]], duration(tree, node)
        for clock in range(len(rate) // nodes):
            rate[clock * nodes + number[node]] = branch_rate(model.prior.clocks, tree, node, clock)
    calibrations = model.prior.calibrations
    for index in range(len(ages)):
        ages[index] = (
            calibrated_age(calibrations, tree, calibrations.logged[index - 1]) if index else tree.age[tree.root]
        )
