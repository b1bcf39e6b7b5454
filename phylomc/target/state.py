"""Where a chain is, and all that a move may read or edit."""

import numpy as np

from phylomc.approximations.adaptation import Adaptation
from phylomc.approximations.lookup import Lookup
from phylomc.approximations.timed_lookup import follow_edits
from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import Generator
from phylomc.models.model import Model
from phylomc.priors.joint import JointPrior
from phylomc.target.time_model import TimeModel
from phylomc.target.tree_model import TreeModel
from phylomc.tree.linked import LinkedTree, topology_edited
from phylomc.tree.orientation import spoil_all, spoil_edited
from phylomc.tree.parsimony import Parsimony


class Spans(Struct):
    """Where each parameter is among the values, and the bounds of a scalar."""

    start: Ints
    size: Ints
    support: Ints
    lower: Floats
    upper: Floats


class State(Struct):
    tree_model: TreeModel
    tree: LinkedTree  # the tree model's, as the likelihood sees it
    timed: TimeModel  # the tree model's
    values: Floats  # for each slot of the model
    values_edited: bool = False  # a move that changes a value sets this
    rng: Generator
    spans: Spans
    sites: int  # that vouch for a long branch: none without the data, or before the chain has settled
    parsimony: Parsimony  # the data, as a guide to where a subtree fits
    adaptation: Adaptation
    lookup: Lookup  # of the kept tree, in the adaptation's clade table


def new_spans(model: Model, prior: JointPrior) -> Spans:
    parameters = model.parameters
    lower, upper = np.zeros((2, len(parameters)))
    for index, (parameter, own) in enumerate(zip(parameters, prior.parameters, strict=True)):
        lower[index], upper[index] = own.bounds or parameter.support.bounds
    start = np.array([parameter.start for parameter in parameters], np.int64)
    size = np.array([parameter.size for parameter in parameters], np.int64)
    support = np.array([parameter.support for parameter in parameters], np.int64)
    return Spans(start=start, size=size, support=support, lower=lower, upper=upper)


@kernel
def slots_of(spans: Spans, parameter: int) -> slice:
    return slice(spans.start[parameter], spans.start[parameter] + spans.size[parameter])


@kernel
def spoil_guides(state: State) -> None:
    """Tell parsimony and the look-up of edits that are being kept. They never see a proposal's."""
    if topology_edited(state.tree):
        spoil_edited(state.parsimony.orientation, state.tree)
        spoil_edited(state.lookup.orientation, state.tree)
    if state.tree_model.is_timed:
        follow_edits(state.lookup, state.timed.tree, state.adaptation.clades)


@kernel
def reset_guides(state: State) -> None:
    spoil_all(state.parsimony.orientation)
    spoil_all(state.lookup.orientation)
    state.lookup.follows_time_tree = False
