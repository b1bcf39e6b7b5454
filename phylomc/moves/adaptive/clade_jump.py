"""Redraw one region of the tree from the conditional probabilities q(subsplit | context) that the run has learnt.

This extends the guided proposals of Höhna & Drummond (2012) to changes of any size, so one step can cross between
peaks that are several SPRs apart.

1. Take the clade behind the focus, if that lacks tip 0, and draw a subsplit of it. If that is its own, nothing changes,
   so a well resolved tree costs little.
2. Go on into the parts of the new subsplit. A part that the old tree lacks gets a subsplit drawn from q.
3. A part that the old tree has too has changed from context a to b. It keeps its subsplit s, and all below it, with
   probability q(s | b) / q(s | a), at most 1. Otherwise it gets one of the subsplits that b favours, in proportion to
   q(. | b) - q(. | a). That is a maximal coupling: going from s to t and going back stand as q(t | b) to q(s | a).
4. Draw the lengths of the new branches. Those that both trees have keep their standard scores.

So each clade that is reached, kept or not, gives the ratio a factor q(old) / q(new). The others are the densities of
the lost branches over those of the new, and the Jacobian of the shifted ones.
"""

import math

import numpy as np

from phylomc.approximations.clade_table import (
    UNKNOWN,
    CladeTable,
    branch_moments,
    draw_subsplit,
    subsplit_probability,
)
from phylomc.approximations.lookup import faces_first_tip, half_with, look_up
from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import coin, normal, uniform
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.target.state import State
from phylomc.tree.linked import children, join, siblings

LOST, REDRAWN, KEPT = 0, 1, 2  # the fate of an old clade
ROUNDING = 1e-15  # contexts that differ by no more than this have no subsplit to trade


class Region(Struct):
    """The move's scratch."""

    old: Ints  # half-edges of the nodes that are rebuilt
    new: Ints  # subsplits that replace them
    fate: Ints  # for each half-edge, what becomes of its clade; LOST between calls
    fated: Ints  # the half-edges with another fate
    fated_count: int = 0
    score: Floats  # for each half-edge, the standard score of its length


def new_region(state: State) -> Region:
    halves = len(state.tree.across)
    old, new, fate, fated = np.zeros((4, halves), np.int64)
    return Region(old=old, new=new, fate=fate, fated=fated, score=np.zeros(halves))


@kernel
def _set_fate(region: Region, half: int, fate: int) -> None:
    region.fate[half], region.fated[region.fated_count] = fate, half
    region.fated_count += 1


@kernel
def forget_fates(region: Region) -> None:
    while region.fated_count:
        region.fated_count -= 1
        region.fate[region.fated[region.fated_count]] = LOST


@kernel
def subsplit_chance(table: CladeTable, context: int, subsplit: int) -> float:
    """Tips and unknown subsplits are never changed, and count as certain."""
    return 1.0 if subsplit == UNKNOWN else subsplit_probability(table, context, subsplit)


@kernel
def _couple(state: State, half: int, context: int) -> int:
    """The subsplit of an old clade in its new context."""
    table, found, rng = state.adaptation.clades, state.lookup, state.rng
    subsplit, old_context = found.subsplit[half], found.context[half]
    if (
        uniform(rng) * subsplit_chance(table, old_context, subsplit)
        <= subsplit_chance(table, context, subsplit) + ROUNDING
    ):
        return subsplit
    while True:
        subsplit = draw_subsplit(table, found.clade[half], context, rng)
        before = subsplit_probability(table, old_context, subsplit)
        if uniform(rng) * subsplit_probability(table, context, subsplit) > before:
            return subsplit


@kernel
def draw_region(state: State, region: Region, top: int) -> int:
    """List the new subsplits, parents first, and note the fates of old clades. Returns their number, which may be 0."""
    table, found = state.adaptation.clades, state.lookup
    if found.subsplit[top] == UNKNOWN:
        return 0
    region.new[0] = draw_subsplit(table, found.clade[top], found.context[top], state.rng)
    if region.new[0] == found.subsplit[top]:
        return 0
    _set_fate(region, top, REDRAWN)
    count, done = 1, 0
    while done < count:
        for context in range(2 * region.new[done], 2 * region.new[done] + 2):
            half = half_with(found, table.parts[context])
            if half == UNKNOWN:
                region.new[count] = draw_subsplit(table, table.parts[context], context, state.rng)
            else:
                region.new[count] = _couple(state, half, context)
                _set_fate(region, half, KEPT if region.new[count] == found.subsplit[half] else REDRAWN)
            count += half == UNKNOWN or region.fate[half] == REDRAWN
        done += 1
    return count


@kernel
def _read_clade(state: State, region: Region, half: int) -> float:
    """Note the standard score of its branch. Returns its part of the log ratio."""
    table, found, root = state.adaptation.clades, state.lookup, state.tree.length[half] ** (1.0 / 3.0)
    mean, spread = branch_moments(table, found.clade[half], found.context[half], found.subsplit[half])
    score = region.score[half] = (root - mean) / spread
    probability = subsplit_chance(table, found.context[half], found.subsplit[half])
    log_density = -0.5 * score * score if region.fate[half] == LOST else 0.0
    return log_density + math.log(probability / (root * root * spread))


@kernel
def _write_clade(state: State, region: Region, half: int, above: int, clade: int, context: int, subsplit: int) -> float:
    """The reverse of `_read_clade`, which joins the clade's branch from `half` to `above`."""
    table, old_half = state.adaptation.clades, half_with(state.lookup, clade)
    mean, spread = branch_moments(table, clade, context, subsplit)
    score = normal(state.rng) if old_half == UNKNOWN else region.score[old_half]
    root, probability = mean + spread * score, subsplit_chance(table, context, subsplit)
    if root <= 0.0:
        return NO_MOVE
    join(state.tree, half, above, root * root * root)
    log_density = -0.5 * score * score if old_half == UNKNOWN else 0.0
    return -log_density - math.log(probability / (root * root * spread))


@kernel
def _read_region(state: State, region: Region, top: int, count: int) -> float:
    """List the old nodes, and sum `_read_clade` over the region."""
    found = state.lookup
    region.old[0], listed = top, 1
    log_ratio = _read_clade(state, region, top)
    for index in range(count):
        if found.subsplit[region.old[index]] == UNKNOWN:  # there is no way back to it
            return NO_MOVE
        for child in children(state.tree, region.old[index]):
            log_ratio += _read_clade(state, region, child)
            if region.fate[child] != KEPT:
                region.old[listed] = child
                listed += 1
    return log_ratio


@kernel
def _write_region(state: State, region: Region, top: int, count: int) -> float:
    """Build the new subsplits from the old nodes, and sum `_write_clade`."""
    tree, table, found = state.tree, state.adaptation.clades, state.lookup
    clade, context = found.clade[top], found.context[top]
    log_ratio = _write_clade(state, region, top, tree.across[top], clade, context, region.new[0])
    used = 1
    for index in range(count):
        slots, flip = siblings(tree, region.old[index]), int(coin(state.rng))
        for side in range(2):
            context = 2 * region.new[index] + side
            half = half_with(found, table.parts[context])
            if half != UNKNOWN and region.fate[half] == KEPT:
                subsplit = found.subsplit[half]
            else:
                half, subsplit = region.old[used], region.new[used]
                used += 1
            above = slots[side ^ flip]
            log_ratio += _write_clade(state, region, half, above, table.parts[context], context, subsplit)
    return log_ratio


@kernel
def propose(state: State, _: int, step: float, region: Region) -> float:
    table, found, top = state.adaptation.clades, state.lookup, state.tree.focus
    look_up(found, state.tree, table)
    count = draw_region(state, region, top) if faces_first_tip(found, state.tree, top) else 0
    if not count:
        return NO_MOVE
    log_ratio = _read_region(state, region, top, count)
    if log_ratio > NO_MOVE:
        log_ratio += _write_region(state, region, top, count)
    forget_fates(region)
    return log_ratio


CLADE_JUMP = Move(
    "clade_jump",
    propose,
    Acts.TOPOLOGY,
    weight=2.0,
    scratch=new_region,
    extra=1.5,
    is_irreducible=False,
    is_learnt=True,
    citation="Höhna & Drummond 2012; Zhang & Matsen 2018",
)
