"""The values of the keys that ask for a time tree, as people type them."""

from collections.abc import Mapping
from typing import Any

from phylomc.config.priors import PriorSettings, check_prior, parameter_kind
from phylomc.config.values import keyword, shown, words
from phylomc.errors import InputError
from phylomc.models.kinds import DIVERSIFICATION, FOSSIL_FRACTION, TURNOVER
from phylomc.priors.dating import ROOT_AGE, Clock, TreePrior

TIME_KEYS = (
    *("dates", "date_pattern", "age_pattern", "clock", "clocks", "tree_prior", "calibrations"),
    *("rate_shifts", "sampling", "skygrid", "time_unit"),
)
SHIFTING = (DIVERSIFICATION.name, TURNOVER.name, FOSSIL_FRACTION.name)
_CLOCKS = dict.fromkeys(["lognormal", "ucln"], Clock.RELAXED) | {"tk02": Clock.AUTOCORRELATED}
_TREE_PRIORS = dict.fromkeys(["fbd", "fossilised_birth_death"], TreePrior.FOSSILIZED_BIRTH_DEATH)


def clock_name(value: Any) -> Any:
    return _CLOCKS.get(keyword(str(value)), keyword(value))


def tree_prior_name(value: Any) -> Any:
    return _TREE_PRIORS.get(keyword(str(value)), keyword(value))


def age_prior(value: Any) -> PriorSettings:
    """A number alone fixes the age."""
    is_number = isinstance(value, str | int | float)
    return check_prior(ROOT_AGE, {"distribution": "fixed", "value": value} if is_number else value)


def dates_by_taxon(value: Any) -> Any:
    return {str(taxon): str(date) for taxon, date in value.items()} if isinstance(value, Mapping) else value


def clock_groups(value: Any) -> Any:
    """Lists of partitions without names are named after their members."""
    if isinstance(value, list | tuple):
        return {"+".join(words(group)): group for group in value}
    if not isinstance(value, Mapping) and keyword(value) not in ("shared", "each"):
        raise InputError(f"expected `shared`, `each`, or a list of partitions for each clock, not {shown(value)}")
    return keyword(value)


def shifts_by_kind(value: Any) -> Any:
    """Ages alone are for all three rates."""
    by_kind = value if isinstance(value, Mapping) else dict.fromkeys(SHIFTING, value)
    return {
        parameter_kind(str(name), SHIFTING): ages if isinstance(ages, list | tuple) else [ages]
        for name, ages in by_kind.items()
    }
