"""The gradient of the log likelihood, from one pass towards the base and one away from it.

The passes give the derivative by every entry of every transition matrix. The chain rule then carries those to the
branch lengths and the model's values, at a cost that does not depend on the number of sites.

These passes are the definition. `differentiate` is their compiled twin, and shares the chain rule.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from phylomc.likelihood.pruning import class_log_likelihoods, join_classes, recordable_probability, rescale, tip_partial
from phylomc.models.model import ABSENT, Component, Model
from phylomc.models.process import Process, gamma_rates, make_process
from phylomc.tree.tree import Tree

Array = NDArray[np.float64]
Slope = tuple[float, Array, Array]  # as `gradient` returns it

PARTIAL_ENTRIES = 8192  # patterns are taken in chunks, so that partials stay in the cache and memory is bounded
TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class Derivatives:
    """A component's log likelihood, and its derivatives by the parts of a `Process`, each taken as independent."""

    log_likelihood: float
    class_sites: Array  # [class] the expected number of sites, which is the derivative by the class's log weight
    frequencies: Array  # [state] through the state at the base alone
    times: Array  # [branch, category] by rate * length
    rate_matrix: Array  # [category, from, to]


def gradient(model: Model, values: Array, tree: Tree) -> Slope:
    """The log likelihood, and its derivatives by each slot of `values` and by each node's branch length.

    The derivatives of a simplex hold for changes that keep its sum.
    """
    parts = []
    for component in model.components:
        process = make_process(component, values)
        parts.append(chain_rule(component, values, process, tree, derivatives(component, process, tree)))
    return added(parts)


def chain_rule(component: Component, values: Array, process: Process, tree: Tree, found: Derivatives) -> Slope:
    """One component's part of the gradient."""
    by_value = np.zeros(len(values))
    _add_substitution(by_value, component, values, process, found)
    _add_rates(by_value, component, values, process, found.class_sites, tree.length[:-1] @ found.times)
    return found.log_likelihood, by_value, np.append(found.times @ process.rates, 0.0)


def added(parts: Iterable[Slope]) -> Slope:
    totals, by_value, by_length = zip(*parts, strict=True)
    return sum(totals), np.sum(by_value, axis=0), np.sum(by_length, axis=0)


def derivatives(component: Component, process: Process, tree: Tree) -> Derivatives:
    masks, weights, states = component.patterns.masks, component.patterns.weights, component.patterns.states
    transitions = process.transitions(tree.length[:-1])
    class_sites = np.zeros(len(process.rates) + 1)
    base_states = np.zeros(states)
    by_transition = np.zeros_like(transitions)
    sums = class_sites, base_states, by_transition

    total = 0.0
    step = max(PARTIAL_ENTRIES // (states * len(process.rates)), 128)
    for start in range(0, len(weights), step):
        counts = weights[start : start + step].astype(np.float64)
        logs = _two_passes(process, transitions, tree, masks[:, start : start + step], counts, *sums)
        total += float(logs @ counts)
    if component.coding:
        # The correction has the gradient of the unseen sites that would have come with the recorded ones.
        unseen = component.coding.unseen_patterns(tree.taxa, states)
        logs = np.logaddexp.reduce(class_log_likelihoods(process, unseen, tree))
        recordable = recordable_probability(process, tree, component.coding)
        unseen_counts = weights.sum() * np.exp(logs) / recordable
        _two_passes(process, transitions, tree, unseen, unseen_counts, *sums)
        total -= weights.sum() * np.log(recordable)
    by_time, by_matrix = through_exponential(process, tree, by_transition)
    return Derivatives(float(total), class_sites, base_states / process.frequencies, by_time, by_matrix)


def _two_passes(
    process: Process,
    transitions: Array,
    tree: Tree,
    masks: NDArray[np.uint32],
    counts: Array,
    class_sites: Array,
    base_states: Array,
    by_transition: Array,
) -> Array:
    """Add these patterns' part to the last three arrays, and return their log likelihoods."""
    states, parents, base = len(process.frequencies), tree.parent[:-1].tolist(), len(tree.parent) - 1
    below = {tip: tip_partial(row, states) for tip, row in enumerate(masks)}
    sent = []  # each node's partial, seen from the top of its branch
    log_scale = np.zeros((len(process.rates), len(counts)))
    for node, parent in enumerate(parents):
        sent.append(transitions[node] @ below[node])
        if parent in below:
            below[parent] = below[parent] * sent[node]
            log_scale += rescale(below[parent])
        else:
            below[parent] = sent[node]

    classes = join_classes(process, masks, below[base], log_scale)
    logs = np.logaddexp.reduce(classes)
    in_class = np.exp(classes - logs) * counts
    class_sites += in_class.sum(axis=1)

    # expected[node][category, state, pattern] is the expected number of sites in that category and state.
    expected = {base: _shared_out(in_class[:-1, None], process.frequencies[:, None] * below[base])}
    constant = process.frequencies[:, None] * tip_partial(np.bitwise_and.reduce(masks), states)
    base_states += expected[base].sum(axis=(0, 2)) + _shared_out(in_class[-1], constant).sum(axis=1)
    for node in reversed(range(base)):
        outside = expected[parents[node]] / (sent.pop() + TINY)
        by_transition[node] += outside @ below[node].mT
        if node >= len(masks):
            expected[node] = (transitions[node].mT @ outside) * below[node]
    return logs


def _shared_out(sites: Array, by_state: Array) -> Array:
    return sites * (by_state / (by_state.sum(axis=-2, keepdims=True) + TINY))


def through_exponential(process: Process, tree: Tree, by_transition: Array) -> tuple[Array, Array]:
    """From the derivative by P = exp(Q * time) to those by the time and by Q.

    In Q's eigenbasis, entry (a, b) of a change in Q is multiplied by the divided difference of exp(x * time) between
    eigenvalues a and b (Kalbfleisch and Lawless 1985, J. Am. Stat. Assoc. 80:863).
    """
    eigenvalues = process.eigenvalues
    times = np.multiply.outer(tree.length[:-1], process.rates)[..., None, None]  # [branch, category, 1, 1]
    in_eigenbasis = process.right.T @ by_transition @ process.left.T

    # With `larger` the larger of the two, the divided difference is exp(larger * time) * time * exprel(-gap * time),
    # in which nothing cancels as the gap closes.
    larger = np.maximum.outer(eigenvalues, eigenvalues)
    gap = np.abs(np.subtract.outer(eigenvalues, eigenvalues))
    decayed = in_eigenbasis * np.exp(larger * times)
    by_rotated_matrix = (decayed * times * exprel(-gap * times)).sum(axis=0)
    by_matrix = process.left.T @ by_rotated_matrix @ process.right.T

    # dP / dtime = Q P, which in that basis is diagonal: eigenvalue * exp(eigenvalue * time).
    by_time = np.diagonal(decayed, axis1=2, axis2=3) @ eigenvalues
    return by_time, by_matrix


def _add_substitution(out: Array, component: Component, values: Array, process: Process, found: Derivatives) -> None:
    """From the derivative by Q to those by the exchange rates and the frequencies.

    Off the diagonal, Q[i, j] = flow[i, j] / mean. There flow[i, j] = exchange[i, j] * frequencies[j], and mean is the
    sum of frequencies[i] * flow[i, j]. The diagonal makes each row sum to 0.
    """
    frequencies = process.frequencies
    states = len(frequencies)
    pairs = np.triu_indices(states, 1)
    exchange = np.zeros((states, states))
    exchange[pairs] = values[component.exchange]
    exchange += exchange.T
    mean = frequencies @ exchange @ frequencies

    # What an entry gains, the diagonal of its row loses.
    by_matrix = found.rate_matrix.sum(axis=0)
    by_off_diagonal = by_matrix - np.diag(by_matrix)[:, None]
    by_flow = by_off_diagonal / mean  # with the mean held still
    by_mean = -np.sum(by_flow * exchange * frequencies) / mean

    # One exchange rate stands at both [i, j] and [j, i], and several pairs may share its slot.
    by_exchange = (by_flow + by_mean * frequencies[:, None]) * frequencies
    np.add.at(out, component.exchange, (by_exchange + by_exchange.T)[pairs])

    through_flow = (by_flow * exchange).sum(axis=0)
    through_mean = 2 * by_mean * exchange @ frequencies
    out[component.frequencies :][:states] += through_flow + through_mean + found.frequencies


def _add_rates(
    out: Array, component: Component, values: Array, process: Process, class_sites: Array, by_rate: Array
) -> None:
    """From the derivatives by each category's rate and by each class's log weight to those by what sets them.

    Category k has the rate own[k] * relative / (1 - pinvar) and the weight w[k] * (1 - pinvar). Its own rate is a gamma
    mean, or share[k] / w[k]. The last class, of invariant sites, has the weight pinvar.
    """
    count = component.categories
    pinvar = process.pinvar
    by_log_weight = class_sites[:-1]
    by_log_rate = by_rate * process.rates
    if component.alpha != ABSENT:
        # The quantiles of a gamma have no closed derivative by the shape, so this one small factor is numerical.
        alpha = values[component.alpha]
        step = 1e-5 * alpha
        own_by_alpha = (gamma_rates(alpha + step, count) - gamma_rates(alpha - step, count)) / (2 * step)
        common_factor = process.rates.mean()  # since the gamma means average 1
        out[component.alpha] += by_rate @ own_by_alpha * common_factor
    if component.category_weights != ABSENT:
        weights = slice(component.category_weights, component.category_weights + count)
        shares = slice(component.category_shares, component.category_shares + count)
        out[weights] += (by_log_weight - by_log_rate) / values[weights]
        out[shares] += by_log_rate / values[shares]
    if pinvar > 0:
        through_invariant = class_sites[-1] / pinvar
        through_variable = (by_log_rate.sum() - by_log_weight.sum()) / (1 - pinvar)
        out[component.pinvar] += through_invariant + through_variable
    if component.rate_share != ABSENT:
        out[component.rate_share] += by_log_rate.sum() / values[component.rate_share]
