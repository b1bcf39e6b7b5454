"""The compiled twin of `pruning`: the likelihood of all components, recomputing only what an edit changed.

Start with `reset`. Then edit the tree or the values and call `evaluate_edits`; follow it with `keep`, or undo the edits
and call `discard`; and commit the tree's journal.
"""

from collections.abc import Sequence

from numpy.typing import DTypeLike

from phylomc.compiled import Floats, Ints, Struct, entry, kernel
from phylomc.likelihood.cache import Cache, follow_model
from phylomc.likelihood.focus import evaluate_at_focus
from phylomc.likelihood.layout import Tips, class_maps_kept, new_cache, new_tips
from phylomc.likelihood.middle import evaluate_at_middle, keep_records
from phylomc.likelihood.rooting import Rooting, follow_topology, new_rooting
from phylomc.likelihood.slots import settle
from phylomc.models.model import ABSENT, Model
from phylomc.tree.linked import LinkedTree


class Likelihood(Struct):
    caches: tuple[Cache, ...]
    rooting: Rooting


def padded_tips(model: Model, dtype: DTypeLike) -> list[Tips]:
    return [new_tips(component, dtype) for component in model.components]


def new_likelihood(model: Model, dtype: DTypeLike, tips: Sequence[Tips] = ()) -> Likelihood:
    """With partials of float32 or float64. Several likelihoods can share one result of `padded_tips`."""
    pairs = zip(model.components, tips or padded_tips(model, dtype), strict=True)
    class_maps = class_maps_kept(model)
    caches = tuple(new_cache(model, component, own, dtype, class_maps) for component, own in pairs)
    return Likelihood(caches=caches, rooting=new_rooting(len(model.components[0].patterns.masks)))


@kernel
def evaluate_edits(likelihood: Likelihood, tree: LinkedTree, values: Floats, values_edited: bool) -> float:
    """The log likelihood after the edits in the tree's journal, and any to the values."""
    result = 0.0
    for cache in likelihood.caches:
        cache.proposed, cache.is_from_middle = cache.log_likelihood, False
        if cache.is_held:
            pass
        elif (values_edited and follow_model(cache, values)) or tree.edits == len(tree.across):
            follow_topology(likelihood.rooting, tree)
            cache.proposed, cache.is_from_middle = evaluate_at_middle(cache, tree, likelihood.rooting), True
        elif tree.edits:
            cache.proposed = evaluate_at_focus(cache, tree)
        result += cache.proposed
    return result


@kernel
def keep(likelihood: Likelihood) -> None:
    for cache in likelihood.caches:
        cache.log_likelihood = cache.proposed
        if cache.is_from_middle:
            keep_records(cache, likelihood.rooting)
        else:
            settle(cache.slots, True)


@kernel
def discard(likelihood: Likelihood, values: Floats) -> None:
    """Call it once the values are as they were."""
    for cache in likelihood.caches:
        if cache.is_from_middle:
            follow_model(cache, values)
        else:
            settle(cache.slots, False)


@kernel
def hold_other_rates(likelihood: Likelihood, shares: Ints) -> None:
    """Take it on trust that edits leave the components with other shares of the rate as they were.

    What those have kept is then out of date in its last bits, so end with `release` and `evaluate_afresh`.
    """
    for cache in likelihood.caches:
        cache.is_held = cache.process.rate_share != ABSENT
        for slot in shares:
            cache.is_held &= cache.process.rate_share != slot


@kernel
def release(likelihood: Likelihood) -> None:
    for cache in likelihood.caches:
        cache.is_held = False


@kernel
def evaluate_afresh(likelihood: Likelihood, tree: LinkedTree, values: Floats) -> float:
    """Forget all that was kept, and return the log likelihood of this state."""
    result = 0.0
    follow_topology(likelihood.rooting, tree)
    for cache in likelihood.caches:
        follow_model(cache, values)
        cache.log_likelihood = evaluate_at_middle(cache, tree, likelihood.rooting)
        keep_records(cache, likelihood.rooting)
        result += cache.log_likelihood
    return result


@entry
def reset(likelihood: Likelihood, tree: LinkedTree, values: Floats) -> float:
    """`evaluate_afresh`, for Python."""
    return evaluate_afresh(likelihood, tree, values)
