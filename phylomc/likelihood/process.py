"""A component's substitution process in compiled form: from the model's values to transition matrices."""

import math

import numpy as np
from numpy.typing import DTypeLike

from phylomc.compiled import Floats, Ints, Reals, Struct, inline, kernel
from phylomc.compiled.quads import QUAD
from phylomc.compiled.simd import (
    Vector,
    aligned_zeros,
    broadcast,
    constant,
    lanes,
    lanes_of,
    load,
    maximum,
    multiply_add,
    power_of_two,
    store,
)
from phylomc.likelihood.eigen import diagonalise
from phylomc.likelihood.gamma_rates import gamma_rates
from phylomc.likelihood.kernels import LOG_2
from phylomc.likelihood.uniformisation import Uniformised, exponentiate, new_uniformised, uniformise
from phylomc.models.model import ABSENT, Component
from phylomc.models.process import MOST_STIFFNESS

# Probabilities are kept above these, far below any that matters, so that no partial is all zeros or denormal.
FLOORS = {"float32": 1e-12, "float64": 1e-100}
ROUNDER = 1.5 * 2**52  # adding it leaves no room for a fraction


class Process(Struct):
    """The slots are those of `Component`."""

    states: int
    exchange: Ints
    frequencies: int
    alpha: int
    pinvar: int
    category_weights: int
    category_shares: int
    rate_share: int
    site_fraction: float

    has_equal_rates: bool = False  # of exchange, as under JC69, F81 and Mk
    is_stiff: bool = False  # if so, `uniformised` stands in for the eigenvectors
    uniformised: Uniformised
    slots: Ints
    seen: Floats  # the values that the rest was worked out from
    matrix: Floats  # of rates; then made symmetric; then its eigenvalues, on the diagonal
    vectors: Floats  # its eigenvectors
    projections: Floats  # [eigenvalue, row, row]: the rate matrix is their sum, each times its eigenvalue
    identity: Floats  # [row, row], as is the next; both are zero in the padding
    floor: Floats
    gamma: Floats
    rates: Floats  # of each category, with every factor applied
    weights: Floats  # of each category, less the invariant sites
    slopes: Floats  # [category][eigenvalue]: the one's rate times the other, padded to whole vectors
    decay: Floats  # scratch, beside them


def padded_rows(component: Component) -> int:
    """Its states, filled up to whole quads."""
    return component.patterns.states + -component.patterns.states % QUAD


def new_process(component: Component, values: int, dtype: DTypeLike) -> Process:
    states, slopes = component.patterns.states, component.categories * component.patterns.states
    rows = padded_rows(component)
    padding = (0, rows - states)
    return Process(
        states=states,
        exchange=np.ascontiguousarray(component.exchange, np.int64),
        frequencies=component.frequencies,
        alpha=component.alpha,
        pinvar=component.pinvar,
        category_weights=component.category_weights,
        category_shares=component.category_shares,
        rate_share=component.rate_share,
        site_fraction=component.site_fraction,
        slots=component.slots(),
        seen=np.full(values, np.nan),
        uniformised=new_uniformised(states),
        matrix=np.zeros((states, states)),
        vectors=np.zeros((states, states)),
        projections=aligned_zeros(states * rows * rows, np.float64).reshape(states, rows, rows),
        identity=np.pad(np.eye(states), padding),
        floor=np.pad(np.full((states, states), FLOORS[np.dtype(dtype).name]), padding),
        gamma=np.ones(component.categories),
        rates=np.ones(component.categories),
        weights=np.ones(component.categories),
        slopes=np.zeros(slopes + -slopes % lanes_of(np.float64)),
        decay=np.zeros(slopes + -slopes % lanes_of(np.float64)),
    )


@kernel
def _differs(process: Process, values: Floats, slots: Ints) -> bool:
    for slot in slots:  # noqa: SIM110 - compiled code has no generators
        if values[slot] != process.seen[slot]:
            return True
    return False


@kernel
def fill_matrix(process: Process, values: Floats, frequencies: Floats) -> None:
    states, matrix = process.states, process.matrix
    for i in range(states):
        matrix[i, i] = 0.0
    mean_rate, pair = 0.0, 0
    for i in range(states):
        for j in range(i + 1, states):
            rate = values[process.exchange[pair]]
            pair += 1
            matrix[i, j], matrix[j, i] = rate * frequencies[j], rate * frequencies[i]
            matrix[i, i] -= matrix[i, j]
            matrix[j, j] -= matrix[j, i]
            mean_rate += 2.0 * frequencies[i] * matrix[i, j]
    for i in range(states):
        for j in range(states):
            matrix[i, j] /= mean_rate


@kernel
def _classify(process: Process, values: Floats, frequencies: Floats) -> None:
    """A rate of 0 leaves eigenvectors an error of about 1e-16, which single precision's floor hides."""
    hides_zeros = process.floor[0, 0] > 1e-16
    slowest, fastest, rarest, process.has_equal_rates = math.inf, 0.0, 1.0, True
    for slot in process.exchange:
        process.has_equal_rates &= values[slot] == values[process.exchange[0]]
        if values[slot] > 0.0 or not hides_zeros:
            slowest, fastest = min(slowest, values[slot]), max(fastest, values[slot])
    for frequency in frequencies:
        rarest = min(rarest, frequency)
    process.is_stiff = fastest > MOST_STIFFNESS * slowest * rarest


@kernel
def decompose(process: Process, frequencies: Floats) -> None:
    states, matrix, vectors = process.states, process.matrix, process.vectors
    for i in range(states):
        for j in range(i + 1, states):
            matrix[i, j] = matrix[j, i] = matrix[i, j] * math.sqrt(frequencies[i] / frequencies[j])
    diagonalise(matrix, vectors)
    stationary = 0
    for i in range(states):
        if matrix[i, i] > matrix[stationary, stationary]:
            stationary = i
        for j in range(states):
            ratio = math.sqrt(frequencies[j] / frequencies[i])
            for k in range(states):
                process.projections[k, i, j] = vectors[i, k] * vectors[j, k] * ratio
    matrix[stationary, stationary] = 0.0  # rounding leaves it beside 0


@kernel
def _set_matrix(process: Process, values: Floats) -> None:
    frequencies = values[process.frequencies : process.frequencies + process.states]
    fill_matrix(process, values, frequencies)
    _classify(process, values, frequencies)
    if process.is_stiff:
        uniformise(process.uniformised, process.matrix)
    else:
        decompose(process, frequencies)


@kernel
def _set_categories(process: Process, values: Floats) -> None:
    if process.alpha != ABSENT and values[process.alpha] != process.seen[process.alpha]:
        gamma_rates(values[process.alpha], process.gamma)
    variable = 1.0 if process.pinvar == ABSENT else 1.0 - values[process.pinvar]
    relative = 1.0 if process.rate_share == ABSENT else values[process.rate_share] / process.site_fraction
    for category in range(len(process.rates)):
        weight, rate = 1.0 / len(process.rates), process.gamma[category]
        if process.category_weights != ABSENT:
            weight = values[process.category_weights + category]
            rate = values[process.category_shares + category] / weight
        process.weights[category] = weight * variable
        process.rates[category] = rate * relative / variable
        for k in range(process.states):
            process.slopes[category * process.states + k] = process.matrix[k, k] * process.rates[category]


@kernel
def follow_values(process: Process, values: Floats) -> bool:
    """Bring the process up to date. Returns whether anything changed."""
    if not _differs(process, values, process.slots):
        return False
    new_matrix = _differs(process, values, process.exchange)
    for slot in range(process.frequencies, process.frequencies + process.states):
        new_matrix |= values[slot] != process.seen[slot]
    if new_matrix:
        _set_matrix(process, values)
    _set_categories(process, values)
    for slot in process.slots:
        process.seen[slot] = values[slot]
    return True


@kernel
def write_simple_matrices(process: Process, length: float, matrices: Reals, at: int) -> None:
    """With equal rates a state is either kept, or drawn anew from the frequencies, which halves the work of pruning.

    For up to four states, write the chance of drawing each, and then that of keeping the old one.
    """
    frequencies = process.seen[process.frequencies : process.frequencies + process.states]
    changing = earlier = 0.0  # the chance that two draws differ
    for frequency in frequencies:
        changing += 2.0 * earlier * frequency
        earlier += frequency
    for rate in process.rates:
        draws = rate * length / changing
        redrawn = -math.expm1(-draws)
        for state in range(4):
            matrices[at + state] = (
                max(redrawn * frequencies[state], process.floor[0, 0]) if state < process.states else 0
            )
        matrices[at + 4] = 1.0 - redrawn if redrawn < 0.999 else max(math.exp(-draws), process.floor[0, 0])
        at += 16


@inline
def expm1(x: Vector) -> Vector:
    """exp(x) - 1 for x <= 0, to full precision: a power of two, and a Taylor series for what is left."""
    x, one, rounder = maximum(constant(x, -700.0), x), constant(x, 1.0), constant(x, ROUNDER)
    whole = x * constant(x, 1.0 / LOG_2) + rounder - rounder
    rest, series, power = multiply_add(whole, constant(x, -LOG_2), x), one, power_of_two(whole)
    for term in range(12):
        series = multiply_add(rest * constant(x, 1.0 / (13 - term)), series, one)
    return multiply_add(power, rest * series, power - one)


@kernel
def _write_stiff_matrices(process: Process, length: float, matrices: Reals, at: int) -> None:
    rows, result = len(process.floor), process.uniformised.result
    for rate in process.rates:
        exponentiate(process.uniformised, rate * length)
        for i in range(rows):
            for j in range(rows):
                is_padding = max(i, j) >= process.states
                matrices[at + i * rows + j] = 0.0 if is_padding else max(result[i, j], process.floor[i, j])
        at += rows * rows


@kernel
def write_matrices(process: Process, length: float, matrices: Reals, at: int) -> None:
    """Each category's transition probabilities, as I + the sum of expm1(...) * projection: exact on short branches."""
    if process.is_stiff:
        _write_stiff_matrices(process, length, matrices, at)
        return
    states, projections, decay, size = process.states, process.projections, process.decay, process.identity.size
    for first in range(0, len(decay), lanes(decay)):
        store(decay, first, expm1(load(process.slopes, first) * constant(decay, length)))
    for first in range(0, size, lanes(decay)):
        for category in range(len(process.rates)):
            sums = constant(decay, 0.0)
            for k in range(states):
                sums = multiply_add(broadcast(decay, category * states + k), load(projections, k * size + first), sums)
            sums = maximum(load(process.floor, first), sums + load(process.identity, first))
            store(matrices, at + category * size + first, sums)
