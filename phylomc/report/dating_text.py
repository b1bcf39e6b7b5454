"""A time tree's model in words, for the notes before a run and for the methods paragraph."""

from collections.abc import Iterable, Iterator, Sequence

from phylomc.data.text import listing, plural
from phylomc.models.kinds import KINDS, ORIGIN_AGE, POPULATION_SIZE
from phylomc.priors import Prior
from phylomc.priors.dating import Calibration, Clock, Dating, TreePrior
from phylomc.priors.wording import prior_text

CLOCKS = {
    Clock.STRICT: "a strict clock",
    Clock.RELAXED: "a relaxed clock with independent log-normal rates (Drummond et al. 2006)",
    Clock.GAMMA: "a relaxed clock with independent gamma rates",
    Clock.IGR: "a relaxed clock with independent gamma lengths (IGR; Lepage et al. 2007)",
    Clock.AUTOCORRELATED: "a relaxed clock with autocorrelated log-normal rates (Thorne & Kishino 2002)",
}
TREE_PRIORS = {
    TreePrior.COALESCENT: "the coalescent with a constant size (Kingman 1982)",
    TreePrior.EXPONENTIAL_GROWTH: "the coalescent with exponential growth (Griffiths & Tavaré 1994)",
    TreePrior.SKYGRID: "the coalescent with a skygrid (Gill et al. 2013)",
    TreePrior.YULE: "the Yule process (Yule 1925)",
    TreePrior.BIRTH_DEATH: "the birth-death process, given the tips' number and the root's age (Yang & Rannala 1997)",
    TreePrior.FOSSILIZED_BIRTH_DEATH: (
        "the fossilised birth-death process with sampled ancestors (Gavryushkina et al. 2014)"
    ),
    TreePrior.UNIFORM: "uniform on clock trees (Ronquist et al. 2012)",
}
RELATIVE = "Nothing sets the time scale, so ages are relative, in expected substitutions per site."
MOST_NAMED = 12


def _model_sentences(dating: Dating, has_origin: bool) -> Iterator[str]:
    clocks = f", one for each of {listing(dating.clocks, MOST_NAMED)}" * (len(dating.clocks) > 1)
    details = [TREE_PRIORS[dating.tree_prior]]
    if dating.tree_prior is TreePrior.FOSSILIZED_BIRTH_DEATH:
        details.append(f"starting at the {'origin' if has_origin else 'root'}")
        details += ["with diversified sampling (Zhang et al. 2016)"] * dating.is_diversified
    for kind, ages in dating.shifts.items():
        if kind == POPULATION_SIZE.name:
            details.append(f"of {len(ages) + 1} intervals, the last from age {ages[-1]:g} on")
        else:
            details.append(f"with shifts in {KINDS[kind].phrase} at ages {', '.join(f'{age:g}' for age in ages)}")
    yield f"The time tree has {CLOCKS[dating.clock]}{clocks}. Its prior is {', '.join(details)}."
    if dating.is_relative:
        yield RELATIVE
    elif dating.latest_date is not None:
        yield f"Ages are {dating.time_unit or 'times'} before {dating.latest_date:.7g}."


def _calibration_sentences(dating: Dating, taxa: tuple[str, ...]) -> Iterator[str]:
    if of_nodes := [each for each in dating.calibrations if not each.is_of_tip]:
        named = "; ".join(f"{prior_text(each.prior)} on {_node(each, dating, taxa)}" for each in of_nodes)
        yield f"The tree prior is multiplied by these densities on ages: {named}."
    of_tips = [each for each in dating.calibrations if each.is_of_tip]
    if ranges := sum(each.prior.family == "uniform" for each in of_tips):
        yield f"Where a tip has a range of ages, as {plural(ranges, 'does', 'do')}, its prior is uniform within it."
    if others := [f"{prior_text(each.prior)} for {each.name}" for each in of_tips if each.prior.family != "uniform"]:
        yield f"Tips' ages have the priors {'; '.join(others)}."


def _node(calibration: Calibration, dating: Dating, taxa: tuple[str, ...]) -> str:
    if dating.is_of_root(calibration):
        return "the root"
    members = listing([taxa[tip] for tip in calibration.taxa], 4)
    return f"the {'stem' if calibration.is_stem else 'crown'} of {calibration.name} ({members})"


def _parameter_sentence(dating: Dating, priors: Sequence[tuple[str, Prior]]) -> str:
    free = dict.fromkeys(f"{kind} ~ {prior_text(prior)}" for kind, prior in priors)
    fixed = (f"{kind} = {value:g}" for kind, value in dating.fixed.items())
    return f"Its parameters are {'; '.join([*free, *fixed])}."


def dating_sentences(dating: Dating, taxa: tuple[str, ...], priors: Iterable[tuple[str, Prior]]) -> list[str]:
    """`priors` has the kind and the prior of each free parameter of the model."""
    own = [(kind, prior) for kind, prior in priors if KINDS[kind].is_temporal]
    has_origin = ORIGIN_AGE.name in (*dating.fixed, *(kind for kind, _ in own))
    return [
        *_model_sentences(dating, has_origin),
        _parameter_sentence(dating, own),
        *_calibration_sentences(dating, taxa),
    ]
