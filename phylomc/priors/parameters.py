"""The priors on a model's parameters in compiled form."""

import math
from collections.abc import Sequence

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.models.kinds import Support
from phylomc.models.model import ABSENT, Model
from phylomc.priors import Prior, Slot, dirichlet
from phylomc.priors.families import encode, scalar_log_density

DIRICHLET = -1
# Past these, sums and products of values could overflow, or round to 0.
SMALLEST_POSITIVE = 1e-100
LARGEST = 1e100


class ParameterPriors(Struct):
    first_temporal: int  # those come last
    start: Ints  # of each parameter among the values
    size: Ints
    floor: Floats  # each of its parts must be above this
    family: Ints  # DIRICHLET, or a number from `encode`
    constant: Floats  # [parameter, argument]
    source: Ints  # [parameter, argument]: the slot that holds it, or ABSENT if it is the constant
    offset: Floats
    concentration: Floats  # for each slot of a simplex


def compile_parameter_priors(priors: Sequence[Prior], model: Model) -> ParameterPriors:
    parameters = model.parameters
    family = np.full(len(parameters), DIRICHLET)
    constant = np.zeros((len(parameters), 2))
    source = np.full((len(parameters), 2), ABSENT)
    concentration = np.zeros(len(model.values))
    for index, (parameter, prior) in enumerate(zip(parameters, priors, strict=True)):
        if prior.family == "dirichlet":
            concentration[parameter.slots] = prior.constants
            continue
        family[index], *constant[index] = encode(prior.given(model.values))
        for position, argument in enumerate(prior.arguments):
            if isinstance(argument, Slot):
                source[index, position] = argument.index
    return ParameterPriors(
        first_temporal=sum(not parameter.declaration.is_temporal for parameter in parameters),
        start=np.array([parameter.start for parameter in parameters], np.int64),
        size=np.array([parameter.size for parameter in parameters], np.int64),
        floor=np.array([-LARGEST if each.support == Support.REAL else SMALLEST_POSITIVE for each in parameters]),
        family=family,
        constant=constant,
        source=source,
        offset=np.array([prior.offset for prior in priors], np.float64),
        concentration=concentration,
    )


@kernel
def _argument(priors: ParameterPriors, values: Floats, parameter: int, position: int) -> float:
    slot = priors.source[parameter, position]
    return priors.constant[parameter, position] if slot == ABSENT else values[slot]


@kernel
def values_log_density(priors: ParameterPriors, values: Floats) -> float:
    return _log_density(priors, values, len(priors.start))


@kernel
def block_log_density(priors: ParameterPriors, values: Floats) -> float:
    """Without the temporal parameters."""
    return _log_density(priors, values, priors.first_temporal)


@kernel
def _log_density(priors: ParameterPriors, values: Floats, count: int) -> float:
    result = 0.0
    for parameter in range(count):
        start = priors.start[parameter]
        end = start + priors.size[parameter]
        for slot in range(start, end):
            if not priors.floor[parameter] < values[slot] < LARGEST:
                return -math.inf
        if priors.family[parameter] == DIRICHLET:
            result += dirichlet.log_density(values[start:end], priors.concentration[start:end])
        else:
            first = _argument(priors, values, parameter, 0)
            second = _argument(priors, values, parameter, 1)
            excess = values[start] - priors.offset[parameter]
            result += scalar_log_density(priors.family[parameter], excess, first, second)
    return result
