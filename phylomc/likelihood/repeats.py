"""Which patterns look alike within a subtree (site repeats; Kobert, Stamatakis & Flouri 2017).

Patterns that agree at all of a subtree's tips are one *class* there, and have the same partial. Most subtrees are small
and have few classes. A *sorting* holds the classes of one split of a clade. A chain keeps coming back to the same
splits, so the latest sortings are remembered.
"""

import numpy as np
from numpy.typing import NDArray

from phylomc.compiled import Ints, Keys, Struct, kernel
from phylomc.compiled.simd import lanes_of
from phylomc.tree.splits import GOLDEN_RATIO

Offsets = NDArray[np.uint32]

EMPTY = 2**32 - 1
SPARE = lanes_of(np.float32)  # classes past the last that a vector may read


class Repeats(Struct):
    """A tip needs no sorting: its classes are the alignment's symbols."""

    unit: int  # classes are numbered in steps of this, so that a number is also where its record starts
    symbols: Offsets  # the classes of any tip
    tip_classes: Offsets  # [taxon, pattern]
    classes: Offsets  # [sorting, pattern]
    left: Offsets  # [sorting, class]: the class in each child that it is made of
    right: Offsets
    count: Ints  # of each sorting's classes
    split: Keys  # of each sorting
    remembered: int  # how many sortings are in use. It grows only if the kept tree and a proposal need more
    is_needed: NDArray[np.bool_]  # by the kept tree, or by the evaluation under way
    cursor: int = 0  # goes round the sortings, to find the next to replace
    passed: int = 0  # how many of them it has passed in this evaluation
    by_split: Ints  # a sorting for each hash of a split, which may since have been given to another
    buckets: NDArray[np.uint32]  # an open hash table of one sorting's classes
    shift: int  # that leaves a hash with the bits of a bucket


def new_repeats(tip_classes: Offsets, symbols: int, unit: int, remembered: int) -> Repeats:
    taxa, patterns = tip_classes.shape
    most, bits = max(remembered, 2 * taxa), (3 * patterns).bit_length()
    classes, left, right = (np.zeros((most, patterns), np.uint32) for _ in range(3))
    return Repeats(
        unit=unit,
        symbols=np.arange(symbols, dtype=np.uint32) * np.uint32(unit),
        tip_classes=tip_classes,
        classes=classes,
        left=left,
        right=right,
        count=np.zeros(most, np.int64),
        split=np.zeros(most, np.uint64),
        is_needed=np.zeros(most, np.bool_),
        remembered=remembered,
        by_split=np.zeros(8 << most.bit_length(), np.int64),
        buckets=np.zeros(1 << bits, np.uint32),
        shift=64 - bits,
    )


@kernel
def _sort(repeats: Repeats, sorting: int, in_left: Offsets, in_right: Offsets) -> None:
    """Number the distinct pairs as they first appear, which depends on the clade alone."""
    classes, left, right = repeats.classes[sorting], repeats.left[sorting], repeats.right[sorting]
    buckets, unit, shift, count = repeats.buckets, np.uint64(repeats.unit), np.uint64(repeats.shift), np.uint64(0)
    for bucket in range(len(buckets)):
        buckets[bucket] = EMPTY
    for pattern in range(len(classes)):
        # Each pair is first written down as a new class, so that no branch hangs on whether it is one.
        one = left[count] = in_left[pattern]
        other = right[count] = in_right[pattern]
        place = (np.uint64(one) << np.uint64(32) | np.uint64(other)) * np.uint64(GOLDEN_RATIO) >> shift
        found = min(buckets[place], count)
        while left[found] != one or right[found] != other:
            place = (place + np.uint64(1)) & np.uint64(len(buckets) - 1)
            found = min(buckets[place], count)
        buckets[place], classes[pattern] = found, found * unit
        count += np.uint64(found == count)
    repeats.count[sorting] = count
    for spare in range(repeats.count[sorting], min(repeats.count[sorting] + SPARE, len(left))):
        left[spare] = right[spare] = 0


@kernel
def protect(repeats: Repeats, sortings: Ints) -> None:
    """Begin an evaluation that replaces none of these."""
    is_needed, repeats.passed = repeats.is_needed, 0
    for sorting in range(repeats.remembered):
        is_needed[sorting] = False
    for sorting in sortings:
        is_needed[sorting] = True


@kernel
def _vacate(repeats: Repeats) -> int:
    while repeats.passed < repeats.remembered:
        repeats.passed += 1
        repeats.cursor = (repeats.cursor + 1) % repeats.remembered
        if not repeats.is_needed[repeats.cursor]:
            return repeats.cursor
    repeats.passed = repeats.remembered = repeats.remembered + 1
    return repeats.remembered - 1


@kernel
def find_sorting(repeats: Repeats, split: np.uint64, in_left: Offsets, in_right: Offsets) -> int:
    """Of a split, given each pattern's class in its two parts."""
    place = np.int64(split) & (len(repeats.by_split) - 1)
    sorting = repeats.by_split[place]
    if repeats.split[sorting] != split:
        sorting = repeats.by_split[place] = _vacate(repeats)
        repeats.split[sorting] = split
        _sort(repeats, sorting, in_left, in_right)
    repeats.is_needed[sorting] = True
    return sorting
