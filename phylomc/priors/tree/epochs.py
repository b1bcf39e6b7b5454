"""A parameter that shifts at given ages. Its values have successive slots, the youngest epoch's first."""

import numpy as np

from phylomc.compiled import Floats, Struct, kernel
from phylomc.models.kinds import Kind
from phylomc.models.model import ABSENT, Model
from phylomc.priors.dating import Dating


class Shifting(Struct):
    values: Floats  # the state's
    slot: int  # ABSENT, for a parameter that the model lacks and that counts as 0
    start: Floats  # the age at which each epoch begins


def new_shifting(kind: Kind, dating: Dating, model: Model, values: Floats) -> Shifting:
    start = np.array([0.0, *dating.shifts.get(kind.name, ())])
    return Shifting(values=values, slot=model.global_slots.get(kind.name, ABSENT), start=start)


@kernel
def epoch_of(start: Floats, age: float) -> int:
    low, high = 0, len(start)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if start[middle] <= age else (low, middle)
    return low


@kernel
def value_at(parameter: Shifting, age: float) -> float:
    return 0.0 if parameter.slot == ABSENT else parameter.values[parameter.slot + epoch_of(parameter.start, age)]
