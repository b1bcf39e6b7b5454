"""When a run is sampled, judged and stopped. All of it follows from the samples, so a resumed run does the same."""

import math
from dataclasses import dataclass

from phylomc.config import McmcConfig
from phylomc.mcmc.assemble import round_length
from phylomc.mcmc.survey import FEWEST_ROUNDS

FEWEST_KEPT, FEWEST_KEPT_IN_ALL = 8192, 32768  # samples before thinning: of each run, unless that makes more in all
MOST_SAMPLES = 200_000  # for each run, with `generations: auto` and a spacing that the user chose
LEAST_GROWTH, MOST_GROWTH = 1.15, 2.0  # between checks


@dataclass(frozen=True)
class StoppingRule:
    mcmc: McmcConfig
    taxa: int

    @property
    def stops_by_itself(self) -> bool:
        return self.mcmc.generations == "auto"

    @property
    def first_spacing(self) -> int:
        """About eight in a tour of the tree: closer samples only repeat each other."""
        return self.mcmc.sample_every or 10 * math.ceil(self.taxa / 20)

    @property
    def first_check(self) -> int:
        return FEWEST_ROUNDS * round_length(self.taxa)

    @property
    def last_generation(self) -> float:
        if isinstance(self.mcmc.generations, int):
            return self.mcmc.generations
        return min(MOST_SAMPLES * (self.mcmc.sample_every or math.inf), self.mcmc.max_generations or math.inf)

    def next_thinning(self, spacing: int) -> float:
        """The generation at which the spacing doubles. Half the samples, less burn-in, can still give the precision."""
        if self.mcmc.sample_every:
            return math.inf
        needed = 0.25 / self.mcmc.precision**2 / (self.mcmc.runs * (1.0 - self.mcmc.burnin))
        usual = min(FEWEST_KEPT, FEWEST_KEPT_IN_ALL / self.mcmc.runs)
        return spacing * 2 ** math.ceil(math.log2(max(usual, 4 * needed)))

    @staticmethod
    def check_after(generation: int, shortfall: float) -> int:
        return math.ceil(generation * min(max(shortfall**0.7, LEAST_GROWTH), MOST_GROWTH))
