"""Shift a block of parameters, together with the rate of its partitions, by a difference that the run has seen.

Parameters can have separate peaks too: on saturated sites, a much longer tree with other exchange rates and another
gamma shape may be tens of log units better. A leap is the way from the run's mean to a state of its scout, which can
cross to such a peak, or to one of its own, which follows a ridge between a partition's rate and its parameters.

The leap's sign is random, so it is symmetric on the unbounded scale. The ratio is the block's Jacobians, and that of
`multiply_rate`.
"""

from phylomc.approximations.blocks import read_block, write_block
from phylomc.compiled import Floats, kernel
from phylomc.compiled.random import below, coin
from phylomc.moves.adaptive.joint import multiply_rate, new_coordinates
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.target.state import State


@kernel
def propose(state: State, operand: int, step: float, coordinates: Floats) -> float:
    block = state.adaptation.blocks[operand]
    if len(block.leaps) == 0:
        return NO_MOVE
    leap, sign = block.leaps[below(state.rng, len(block.leaps))], 1.0 if coin(state.rng) else -1.0
    log_ratio = -read_block(block, state.values, 1.0, coordinates)
    for index in range(len(leap) - 1):
        coordinates[index] += sign * leap[index]
    write_block(block, coordinates, state.values)
    state.values_edited = True
    log_ratio += read_block(block, state.values, 1.0, coordinates)
    return log_ratio + multiply_rate(state, block, sign * leap[len(leap) - 1])


LEAP = Move(
    "leap",
    propose,
    Acts.BLOCK,
    weight=0.3,
    scratch=new_coordinates,
    whole_tree=True,
    all_partitions=True,
    is_irreducible=False,
    is_learnt=True,
)
