"""Nearest-neighbour interchange: swap one subtree from each end of the inner branch at the focus.

The same two slots swap back, so the ratio is 1. It is seldom tried across a branch with many substitutions, where it
all but always fails. That branch keeps its length, so the way back has the same chance.
"""

from phylomc.compiled import kernel
from phylomc.compiled.random import uniform
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.unrooted.regraft import either_sibling
from phylomc.target.state import State
from phylomc.tree.edits import exchange
from phylomc.tree.linked import is_inner_branch

FEW_SUBSTITUTIONS = 3.0  # with more, the chance of trying falls in proportion
LEAST_CHANCE = 0.02


@kernel
def propose(state: State, _: int, step: float) -> float:
    tree, rng = state.tree, state.rng
    if not is_inner_branch(tree, tree.focus):
        return NO_MOVE
    draw = uniform(rng)
    if draw > LEAST_CHANCE and draw * tree.length[tree.focus] * state.sites > FEW_SUBSTITUTIONS:
        return NO_MOVE
    exchange(tree, either_sibling(tree, tree.focus, rng), either_sibling(tree, tree.across[tree.focus], rng))
    return 0.0


NNI = Move("nni", propose, Acts.TOPOLOGY, weight=80.0)
