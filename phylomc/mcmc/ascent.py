"""Take a run's chains to the top early in the burn-in. With many sites, a random walk would take far longer."""

from typing import NamedTuple

import numpy as np

from phylomc.compiled import Floats
from phylomc.likelihood.climb import OVERSHOOT
from phylomc.mcmc.measuring import approximate_blocks
from phylomc.mcmc.polish import FEWEST_SWEEPS, MOST_SWEEPS, new_polisher
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.rounds import POLISH, RECOMPUTE, Run, optimise
from phylomc.mcmc.scout import try_other_places
from phylomc.mcmc.start import stretch
from phylomc.models.transforms import log_scale_jacobian
from phylomc.target.density import set_values
from phylomc.tree.tree import half_edge_count

POLISHED_ROUNDS = (1, 3, 9)
DESCENTS = 2  # short polishings of the longer tree, after any of which it may be given up
SAME_LENGTH = 1.1  # a tree that has shrunk to within this factor is on its way back to the same peak


class _Place(NamedTuple):
    length: Floats  # for each half-edge, so twice for each branch
    values: Floats


def ascend(problem: Problem, run: Run) -> None:
    rounds = run.generation // run.round_length
    try_other_places(problem, run)
    _polish(problem, run, FEWEST_SWEEPS)
    if rounds == POLISHED_ROUNDS[1] and problem.model.parameters and problem.prior.branch_lengths is not None:
        _try_longer_tree(problem, run)
    if rounds > POLISHED_ROUNDS[0]:  # the first polishing ends far from the top
        approximate_blocks(run)


def _polish(problem: Problem, run: Run, most_sweeps: int) -> None:
    run.polisher = new_polisher(half_edge_count(problem.taxa), len(problem.model.values), problem.sites, most_sweeps)
    run.polisher.takes_modes = True
    optimise(run, POLISH)


def _try_longer_tree(problem: Problem, run: Run) -> None:
    """The first chain comes down from above, and keeps the higher peak."""
    tree, start = run.chains[0].state.tree, _place_of(run)
    stretch(problem, tree, OVERSHOOT)
    for _ in range(DESCENTS):
        _polish(problem, run, FEWEST_SWEEPS)
        if tree.length.sum() < SAME_LENGTH * start.length.sum():
            _go_to(run, start)
            return
    height, longer = _top(problem, run), _place_of(run)
    _go_to(run, start)
    if height > _top(problem, run):
        _go_to(run, longer)


def _place_of(run: Run) -> _Place:
    state = run.chains[0].state
    return _Place(state.tree.length.copy(), state.values.copy())


def _go_to(run: Run, place: _Place) -> None:
    chain = run.chains[0]
    chain.state.tree.length[:] = place.length
    set_values(chain.target, place.values)
    optimise(run, RECOMPUTE)


def _top(problem: Problem, run: Run) -> float:
    """Go there. Returns the density that polishing maximises."""
    _polish(problem, run, MOST_SWEEPS)
    target, (length, values) = run.chains[0].target, _place_of(run)
    log_jacobian = 0.5 * float(np.log(length).sum()) + log_scale_jacobian(problem.model, values)
    return target.log_likelihood + target.log_prior + log_jacobian
