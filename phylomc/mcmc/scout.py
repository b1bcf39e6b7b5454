"""A chain that looks for other peaks, by climbing from one new parsimony tree after another.

Its states are never samples. They only join those that `clade_jump` and `leap` learn from, which lets the real chains
cross to any peak that it found, and weigh it rightly. It makes no learnt move on the tree, so its climbs vary.

Some climbs scatter the parameters, since they have peaks too; the rest keep those that were reached, or take the run's.
Every other one starts from the tree of a reweighted alignment: plain parsimony leads to the same few peaks again and
again. Each draws another start tree, a few times, rather than climb where it has been before.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phylomc.approximations.adaptation import Adaptation
from phylomc.mcmc.assemble import new_run
from phylomc.mcmc.history import NEVER
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.rounds import REARRANGE, Run, advance_rungs, optimise
from phylomc.mcmc.schedule import Operator, cumulative_weights
from phylomc.mcmc.schema import ChainStates, blank_states, joined, widths_of
from phylomc.mcmc.soundness import require_sound
from phylomc.mcmc.start import parsimony_tree, start_tree, start_values, stretch
from phylomc.mcmc.timed_start import timed_start
from phylomc.moves.adaptive.clade_jump import CLADE_JUMP
from phylomc.moves.adaptive.leap import LEAP
from phylomc.moves.adaptive.peak_jump import PEAK_JUMP
from phylomc.moves.adaptive.simplex_draw import SIMPLEX_DRAW
from phylomc.moves.timed.jump import TIMED_JUMP
from phylomc.target.density import set_values
from phylomc.target.length_sets import copy_mean
from phylomc.tree.linked import LinkedTree, unlink
from phylomc.tree.parsimony import MOST_CHARACTERS
from phylomc.tree.splits import split_keys

CLIMB_ROUNDS = 20
ASCENT_ROUNDS = 10  # of each climb, before its trees are kept
ROUNDS_BETWEEN_TREES = 2  # it must divide both, or the kept trees would depend on where the run pauses
TREES_PER_CLIMB = (CLIMB_ROUNDS - ASCENT_ROUNDS) // ROUNDS_BETWEEN_TREES
SCATTERED_TAXA = 80  # a larger tree has fewer climbs that scatter, since each takes more evaluations of all of it
EAGER_SHARE = 0.5  # the scout's generations for each of the run's, while its discoveries call for more climbs
START_TRIES = 4
QUICK_CLIMBS = 10  # the first ones, which neither rearrange nor take small bootstrap samples
FEWEST_CHARACTERS = 100  # in a small one: fewer characters leave more to chance, and less to parsimony's bias
REARRANGING_ROUNDS = (4, 8)  # of a climb; ROUNDS_BETWEEN_TREES must divide them
TEMPERATURE, LENIENCY, PARSIMONY_SLACK = 3.0, 0.2, 0.3  # see `Climber`
FEWEST_CHANGES = 0.5  # on a refitted branch. Its most likely length is often 0, far from any that the posterior has
SCATTERED_BOOST = 12.0  # of the moves on parameters, in a climb that scatters them
# The guided moves climb fastest, and the plain ones stand in for those that are learnt.
BOOSTS = {
    "nni": 0.5,
    "spr": 3.0,
    "parsimony_spr": 8.0,
    "parsimony_tbr": 8.0,
    "timed_spr": 8.0,
    "branch_window": 5.0,
    "branch_multiplier": 3.0,
}
MOST_LEAD, LARGE_LEAD, LEADING_TAXA = 2.0, 1.0, 40  # its rounds for each of the run's at first; fewer on larger trees
LEAST_LEAD, LEADING_SITES = 0.3, 8000  # and on longer alignments, whose climbs cost several times their rounds
LEAST_PACE = 0.1
MANY_CHANGES = 25  # on the median branch: then no plain move finds another place, and every climb rearranges
JITTER = 1.2  # of the parameters, on the log scale
LONGEST_STRETCH = 10.0  # of a parsimony tree's lengths, which are far too short for saturated sites
STEEPEST_WEIGHTING = 2.0  # a power, against the characters that vary most


def search_pace(taxa: int, easing: float) -> float:
    """A factor on the run's rounds. On a large tree the search is spread over a run that is going to be long."""
    return max(easing, min(LEADING_TAXA / taxa, 1.0) ** 2, LEAST_PACE)


def scouted_rounds(rounds: float, problem: Problem, pace: float) -> float:
    """How far the scout has gone when the run has made `rounds`. It leads in the burn-in; then its share dies away."""
    lead = max(MOST_LEAD * min(LEADING_TAXA / problem.taxa, 1.0), LARGE_LEAD)
    lead = max(lead * min(LEADING_SITES / problem.sites, 1.0), LEAST_LEAD)

    def at_full_pace(rounds: float) -> float:
        return min(lead * rounds, 45.0 * rounds ** (1.0 / 3.0))

    return max(min(at_full_pace(rounds), QUICK_CLIMBS * CLIMB_ROUNDS), at_full_pace(rounds * pace))


def _own_operators(operators: Sequence[Operator]) -> list[Operator]:
    return [
        operator._replace(weight=operator.weight * BOOSTS.get(operator.move.name, 1.0), extra=0.0)
        for operator in operators
        if not operator.move.is_learnt or operator.move is SIMPLEX_DRAW  # no climb is long enough without that
    ]


def needs_scout(problem: Problem, operators: Sequence[Operator]) -> bool:
    is_heeded = any(operator.move in (CLADE_JUMP, TIMED_JUMP, LEAP, PEAK_JUMP) for operator in operators)
    return is_heeded and problem.power > 0 and bool(_own_operators(operators))


def try_other_places(problem: Problem, run: Run) -> None:
    """For each subtree of the first chain, whose densities must then be worked out again.

    With many sites a subtree needs other lengths in another place, so no plain move ever takes it there.
    """
    if problem.has_other_topologies:
        climber = run.climber
        climber.temperature, climber.leniency, climber.parsimony_slack = TEMPERATURE, LENIENCY, PARSIMONY_SLACK
        optimise(run, REARRANGE)
        tree = run.chains[0].state.tree
        tree.length[:] = np.maximum(tree.length, FEWEST_CHANGES / problem.sites)
        stretch(problem, tree, 1.0)


def reweighted(characters: NDArray[np.uint8], rng: np.random.Generator, may_be_small: bool) -> NDArray[np.uint8]:
    """A bootstrap sample that favours the slow characters, as varying rates do, by a random amount."""
    count = characters.shape[1]
    differing = np.count_nonzero(characters & 1 == 0, axis=0)  # taxa that lack the commonest state
    weights = (1.0 + differing) ** -rng.uniform(0.0, STEEPEST_WEIGHTING)
    size = min(2 * count, MOST_CHARACTERS)
    if may_be_small and size > FEWEST_CHARACTERS:
        size = int(size * (FEWEST_CHARACTERS / size) ** math.sqrt(rng.random()))
    return characters[:, rng.choice(count, size, p=weights / weights.sum())]


class Scout:
    def __init__(
        self, problem: Problem, operators: Sequence[Operator], adaptation: Adaptation, seed: np.random.SeedSequence
    ) -> None:
        given = problem.start_tree if problem.prior.fixed_topology else None
        self.problem, self._seed = problem.varied(chains=1, start_tree=given, random_start=given is None), seed
        self.operators = _own_operators(operators)
        self.run = new_run(self.problem, self.operators, adaptation, seed)
        self.run.chains[0].state.sites = 0  # it is seldom at a peak, so no branch is safe from an NNI
        self.run.history.spacing = NEVER
        self.run.recorder.spacing = ROUNDS_BETWEEN_TREES * self.run.round_length
        self.pace = 1.0
        self.found = self.home = blank_states(widths_of(problem))  # the latter is the run's state when it last adapted

    @property
    def climbs(self) -> list[ChainStates]:
        """The states kept of each climb that is over."""
        ends = range(TREES_PER_CLIMB, len(self.found.parent) + 1, TREES_PER_CLIMB)
        return [self.found.take(slice(end - TREES_PER_CLIMB, end)) for end in ends]

    def lag_at(self, generation: int) -> int:
        return self._eager_goal(generation) - self.run.generation

    def _eager_goal(self, generation: int) -> int:
        return int(generation * EAGER_SHARE * math.sqrt(self.pace))

    def keep_up(self, generation: int, climbs: int, lag: int) -> None:
        """Go as far as is due by that generation of the run.

        Until it has made so many `climbs`, it also goes at a share of the run's pace, `lag` generations behind that.
        """
        run, recorder, climb_length = self.run, self.run.recorder, CLIMB_ROUNDS * self.run.round_length
        goal = int(scouted_rounds(generation / run.round_length, self.problem, self.pace) * run.round_length)
        goal = max(goal, min(climbs * climb_length, self._eager_goal(generation) - lag))
        while run.generation < goal:
            climb, done = divmod(run.generation, climb_length)
            if not done:
                self._set_out(climb)
            elif done / run.round_length in REARRANGING_ROUNDS and self._rearranges(climb):
                try_other_places(self.problem, run)
                run.is_started = False
            boost = SCATTERED_BOOST if self._scatters(climb) else 1.0
            run.schedule.cumulative[:] = cumulative_weights(self.operators, boost)
            next_tree = run.generation - done % recorder.spacing + recorder.spacing
            advance_rungs(run, 0, 1, min(goal, next_tree))
            require_sound(run.chains[0], afresh=run.generation % climb_length == 0)
            if run.generation == next_tree and done >= ASCENT_ROUNDS * run.round_length:
                last = slice(recorder.count - 1, recorder.count)
                self.found = joined(self.found, recorder.states.rows(last))
            recorder.count = 0

    def _rearranges(self, climb: int) -> bool:
        lengths = self.run.chains[0].state.tree.length
        is_due = climb >= QUICK_CLIMBS or self.problem.sites * float(np.median(lengths)) > MANY_CHANGES
        return is_due and self.problem.can_be_polished

    def _scatters(self, climb: int) -> bool:
        has_other_trees = self.problem.characters.size > 0 and not self.problem.prior.fixed_topology
        return climb % (2 * math.ceil(self.problem.taxa / SCATTERED_TAXA)) == 0 or not has_other_trees

    def _goes_home(self, climb: int) -> bool:
        """Rather than spend every later climb on a poor peak of the parameters.

        The climb after a scattered one goes on with its work, for `leap`; but long alignments' peaks need `peak_jump`.
        """
        goes_on = self._scatters(climb - 1) and self.problem.sites <= LEADING_SITES
        return not goes_on and len(self.home.values) > 0 and self.problem.can_be_polished

    def _set_out(self, climb: int) -> None:
        seed = np.random.SeedSequence(self._seed.entropy, spawn_key=(*self._seed.spawn_key, 2, climb))
        (chain,), problem, rng = self.run.chains, self.problem, np.random.default_rng(seed)
        tree, fresh = chain.state.tree, self._start_tree(climb, seed, rng)
        if self._scatters(climb):
            stretch(problem, fresh, LONGEST_STRETCH ** rng.random() if problem.model.parameters else 1.0)
            set_values(chain.target, start_values(problem, rng, JITTER))
            self.run.tunings[0].tried[:] = 0  # so that its steps can grow again, for the long way back
        elif self._goes_home(climb):
            stretch(problem, fresh, float(self.home.length.sum()) / unlink(fresh).length.sum())
            set_values(chain.target, self.home.values[0])
        else:
            stretch(problem, fresh, tree.length.sum() / fresh.length.sum())
        if dating := problem.prior.dating:
            timed, rooted = chain.state.timed.tree, timed_start(problem, dating, fresh, rng, chain.state.values)
            timed.parent[:], timed.child[:], timed.age[:] = rooted.parent, rooted.child, rooted.age
            timed.log_rate[:], chain.target.old_values[:] = 0.0, chain.state.values
        else:
            tree.across[:], tree.length[:] = fresh.across, fresh.length
            copy_mean(chain.state.tree_model.sets)
        self.run.is_started = False

    def _start_tree(self, climb: int, seed: np.random.SeedSequence, rng: np.random.Generator) -> LinkedTree:
        """The first that has a split which no climb has ended with, or else the last that is tried."""
        problem, characters = self.problem, self.problem.characters
        if problem.prior.fixed_topology:
            return start_tree(problem, seed)
        known = split_keys(self.found.parent[TREES_PER_CLIMB - 1 :: TREES_PER_CLIMB])
        for own_seed in seed.spawn(START_TRIES):
            guide = reweighted(characters, rng, climb >= QUICK_CLIMBS) if climb % 2 and characters.size else characters
            tree = parsimony_tree(problem, guide, own_seed)
            if problem.prior.dating or not np.isin(split_keys(unlink(tree).parent[None]), known).all():
                break
        return tree
