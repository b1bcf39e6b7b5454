"""What a time tree's prior is made of, besides the model's parameters. Ages are times before the present."""

from dataclasses import dataclass, field
from enum import StrEnum

from phylomc.models.kinds import CLOCK_SD, CLOCK_VARIANCE, Kind
from phylomc.priors import Prior

ROOT_AGE = "root_age"


class Clock(StrEnum):
    STRICT = "strict"
    RELAXED = "relaxed"  # independent and log-normal
    GAMMA = "gamma"
    IGR = "igr"
    AUTOCORRELATED = "autocorrelated"

    @property
    def variation(self) -> Kind | None:
        """The parameter that says how much its rates vary."""
        if self is Clock.STRICT:
            return None
        return CLOCK_SD if self in (Clock.RELAXED, Clock.GAMMA) else CLOCK_VARIANCE


class TreePrior(StrEnum):
    COALESCENT = "coalescent"
    EXPONENTIAL_GROWTH = "exponential_growth"
    SKYGRID = "skygrid"
    YULE = "yule"
    BIRTH_DEATH = "birth_death"
    FOSSILIZED_BIRTH_DEATH = "fossilized_birth_death"
    UNIFORM = "uniform"

    @property
    def is_coalescent(self) -> bool:
        return self in (TreePrior.COALESCENT, TreePrior.EXPONENTIAL_GROWTH, TreePrior.SKYGRID)


@dataclass(frozen=True)
class Calibration:
    """A density on the age of the last common ancestor of some taxa, which may be one tip; or of that node's parent."""

    name: str
    taxa: tuple[int, ...]
    prior: Prior
    is_stem: bool = False
    is_default: bool = False  # the user did not give it

    @property
    def is_of_tip(self) -> bool:
        return len(self.taxa) == 1 and not self.is_stem


@dataclass(frozen=True, kw_only=True)
class Dating:
    clock: Clock
    tree_prior: TreePrior
    tip_ages: tuple[float, ...]  # a typical one, for a tip that has a calibration
    calibrations: tuple[Calibration, ...] = ()
    clades: tuple[tuple[int, ...], ...] = ()  # that every tree has, the calibrated ones among them
    root_side: tuple[int, ...] = ()  # the tips on one side of the root of the user's tree
    clocks: tuple[str, ...] = ("all",)  # the names of the groups of partitions that share their branches' rates
    shifts: dict[str, tuple[float, ...]] = field(default_factory=dict)  # by kind: the rising ages at which it changes
    is_diversified: bool = False
    time_scale: float = 1.0  # a typical age, from which the default priors take their unit
    latest_date: float | None = None  # that of age 0, if the tips have dates
    time_unit: str = ""
    is_relative: bool = False  # nothing sets the scale, so ages are in substitutions per site
    fixed: dict[str, float] = field(default_factory=dict)  # the values of its parameters that are not free, by kind

    @property
    def taxa(self) -> int:
        return len(self.tip_ages)

    @property
    def is_relaxed(self) -> bool:
        return self.clock is not Clock.STRICT

    @property
    def has_dated_tips(self) -> bool:
        return len(set(self.tip_ages)) > 1 or self.has_sampled_tips

    @property
    def has_sampled_tips(self) -> bool:
        return any(calibration.is_of_tip for calibration in self.calibrations)

    @property
    def has_fossils(self) -> bool:
        """Tips that may be ancestors."""
        return self.tree_prior is TreePrior.FOSSILIZED_BIRTH_DEATH and max(self.tip_ages) > 0

    def is_of_root(self, calibration: Calibration) -> bool:
        return len(calibration.taxa) == self.taxa

    def column_of(self, calibration: Calibration) -> str:
        return ROOT_AGE if self.is_of_root(calibration) else f"age({calibration.name})"

    @property
    def logged(self) -> list[Calibration]:
        """Those whose ages follow the root's in a sample."""
        return [calibration for calibration in self.calibrations if not self.is_of_root(calibration)]

    @property
    def age_columns(self) -> list[str]:
        return [ROOT_AGE, *map(self.column_of, self.logged)]
