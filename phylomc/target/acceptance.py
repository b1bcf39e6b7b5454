"""The one acceptance rule. Its target is prior * likelihood ** power.

A power of 1 gives the posterior, a lower one a heated chain or a stepping stone, and 0 the prior. The prior is never
heated, since a heavy-tailed one would turn improper. With a reference distribution (generalised stepping stones), that
takes the prior's place, and likelihood * prior / reference takes the likelihood's.
"""

import math

from phylomc.compiled import kernel


@kernel
def accepts(likelihood_change: float, prior_change: float, log_hastings: float, power: float, draw: float) -> bool:
    """Metropolis-Hastings, from changes in log densities and a uniform `draw` from (0, 1). NaN is rejected."""
    log_ratio = prior_change + log_hastings
    if power != 0.0:
        log_ratio += power * likelihood_change
    return log_ratio >= 0.0 or draw < math.exp(log_ratio)
