import math

import numpy as np
import pytest
from scipy import stats

from phylomc.jobs.ml import information
from phylomc.jobs.ml.analyse import maximum_likelihood
from phylomc.jobs.ml.estimates import Estimate
from phylomc.jobs.ml.output import fitted_specs
from phylomc.tree.newick import parse_newick
from tests.small_cases import analysis_of, fixed_log_likelihood, simulated

TRIPLET = parse_newick("(a,b,c);", "abc")
QUARTET = parse_newick("((a,b),c,d);", "abcd")
# With c a copy of b, the tree is one branch. Of 200 sites, 30 differ by a transition and 10 by a transversion.
PAIR = {"a": "ACGT" * 40 + "A" * 40, "b": "ACGT" * 40 + "G" * 30 + "C" * 10}
PAIR["c"] = PAIR["b"]


def fitted(data, model, tree, **settings):
    return maximum_likelihood([analysis_of(data, model, **settings)], tree)


def test_two_sequences_give_the_jukes_cantor_distance_and_its_error():
    found, differing = fitted(PAIR, "JC69", TRIPLET).estimates["TL"], 0.2
    assert found.estimate == pytest.approx(-0.75 * math.log(1 - differing / 0.75), rel=1e-4)
    assert found.se == pytest.approx(math.sqrt(differing * (1 - differing) / 200) / (1 - differing / 0.75), rel=1e-3)


def test_two_sequences_give_kimuras_kappa_and_its_error():
    def kappa(shares):
        return 2 * math.log(1 - 2 * shares[0] - shares[1]) / math.log(1 - 2 * shares[1]) - 1

    shares, found = np.array([0.15, 0.05]), fitted(PAIR, "K80", TRIPLET).estimates["kappa"]
    slope = np.array([kappa(shares + step) - kappa(shares - step) for step in 1e-6 * np.eye(2)]) / 2e-6
    covariance = (np.diag(shares) - np.outer(shares, shares)) / 200
    assert found.estimate == pytest.approx(kappa(shares), rel=1e-3)
    assert found.se == pytest.approx(math.sqrt(slope @ covariance @ slope), rel=1e-2)


def test_simulated_values_are_recovered_within_their_errors():
    data, tree = simulated("HKY{4}+F{0.3,0.2,0.1,0.4}+G4{0.5}", 7, 4000)
    found = fitted(data, "HKY+G4", tree).estimates
    truth = {"TL": tree.length.sum(), "kappa": 4, "pi(A)": 0.3, "pi(C)": 0.2, "pi(G)": 0.1, "pi(T)": 0.4, "alpha": 0.5}
    assert found.keys() == truth.keys()
    for name, value in truth.items():
        assert abs(found[name].estimate - value) < 4 * found[name].se < value / 2


def test_errors_from_a_few_directions_are_those_of_the_whole_information(monkeypatch):
    data, tree = simulated("HKY{4}+F{0.3,0.2,0.1,0.4}+G4{0.5}", 40, 400)
    halves = {"partitions": {"x": "1-150", "y": "151-."}}
    found = fitted(data, "GTR+G4", tree, **halves).estimates
    monkeypatch.setattr(information, "UNSOLVED", 1e-14)
    for name, exact in fitted(data, "GTR+G4", tree, **halves).estimates.items():
        assert found[name].se == pytest.approx(exact.se, rel=1e-3)


def test_the_profile_interval_ends_where_the_refitted_likelihood_has_fallen_by_the_cut():
    data, tree = simulated("K80{4}+G4{0.5}", 5, 300)
    result = fitted(data, "K80+G4", tree)
    low, high = result.profiles["kappa"].interval95
    assert low < result.estimates["kappa"].estimate < high
    for limit in (low, high):
        fall = result.fit.log_likelihood - fitted(data, f"K80{{{limit}}}+G4", tree).fit.log_likelihood
        assert fall == pytest.approx(stats.chi2.ppf(0.95, 1) / 2, abs=0.02)


def test_kappa_without_transversions_is_at_its_bound_and_its_interval_is_open():
    result = fitted({"a": "AAACCCGGTT", "b": "AAGCCCGGTT", "c": "AAGCCTGGTT", "d": "AAGCCTGATT"}, "K80", QUARTET)
    assert result.estimates["kappa"] == Estimate(pytest.approx(1000), None, True)
    low, high = result.profiles["kappa"].interval95
    assert low > 1 and high is None
    assert result.estimates["TL"].se > 0


EVEN = {"a": "CAAAGGGG" * 5, "b": "ACAAGGGG" * 5, "c": "AACAGGGG" * 5, "d": "AAACGGGG" * 5}  # no site changes twice


@pytest.mark.parametrize(
    ("data", "model", "settings", "names"),
    [
        (EVEN, "JC69+G4", {}, "alpha"),
        (EVEN, "JC69+I", {}, "pinvar"),
        (EVEN, "F81", {}, "pi(T)"),
        (EVEN, "JC69+R2", {}, "weight(1) weight(2) rate(1) rate(2)"),
        (EVEN, "JC69", {"partitions": {"changing": "1-4", "still": "5-8"}, "exclude": "9-."}, "m{1} m{2}"),
        (dict.fromkeys("abcd", "ACGT"), "JC69", {}, "TL"),
        ({"a": "AAAA", "b": "AAAA", "c": "AAAA", "d": "CGTC"}, "JC69", {}, "TL"),
        ({"a": "1000", "b": "0100", "c": "0010", "d": "0001"}, "MK+ASC", {}, "TL"),
    ],
)
def test_an_estimate_at_a_bound_is_flagged_and_has_no_error(data, model, settings, names):
    found = fitted(data, model, QUARTET, **settings).estimates
    assert [name for name, one in found.items() if one.at_bound] == names.split()
    assert all((one.se is None) == one.at_bound for one in found.values())


@pytest.mark.parametrize("taxa", [5, 45])
def test_an_empty_sequence_leaves_the_tree_length_unidentified(taxa):
    data, tree = simulated("K80{4}", taxa, 60)
    found = fitted(data | {"t1": "?" * 60}, "K80", tree).estimates
    assert (found["TL"].se, found["TL"].at_bound) == (None, False) and found["kappa"].se > 0


@pytest.mark.parametrize("factor", [0, 1e4, np.nan], ids=["zero", "in years", "absent"])
def test_the_given_trees_lengths_do_not_matter(factor):
    data, tree = simulated("JC69", 6, 200)
    reached = fitted(data, "JC69", tree._replace(length=tree.length * factor)).fit.log_likelihood
    assert reached == pytest.approx(fitted(data, "JC69", tree).fit.log_likelihood, abs=1e-4)


def test_fixed_branch_lengths_stay(tmp_path):
    (tmp_path / "tree").write_text("(a:0.3,b:0,c:0);")
    fixed = {"topology": tmp_path / "tree", "priors": {"branch_lengths": {"distribution": "fixed"}}}
    result = fitted(PAIR, "K80", None, **fixed)
    assert list(result.estimates) == ["kappa"] and result.score.free_parameters == 1
    assert result.fit.tree.length.sum() == pytest.approx(0.3)


@pytest.mark.parametrize("model", ["TN+I", "TIM3+F+G4", "TVMe+R2", "K80+FO"])
def test_the_fitted_model_string_gives_the_same_likelihood(model):
    data, tree = simulated("GTR{1,4,2,1,6}+F{0.3,0.2,0.1,0.4}+G4{0.5}", 5, 300)
    result = fitted(data, model, tree)
    (spec,) = fitted_specs(result)
    assert fixed_log_likelihood(data, str(spec), result.fit.tree) == pytest.approx(result.fit.log_likelihood, abs=1e-4)
