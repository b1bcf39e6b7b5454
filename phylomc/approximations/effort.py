"""How many proposals each place in the tree deserves: more where the splits have mixed slowly.

A *place* is one end of a branch, and is known by that branch's split. The moves that follow the effort change the other
branches at that end, and keep that split. So the way back has the same effort, and no ratio depends on it.

The effort is in proportion to the autocorrelation time of the splits beside a place. That time falls as the effort
rises, so the effort settles at the square root of the difficulty, which minimises the summed variance of the splits.

A place that never changes may be the slowest of all: the table may know of a peak there, from the scout, that the chain
has yet to reach. So those places share a quota of jumps. So do the others, where they are few.
"""

import math

import numpy as np
from numpy.typing import NDArray

from phylomc.approximations.clade_table import INSIDE, JUMPS, OUTSIDE, TINY, UNKNOWN, CladeTable, number_clades
from phylomc.approximations.lookup import Lookup, faces_first_tip, look_up
from phylomc.compiled import Floats, Ints, kernel
from phylomc.tree.linked import LinkedTree
from phylomc.tree.tree import taxon_count

BATCHES = 16
MOST_TREES = 512
LEAST_EFFORT, MOST_EFFORT = 0.25, 16.0
# A factor on the effort, by how often the two splits beside a place are absent. NNI does well enough in a polytomy.
BY_OPENNESS = (0.0, 0.3, 1.0, 1.7), (0.0, 1.0, 1.0, 0.25)
WORST_SPLITS = 4
SETTLED = 0.1  # a place is, if the splits beside it are absent less often
# The least sums of the effort times the chance that a jump proposes anything: for each taxon, and for their root.
SETTLED_JUMPS, OPEN_JUMPS = 0.07, 2.0
TYPICAL_WEIGHT = 0.05  # of the whole tree's autocorrelation time, in that of each place


def learn_effort(table: CladeTable, parent: NDArray[np.int32]) -> float:
    """From successive trees of one chain, [sample, node].

    Returns the variance of the worst splits' frequencies, times the number of trees; or 0, if they are too few to tell.
    """
    stride = 1 + len(parent) // MOST_TREES
    parent = parent[::stride]
    parent = parent[len(parent) % BATCHES :]
    if len(parent) < 2 * BATCHES:
        return 0.0
    key, clade = number_clades(parent)
    batches = np.array([np.bincount(batch.ravel(), minlength=len(key)) for batch in np.split(clade, BATCHES)])
    count = batches.sum(axis=0)
    share, variance = count / len(parent), np.var(batches * (BATCHES / len(parent)), axis=0, ddof=1)

    # Per tree that has it, a split adds variance / share to the error, where independent draws would add 1 - share.
    typical = (variance.sum() + TINY) / ((share * (1.0 - share)).sum() + TINY)
    error, openness = _beside(parent, clade, variance / share / typical), _beside(parent, clade, 1.0 - share)
    slowness = (error + TYPICAL_WEIGHT) / (openness + TYPICAL_WEIGHT)
    effort = np.clip(slowness * np.interp(openness, *BY_OPENNESS), LEAST_EFFORT, MOST_EFFORT)
    _, in_table, own = np.intersect1d(table.key, key, assume_unique=True, return_indices=True)
    table.effort[in_table] = effort[own][:, [INSIDE, OUTSIDE, INSIDE]]

    is_inner = own >= taxon_count(parent.shape[1])
    inner, own = in_table[is_inner], own[is_inner]
    _share_out_jumps(table, inner, share[own], openness[own, INSIDE] < SETTLED, taxon_count(parent.shape[1]))
    return float(np.sort(variance)[-WORST_SPLITS:].mean() * stride * len(parent) / BATCHES)


def _share_out_jumps(table: CladeTable, clades: Ints, share: Floats, is_settled: NDArray[np.bool_], taxa: int) -> None:
    """Raise the effort for jumps at the settled places, and then at the others, until each has its quota."""
    effort = table.effort[clades, JUMPS]
    proposing = share * (1.0 - table.share[table.first_subsplit[clades]])
    for places, quota in ((is_settled, SETTLED_JUMPS * taxa), (~is_settled, OPEN_JUMPS * math.sqrt(taxa))):
        effort[places] *= max(quota / max(effort[places] @ proposing[places], 1e-6), 1.0)
    table.effort[clades, JUMPS] = np.minimum(effort, MOST_EFFORT)


def _beside(parent: NDArray[np.int32], clade: Ints, of_clade: Floats) -> Floats:
    """[clade, end]: the mean, over the trees that have the clade, of the sum for the two other branches at that end."""
    samples, nodes = parent.shape
    own, above = of_clade[clade], parent + nodes * np.arange(samples)[:, None]
    inside = np.bincount(above[:, :-1].ravel(), own[:, :-1].ravel(), own.size)
    outside = (inside + own.ravel())[above] - own
    outside[:, -1] = 0.0
    sums = np.zeros((len(of_clade), 2))
    sums[:, INSIDE], sums[:, OUTSIDE] = np.bincount(clade.ravel(), inside), np.bincount(clade.ravel(), outside.ravel())
    return sums / np.bincount(clade.ravel())[:, None]


@kernel
def effort_at_focus(found: Lookup, tree: LinkedTree, table: CladeTable, is_jump: bool) -> float:
    look_up(found, tree, table)
    clade, kind = found.clade[tree.focus], JUMPS if is_jump else INSIDE
    if not faces_first_tip(found, tree, tree.focus):
        if is_jump:
            return 0.0
        clade, kind = found.clade[tree.across[tree.focus]], OUTSIDE
    return 1.0 if clade == UNKNOWN else table.effort[clade, kind]
