"""Names for a model's free values that follow neither the order of its slots nor the wording of its columns.

They are stored in run folders, so they must never change.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from phylomc.models.model import Model, Parameter

FreeSlots = Mapping[str, Sequence[int]]  # for each parameter's key, its first slot and its size


def parameter_key(model: Model, parameter: Parameter) -> str:
    """Its kind, and where each partition may have its own, the first that uses it, or else its number: kappa.2."""
    if parameter.declaration.is_linkable and model.components[-1].partition > 0:
        return f"{parameter.kind}.{min(parameter.partitions) + 1}"
    return f"{parameter.kind}.{parameter.number}" if parameter.number else parameter.kind


def free_slots(model: Model) -> FreeSlots:
    return {parameter_key(model, parameter): (parameter.start, parameter.size) for parameter in model.parameters}


def values_by_key(stored: NDArray[np.float64], stored_slots: FreeSlots, model: Model) -> NDArray[np.float64]:
    """From stored[..., slot] in another layout to the model's own. The fixed values are the model's."""
    values = np.tile(model.values, (*stored.shape[:-1], 1))
    for key, (start, size) in free_slots(model).items():
        stored_start, _ = stored_slots[key]
        values[..., start : start + size] = stored[..., stored_start : stored_start + size]
    return values
