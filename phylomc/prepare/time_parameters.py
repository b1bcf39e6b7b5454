"""The parameters of a time tree's prior, with defaults that take their unit from the dates and calibrations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from phylomc.config import Config
from phylomc.config.priors import DEFAULT_PRIORS, PriorSettings, to_prior
from phylomc.errors import InputError
from phylomc.models import kinds
from phylomc.models.kinds import KINDS, Kind
from phylomc.models.model import Model, Parameter
from phylomc.priors import Prior, Slot
from phylomc.priors.dating import ROOT_AGE, Calibration, Dating, TreePrior

TYPICAL_HEIGHT = 0.1  # of a tree, in substitutions per site
SKYGRID_REACH = 1.5  # of its default cutoff, in time scales
_FOSSIL_RATES = (kinds.DIVERSIFICATION, kinds.TURNOVER, kinds.FOSSIL_FRACTION)
_TREE_KINDS: dict[TreePrior, tuple[Kind, ...]] = {
    TreePrior.COALESCENT: (kinds.POPULATION_SIZE,),
    TreePrior.EXPONENTIAL_GROWTH: (kinds.POPULATION_SIZE, kinds.GROWTH_RATE),
    TreePrior.SKYGRID: (kinds.SKYGRID_SD, kinds.POPULATION_SIZE),
    TreePrior.YULE: (kinds.BIRTH_RATE,),
    TreePrior.BIRTH_DEATH: (kinds.DIVERSIFICATION, kinds.TURNOVER, kinds.SAMPLING_FRACTION),
    TreePrior.FOSSILIZED_BIRTH_DEATH: (kinds.ORIGIN_AGE, *_FOSSIL_RATES, kinds.SAMPLING_FRACTION),
    TreePrior.UNIFORM: (),
}


def add_time_parameters(
    config: Config, dating: Dating, groups: Mapping[str, Sequence[int]], model: Model
) -> tuple[Dating, Model, dict[Parameter, Prior]]:
    """The whole dating, the model with its parameters, and the prior on each of those that is free."""
    scale = _time_scale(config, dating)
    dating = replace(dating, clocks=tuple(groups), time_scale=scale or TYPICAL_HEIGHT, is_relative=not scale)
    dating = replace(dating, shifts=_shifts(config, dating))
    values, slots, priors = model.values.tolist(), dict(model.global_slots), {}
    for kind in _kinds(config, dating):
        settings = config.priors.get(kind.name) or _default(kind, dating)
        count = len(groups) if kind is dating.clock.variation else 1 + len(dating.shifts.get(kind.name, ()))
        prior, slots[kind.name] = to_prior(settings), len(values)
        _require_suitable(kind, prior, dating)
        for number in range(1, count + 1):
            own = _step_from(len(values) - 1, slots) if kind is kinds.POPULATION_SIZE and number > 1 else prior
            if own.family != "fixed":
                priors[Parameter(kind.name, len(values), 1, (), number * (count > 1))] = own
            values.append(prior.centre)
    free = {parameter.kind for parameter in priors}
    dating = replace(dating, fixed={name: values[slot] for name, slot in slots.items() if name not in free})
    if dating.tree_prior in (TreePrior.BIRTH_DEATH, TreePrior.UNIFORM) and not _has_root_calibration(dating):
        root = Calibration("root", tuple(range(dating.taxa)), to_prior(_default_age(ROOT_AGE, dating)), is_default=True)
        dating = replace(dating, calibrations=(root, *dating.calibrations))
    clock_of = {partition: clock for clock, members in enumerate(groups.values()) for partition in members}
    components = tuple(replace(component, lengths=clock_of[component.partition]) for component in model.components)
    return dating, Model(np.array(values), (*model.parameters, *priors), components, slots), priors


def _step_from(previous: int, slots: Mapping[str, int]) -> Prior:
    deviation = kinds.SKYGRID_SD.name
    return Prior("log_step", (Slot(previous, "the last size"), Slot(slots[deviation], deviation)))


def _has_root_calibration(dating: Dating) -> bool:
    return any(map(dating.is_of_root, dating.calibrations))


def _kinds(config: Config, dating: Dating) -> list[Kind]:
    """A fossil process starts at the root if the user says how old that is, and nothing of the origin."""
    own = [kinds.CLOCK_RATE, *filter(None, [dating.clock.variation]), *_TREE_KINDS[dating.tree_prior]]
    if _has_root_calibration(dating) and kinds.ORIGIN_AGE.name not in config.priors:
        own = [kind for kind in own if kind is not kinds.ORIGIN_AGE]
    for name in config.priors:
        if name in KINDS and KINDS[name].is_temporal and KINDS[name] not in own:
            raise InputError(
                f"priors: {name} is no parameter of the {dating.clock} clock or the {dating.tree_prior} tree prior, "
                f"which have {', '.join(kind.name for kind in own)}"
            )
    return own


def _time_scale(config: Config, dating: Dating) -> float:
    """0 if nothing sets one."""
    ages = [max(dating.tip_ages) - min(dating.tip_ages), *(each.prior.centre for each in dating.calibrations)]
    if max(ages) > 0:
        return max(ages)
    for name, kind in KINDS.items():
        if kind.time_power and name in config.priors and (centre := abs(to_prior(config.priors[name]).centre)):
            return centre**kind.time_power * (TYPICAL_HEIGHT if kind is kinds.CLOCK_RATE else 1.0)
    return 0.0


def _shifts(config: Config, dating: Dating) -> dict[str, tuple[float, ...]]:
    needs = {"skygrid": TreePrior.SKYGRID} | dict.fromkeys(
        ["rate_shifts", "sampling"], TreePrior.FOSSILIZED_BIRTH_DEATH
    )
    for key, tree_prior in needs.items():
        if getattr(config, key) not in (None, "random") and dating.tree_prior is not tree_prior:
            raise InputError(f"`{key}` is for `tree_prior: {tree_prior}`, but the tree prior is {dating.tree_prior}")
    if dating.tree_prior is not TreePrior.SKYGRID:
        return {name: tuple(sorted(set(ages))) for name, ages in (config.rate_shifts or {}).items() if ages}
    grid = config.skygrid_settings
    cutoff = grid.cutoff or SKYGRID_REACH * dating.time_scale
    return {kinds.POPULATION_SIZE.name: tuple(np.linspace(0.0, cutoff, grid.intervals)[1:].tolist())}


def _default(kind: Kind, dating: Dating) -> PriorSettings:
    if kind is kinds.CLOCK_RATE and dating.is_relative:
        return {"distribution": "fixed", "value": 1.0}
    if kind is kinds.ORIGIN_AGE:
        return _default_age(kind.name, dating)
    return _in_unit(DEFAULT_PRIORS[kind.name], dating.time_scale**kind.time_power)


def _default_age(name: str, dating: Dating) -> PriorSettings:
    """Of the root or the origin, beyond the least age that the dates and calibrations allow."""
    sampled = {each.taxa[0] for each in dating.calibrations if each.is_of_tip}
    least = [age for tip, age in enumerate(dating.tip_ages) if tip not in sampled]
    least += [each.prior.range[0] for each in dating.calibrations]
    return _in_unit(DEFAULT_PRIORS[name], dating.time_scale) | {"offset": max(least, default=0.0)}


def _in_unit(settings: PriorSettings, unit: float) -> PriorSettings:
    """A default that has a unit is log-normal, or normal about 0."""
    match settings["distribution"]:
        case "lognormal":
            return settings | {"mu": settings["mu"] + math.log(unit)}
        case "normal":
            return settings | {"sigma": settings["sigma"] * unit}
    return settings


def _require_suitable(kind: Kind, prior: Prior, dating: Dating) -> None:
    is_fixed = prior.family == "fixed"
    if kind is kinds.SAMPLING_FRACTION and dating.is_diversified and not is_fixed:
        raise InputError("sampling: diversified needs a `fixed` prior on sampling_fraction")
    if kind is kinds.POPULATION_SIZE and kind.name in dating.shifts and is_fixed:
        raise InputError("priors: a skygrid's population_size cannot be fixed; tree_prior: coalescent has one size")
    if kind in _FOSSIL_RATES and dating.has_fossils and is_fixed and not prior.centre:
        raise InputError(f"priors: with {kind.name} fixed at 0 there can be no fossils, but some tips are")
    if dating.is_diversified and 0.0 not in dating.tip_ages:
        raise InputError("sampling: diversified is for living taxa, and none has the age 0")
