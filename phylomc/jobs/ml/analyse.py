"""A whole maximum-likelihood analysis: the tree, the choice of model, and the uncertainty of its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from phylomc.arguments import argument
from phylomc.config import McmcConfig
from phylomc.errors import InputError
from phylomc.jobs.ml.coordinates import Fit
from phylomc.jobs.ml.estimates import Estimate, Peak, Profile, estimates, profiles
from phylomc.jobs.ml.fit import fit_topology, saturate
from phylomc.jobs.ml.ranking import RatioTest, Score, model_name, model_parameters, ratio_tests, score
from phylomc.jobs.ml.search import search
from phylomc.jobs.ml.surface import Surface
from phylomc.jobs.ml.unlinked import climb_unlinked
from phylomc.models.build import build_model
from phylomc.prepare import preflight
from phylomc.prepare.analysis import Analysis
from phylomc.priors.rules import as_rules
from phylomc.tree.tree import Tree, reroot

Tell = Callable[[str], None]

DEFAULT_SEED = 1


@dataclass(frozen=True)
class MLResult:
    analysis: Analysis  # that of the chosen model
    fit: Fit
    score: Score
    estimates: dict[str, Estimate]
    profiles: dict[str, Profile]  # of each kappa
    searched: bool
    ranking: list[Score]  # of several models on one topology, by BIC
    tests: list[RatioTest]

    @property
    def tree(self) -> Tree:
        return drawn_tree(self.analysis, self.fit)


class Searches(Protocol):
    """Where finished searches are kept."""

    def find(self, analysis: Analysis) -> Fit | None: ...

    def keep(self, analysis: Analysis, fit: Fit) -> None: ...


def drawn_tree(analysis: Analysis, fit: Fit) -> Tree:
    """From the outgroup, or else from the first taxon. Unlinked lengths are averaged over the sites."""
    length = np.array(analysis.prior.length_sets or [1.0]) @ np.atleast_2d(fit.tree.length)
    return reroot(Tree(fit.tree.parent, length), analysis.outgroup[0] if analysis.outgroup else 0)


def maximum_likelihood(
    analyses: Sequence[Analysis],
    topology: Tree | None = None,
    starts: int = 10,
    tell: Tell = lambda message: None,
    saved: Searches | None = None,
) -> MLResult:
    """Fit one model, or the best by BIC of several for the same data. Priors play no part, but fixed values hold.

    Without a `topology`, here or in the config, the tree is searched for. Several models are compared on the tree of
    the richest, and the search is then repeated under the winner.
    """
    analyses = list({analysis.models: analysis for analysis in analyses}.values())
    richest = max(analyses, key=lambda analysis: model_parameters(analysis.model, analysis.specs))
    free_lengths = richest.prior.branch_lengths is not None
    if richest.prior.fixed_topology:
        if topology is not None:
            raise InputError(f"the config has a `topology` already, so leave out {argument('tree')}")
        topology = richest.start_tree
    one_chain = McmcConfig(runs=1, chains=1, arithmetic="double")
    preflight.require_memory(max(preflight.memory_needed(one.model, len(one.taxa), one_chain) for one in analyses))

    if topology is None:
        first = _search(richest, richest.start_tree, starts, tell, saved)
    else:
        first = fit_topology(Surface(richest.model), topology, free_lengths)
    fits = []
    for analysis in analyses:
        if analysis is richest:
            fits.append(first)
        else:
            tell(f"Fitting {model_name(analysis)}.")
            fits.append(fit_topology(Surface(analysis.model), first.tree, free_lengths))
    scores = [score(analysis, fitted) for analysis, fitted in zip(analyses, fits, strict=True)]
    chosen, best, _ = min(zip(analyses, fits, scores, strict=True), key=lambda candidate: candidate[2].bic)
    if topology is None and chosen is not richest:
        searched_again = _search(
            chosen, drawn_tree(chosen, best) if chosen.prior.length_sets else best.tree, starts, tell, saved
        )
        best = max(best, searched_again, key=lambda fitted: fitted.log_likelihood)
    surface = Surface(chosen.model)
    if free_lengths:
        best = saturate(surface, best)

    tell("Finding standard errors.")
    peak = Peak(surface, best, free_lengths)
    ranking = sorted(scores, key=lambda one: one.bic) if len(scores) > 1 else []
    tests = ratio_tests(analyses, scores)
    return MLResult(
        chosen, best, score(chosen, best), estimates(peak), profiles(peak), topology is None, ranking, tests
    )


def search_seed(analysis: Analysis) -> int:
    return DEFAULT_SEED if analysis.config.mcmc.seed is None else analysis.config.mcmc.seed


def _search(analysis: Analysis, start_tree: Tree | None, starts: int, tell: Tell, saved: Searches | None) -> Fit:
    if saved and (found := saved.find(analysis)):
        tell(f"Resuming from the finished search under {model_name(analysis)}.")
        return found
    tell(f"Searching for the best tree under {model_name(analysis)}.")
    prior, surface = analysis.prior, Surface(analysis.model)
    shared = Surface(build_model(analysis.partitions, analysis.specs)) if prior.length_sets else surface
    found = search(shared, search_seed(analysis), starts, prior.constraints, start_tree, tell, prior.rules)
    if prior.length_sets:
        found = climb_unlinked(surface, found.tree, [*prior.rules, *as_rules(prior.constraints, len(analysis.taxa))])
    if saved:
        saved.keep(analysis, found)
    return found


def require_fittable(analyses: Sequence[Analysis]) -> None:
    """Before any models are chosen."""
    if any(spec.substitution.is_averaged for analysis in analyses for spec in analysis.specs):
        raise InputError("MIXED averages over models in a Bayesian run; for maximum likelihood, MFP chooses one")

    def data(analysis: Analysis) -> tuple[str, list[str]]:
        return analysis.checksum, [component.coding for component in analysis.model.components]

    for other in analyses[1:]:
        if data(other) != data(analyses[0]):
            raise InputError(
                f"{model_name(analyses[0])} and {model_name(other)} cannot be ranked: their likelihoods are not of "
                "the same data. All models must be for one data type, and all or none must have +ASC"
            )
