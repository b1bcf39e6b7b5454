"""Moves on the length of the branch at the focus, and on the length of the tree."""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import bactrian
from phylomc.moves.move import Acts, Move, Step
from phylomc.target.state import State
from phylomc.target.tree_model import scale_tree
from phylomc.tree.linked import set_length


@kernel
def multiply_branch(state: State, _: int, step: float) -> float:
    """Symmetric in the log of the length, so the ratio is the factor."""
    tree, log_factor = state.tree, step * bactrian(state.rng)
    set_length(tree, tree.focus, tree.length[tree.focus] * math.exp(log_factor))
    return log_factor


@kernel
def slide_branch(state: State, _: int, step: float) -> float:
    """Symmetric in the square root of the length, reflected at 0, so the ratio is that of the roots.

    A count of substitutions has the same spread on this scale whatever its mean, so one step suits all branches.
    """
    tree = state.tree
    root = math.sqrt(tree.length[tree.focus])
    new_root = abs(root + step * bactrian(state.rng))
    set_length(tree, tree.focus, new_root * new_root)
    return math.log(new_root / root)


@kernel
def multiply_tree(state: State, _: int, step: float) -> float:
    """The ratio is the factor, once for each branch."""
    return scale_tree(state.tree_model, math.exp(step * bactrian(state.rng)))


BRANCH_MULTIPLIER = Move("branch_multiplier", multiply_branch, Acts.LENGTHS, weight=1.0, step=Step(0.5, 1e-4, 5.0))
BRANCH_WINDOW = Move("branch_window", slide_branch, Acts.LENGTHS, weight=6.0, step=Step(0.03, 1e-5, 3.0))
TREE_MULTIPLIER = Move(
    "tree_multiplier",
    multiply_tree,
    Acts.LENGTHS,
    weight=0.3,
    step=Step(0.1, 1e-4, 5.0),
    whole_tree=True,
    is_irreducible=False,
)
