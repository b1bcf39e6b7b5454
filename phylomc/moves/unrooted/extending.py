"""Extending SPR and TBR (Lakner et al. 2008): the end of the focus branch takes a random walk, and is grafted there.

The walk never turns back, and after each node it goes on with probability one half. It fails if it would go on past a
tip. A walk past k nodes then has the same probability in both directions, and only the lengths enter the ratio.
"""

from phylomc.compiled import kernel
from phylomc.compiled.random import coin
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.unrooted.regraft import either_sibling, regraft
from phylomc.target.state import State
from phylomc.tree.linked import is_tip


@kernel
def _walk(state: State, stem: int) -> float:
    tree, rng = state.tree, state.rng
    if is_tip(tree, stem):
        return NO_MOVE
    exit_half = either_sibling(tree, stem, rng)
    target = tree.across[exit_half]
    while not is_tip(tree, target):
        target = tree.across[either_sibling(tree, target, rng)]
        if coin(rng):
            return regraft(tree, stem, exit_half, target, coin(rng), rng)
    return NO_MOVE


@kernel
def propose_spr(state: State, _: int, step: float) -> float:
    return _walk(state, state.tree.focus)


@kernel
def propose_tbr(state: State, _: int, step: float) -> float:
    """Both ends walk. They stay on their own sides of the branch, so the order does not matter."""
    return _walk(state, state.tree.focus) + _walk(state, state.tree.across[state.tree.focus])


SPR = Move("spr", propose_spr, Acts.TOPOLOGY, weight=2.0, citation="Lakner et al. 2008")
TBR = Move("tbr", propose_tbr, Acts.TOPOLOGY, weight=0.5, is_irreducible=False, citation="Lakner et al. 2008")
