"""Carry the whole state from one polished peak to the like place on another (after Sminchisescu & Welling 2011).

With many sites, peaks differ by several standard deviations in branches far from where their topologies do, and in the
parameters. `clade_jump` leaves those alone, and is then refused.

1. Draw the source a with a probability r(a) that favours the peaks that the tree resembles.
2. Draw the target b from the others, and go on with a chance c(a, b) that is small if b is much the lower.
3. The two topologies differ in regions, which are bounded by the clades that both have. A region where the tree is as
   one of them has it is rebuilt as the other has it. The rest of the topology stays.
4. Every branch that both peaks have keeps the standard score of its square root. The branches inside a rebuilt region
   hand theirs on, in breadth-first order. Any other is multiplied by the ratio of the peaks' tree lengths, and every
   free value by its own ratio; a real one is shifted by its difference.

The same steps from b to a undo all this. So the ratio is r(b) c(b, a) at the new state over r(a) c(a, b) at the old,
times the Jacobian of step 4.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phylomc.approximations.clade_table import LEFT, RIGHT, UNKNOWN, find_clade
from phylomc.approximations.peak_table import PeakTable
from phylomc.compiled import Floats, Ints, Struct, kernel
from phylomc.compiled.random import below, coin, uniform
from phylomc.models.transforms import carry
from phylomc.moves.move import NO_MOVE, Acts, Move, Step
from phylomc.target.state import State, slots_of
from phylomc.tree.linked import children, hash_clades, is_tip, join, set_length, siblings

MOST_MISFIT = 8.0  # in log units: what a branch counts against a peak that lacks it, or at most against one with it
SLACK = 3.0  # in log units, for the error of the peaks' masses


class Notes(Struct):
    """The move's scratch."""

    clade: Ints  # for each half-edge toward tip 0, in the table of peaks
    half: Ints  # for each clade of the tree that is in that table
    old: Ints  # half-edges of the nodes of a region
    new: Ints  # clades that replace theirs
    is_rebuilt: NDArray[np.bool_]  # for each half-edge
    resemblance: Floats  # for each peak


def new_notes(state: State) -> Notes:
    halves, peaks = len(state.tree.across), state.adaptation.peaks
    clade, old, new = np.zeros((3, halves), np.int64)
    return Notes(
        clade=clade,
        half=np.zeros(len(peaks.key), np.int64),
        old=old,
        new=new,
        is_rebuilt=np.zeros(halves, np.bool_),
        resemblance=np.zeros(len(peaks.log_mass)),
    )


@kernel
def _look_up(state: State, notes: Notes) -> int:
    """Note the clade behind each half-edge that points to tip 0. Returns how many `order` lists."""
    tree = state.tree
    count = hash_clades(tree)
    for index in range(count):
        half = tree.order[index]
        clade = notes.clade[half] = half if is_tip(tree, half) else find_clade(state.adaptation.peaks, tree.key[half])
        notes.is_rebuilt[half] = False
        if clade != UNKNOWN:
            notes.half[clade] = half
    return count


@kernel
def _has(peaks: PeakTable, peak: int, clade: int) -> bool:
    return clade != UNKNOWN and peaks.root[peak, clade] > 0.0


@kernel
def _weigh_peaks(state: State, notes: Notes, count: int) -> None:
    """Put log r for each peak in `notes.resemblance`."""
    tree, peaks, best, total = state.tree, state.adaptation.peaks, -math.inf, 0.0
    for peak in range(len(peaks.log_mass)):
        misfit = 0.0
        for index in range(count):
            half = tree.order[index]
            clade, own = notes.clade[half], MOST_MISFIT
            if _has(peaks, peak, clade):
                score = (math.sqrt(tree.length[half]) - peaks.root[peak, clade]) / peaks.spread[peak, clade]
                own = min(0.5 * score * score, MOST_MISFIT)
            misfit += own
        notes.resemblance[peak], best = -misfit, max(best, -misfit)
    for peak in range(len(peaks.log_mass)):
        total += math.exp(notes.resemblance[peak] - best)
    for peak in range(len(peaks.log_mass)):
        notes.resemblance[peak] -= best + math.log(total)


@kernel
def _draw_source(state: State, notes: Notes) -> int:
    point, last = uniform(state.rng), len(state.adaptation.peaks.log_mass) - 1
    for peak in range(last):
        point -= math.exp(notes.resemblance[peak])
        if point < 0.0:
            return peak
    return last


@kernel
def _log_chance(peaks: PeakTable, source: int, target: int) -> float:
    return min(peaks.log_mass[target] - peaks.log_mass[source] + SLACK, 0.0)


@kernel
def _carry_branch(state: State, notes: Notes, half: int, above: int, source: int, target: int, clade: int) -> float:
    """Join `half` to `above`, as the branch of `clade` at the target. Returns the log Jacobian."""
    peaks, old_clade, root = state.adaptation.peaks, notes.clade[half], math.sqrt(state.tree.length[half])
    stretch = peaks.spread[target, clade] / peaks.spread[source, old_clade]
    new_root = peaks.root[target, clade] + stretch * (root - peaks.root[source, old_clade])
    join(state.tree, half, above, new_root * new_root)
    return math.log(stretch * new_root / root) if new_root > 0.0 else NO_MOVE


@kernel
def _list_region(state: State, notes: Notes, top: int, own: int, other: int) -> int:
    """List its nodes in `notes.old`, breadth first. Returns their number, or 0 unless the tree is as `own` has it."""
    peaks = state.adaptation.peaks
    notes.old[0], count, done = top, 1, 0
    while done < count:
        clade, (left, right) = notes.clade[notes.old[done]], children(state.tree, notes.old[done])
        if notes.clade[left] > notes.clade[right]:
            left, right = right, left
        if notes.clade[left] != peaks.parts[own, clade, LEFT] or notes.clade[right] != peaks.parts[own, clade, RIGHT]:
            return 0
        for child in (left, right):
            if not _has(peaks, other, notes.clade[child]):
                notes.old[count] = child
                count += 1
        done += 1
    return count


@kernel
def _rebuild_region(state: State, notes: Notes, count: int, own: int, other: int) -> float:
    """Arrange the listed nodes as `other` has them. Returns the log Jacobian."""
    tree, peaks = state.tree, state.adaptation.peaks
    notes.new[0], used, log_jacobian = notes.clade[notes.old[0]], 1, 0.0
    for index in range(count):
        slots, flip = siblings(tree, notes.old[index]), int(coin(state.rng))
        for side in range(2):
            part, above = peaks.parts[other, notes.new[index], side], slots[side ^ flip]
            if _has(peaks, own, part):
                join(tree, notes.half[part], above, tree.length[notes.half[part]])
            else:
                log_jacobian += _carry_branch(state, notes, notes.old[used], above, own, other, part)
                notes.new[used], notes.is_rebuilt[notes.old[used]] = part, True
                used += 1
    return log_jacobian


@kernel
def _carry_tree(state: State, notes: Notes, count: int, source: int, target: int) -> float:
    tree, peaks, log_jacobian = state.tree, state.adaptation.peaks, 0.0
    factor = peaks.tree_length[target] / peaks.tree_length[source]
    for index in range(count):
        half = tree.order[index]
        clade = notes.clade[half]
        if not (_has(peaks, source, clade) and _has(peaks, target, clade)):
            if not notes.is_rebuilt[half]:
                set_length(tree, half, factor * tree.length[half])
                log_jacobian += math.log(factor)
            continue
        log_jacobian += _carry_branch(state, notes, half, tree.across[half], source, target, clade)
        if peaks.parts[source, clade, LEFT] != peaks.parts[target, clade, LEFT]:
            is_as_target = _list_region(state, notes, half, target, source) > 0
            own, other = (target, source) if is_as_target else (source, target)
            log_jacobian += _rebuild_region(state, notes, _list_region(state, notes, half, own, other), own, other)
    return log_jacobian


@kernel
def _carry_values(state: State, source: int, target: int) -> float:
    spans, at_peaks = state.spans, state.adaptation.peaks.values
    log_jacobian = 0.0
    for parameter in range(len(spans.start)):
        slots = slots_of(spans, parameter)
        at_source, at_target = at_peaks[source][slots], at_peaks[target][slots]
        log_jacobian = carry(spans.support[parameter], state.values[slots], at_source, at_target, log_jacobian)
        state.values_edited = True
    return log_jacobian


@kernel
def propose(state: State, _: int, step: float, notes: Notes) -> float:
    peaks, resemblance = state.adaptation.peaks, notes.resemblance
    if len(peaks.log_mass) < 2 or uniform(state.rng) > step:
        return NO_MOVE
    count = _look_up(state, notes)
    _weigh_peaks(state, notes, count)
    source = _draw_source(state, notes)
    target = (source + 1 + below(state.rng, len(peaks.log_mass) - 1)) % len(peaks.log_mass)
    if uniform(state.rng) > math.exp(_log_chance(peaks, source, target)):
        return NO_MOVE
    forward = resemblance[source] + _log_chance(peaks, source, target)
    log_jacobian = _carry_values(state, source, target)
    if state.tree_model.has_free_lengths:
        log_jacobian += _carry_tree(state, notes, count, source, target)
    _weigh_peaks(state, notes, _look_up(state, notes))
    return resemblance[target] + _log_chance(peaks, target, source) - forward + log_jacobian


PEAK_JUMP = Move(
    "peak_jump",
    propose,
    Acts.EVERYTHING,
    weight=2.0,
    step=Step(1.0, 0.3, 1.0, acceptance=0.01),  # the chance of trying: it reads the whole tree for each peak
    scratch=new_notes,
    whole_tree=True,
    is_irreducible=False,
    is_learnt=True,
    citation="Sminchisescu & Welling 2011",
)
