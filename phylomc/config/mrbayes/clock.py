"""MrBayes's settings for a clock tree, as those of a config. Each has MrBayes 3.2.7a's default and meaning."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from phylomc.config.mrbayes.syntax import Setting
from phylomc.config.priors import ARGUMENTS, PriorSettings, check_prior
from phylomc.data.text import blame
from phylomc.data.unsupported import Unsupported
from phylomc.errors import InputError
from phylomc.priors.dating import ROOT_AGE

_SYNONYMS = {"bm": "tk02", "ibr": "igr", "bmvarpr": "tk02varpr", "ibrvarpr": "igrvarpr"}
_DEFAULTS: dict[str, tuple[str, tuple[str, ...]]] = {
    "clockvarpr": ("strict", ()),
    "clockratepr": ("fixed", ("1",)),
    "igrvarpr": ("exponential", ("10",)),
    "tk02varpr": ("exponential", ("1",)),
    "treeagepr": ("gamma", ("1", "1")),
    "speciationpr": ("exponential", ("10",)),
    "extinctionpr": ("beta", ("1", "1")),
    "fossilizationpr": ("beta", ("1", "1")),
    "samplestrat": ("random", ()),
    "sampleprob": ("1", ()),
    "popsizepr": ("gamma", ("1", "10")),
    "ploidy": ("diploid", ()),
    "nodeagepr": ("unconstrained", ()),
    "growthpr": ("fixed", ("0",)),
}
_CLOCKS = {"strict": "strict", "igr": "igr", "tk02": "autocorrelated"}
_COPIES = {"haploid": 1.0, "diploid": 2.0, "zlinked": 1.5}  # of a gene, for each of `popsize`
_SHIFTING = ("fossil_fraction", "diversification", "turnover")  # in the order of `samplestrat`'s lists


class ClockTranslation:
    """`stated` is one partition's. `used` gathers the settings that have had an effect."""

    def __init__(self, stated: Mapping[str, Setting]) -> None:
        self._stated = {_SYNONYMS.get(option, option): setting for option, setting in stated.items()}
        self.used: list[Setting] = []
        self.unsupported: list[Unsupported] = []
        self.priors: dict[str, PriorSettings] = {"clock_rate": self._prior("clock_rate", "clockratepr")}
        self.settings: dict[str, Any] = {"clock": self._clock()}
        self.is_calibrated = self._setting("nodeagepr").value == "calibrated"
        self.needs_root_age = True
        self._tree_prior(self._setting("brlenspr"))

    def _setting(self, option: str) -> Setting:
        if option in self._stated:
            self.used.append(self._stated[option])
        return self._stated.get(option) or Setting(option, *_DEFAULTS[option], typed=f"MrBayes's default {option}")

    def _refuse(self, setting: Setting, nearest: str, key: str) -> None:
        self.unsupported.append(Unsupported(setting.typed, nearest, (key, "branch_lengths")))

    def _prior(self, kind: str, option: str) -> PriorSettings:
        setting = self._setting(option)
        arguments = dict(zip(ARGUMENTS[setting.value], setting.numbers, strict=True))
        with blame(setting.typed):
            return check_prior(kind, {"distribution": setting.value} | arguments)

    def _clock(self) -> str:
        setting = self._setting("clockvarpr")
        if (name := _SYNONYMS.get(setting.value, setting.value)) not in _CLOCKS:
            self._refuse(setting, "the clock is IGR", "clock")
            name = "igr"
        if name != "strict":
            self.priors["clock_variance"] = self._prior("clock_variance", f"{name}varpr")
        return _CLOCKS[name]

    def _tree_prior(self, setting: Setting) -> None:
        match setting.value.removeprefix("clock:"):
            case "coalescence":
                self._coalescent()
            case "birthdeath":
                self._birth_death(has_fossils=False)
            case "fossilization":
                self._birth_death(has_fossils=True)
            case name:
                self.settings["tree_prior"] = "uniform"
                if name != "uniform":
                    self._refuse(setting, "there is one tree, with the uniform prior on clock trees", "tree_prior")

    def _coalescent(self) -> None:
        self.settings["tree_prior"], self.needs_root_age = "coalescent", False
        size, copies = self._prior("population_size", "popsizepr"), _COPIES[self._setting("ploidy").value]
        if size["distribution"] == "lognormal":
            size["mu"] += math.log(copies)
        elif size["distribution"] == "gamma":
            size["rate"] /= copies
        else:
            size |= {name: copies * size[name] for name in ARGUMENTS[size["distribution"]]}
        self.priors["population_size"] = size
        if (growth := self._setting("growthpr")).value != "fixed" or any(growth.numbers):
            self._refuse(growth, "the population has a constant size", "tree_prior")

    def _birth_death(self, has_fossils: bool) -> None:
        """MrBayes's is not conditioned on the number of tips, so it is the fossil process with no fossils."""
        self.settings["tree_prior"] = "fossilized_birth_death"
        strategy, fraction = self._setting("samplestrat"), self._setting("sampleprob")
        self.priors |= {
            "diversification": self._prior("diversification", "speciationpr"),
            "turnover": self._prior("turnover", "extinctionpr"),
            "fossil_fraction": {"distribution": "fixed", "value": 0.0},
            "sampling_fraction": {"distribution": "fixed", "value": float(fraction.value)},
        }
        if strategy.value not in ("random", "diversity") or (strategy.value == "diversity" and not has_fossils):
            self._refuse(strategy, "taxa are sampled at random, and fossils may be ancestors", "sampling")
        elif strategy.value == "diversity":
            self.settings["sampling"] = "diversified"
        if has_fossils:
            self.priors["fossil_fraction"] = self._prior("fossil_fraction", "fossilizationpr")
            with blame(strategy.typed):
                self.settings["rate_shifts"] = dict(zip(_SHIFTING, _shift_lists(strategy.arguments), strict=False))
        elif float(fraction.value) < 1:
            nearest = "the density is Stadler's (2010), from which MrBayes's departs when sampling is incomplete"
            self._refuse(fraction, nearest, "tree_prior")

    def calibrate(self, ages: Sequence[tuple[str, list[str] | None, Setting]]) -> None:
        """Each node's name, its taxa or None for the root, and its age. A root's takes the place of `treeagepr`."""
        self.settings["calibrations"] = []
        for name, taxa, setting in ages if self.is_calibrated else ():
            self.used.append(setting)
            if taxa is None:
                self.priors[ROOT_AGE] = age_prior(setting)
            else:
                self.settings["calibrations"].append({"name": name, "taxa": taxa, "age": age_prior(setting)})
        if self.needs_root_age and ROOT_AGE not in self.priors:
            self.priors[ROOT_AGE] = age_prior(self._setting("treeagepr"))


def _shift_lists(words: Sequence[str]) -> Iterator[list[float]]:
    """Each is a count, a colon and so many ages."""
    rest = list(words)
    for _ in _SHIFTING:
        if not rest:
            return
        if rest[1:2] != [":"] or not rest[0].isdigit() or len(rest) < 2 + int(rest[0]):
            break
        ages, rest = rest[2 : 2 + int(rest[0])], rest[2 + int(rest[0]) :]
        yield [float(age) for age in ages if age != ":"]
    if rest:
        raise InputError("expected a count, a colon and so many ages, as in `random 2: 252 66`")


def age_prior(setting: Setting) -> PriorSettings:
    """MrBayes gives an age's minimum, mean and deviation, whatever the family."""
    family, numbers = setting.value, setting.numbers
    with blame(setting.typed):
        if family in ("fixed", "uniform"):
            return check_prior(ROOT_AGE, {"distribution": family} | dict(zip(ARGUMENTS[family], numbers, strict=True)))
        offset = numbers.pop(0) if family.startswith(("offset", "truncated")) else 0.0
        mean, deviation = numbers[0] - offset, numbers[-1]
        if min(mean, deviation) <= 0:
            raise InputError("the mean age must be above the minimum, and the deviation above 0")
        log_variance = math.log1p((deviation / mean) ** 2)
        family, arguments = {
            "exponential": ("exponential", {"rate": 1 / mean}),
            "gamma": ("gamma", {"shape": (mean / deviation) ** 2, "rate": mean / deviation**2}),
            "lognormal": ("lognormal", {"mu": math.log(mean) - log_variance / 2, "sigma": math.sqrt(log_variance)}),
            "truncatednormal": ("truncated_normal", {"mu": mean, "sigma": deviation}),
        }[family.removeprefix("offset")]
        return check_prior(ROOT_AGE, {"distribution": family, **arguments} | ({"offset": offset} if offset else {}))
