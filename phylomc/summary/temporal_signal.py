"""Whether older tips lie nearer the root of a tree that was made without a clock, as they must if dates say anything.

The test shuffles the dates and finds the best root again. Relatives of one date count as one, since otherwise an
outbreak that was sampled all at once would pass for a signal (Murray et al. 2016).
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phylomc.store.info import TemporalSignal
from phylomc.tree.regression import best_rooting
from phylomc.tree.tree import Tree, depths, root_above

SHUFFLES = 199
SIGNIFICANT = 0.05
OUTLYING = 4.0  # robust standard deviations
NORMAL_MAD = 1.4826


def temporal_signal(tree: Tree, tip_ages: Sequence[float], sites: int, rng: np.random.Generator) -> TemporalSignal:
    ages = np.array(tip_ages)
    # A date that is far too early draws the root to its own tip, and so hides. The second rooting does without it.
    best = best_rooting(tree, np.column_stack([ages, np.where(ages < ages.max(), ages, np.median(ages))]))
    rooted = [root_above(tree, int(node), float(share)) for node, share in zip(best.node, best.share, strict=True)]
    _, example, cluster = np.unique(_clusters(rooted[0], ages), return_index=True, return_inverse=True)
    shuffled = rng.permuted(np.tile(ages[example], (SHUFFLES, 1)), axis=1)[:, cluster]
    as_strong = np.count_nonzero(best_rooting(tree, shuffled.T).correlation >= best.correlation[0] - 1e-9)

    distances = [depths(each)[: tree.taxa] for each in rooted]
    plain, second = (_outliers(distance, ages, sites) for distance in distances)
    shown = int(ages.argmax() in second and ages.argmax() not in plain and best.correlation[1] > best.correlation[0])
    return TemporalSignal(
        distances=distances[shown].tolist(),
        rate=float(best.rate[shown]),
        correlation=float(best.correlation[0]),
        p_value=(1 + as_strong) / (1 + SHUFFLES),
        outliers=second if shown else plain,
    )


def _outliers(distance: NDArray[np.float64], ages: NDArray[np.float64], sites: int) -> list[int]:
    """From a line that they cannot tilt: that through the medians of the older tips and of the younger."""
    points = np.column_stack([ages, distance])
    run, rise = np.median(points[ages > ages.mean()], axis=0) - np.median(points[ages <= ages.mean()], axis=0)
    residual = distance - rise / run * ages
    residual -= np.median(residual)
    scatter = max(NORMAL_MAD * np.median(np.abs(residual)), math.sqrt(max(distance.mean(), 1 / sites) / sites))
    return [int(tip) for tip in np.flatnonzero(np.abs(residual) > OUTLYING * scatter)]


def has_signal(signal: TemporalSignal) -> bool:
    return signal.rate > 0 and signal.p_value <= SIGNIFICANT


def _clusters(tree: Tree, ages: NDArray[np.float64]) -> list[int]:
    """For each tip, the node of the largest clade of tips of its own age."""
    parent, inner = tree.parent.tolist(), len(tree.parent) - tree.taxa
    youngest, oldest = [*ages, *[math.inf] * inner], [*ages, *[-math.inf] * inner]
    for node, above in enumerate(parent[:-1]):
        youngest[above], oldest[above] = min(youngest[above], youngest[node]), max(oldest[above], oldest[node])
    top = list(range(len(parent)))
    for node in reversed(range(len(parent) - 1)):
        top[node] = top[parent[node]] if youngest[parent[node]] == oldest[parent[node]] else node
    return top[: tree.taxa]
