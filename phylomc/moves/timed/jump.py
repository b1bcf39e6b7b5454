"""`clade_jump` on a time tree: the region below the focus gets new subsplits, and its nodes new ages.

The subsplits are drawn as on an unrooted tree. The ages follow, parents first, each between its parent's and that of
the oldest clade that is kept below it. An age has a logistic distribution, cut off there, that pools what the run has
learnt of the durations of its own branch and of its kept children's. The root keeps its age. A new clade's rates are
drawn from the clocks' priors; those of a clade that both trees have follow its duration.

So the ratio is the density of the old region, drawn in that way, over that of the new. A region with a sampled ancestor
is left alone, and none is made.
"""

import math

import numpy as np

from phylomc.approximations.clade_table import UNKNOWN, branch_moments
from phylomc.approximations.lookup import half_with
from phylomc.approximations.timed_lookup import look_up_timed
from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import coin, uniform
from phylomc.moves.adaptive.clade_jump import (
    CLADE_JUMP,
    KEPT,
    LOST,
    Region,
    draw_region,
    forget_fates,
    new_region,
    subsplit_chance,
)
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.timed.holding import chooses_to_hold, follow_duration
from phylomc.priors.clocks import draw_log_rate, rate_log_density
from phylomc.target.state import State
from phylomc.tree.timed import attach, clock_count, duration, is_fork, set_age, set_log_rate

LOGISTIC_SCALE = 0.65  # for a deviation of 1: a little wider, as the branches' durations are not independent
FARTHEST = 30.0  # in scales, from the middle to a bound


class TimedRegion(Struct):
    """The move's scratch."""

    region: Region
    rebuilt: Ints  # the nodes of the new region, parents first
    clade: Ints  # with the next two, for each node in or just below the region, in the tree that is being read
    context: Ints
    subsplit: Ints
    floor: Floats  # the age of the oldest kept clade at or below each of those
    old_duration: Floats


def new_timed_region(state: State) -> TimedRegion:
    rebuilt, clade, context, subsplit = np.zeros((4, len(state.timed.tree.age)), np.int64)
    floor, old_duration = np.zeros((2, len(clade)))
    return TimedRegion(
        region=new_region(state),
        rebuilt=rebuilt,
        clade=clade,
        context=context,
        subsplit=subsplit,
        floor=floor,
        old_duration=old_duration,
    )


@kernel
def _describe(state: State, work: TimedRegion, node: int, clade: int, context: int, subsplit: int) -> float:
    """Returns the log chance of that subsplit."""
    work.clade[node], work.context[node], work.subsplit[node] = clade, context, subsplit
    work.floor[node] = state.timed.tree.age[node]
    return math.log(subsplit_chance(state.adaptation.clades, context, subsplit))


@kernel
def _describe_old(state: State, work: TimedRegion, node: int) -> float:
    found = state.lookup
    work.old_duration[node] = duration(state.timed.tree, node)
    return _describe(state, work, node, found.clade[node], found.context[node], found.subsplit[node])


@kernel
def _learnt_duration(state: State, work: TimedRegion, node: int) -> tuple[float, float]:
    """Its mean and precision, from the normal distribution of its cube root."""
    root, spread = branch_moments(state.adaptation.clades, work.clade[node], work.context[node], work.subsplit[node])
    square, variance = root * root, spread * spread
    of_cube = variance * (9.0 * square * (square + 4.0 * variance) + 15.0 * variance * variance)
    return root * (square + 3.0 * variance), 1.0 / of_cube


@kernel
def _age_distribution(state: State, work: TimedRegion, node: int) -> tuple[float, float]:
    """Its middle and scale."""
    tree = state.timed.tree
    high = tree.age[tree.parent[node]]
    mean, precision = _learnt_duration(state, work, node)
    weighted = (high - mean) * precision
    for child in (tree.child[node, 0], tree.child[node, 1]):
        if work.region.fate[child] == KEPT:
            mean, own = _learnt_duration(state, work, child)
            weighted, precision = weighted + (tree.age[child] + mean) * own, precision + own
    room = high - work.floor[node]
    scale = max(LOGISTIC_SCALE / math.sqrt(precision), room / FARTHEST)
    return min(max(weighted / precision, work.floor[node]), high), scale


@kernel
def _logistic(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x))


@kernel
def _age_log_density(state: State, work: TimedRegion, node: int, is_drawn: bool) -> float:
    """Of the node's age, which is drawn first if `is_drawn`. It is -inf if there is no room for one."""
    tree = state.timed.tree
    low, high = work.floor[node], tree.age[tree.parent[node]]
    if not low < high:
        return NO_MOVE
    middle, scale = _age_distribution(state, work, node)
    first, last = _logistic((low - middle) / scale), _logistic((high - middle) / scale)
    if is_drawn:
        point = first + (last - first) * uniform(state.rng)
        set_age(tree, node, middle + scale * math.log(point / (1.0 - point)))
    if not (low < tree.age[node] < high and first < last):
        return NO_MOVE
    score = abs(tree.age[node] - middle) / scale
    return -score - 2.0 * math.log1p(math.exp(-score)) - math.log(scale * (last - first))


@kernel
def _ages_log_density(state: State, work: TimedRegion, nodes: Ints, is_drawn: bool) -> float:
    """Of those of a region, whose nodes are listed parents first."""
    tree, result = state.timed.tree, 0.0
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        work.floor[node] = max(work.floor[tree.child[node, 0]], work.floor[tree.child[node, 1]])
    for node in nodes:
        if node != tree.root and result > NO_MOVE:
            result += _age_log_density(state, work, node, is_drawn)
    return result


@kernel
def _rates_log_density(state: State, work: TimedRegion, nodes: Ints, is_drawn: bool) -> float:
    """Of the clades that only one of the trees has."""
    tree, clocks, result = state.timed.tree, state.timed.prior.clocks, 0.0
    for node in nodes:
        for clock in range(clock_count(tree) if work.region.fate[node] == LOST else 0):
            if is_drawn:
                set_log_rate(tree, node, clock, draw_log_rate(clocks, tree, node, clock, state.rng))
            result += rate_log_density(clocks, tree, node, clock)
    return result


@kernel
def _read_region(state: State, work: TimedRegion, count: int) -> float:
    """List the old nodes, and return the log density of drawing them."""
    tree, region = state.timed.tree, work.region
    region.old[0], listed = tree.focus, 1
    result = _describe_old(state, work, tree.focus)
    for node in region.old[:count]:
        if state.lookup.subsplit[node] == UNKNOWN or not is_fork(tree, node):  # there is no way back to it
            return NO_MOVE
        for child in (tree.child[node, 0], tree.child[node, 1]):
            result += _describe_old(state, work, child)
            if region.fate[child] != KEPT:
                region.old[listed] = child
                listed += 1
    nodes = region.old[:count]
    return result + _ages_log_density(state, work, nodes, False) + _rates_log_density(state, work, nodes, False)


@kernel
def _rebuild(state: State, work: TimedRegion, count: int) -> float:
    """New clades take the nodes of lost ones. Returns the log chance of the subsplits."""
    tree, table, found, region = state.timed.tree, state.adaptation.clades, state.lookup, work.region
    top = work.rebuilt[0] = tree.focus
    result, used, spare = _describe(state, work, top, found.clade[top], found.context[top], region.new[0]), 1, 0
    for index in range(count):
        flip = int(coin(state.rng))
        for side in range(2):
            context = 2 * region.new[index] + side
            node = half_with(found, table.parts[context])
            if node == UNKNOWN:
                while region.fate[region.old[spare]] != LOST:
                    spare += 1
                node, spare = region.old[spare], spare + 1
            subsplit = found.subsplit[node]
            if region.fate[node] != KEPT:
                work.rebuilt[used], subsplit = node, region.new[used]
                used += 1
            attach(tree, node, work.rebuilt[index], side ^ flip)
            result += _describe(state, work, node, table.parts[context], context, subsplit)
    return result


@kernel
def _write_region(state: State, work: TimedRegion, count: int) -> float:
    """Returns the log density of what was drawn, over the rates' Jacobian; or inf if the ages do not fit."""
    tree, region, nodes = state.timed.tree, work.region, work.rebuilt[:count]
    result = _rebuild(state, work, count) + _ages_log_density(state, work, nodes, True)
    if not (result > NO_MOVE and work.floor[nodes[0]] < tree.age[nodes[0]]):
        return math.inf
    holds = chooses_to_hold(state)
    for node in region.fated[: region.fated_count]:
        if node != tree.root:
            result -= follow_duration(state, node, work.old_duration[node], holds)
    return result + _rates_log_density(state, work, nodes, True)


@kernel
def propose(state: State, _: int, step: float, work: TimedRegion) -> float:
    tree = state.timed.tree
    look_up_timed(state.lookup, tree, state.adaptation.clades)
    count = draw_region(state, work.region, tree.focus)
    if not count:
        return NO_MOVE
    log_ratio = _read_region(state, work, count)
    if log_ratio > NO_MOVE:
        log_ratio -= _write_region(state, work, count)
    forget_fates(work.region)
    return log_ratio


TIMED_JUMP = Move(
    "timed_jump",
    propose,
    Acts.TOPOLOGY,
    weight=2.0,
    when=lambda _: True,
    scratch=new_timed_region,
    extra=0.5,
    is_irreducible=False,
    is_learnt=True,
    citation=CLADE_JUMP.citation,
)
