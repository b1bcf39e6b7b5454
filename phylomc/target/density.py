"""The density that a chain samples: prior * likelihood ** power.

With a reference distribution it is reference * (prior * likelihood / reference) ** power. Either way it has a *base*,
and a *heated* factor that is raised to the power.

Edit the state, call `evaluate`, and then `keep` or `discard` what it returned. Edits that were never evaluated are
taken back by `abandon`.
"""

import math
from typing import NamedTuple

from phylomc.compiled import Floats, Struct, kernel
from phylomc.compiled.random import uniform
from phylomc.likelihood import engine
from phylomc.priors.parameters import ParameterPriors, block_log_density, values_log_density
from phylomc.target.acceptance import accepts
from phylomc.target.reference import Reference, reference_log_density
from phylomc.target.state import State, reset_guides, spoil_guides
from phylomc.target.tree_model import close_journal, edited_tree_log_prior, keep_tree, restore_tree, tree_log_prior

MOST_LOG_LIKELIHOOD = 1.0  # above 0, for rounding


class Target(Struct):
    state: State
    old_values: Floats  # as last kept
    priors: ParameterPriors
    likelihood: engine.Likelihood
    uses_data: bool
    reference: Reference
    power: float = 1.0

    log_likelihood: float = 0.0  # with the next three, of the kept state
    log_prior: float = 0.0
    values_log_prior: float = 0.0
    log_reference: float = 0.0

    drift: float = 0.0  # the largest gap yet between the running log likelihood and a fresh one
    met_nonsense: bool = False  # a log likelihood above 0 or NaN, if only in a proposal


class Densities(NamedTuple):
    """Of an edited state."""

    log_likelihood: float
    log_prior: float
    values_log_prior: float
    log_reference: float
    has_likelihood: bool  # not without the data, nor where the prior is 0


@kernel
def _watch(target: Target, log_likelihood: float) -> None:
    target.met_nonsense |= not log_likelihood <= MOST_LOG_LIKELIHOOD


@kernel
def _log_reference(target: Target, log_prior: float) -> float:
    state = target.state
    result = reference_log_density(target.reference, state)
    if state.tree_model.is_timed or state.tree_model.is_unlinked:
        result += log_prior - block_log_density(target.priors, state.values)
    elif target.priors.has_others:
        result += values_log_density(target.priors, state.values) - block_log_density(target.priors, state.values)
    return result


@kernel
def recompute(target: Target) -> None:
    """Work out the densities of the state from nothing."""
    state = target.state
    reset_guides(state)
    target.values_log_prior = values_log_density(target.priors, state.values)
    target.log_prior = tree_log_prior(state.tree_model) + target.values_log_prior
    if target.uses_data:
        target.log_likelihood = engine.evaluate_afresh(target.likelihood, state.tree, state.values)
        if target.log_prior > -math.inf:  # a draw from the reference may lie where no likelihood is defined
            _watch(target, target.log_likelihood)
    if target.reference.is_used:
        target.log_reference = _log_reference(target, target.log_prior)


def set_values(target: Target, values: Floats) -> None:
    """From Python, and not as a proposal: no rejection may undo it. The densities must then be worked out again."""
    target.state.values[:] = target.old_values[:] = values


@kernel
def measure_drift(target: Target) -> None:
    running = target.log_likelihood
    recompute(target)
    target.met_nonsense |= math.isnan(running)
    target.drift = max(target.drift, abs(target.log_likelihood - running))


@kernel
def evaluate(target: Target) -> Densities:
    """After the edits since the state was last kept."""
    state, values_log_prior = target.state, target.values_log_prior
    if state.values_edited:
        values_log_prior = values_log_density(target.priors, state.values)
    log_prior = edited_tree_log_prior(state.tree_model, state.values_edited) + values_log_prior
    if not (target.uses_data and log_prior > -math.inf):
        return Densities(0.0, log_prior, values_log_prior, target.log_reference, False)
    log_likelihood = engine.evaluate_edits(target.likelihood, state.tree, state.values, state.values_edited)
    log_reference = _log_reference(target, log_prior) if target.reference.is_used else 0.0
    _watch(target, log_likelihood)
    return Densities(log_likelihood, log_prior, values_log_prior, log_reference, True)


@kernel
def log_changes(target: Target, edited: Densities) -> tuple[float, float]:
    """Of the heated factor, and of the base."""
    likelihood_change = edited.log_likelihood - target.log_likelihood
    prior_change = edited.log_prior - target.log_prior
    if not (edited.has_likelihood and target.reference.is_used):
        return likelihood_change, prior_change
    reference_change = edited.log_reference - target.log_reference
    return likelihood_change + prior_change - reference_change, reference_change


@kernel
def keep(target: Target, edited: Densities) -> None:
    state = target.state
    if edited.has_likelihood:
        engine.keep(target.likelihood)
    if state.values_edited:
        _copy(state.values, target.old_values)
    keep_tree(state.tree_model)
    spoil_guides(state)
    target.log_likelihood = edited.log_likelihood
    target.log_prior = edited.log_prior
    target.values_log_prior = edited.values_log_prior
    target.log_reference = edited.log_reference
    _forget_edits(state)


@kernel
def discard(target: Target, edited: Densities) -> None:
    _restore(target)
    if edited.has_likelihood:
        engine.discard(target.likelihood, target.state.values)
    _forget_edits(target.state)


@kernel
def judge(target: Target, log_hastings: float) -> bool:
    """Evaluate the edits, and keep or discard them by the acceptance rule."""
    proposed = evaluate(target)
    heated_change, base_change = log_changes(target, proposed)
    is_accepted = accepts(heated_change, base_change, log_hastings, target.power, uniform(target.state.rng))
    if is_accepted:
        keep(target, proposed)
    else:
        discard(target, proposed)
    return is_accepted


@kernel
def abandon(target: Target) -> None:
    _restore(target)
    _forget_edits(target.state)


@kernel
def _restore(target: Target) -> None:
    restore_tree(target.state.tree_model)
    if target.state.values_edited:
        _copy(target.old_values, target.state.values)


@kernel
def _forget_edits(state: State) -> None:
    close_journal(state.tree_model)
    state.values_edited = False


@kernel
def _copy(source: Floats, destination: Floats) -> None:
    for slot in range(len(source)):
        destination[slot] = source[slot]
