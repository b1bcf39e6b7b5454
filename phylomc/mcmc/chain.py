"""One chain, and its generations: a move, and then one step of the focus."""

import math

from phylomc.approximations.effort import effort_at_focus
from phylomc.approximations.lookup import new_lookup
from phylomc.approximations.timed_lookup import timed_effort
from phylomc.compiled import Struct, kernel
from phylomc.compiled.random import uniform
from phylomc.mcmc.schedule import Schedule, draw_operator
from phylomc.mcmc.tuning import Tuning, tune
from phylomc.moves import Scratch, new_scratch, operate
from phylomc.moves.move import NO_MOVE
from phylomc.target.density import Target, abandon, judge
from phylomc.target.state import State
from phylomc.target.tree_model import step_focus
from phylomc.tree.linked import is_tip


class Chain(Struct):
    state: State
    target: Target  # the density of that state
    scratch: Scratch


@kernel
def impose(target: Target) -> bool:
    """Accept whatever has been edited, unless its density is 0. For optimising, not for sampling."""
    return judge(target, math.inf)


@kernel
def _attempt(chain: Chain, schedule: Schedule, tuning: Tuning, operator: int) -> None:
    result = operate(schedule.move[operator], (chain, schedule.operand[operator], tuning.step[operator]))
    if not result > NO_MOVE:
        abandon(chain.target)
    elif schedule.accepts_itself[operator]:
        tune(tuning, schedule, operator, result > 0.0)
    else:
        tune(tuning, schedule, operator, judge(chain.target, result))


@kernel
def _effort(state: State, is_jump: bool) -> float:
    if state.tree_model.is_timed:
        return timed_effort(state.lookup, state.timed.tree, state.adaptation.clades, is_jump)
    return effort_at_focus(state.lookup, state.tree, state.adaptation.clades, is_jump)


@kernel
def generation(chain: Chain, schedule: Schedule, tuning: Tuning) -> None:
    state = chain.state
    _attempt(chain, schedule, tuning, draw_operator(schedule, state.rng))
    if state.tree_model.is_timed or not is_tip(state.tree, state.tree.focus):
        for operator in schedule.with_extra:
            effort = _effort(state, schedule.is_learnt[operator])
            for _ in range(int(schedule.extra[operator] * effort + uniform(state.rng))):
                _attempt(chain, schedule, tuning, operator)
    step_focus(state.tree_model)


def follow_adaptation(chain: Chain) -> None:
    """Make anew the arrays that are sized by what the run has learnt."""
    state, reference = chain.state, chain.target.reference
    state.lookup, reference.found = (new_lookup(state.tree, state.adaptation.clades) for _ in range(2))
    chain.scratch = new_scratch(state)
