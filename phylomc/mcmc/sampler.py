"""One run, as Python drives it. Its samples depend on the seed alone: not on threads, nor on where it is paused."""

from concurrent.futures import Executor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from phylomc.approximations.adaptation import Adaptation
from phylomc.approximations.blocks import new_block, new_blocks, tree_prior_parameters
from phylomc.approximations.clade_table import tabulate
from phylomc.approximations.peak_table import no_peaks, tabulate_peaks
from phylomc.approximations.simplices import no_simplices
from phylomc.mcmc.ascent import POLISHED_ROUNDS, ascend
from phylomc.mcmc.assemble import new_run
from phylomc.mcmc.chain import follow_adaptation
from phylomc.mcmc.history import NEVER, adapt, close_interval, cold_states, next_adaptation
from phylomc.mcmc.measuring import approximate_simplices
from phylomc.mcmc.probe import Probe
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.rounds import Recorder, advance_rungs
from phylomc.mcmc.schedule import choose_operators, cumulative_weights, drawn_simplices, ease_off, head_start
from phylomc.mcmc.schema import DENSITIES, ChainStates, blank_states, sample_dtype, widths_of
from phylomc.mcmc.scout import Scout, needs_scout, search_pace
from phylomc.mcmc.soundness import require_sound
from phylomc.mcmc.survey import Survey

SETTLING_ROUNDS = 32
PROBES_KEY = 1 << 20  # sets their random numbers apart from those of the chains and the scout


class Sampler:
    def __init__(self, problem: Problem, seed: np.random.SeedSequence) -> None:
        self.problem, self._seed = problem, seed
        widths = widths_of(problem)
        blocks = new_blocks(problem.model, problem.has_free_lengths)
        nothing, peaks = blank_states(widths), no_peaks(widths.node, widths.slot)
        self.survey = Survey(peaks, nothing, returns=np.zeros(0, np.int64), learnt_at=np.zeros(0, np.int64))
        clades = tabulate(nothing.parent, nothing.length, 1.0)
        tree_block = new_block(tree_prior_parameters(problem.model))
        self.adaptation = Adaptation(
            clades=clades,
            blocks=blocks,
            tree_block=tree_block,
            simplices=no_simplices(widths.slot),
            peaks=tabulate_peaks(peaks),
        )
        self.operators = choose_operators(problem)
        self.drawn_simplices = drawn_simplices(problem, self.operators)
        self.run = new_run(problem, self.operators, self.adaptation, seed)
        scouting = needs_scout(problem, self.operators)
        self.scout = Scout(problem, self.operators, self.adaptation, *seed.spawn(1)) if scouting else None
        self.team = self.run.chains[0].target.likelihood.team
        if self.scout:
            self.scout.run.chains[0].target.likelihood.team = self.team
        self.dtype = sample_dtype(widths)
        self.adapt()

    @property
    def generation(self) -> int:
        return self.run.generation

    @property
    def found(self) -> ChainStates:
        return self.scout.found if self.scout else blank_states(widths_of(self.problem))

    def advance(self, until: int, spacing: int, threads: Executor | None = None) -> NDArray[np.void]:
        """Run to generation `until`. Returns the samples at the multiples of `spacing`; a first call's include 0.

        With `threads`, the chains make each round side by side.
        """
        run, samples = self.run, []
        run.recorder.spacing = spacing
        while True:
            adapts_at = next_adaptation(run.history) * run.round_length
            stop = min(until, adapts_at, run.generation + (len(run.recorder.log_prior) - 1) * spacing)
            polishes_at, measures_at = self._next_polish(), self._next_measurement()
            stop = min(stop, polishes_at, measures_at)
            if threads is not None and run.is_started:
                stop = min(stop, (run.generation // run.round_length + 1) * run.round_length)
                list(threads.map(partial(self._advance_rung, stop), range(len(run.chains))))
            advance_rungs(run, 0, len(run.chains), stop)
            if self.scout and stop in (measures_at, adapts_at, until):
                self.scout.keep_up(stop, self.survey.wanted, self.survey.lag)
            if stop == measures_at:
                approximate_simplices(run, self.drawn_simplices)
            if stop == polishes_at:
                ascend(self.problem, run)
            if run.recorder.count:
                samples.append(take_samples(run.recorder, self.dtype))
            if stop == adapts_at:
                close_interval(run.history, len(self.found.parent))
                self.adapt()
                if self.scout:
                    self._review(self.scout)
            if stop == until:
                for chain in run.chains:
                    require_sound(chain)
                return np.concatenate([np.zeros(0, self.dtype), *samples])

    def adapt(self) -> None:
        history = self.run.history
        slowness = adapt(history, self.found, self.adaptation)
        rounds = history.fitted * history.spacing
        for chain in self.run.chains:
            chain.state.sites = self.problem.sites_in_use * (rounds >= SETTLING_ROUNDS)
        boost = head_start(rounds, self.problem.taxa)
        is_eased = self.problem.moves is None and not self.problem.prior.dating
        easing = ease_off(rounds, *slowness) if is_eased else 1.0
        self.run.schedule.cumulative[:] = cumulative_weights(self.operators, boost, easing)
        if self.scout:
            self.scout.home = cold_states(history).take(slice(-1, None))
        if self.scout and is_eased:
            self.scout.pace = search_pace(self.problem.taxa, ease_off(rounds, slowness.split_variance))
        self._learn_peaks()

    def _next_polish(self) -> int:
        """A user's own mix does without."""
        ends = [rounds * self.run.round_length for rounds in POLISHED_ROUNDS]
        is_wanted = self.problem.moves is None and self.problem.power == 1 and self.problem.can_be_polished
        return min((end for end in ends if is_wanted and end > self.generation), default=NEVER)

    def _next_measurement(self) -> int:
        """After rounds 1, 4, 16 and so on."""
        doublings = (self.generation // self.run.round_length).bit_length()
        return self.run.round_length << doublings + doublings % 2 if self.drawn_simplices else NEVER

    def _learn_peaks(self) -> None:
        self.adaptation.peaks = tabulate_peaks(self.survey.peaks)
        for chain in self.run.chains:
            follow_adaptation(chain)

    def _review(self, scout: Scout) -> None:
        run, survey, peaks = self.run, self.survey, self.survey.peaks
        rounds = run.generation // run.round_length

        def new_probe() -> Probe:
            seed = np.random.SeedSequence(self._seed.entropy, spawn_key=(*self._seed.spawn_key, PROBES_KEY, rounds))
            scout.run.is_started = False  # so that it works its likelihood out again
            likelihood = scout.run.chains[0].target.likelihood
            return Probe(scout.problem, self.operators, self.adaptation, run.tunings[0], likelihood, seed)

        probe = new_probe if self.problem.can_be_polished else None
        survey.review(self.problem.model, cold_states(run.history), rounds, scout.climbs, probe, scout.pace)
        survey.lag = scout.lag_at(run.generation)
        if survey.peaks is not peaks:
            self._learn_peaks()

    def _advance_rung(self, stop: int, rung: int) -> None:
        advance_rungs(self.run, rung, rung + 1, stop)


def take_samples(recorder: Recorder, dtype: np.dtype[np.void]) -> NDArray[np.void]:
    samples = np.zeros(recorder.count, dtype)
    columns = {name: getattr(recorder, name) for name in DENSITIES} | recorder.states.rows()._asdict()
    for name, column in columns.items():
        samples[name] = column[: recorder.count]
    recorder.count = 0
    return samples
