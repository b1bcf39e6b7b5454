"""A short-lived chain that is set down at a state, to polish it or to see where the run's own moves take it."""

from collections.abc import Iterator, Sequence

import numpy as np

from phylomc.approximations.adaptation import Adaptation
from phylomc.approximations.peak_table import Peaks
from phylomc.likelihood.engine import Likelihood
from phylomc.mcmc.assemble import new_run
from phylomc.mcmc.history import NEVER
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.rounds import POLISH, advance_rungs, optimise
from phylomc.mcmc.schedule import Operator, new_schedule
from phylomc.mcmc.schema import ChainStates, current_state, new_buffer, widths_of
from phylomc.mcmc.soundness import require_sound
from phylomc.mcmc.start import stretch
from phylomc.mcmc.tuning import Tuning
from phylomc.models.transforms import log_scale_jacobian
from phylomc.target.density import set_values
from phylomc.tree.linked import link, unlink
from phylomc.tree.tree import Tree

SWEEP_ROUNDS = 2  # about what a sweep of polishing costs


class Probe:
    def __init__(
        self,
        problem: Problem,
        operators: Sequence[Operator],
        adaptation: Adaptation,
        tuning: Tuning,
        likelihood: Likelihood,
        seed: np.random.SeedSequence,
    ) -> None:
        """It copies the `tuning`, and spoils what the `likelihood` has kept."""
        self._problem, self._operators = problem, operators
        self._has_lengths = problem.prior.branch_lengths is not None
        self._run = new_run(problem, operators, adaptation, seed, likelihood)
        self._run.history.spacing = self._run.recorder.spacing = NEVER
        self._run.tunings[0].step[:], self._run.tunings[0].tried[:] = tuning.step, tuning.tried
        (self._chain,) = self._run.chains
        self._buffer = new_buffer(widths_of(problem), 1)
        self.rounds = 0  # the work done so far

    def _place(self, state: ChainStates) -> None:
        own = self._chain.state
        if self._has_lengths:
            tree = link(Tree(state.parent[0], state.length[0].astype(np.float64)))
            stretch(self._problem, tree, 1.0)  # single precision may have rounded a length to 0, or past a bound
            own.tree.across[:], own.tree.length[:] = tree.across, tree.length
        set_values(self._chain.target, state.values[0])
        self._run.is_started, self._run.recorder.count = False, 0

    @property
    def state(self) -> ChainStates:
        return current_state(self._buffer, self._chain.state)

    def polish(self, state: ChainStates) -> Peaks:
        """Go to the top of the peak of that state's topology."""
        self._place(state)
        run, chain, polisher = self._run, self._chain, self._run.polisher
        optimise(run, POLISH)
        require_sound(chain, afresh=True)
        self.rounds += SWEEP_ROUNDS * polisher.sweeps
        (parent, length), spread = unlink(chain.state.tree), unlink(chain.state.tree, polisher.branch_spread).length
        log_mass = (
            chain.target.log_likelihood
            + chain.target.log_prior
            + log_scale_jacobian(self._problem.model, chain.state.values)
        )
        if self._has_lengths:
            log_mass += np.log(np.sqrt(length[:-1]) * spread[:-1]).sum()
        return Peaks(parent[None], length[None], spread[None], chain.state.values[None].copy(), np.array([log_mass]))

    def walk(self, rounds: int, may_jump: bool) -> Iterator[ChainStates]:
        """The state after each round. Unless it `may_jump`, it makes no move that the run has learnt."""
        run = self._run
        operators = [
            each._replace(weight=0.0, extra=0.0) if each.move.is_learnt and not may_jump else each
            for each in self._operators
        ]
        run.schedule = new_schedule(operators, boost=1.0)
        for _ in range(rounds):
            advance_rungs(run, 0, 1, run.generation + run.round_length)
            require_sound(self._chain)
            self.rounds += 1
            yield self.state
