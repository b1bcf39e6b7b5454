"""The arguments of `phylomc.simulate` that ask for a time tree."""

import math
from dataclasses import dataclass

import numpy as np

from phylomc.arguments import argument
from phylomc.config.dating import clock_name
from phylomc.config.values import moderate_number
from phylomc.data.text import blame
from phylomc.errors import InputError
from phylomc.priors.dating import Clock
from phylomc.tree.tree import Tree, depths

MOST_GROWTH = 500.0  # on the log scale, over the span of the dates


@dataclass(frozen=True)
class TimeSettings:
    clock_rate: float | None
    clock: str | None
    clock_variation: float | None
    population_size: float | None
    growth_rate: float | None
    date_span: float | None
    birth_rate: float | None

    def check(self, has_tree: bool) -> None:
        numbers = {name: value for name, value in vars(self).items() if value is not None and name != "clock"}
        for name, value in numbers.items():
            with blame(argument(name)):
                if moderate_number(value) < 0 or (not value and name not in ("growth_rate", "date_span")):
                    raise InputError(f"must be greater than 0, not {value:g}")
        if (numbers or self.clock) and not self.clock_rate:
            raise InputError(f"a time tree needs {argument('clock_rate')}, in substitutions per site and unit of time")
        if self.clock_rate and has_tree + bool(self.population_size) + bool(self.birth_rate) != 1:
            choices = f"{argument('tree')}, {argument('population_size')} and {argument('birth_rate')}"
            raise InputError(f"a time tree needs just one of {choices}")
        if (self.growth_rate or self.date_span) and not self.population_size:
            raise InputError(f"{argument('growth_rate')} and {argument('date_span')} are for the coalescent")
        if (self.growth_rate or 0) * (self.date_span or 0) > MOST_GROWTH:
            raise InputError(f"{argument('growth_rate')} leaves no population at the earliest dates")
        if bool(self._kind.variation) != bool(self.clock_variation):
            raise InputError(f"a relaxed clock needs {argument('clock_variation')}, and a strict one has none")

    @property
    def _kind(self) -> Clock:
        name = clock_name(self.clock or (Clock.RELAXED if self.clock_variation else Clock.STRICT))
        if name not in list(Clock):
            raise InputError(f"{argument('clock')}: expected one of {', '.join(Clock)}, not {self.clock!r}")
        return Clock(name)

    def random_tree(self, taxa: int, rng: np.random.Generator) -> Tree:
        from phylomc.priors.tree.draws import coalescent_tree, yule_tree  # loads the compiler

        if self.birth_rate:
            return yule_tree(taxa, self.birth_rate, rng)
        ages = np.append(0.0, rng.uniform(0.0, self.date_span or 0.0, taxa - 1))
        return coalescent_tree(ages, self.population_size or math.nan, self.growth_rate or 0.0, rng)

    def in_substitutions(self, tree: Tree, rng: np.random.Generator) -> Tree:
        from phylomc.priors.tree.draws import in_substitutions

        if len(tree.parent) != 2 * tree.taxa - 1:
            raise InputError("a time tree must be rooted and fully resolved")
        return in_substitutions(tree, self._kind, self.clock_rate or math.nan, self.clock_variation or 0.0, rng)


def tip_dates(tree: Tree) -> list[float]:
    """The latest is 0. What differs from it only by rounding is 0 too."""
    depth = depths(tree)[: tree.taxa]
    return np.where(depth > depth.max() * (1 - 1e-9), 0.0, depth - depth.max()).tolist()
