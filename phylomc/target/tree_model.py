"""The tree as a random variable: its state, its prior, how it is scaled, and what is stored of it.

The likelihood reads only unrooted trees in substitutions per site, and their journals. Apart from the
moves that are written for one kind of tree, the sampler reaches the rest through the kernels here.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Floats, Keys, Struct, kernel
from phylomc.priors.branches import BranchPrior, branch_log_density, compile_branch_prior, resum_branches, sum_branches
from phylomc.priors.joint import JointPrior
from phylomc.priors.topology import constraint_keys, has_clades, log_tree_count
from phylomc.target import time_model
from phylomc.target.time_model import TimeModel, no_time_model
from phylomc.tree import timed
from phylomc.tree.edits import scale
from phylomc.tree.linked import LinkedTree, commit, export, topology_edited, undo


class TreeModel(Struct):
    """An unrooted tree, uniform among the topologies that have the constrained clades; or a time tree."""

    tree: LinkedTree  # of a time tree, its first projection
    is_timed: bool
    timed: TimeModel
    has_free_lengths: bool  # whether `scale_tree` does anything
    branches: BranchPrior
    constraints: Keys
    log_topology: float

    branch_terms: float = 0.0  # with the next, the sums that the prior on the kept lengths is made of
    tree_length: float = 0.0
    edited_branch_terms: float = 0.0  # and the same after the edits in the journal
    edited_tree_length: float = 0.0


def new_tree_model(prior: JointPrior, tree: LinkedTree, dated: TimeModel | None = None) -> TreeModel:
    return TreeModel(
        tree=tree,
        is_timed=dated is not None,
        timed=dated or no_time_model(),
        has_free_lengths=dated.has_free_rate if dated else prior.branch_lengths is not None,
        branches=compile_branch_prior(prior.branch_lengths, tree.taxa),
        constraints=constraint_keys(prior.constraints, tree.taxa),
        log_topology=0.0 if prior.fixed_topology else -log_tree_count(prior.constraints, tree.taxa),
    )


@kernel
def tree_log_prior(model: TreeModel) -> float:
    """Worked out from nothing, for a tree that meets the constraints."""
    if model.is_timed:
        return time_model.log_prior(model.timed)
    model.branch_terms, model.tree_length = sum_branches(model.branches, model.tree)
    return model.log_topology + branch_log_density(model.branches, model.branch_terms, model.tree_length)


@kernel
def edited_tree_log_prior(model: TreeModel, values_edited: bool) -> float:
    """After the edits since the tree was last kept."""
    if model.is_timed:
        return time_model.edited_prior(model.timed, values_edited)
    tree = model.tree
    terms, length = resum_branches(model.branches, tree, model.branch_terms, model.tree_length)
    model.edited_branch_terms, model.edited_tree_length = terms, length
    if len(model.constraints) and topology_edited(tree) and not has_clades(tree, model.constraints):
        return -math.inf
    return model.log_topology + branch_log_density(model.branches, terms, length)


@kernel
def keep_tree(model: TreeModel) -> None:
    """Once `edited_tree_log_prior` has seen the edits."""
    if model.is_timed:
        time_model.keep(model.timed)
    model.branch_terms, model.tree_length = model.edited_branch_terms, model.edited_tree_length


@kernel
def restore_tree(model: TreeModel) -> None:
    """The journal still says what was touched, for the likelihood's sake."""
    if model.is_timed:
        time_model.restore(model.timed)
    else:
        undo(model.tree)


@kernel
def close_journal(model: TreeModel) -> None:
    if model.is_timed:
        time_model.close_journals(model.timed)
    else:
        commit(model.tree)


@kernel
def scale_tree(model: TreeModel, factor: float) -> float:
    """Multiply every length, unless they are fixed. Returns the log Jacobian.

    In a time tree that multiplies the clock rate, so the caller must mark the values as edited.
    """
    if not model.has_free_lengths:
        return 0.0
    if model.is_timed:
        clocks = model.timed.prior.clocks
        clocks.values[clocks.rate] *= factor
        return math.log(factor)
    scale(model.tree, factor)
    branches = len(model.tree.across) // 2
    return branches * math.log(factor)


@kernel
def step_focus(model: TreeModel) -> None:
    """One step round the tree.

    It permutes the half-edges, so the focus stays uniform. It visits all of them in a tour, and each step turns at
    most one of the likelihood's partials.
    """
    if model.is_timed:
        timed.step_focus(model.timed.tree)
    else:
        model.tree.focus = model.tree.turn[model.tree.across[model.tree.focus]]


@kernel
def export_tree(
    model: TreeModel, parent: NDArray[np.int32], length: NDArray[np.float32], rate: NDArray[np.float32], ages: Floats
) -> None:
    if model.is_timed:
        time_model.export(model.timed, parent, length, rate, ages)
    else:
        export(model.tree, parent, length)
