import numpy as np
import pytest

from phylomc.jobs.ml.analyse import maximum_likelihood
from phylomc.jobs.ml.coordinates import Fit
from phylomc.jobs.ml.fit import fit_from_scratch
from phylomc.jobs.ml.search import Searcher
from phylomc.jobs.ml.surface import Surface
from phylomc.likelihood.pruning import log_likelihood
from phylomc.tree.newick import parse_newick
from tests.small_cases import analysis_of, lengths_by_split, partly_saturated, simulated
from tests.tiers import long


def searched(data, model, **settings):
    return maximum_likelihood([analysis_of(data, model, **settings)], starts=2)


def test_the_search_escapes_the_tree_that_parsimony_prefers():
    truth = parse_newick("((a:0.8,b:0.05):0.05,c:0.8,d:0.05);", "abcd")  # the long branches a and c attract
    data, _ = simulated("JC69", 4, 5000, tree=truth)
    columns = list(zip(*data.values(), strict=True))
    assert sum(a == c != b == d for a, b, c, d in columns) > sum(a == b != c == d for a, b, c, d in columns)
    rivals = [parse_newick(text, "abcd") for text in ("((a,b),c,d);", "((a,c),b,d);", "((a,d),b,c);")]
    result = searched(data, "JC69")
    best = max(fit_from_scratch(Surface(result.analysis.model), tree).log_likelihood for tree in rivals)
    assert result.fit.log_likelihood == pytest.approx(best, abs=1e-3)
    assert lengths_by_split(result.fit.tree).keys() == lengths_by_split(truth).keys()


@pytest.mark.parametrize("is_searched", [False, True])
@pytest.mark.parametrize(("saturated_sites", "is_long"), [(900, False), (1320, True)])
def test_the_fit_is_the_higher_of_a_short_and_a_long_trees_peak(saturated_sites, is_long, is_searched):
    data, tree = partly_saturated(saturated_sites)
    result = maximum_likelihood([analysis_of(data, "JC69+G4")], None if is_searched else tree, starts=1)
    gain = result.fit.log_likelihood - fit_from_scratch(Surface(result.analysis.model), tree).log_likelihood
    assert (result.fit.tree.length.sum() > 50) == (gain > 100) == is_long


@pytest.mark.parametrize(
    ("truth", "model", "taxa", "settings"),
    [
        ("JC69", "JC69", 3, {}),
        ("JC69", "JC69", 40, {}),
        ("JC69+G4{0.5}", "JC69+R2", 8, {"partitions": {"x": "1-50", "y": "51-."}}),
        ("LG", "LG+G4", 6, {}),
        ("MK+ASC", "MK+ASC", 8, {}),
    ],
)
def test_the_tree_found_is_no_worse_than_the_true_one(truth, model, taxa, settings):
    data, tree = simulated(truth, taxa, 120, states=3 if "MK" in truth else None)
    result = searched(data, model, **settings)
    built, found = result.analysis.model, result.fit
    assert found.log_likelihood > fit_from_scratch(Surface(built), tree).log_likelihood - 0.01
    assert found.log_likelihood == pytest.approx(log_likelihood(built, found.values, found.tree))


def test_copies_of_a_sequence_add_only_branches_of_length_zero():
    data, _ = simulated("JC69", 5, 300)
    plain, copied = searched(data, "JC69"), searched(data | {"x": data["t0"], "y": data["t0"]}, "JC69")
    assert copied.fit.log_likelihood == pytest.approx(plain.fit.log_likelihood, abs=1e-3)
    assert copied.estimates["TL"].se == pytest.approx(plain.estimates["TL"].se, rel=1e-3)


def test_a_constraint_holds_against_the_data():
    data, _ = simulated("JC69", 8, 300)
    free = searched(data, "JC69").fit
    clade = next(pair for pair in ({1, 2}, {1, 3}) if frozenset(pair) not in lengths_by_split(free.tree))
    bound = searched(data, "JC69", constraints={"odd": [f"t{tip}" for tip in clade]}).fit
    assert frozenset(clade) in lengths_by_split(bound.tree) and bound.log_likelihood < free.log_likelihood


def test_the_search_repeats_exactly():
    data, _ = simulated("JC69", 10, 40)
    first, second = (searched(data, "JC69").fit.tree for _ in range(2))
    np.testing.assert_array_equal(first, second)


@long
def test_a_model_beyond_single_precision_is_searched_in_double():
    data, tree = simulated("K80{4}", 8, 200)
    result = searched(data, "K80{1e20}")
    assert result.fit.log_likelihood > fit_from_scratch(Surface(result.analysis.model), tree).log_likelihood - 0.01


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
def test_shaking_keeps_count_of_the_likelihood_and_never_loses_much(arithmetic):
    data, _ = simulated("JC69+G4{0.5}", 40, 80)  # so few sites leave many peaks
    model, seed = analysis_of(data, "JC69+G4").model, np.random.SeedSequence(0)
    searcher = Searcher(Surface(model), (), (), seed, arithmetic)
    fits = [searcher.climbed(Fit(model.values, searcher.parsimony_tree(seed), -np.inf))]
    for _ in range(5):
        fits.append(searcher.shaken(fits[-1]))
        assert fits[-1].log_likelihood == pytest.approx(log_likelihood(model, *fits[-1][:2]), abs=1e-3)
    assert np.diff([found.log_likelihood for found in fits]).min() > -0.02
