"""Make the fossil at the focus a sampled ancestor, or give one a branch again (Gavryushkina et al. 2014).

A new fork has a uniform age between the fossil's and the next node's or the origin's, and the new branch has rates from
the clocks' priors. So the ratio of the way there is that range over those densities. The branches above and below the
fork may hold their lengths.
"""

import math

from phylomc.compiled import kernel
from phylomc.compiled.random import uniform
from phylomc.models.model import ABSENT
from phylomc.moves.move import NO_MOVE, Acts, Move
from phylomc.moves.timed.holding import chooses_to_hold, follow_duration
from phylomc.priors.clocks import draw_log_rate, rate_log_density
from phylomc.target.state import State
from phylomc.tree.timed import clock_count, duration, is_ancestor, set_age, set_log_rate, sibling


@kernel
def _move_joint(state: State, tip: int, age: float) -> float:
    """Returns the log Jacobian of the rates."""
    tree, holds = state.timed.tree, chooses_to_hold(state)
    joint, other = tree.parent[tip], sibling(tree, tip)
    shift = age - tree.age[joint]
    set_age(tree, joint, age)
    log_jacobian = follow_duration(state, other, duration(tree, other) - shift, holds)
    if joint != tree.root:
        log_jacobian += follow_duration(state, joint, duration(tree, joint) + shift, holds)
    return log_jacobian


@kernel
def propose(state: State, _: int, step: float) -> float:
    tree, clocks, tip = state.timed.tree, state.timed.prior.clocks, state.timed.tree.focus
    if tip >= tree.taxa or not tree.age[sibling(tree, tip)] < tree.age[tip]:
        return NO_MOVE
    joint, origin = tree.parent[tip], state.timed.prior.fossils.origin
    if joint == tree.root and origin == ABSENT:
        return NO_MOVE
    room = (state.values[origin] if joint == tree.root else tree.age[tree.parent[joint]]) - tree.age[tip]
    log_ratio, was_ancestor = math.log(room), is_ancestor(tree, tip)
    if was_ancestor:
        log_ratio += _move_joint(state, tip, tree.age[tip] + room * uniform(state.rng))
    for clock in range(clock_count(tree)):
        if was_ancestor:
            set_log_rate(tree, tip, clock, draw_log_rate(clocks, tree, tip, clock, state.rng))
        log_ratio -= rate_log_density(clocks, tree, tip, clock)
        if not was_ancestor:
            set_log_rate(tree, tip, clock, 0.0)
    return log_ratio if was_ancestor else _move_joint(state, tip, tree.age[tip]) - log_ratio


ANCESTOR = Move(
    "ancestor",
    propose,
    Acts.ANCESTORS,
    weight=15.0,
    when=lambda dating: dating.has_fossils,
    citation="Gavryushkina et al. 2014",
)
