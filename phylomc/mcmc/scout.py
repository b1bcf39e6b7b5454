"""A chain that looks for other peaks, by climbing from one new parsimony tree after another.

Its states are never samples. They only join those that `clade_jump` and `leap` learn from, which lets the real chains
cross to any peak that it found, and weigh it rightly. It uses no lessons itself, so its outings stay varied.

Every other outing scatters the parameters, since they have peaks too. The rest keep the parameters that were reached,
and start from the tree of a reweighted alignment: plain parsimony leads to the same few peaks again and again.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phylomc.mcmc.assemble import new_run
from phylomc.mcmc.history import NEVER, Sampled, nothing_sampled
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.rounds import advance_rungs
from phylomc.mcmc.schedule import Operator, cumulative_weights
from phylomc.mcmc.start import parsimony_tree, start_tree, start_values, stretch
from phylomc.moves.clade_jump import CLADE_JUMP
from phylomc.moves.leap import LEAP
from phylomc.moves.move import Acts, Lessons
from phylomc.moves.parsimony_guided import PARSIMONY_SPR, PARSIMONY_TBR
from phylomc.tree.parsimony import MOST_CHARACTERS

OUTING_ROUNDS = 20
CLIMBING_ROUNDS = 10  # of each outing, before its trees are kept
ROUNDS_BETWEEN_TREES = 2  # it must divide both, or the kept trees would depend on where the run pauses
OUTINGS_PER_SCATTER = 2
SCATTERED_BOOST = 12.0  # of the moves on parameters, in an outing that scatters them
PARSIMONY_BOOST = 2.5  # of the guided moves, which climb fastest
JITTER = 1.2  # of the parameters, on the log scale
LONGEST_STRETCH = 10.0  # of a parsimony tree's lengths, which are far too short for saturated sites
STEEPEST_WEIGHTING = 2.0  # a power, against the characters that vary most


def scouted_rounds(rounds: float) -> float:
    """How far the scout has gone when the run has made `rounds`. It leads in the burn-in; then its share dies away."""
    return min(2.0 * rounds, 45.0 * rounds ** (1.0 / 3.0))


def _own_operators(operators: Sequence[Operator]) -> list[Operator]:
    boosts = {PARSIMONY_SPR.name: PARSIMONY_BOOST, PARSIMONY_TBR.name: PARSIMONY_BOOST}
    return [
        operator._replace(weight=operator.weight * boosts.get(operator.move.name, 1.0))
        for operator in operators
        if operator.move != CLADE_JUMP and operator.move.acts != Acts.BLOCK
    ]


def needs_scout(problem: Problem, operators: Sequence[Operator]) -> bool:
    is_heeded = any(operator.move in (CLADE_JUMP, LEAP) for operator in operators)
    return is_heeded and problem.power > 0 and bool(_own_operators(operators))


def reweighted(characters: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """A bootstrap sample that favours the slow characters, as varying rates do, by a random amount."""
    count = characters.shape[1]
    differing = np.count_nonzero(characters & 1 == 0, axis=0)  # taxa that lack the commonest state
    weights = (1.0 + differing) ** -rng.uniform(0.0, STEEPEST_WEIGHTING)
    return characters[:, rng.choice(count, min(2 * count, MOST_CHARACTERS), p=weights / weights.sum())]


class Scout:
    def __init__(
        self, problem: Problem, operators: Sequence[Operator], lessons: Lessons, seed: np.random.SeedSequence
    ) -> None:
        given = problem.start_tree if problem.prior.fixed_topology else None
        self._problem, self._seed = problem.varied(chains=1, start_tree=given, random_start=False), seed
        self._operators = _own_operators(operators)
        self.run = new_run(self._problem.varied(random_start=True), self._operators, lessons, seed)
        self.run.history.spacing = NEVER
        self.run.recorder.spacing = ROUNDS_BETWEEN_TREES * self.run.round_length
        self.found = nothing_sampled(problem)

    def keep_up(self, generation: int) -> None:
        """Go as far as is due by that generation of the run."""
        run, recorder = self.run, self.run.recorder
        goal = int(scouted_rounds(generation / run.round_length) * run.round_length)
        while run.generation < goal:
            outing, done = divmod(run.generation, OUTING_ROUNDS * run.round_length)
            if not done:
                self._set_out(outing)
            boost = SCATTERED_BOOST if self._scatters(outing) else 1.0
            run.schedule.cumulative[:] = cumulative_weights(self._operators, boost)
            next_tree = run.generation - done % recorder.spacing + recorder.spacing
            advance_rungs(run, 0, 1, min(goal, next_tree))
            if run.generation == next_tree and done >= CLIMBING_ROUNDS * run.round_length:
                found, row = self.found._asdict(), recorder.count - 1
                self.found = Sampled(*(np.vstack([found[name], getattr(recorder, name)[row]]) for name in found))
            recorder.count = 0

    def _scatters(self, outing: int) -> bool:
        has_other_trees = self._problem.characters.size > 0 and not self._problem.prior.fixed_topology
        return outing % OUTINGS_PER_SCATTER == 0 or not has_other_trees

    def _set_out(self, outing: int) -> None:
        seed = np.random.SeedSequence(self._seed.entropy, spawn_key=(*self._seed.spawn_key, 2, outing))
        (chain,), problem, rng = self.run.chains, self._problem, np.random.default_rng(seed)
        tree = chain.state.tree
        if self._scatters(outing):
            fresh = start_tree(problem, seed)
            stretch(problem, fresh, LONGEST_STRETCH ** rng.random() if problem.model.parameters else 1.0)
            chain.state.values[:] = chain.old_values[:] = start_values(problem, rng, JITTER)
            self.run.tunings[0].tried[:] = 0  # so that its steps can grow again, for the long way back
        else:
            fresh = parsimony_tree(problem, reweighted(problem.characters, rng), seed)
            stretch(problem, fresh, tree.length.sum() / fresh.length.sum())
        tree.across[:], tree.length[:] = fresh.across, fresh.length
        self.run.is_started = False
