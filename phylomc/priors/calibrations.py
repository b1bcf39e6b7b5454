"""The clades that a time tree must have, and the densities on their ages and on those of its tips."""

import math

import numpy as np

from phylomc.compiled import Floats, Ints, Keys, Struct, kernel
from phylomc.priors.dating import Dating
from phylomc.priors.families import encode, scalar_log_density
from phylomc.tree.timed import NO_NODE, TimeTree, clade_key

UNCALIBRATED = -1


class Calibrations(Struct):
    clade_key: Keys  # of every clade that is constrained or has a calibration
    crown: Ints  # for each, the node that had it when last seen
    clade: Ints  # with the next six, for each calibration; -1 - the tip, for one of a tip
    is_stem: Ints
    family: Ints
    arguments: Floats  # [calibration, argument]
    offset: Floats
    spread: Floats
    bounds: Floats  # [calibration, end]
    of_nodes: Ints  # those that are not of tips
    of_tip: Ints  # for each tip, its own or UNCALIBRATED
    logged: Ints  # as in `Dating.logged`


def new_calibrations(dating: Dating) -> Calibrations:
    calibrations = dating.calibrations
    clades = dict.fromkeys((*dating.clades, *(each.taxa for each in calibrations if not each.is_of_tip)))
    number = {taxa: index for index, taxa in enumerate(clades)}
    encoded = np.array([encode(each.prior) for each in calibrations]).reshape(-1, 3)
    of_tip = np.full(dating.taxa, UNCALIBRATED)
    for index, calibration in enumerate(calibrations):
        if calibration.is_of_tip:
            of_tip[calibration.taxa[0]] = index
    return Calibrations(
        clade_key=np.array([clade_key(taxa) for taxa in clades], np.uint64),
        crown=np.zeros(len(clades), np.int64),
        clade=np.array([-1 - each.taxa[0] if each.is_of_tip else number[each.taxa] for each in calibrations], np.int64),
        is_stem=np.array([each.is_stem for each in calibrations], np.int64),
        family=encoded[:, 0].astype(np.int64),
        arguments=encoded[:, 1:].copy(),
        offset=np.array([each.prior.offset for each in calibrations], np.float64),
        spread=np.array([each.prior.spread for each in calibrations], np.float64),
        bounds=np.array([each.prior.range for each in calibrations], np.float64).reshape(-1, 2),
        of_nodes=np.flatnonzero([not each.is_of_tip for each in calibrations]),
        of_tip=of_tip,
        logged=np.flatnonzero([not dating.is_of_root(each) for each in calibrations]),
    )


@kernel
def _crown(calibrations: Calibrations, tree: TimeTree, clade: int) -> int:
    """Its node, or NO_NODE if the tree lacks it."""
    if tree.key[calibrations.crown[clade]] == calibrations.clade_key[clade]:
        return calibrations.crown[clade]
    for node in range(len(tree.key)):
        if tree.key[node] == calibrations.clade_key[clade]:
            calibrations.crown[clade] = node
            return node
    return NO_NODE


@kernel
def has_clades(calibrations: Calibrations, tree: TimeTree) -> bool:
    for clade in range(len(calibrations.crown)):  # noqa: SIM110 - compiled code has no generators
        if _crown(calibrations, tree, clade) == NO_NODE:
            return False
    return True


@kernel
def calibrated_node(calibrations: Calibrations, tree: TimeTree, calibration: int) -> int:
    """In a tree that has the clades."""
    clade = calibrations.clade[calibration]
    node = -1 - clade if clade < 0 else _crown(calibrations, tree, clade)
    return tree.parent[node] if calibrations.is_stem[calibration] else node


@kernel
def calibrated_age(calibrations: Calibrations, tree: TimeTree, calibration: int) -> float:
    return tree.age[calibrated_node(calibrations, tree, calibration)]


@kernel
def calibration_log_density(calibrations: Calibrations, tree: TimeTree, calibration: int) -> float:
    excess = calibrated_age(calibrations, tree, calibration) - calibrations.offset[calibration]
    first, second = calibrations.arguments[calibration, 0], calibrations.arguments[calibration, 1]
    return scalar_log_density(calibrations.family[calibration], excess, first, second)


@kernel
def nodes_log_density(calibrations: Calibrations, tree: TimeTree) -> float:
    if tree.is_rearranged and not has_clades(calibrations, tree):
        return -math.inf
    result = 0.0
    for calibration in calibrations.of_nodes:
        result += calibration_log_density(calibrations, tree, calibration)
    return result
