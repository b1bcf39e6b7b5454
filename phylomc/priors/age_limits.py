"""The hard bounds that dates and calibrations set on the ages of a rooted tree's nodes."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phylomc.priors.dating import Calibration, Dating
from phylomc.tree.splits import tip_keys
from phylomc.tree.tree import Tree, from_parents, keys_below


class Bound(NamedTuple):
    age: float
    cause: Calibration | int | None = None  # a tip stands for its own date; None for the origin, or for no bound


class Limits(NamedTuple):
    """For each node. A lower bound takes in those of the nodes below."""

    lower: list[Bound]
    upper: list[Bound]
    conflict: tuple[Bound, Bound] | None  # a lower bound, and an upper one that leaves no age above it


def calibrated_nodes(tree: Tree, dating: Dating) -> list[int]:
    """For each calibration, in a rooted tree that has the clades."""
    keys = tip_keys(dating.taxa)
    node_of = {key: node for node, key in enumerate(keys_below(tree, keys).tolist())}
    crowns = (node_of[int(np.bitwise_xor.reduce(keys[list(each.taxa)]))] for each in dating.calibrations)
    return [
        int(tree.parent[node]) if each.is_stem else node for node, each in zip(crowns, dating.calibrations, strict=True)
    ]


def age_limits(tree: Tree, dating: Dating, oldest_origin: float) -> Limits:
    inner, age_of = len(tree.parent) - dating.taxa, lambda bound: bound.age
    lower = [Bound(age, tip) for tip, age in enumerate(dating.tip_ages)] + [Bound(0.0)] * inner
    upper = lower[: dating.taxa] + [Bound(math.inf)] * inner
    for node, calibration in zip(calibrated_nodes(tree, dating), dating.calibrations, strict=True):
        least, most = (Bound(age, calibration) for age in calibration.prior.range)
        lower[node] = least if calibration.is_of_tip else max(lower[node], least, key=age_of)
        upper[node] = most if calibration.is_of_tip else min(upper[node], most, key=age_of)
    conflicts = [(low, high) for low, high in zip(lower, upper, strict=True) if _leave_no_age(low, high)]
    for node, above in enumerate(tree.parent.tolist()):
        limit = Bound(oldest_origin) if above < 0 else upper[above]
        if lower[node].age >= limit.age:
            conflicts.append((lower[node], limit))
        if above >= 0:
            lower[above] = max(lower[above], lower[node], key=age_of)
    upper[-1] = min(upper[-1], Bound(oldest_origin), key=age_of)
    return Limits(lower, upper, conflicts[0] if conflicts else None)


def _leave_no_age(low: Bound, high: Bound) -> bool:
    """Of one node. Two ranges that only touch leave an age of probability 0."""
    is_fixed = any(_is_exact(bound.cause) for bound in (low, high))
    return low.age > high.age or (low.age == high.age and not is_fixed)


def _is_exact(cause: Calibration | int | None) -> bool:
    return cause.prior.family == "fixed" if isinstance(cause, Calibration) else cause is not None


class _Lineage(NamedTuple):
    """A tip or a constrained clade, with the bounds on the age at which it joins another."""

    least: float
    most: float
    node: int


def youngest_tree(dating: Dating) -> Tree:
    """A rooted tree that meets the hard bounds, if any does.

    Within each constrained clade, the lineages join a ladder in the order of their least ages.
    """
    bounds: dict[tuple[tuple[int, ...], bool], tuple[float, float]] = {
        (each.taxa, each.is_stem): each.prior.range for each in dating.calibrations
    }

    def lineage(taxa: tuple[int, ...], least: float, node: int) -> _Lineage:
        stem_least, stem_most = bounds.get((taxa, True), (0.0, math.inf))
        return _Lineage(max(least, stem_least), stem_most, node)

    tips = enumerate(dating.tip_ages)
    lineage_of = [lineage((tip,), bounds.get(((tip,), False), (age,))[0], tip) for tip, age in tips]
    parent = [-1] * dating.taxa
    for clade in sorted([*dating.clades, tuple(range(dating.taxa))], key=len):
        least = bounds.get((clade, False), (0.0,))[0]
        first, *others = _in_order([lineage_of[tip] for tip in clade], least)
        top = first.node
        for other in others:
            parent[top] = parent[other.node] = len(parent)
            top = len(parent)
            parent.append(-1)
        joined = lineage(clade, max(least, first.least, *(other.least for other in others)), top)
        for tip in clade:
            lineage_of[tip] = joined
    return from_parents(parent, [1.0] * len(parent), dating.taxa, keeps_root=True)


def _in_order(lineages: Sequence[_Lineage], least_crown: float) -> list[_Lineage]:
    """The last joins at the crown, so it must be allowed that age."""
    ordered = sorted(set(lineages))
    last = next((each for each in reversed(ordered) if each.most > least_crown), ordered[-1])
    return [*(each for each in ordered if each != last), last]
