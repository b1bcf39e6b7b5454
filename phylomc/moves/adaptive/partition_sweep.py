"""Give each partition in turn a `joint` proposal that also changes its rate, with which its parameters are correlated.

A change of one partition's rate rescales the tree and all shares so that the other partitions stay as they were. Their
likelihoods are therefore held, and worked out only once, at the end. So the sweep costs two evaluations of all the
data, however many partitions there are.
"""

from phylomc.compiled import Floats, kernel
from phylomc.compiled.random import uniform
from phylomc.likelihood.engine import hold_other_rates, release
from phylomc.moves.adaptive.joint import new_coordinates, redraw
from phylomc.moves.move import NO_MOVE, Acts, Move, Step
from phylomc.target.density import Target, abandon, judge, recompute

SHORT_STEPS = 0.25  # the share of the steps that are shortened at random, for partitions that need it


@kernel
def transit(target: Target, _: int, step: float, z: Floats) -> float:
    """The partitions share one step size, which is tuned by the share of them that accept."""
    state, tried, accepted = target.state, 0, 0
    for block in state.adaptation.blocks[1:]:
        own_step = step * min(uniform(state.rng) / SHORT_STEPS, 1.0)
        log_ratio = redraw(state, block, own_step, z, len(block.own_shares) > 0)  # one without data has no rate
        if log_ratio > NO_MOVE:
            hold_other_rates(target.likelihood, block.own_shares)
            tried, accepted = tried + 1, accepted + judge(target, log_ratio)
        else:
            abandon(target)
    release(target.likelihood)
    if accepted:
        recompute(target)
    return 1.0 * (uniform(state.rng) * tried < accepted) if tried else NO_MOVE


PARTITION_SWEEP = Move(
    "partition_sweep",
    transit,
    Acts.PARTITIONS,
    weight=1.0,
    step=Step(0.5, 0.01, 1.0),
    accepts_itself=True,
    scratch=new_coordinates,
    whole_tree=True,
    is_irreducible=False,
    is_learnt=True,
)
