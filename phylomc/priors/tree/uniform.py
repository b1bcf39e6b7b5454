"""The uniform prior on clock trees, given the ages of the root and the tips (Ronquist et al. 2012).

Each tip but the youngest and the oldest has an inner node, whose age is uniform between the tip's and the root's. At
each, a random pair of the k lineages joins, which has the chance 2 / (k (k - 1)). Any tip that is younger, and not yet
used, may have been that node's: k - 1 of them, or k - 2 once the oldest tip is passed.
"""

import math

from phylomc.compiled import Ints, kernel
from phylomc.priors.tree.timeline import sort_by_age
from phylomc.tree.timed import TimeTree


@kernel
def log_density(tree: TimeTree, order: Ints) -> float:
    sort_by_age(order, tree.age)
    result, tips, lineages = 0.0, 0, 0
    for node in order[: tree.root]:
        if node < tree.taxa:
            tips, lineages = tips + 1, lineages + 1
            if 1 < tips < tree.taxa:
                result -= math.log(tree.age[tree.root] - tree.age[node])
        else:
            choices = lineages - 1 - (tips == tree.taxa)
            result += math.log(2.0 * choices / (lineages * (lineages - 1.0)))
            lineages -= 1
    return result
