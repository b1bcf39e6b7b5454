"""Draw the length at the focus anew, from what the run has learnt of that branch in its present surroundings.

With z the standard score of its cube root, z' = sqrt(1 - step ** 2) z + step * noise, which is reversible for the
standard normal. So the ratio is the normal density at z over that at z', times the squared ratio of the roots.
"""

import math

from phylomc.approximations.clade_table import UNKNOWN, branch_moments
from phylomc.approximations.lookup import faces_first_tip, look_up
from phylomc.compiled import kernel
from phylomc.compiled.random import normal
from phylomc.moves.move import NO_MOVE, Acts, Move, Step
from phylomc.target.state import State
from phylomc.tree.linked import set_length


@kernel
def propose(state: State, _: int, step: float) -> float:
    tree, table, found = state.tree, state.adaptation.clades, state.lookup
    look_up(found, tree, table)
    half = tree.focus if faces_first_tip(found, tree, tree.focus) else tree.across[tree.focus]
    if found.clade[half] == UNKNOWN or len(table.share) == 0:
        return NO_MOVE
    mean, spread = branch_moments(table, found.clade[half], found.context[half], found.subsplit[half])
    root = tree.length[half] ** (1.0 / 3.0)
    score = (root - mean) / spread
    new_score = math.sqrt(1.0 - step * step) * score + step * normal(state.rng)
    new_root = mean + spread * new_score
    if new_root <= 0.0:
        return NO_MOVE
    set_length(tree, half, new_root * new_root * new_root)
    return 0.5 * (new_score * new_score - score * score) + 2.0 * math.log(new_root / root)


BRANCH_DRAW = Move(
    "branch_draw",
    propose,
    Acts.LENGTHS,
    weight=25.0,
    step=Step(1.0, 0.01, 1.0, acceptance=0.4),
    is_irreducible=False,
    is_learnt=True,
)
