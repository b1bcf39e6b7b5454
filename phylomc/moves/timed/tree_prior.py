"""Moves on the parameters of a time tree's prior, which cost no pruning."""

from phylomc.compiled import Floats, kernel
from phylomc.compiled.random import bactrian
from phylomc.models.transforms import from_coordinates, to_coordinates
from phylomc.moves.adaptive.joint import JOINT, new_coordinates, redraw
from phylomc.moves.move import Acts, Move, Step
from phylomc.target.state import State, slots_of


@kernel
def multiply(state: State, parameter: int, step: float, coordinates: Floats) -> float:
    """A factor on a value, or on the odds of a proportion: a turnover may be 0.9999, and a fossil fraction 1e-7.

    The step is symmetric in the parameter's coordinate, so the ratio is that of the Jacobians.
    """
    support, parts = state.spans.support[parameter], state.values[slots_of(state.spans, parameter)]
    old = to_coordinates(support, parts, coordinates, 0.0)
    coordinates[0] += step * bactrian(state.rng)
    from_coordinates(support, coordinates, parts)
    state.values_edited = True
    return to_coordinates(support, parts, coordinates, -old)


@kernel
def move_together(state: State, _: int, step: float, coordinates: Floats) -> float:
    """As `joint` does. The data fix little more than some products of the rates of birth, death and fossilisation."""
    return redraw(state, state.adaptation.tree_block, step, coordinates, False)


PRIOR_MULTIPLIER = Move(
    "prior_multiplier",
    multiply,
    Acts.PARAMETER,
    weight=2.0,
    step=Step(0.2, 1e-14, 1e14),  # a growth rate has any unit
    scratch=new_coordinates,
    whole_tree=True,
)
PRIOR_JOINT = Move(
    "prior_joint",
    move_together,
    Acts.TREE_PRIOR,
    weight=6.0,
    step=JOINT.step,
    scratch=new_coordinates,
    whole_tree=True,
    is_irreducible=False,
    is_learnt=True,
    citation=JOINT.citation,
)
