"""SPR and TBR guided by parsimony (after Zhang, Huelsenbeck & Ronquist 2020).

The subtree across the focus is pruned, and another branch is drawn for it by a step of slice sampling, for the weights
exp(-sharpness * changes added). A level is drawn above its present cost, and then one of the other branches at or below
that level. The search for them passes only branches that are within a margin of the level. So it stays near the focus,
unless the subtree fits far away too, and one that fits nowhere else costs no likelihood evaluation.

Given the level, the way back finds the same branches. So the ratio is the old place's weight over the new one's.
"""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import Generator, below, coin, uniform
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.unrooted.regraft import regraft
from phylomc.target.state import State
from phylomc.tree.linked import is_inner_branch, is_tip
from phylomc.tree.parsimony import CONSTRAINT_WEIGHT, own_cost, score_grafts, sets_from

# Parsimony predicts the likelihood better on some data than on others, so each proposal draws its own sharpness.
LEAST_SHARPNESS, GREATEST_SHARPNESS = 0.15, 2.5
MARGIN_CHANGES, MARGIN_SHARE = 2.0, 0.2  # the mean margin is so many changes, and such a share of the level


@kernel
def draw_sharpness(rng: Generator) -> float:
    return LEAST_SHARPNESS * (GREATEST_SHARPNESS / LEAST_SHARPNESS) ** uniform(rng)


@kernel
def list_branches(state: State, stem: int, subtree: int, sharpness: float) -> tuple[int, float]:
    """Draw a level, and have parsimony list the branches near it. Returns their number, and the level."""
    parsimony, rng = state.parsimony, state.rng
    level = own_cost(parsimony, state.tree, stem, subtree) - math.log(uniform(rng)) / sharpness
    margin = -math.log(uniform(rng)) * (MARGIN_CHANGES + MARGIN_SHARE * (level % CONSTRAINT_WEIGHT))
    return score_grafts(parsimony, state.tree, stem, subtree, level + margin), level


@kernel
def _draw_branch(state: State, stem: int, subtree: int, sharpness: float) -> int:
    """Its index among those that parsimony then lists, or 0 to stay."""
    rng, cost, others = state.rng, state.parsimony.cost, 0
    count, level = list_branches(state, stem, subtree, sharpness)
    for index in range(1, count):
        others += cost[index] <= level
    if not others:
        return 0
    index, skipped = 0, below(rng, others)
    while skipped >= 0:
        index += 1
        skipped -= cost[index] <= level
    return index


@kernel
def _relocate(state: State, stem: int, index: int, sharpness: float) -> float:
    """Returns the log ratio."""
    parsimony, rng = state.parsimony, state.rng
    if not index:
        return 0.0
    log_ratio = regraft(state.tree, stem, parsimony.exit_half[index], parsimony.target[index], coin(rng), rng)
    return log_ratio + sharpness * (parsimony.cost[index] - parsimony.cost[0])


@kernel
def propose_spr(state: State, _: int, step: float) -> float:
    stem = state.tree.focus
    if is_tip(state.tree, stem):
        return NO_MOVE
    sharpness = draw_sharpness(state.rng)
    index = _draw_branch(state, stem, state.tree.across[stem], sharpness)
    return _relocate(state, stem, index, sharpness) if index else NO_MOVE


@kernel
def propose_tbr(state: State, _: int, step: float) -> float:
    """Each end of the focus branch in turn. The way back takes them in the other order, which is as likely."""
    tree, sharpness = state.tree, draw_sharpness(state.rng)
    end = tree.focus if coin(state.rng) else tree.across[tree.focus]
    if not is_inner_branch(tree, end):
        return propose_spr(state, 0, step)
    first = _draw_branch(state, end, tree.across[end], sharpness)
    own_side = sets_from(state.parsimony, tree, first)  # all that the other end needs to know of it
    log_ratio = _relocate(state, end, first, sharpness)
    second = _draw_branch(state, tree.across[end], own_side, sharpness)
    log_ratio += _relocate(state, tree.across[end], second, sharpness)
    return log_ratio if first or second else NO_MOVE


CITATION = "Zhang, Huelsenbeck & Ronquist 2020"
PARSIMONY_SPR = Move("parsimony_spr", propose_spr, Acts.TOPOLOGY, weight=2.0, extra=0.2, citation=CITATION)
PARSIMONY_TBR = Move(
    "parsimony_tbr",
    propose_tbr,
    Acts.TOPOLOGY,
    weight=0.5,
    extra=0.03,
    citation=CITATION,
)
