"""The scout's sweep of lazy SPR."""

from dataclasses import replace

import pytest

from phylomc.likelihood.pruning import log_likelihood
from phylomc.mcmc.rounds import REARRANGE, advance_rungs, optimise
from phylomc.tree.linked import unlink
from tests.sampler.harness import new_sampler, problem_of
from tests.small_cases import simulated


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
@pytest.mark.parametrize(("truth", "model"), [("K80{3}", "HKY+I+G4"), ("MK+ASC", "MK+ASC"), ("LG", "LG")])
def test_it_climbs_and_no_bit_depends_on_what_was_kept(truth, model, arithmetic):
    problem, trees = replace(problem_of(simulated(truth, 15, 300)[0], model), arithmetic=arithmetic), []
    for keeps_messages in (True, False):
        run = new_sampler(problem).scout.run
        advance_rungs(run, 0, 1, run.round_length)
        state, run.is_started = run.chains[0].state, keeps_messages
        before = log_likelihood(problem.model, state.values, unlink(state.tree))
        optimise(run, REARRANGE)
        assert log_likelihood(problem.model, state.values, unlink(state.tree)) > before
        trees.append((state.tree.across.tobytes(), state.tree.length.tobytes()))
    assert trees[0] == trees[1]
