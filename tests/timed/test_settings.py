"""From a config to a time tree's prior: the defaults, and what is refused."""

import numpy as np
import pytest
from scipy import integrate

import phylomc
from phylomc.config import configure
from phylomc.errors import InputError
from phylomc.prepare.from_config import prepare
from phylomc.prepare.sampling_problem import sampling_problem
from phylomc.priors import Prior
from phylomc.priors.families import draw
from tests.sampler.harness import new_sampler
from tests.timed.cases import SEQUENCES, between, fixed, gamma

DATES = {"A": 2020, "B": 2019, "C": 2017.5, "D": 2012, "E": 2010}
FOSSIL = {"taxa": ["E"], "age": 7}


def analysed(**settings):
    return prepare(configure({"model": "JC69"} | settings), SEQUENCES)


def clade(taxa, age, **more):
    return {"taxa": list(taxa), "age": age, **more}


@pytest.mark.parametrize(
    ("settings", "tree_prior", "is_relative"),
    [
        ({"dates": DATES}, "coalescent", False),
        ({"calibrations": [FOSSIL]}, "fossilized_birth_death", False),
        ({"calibrations": {"pair": clade("AB", gamma(2, 1))}}, "birth_death", False),
        ({"priors": {"clock_rate": fixed(0.01)}}, "birth_death", False),
        ({"clock": "Strict"}, "birth_death", True),
    ],
)
def test_the_defaults_follow_what_is_known_of_time(settings, tree_prior, is_relative):
    analysis = analysed(**settings)
    assert (analysis.prior.dating.tree_prior, analysis.prior.dating.is_relative) == (tree_prior, is_relative)
    notes = " ".join(note.text for note in analysis.notes)
    assert ("ages are relative" in notes) == is_relative
    assert all(f"{each.kind} ~ " in notes for each in analysis.model.parameters)


@pytest.mark.parametrize("tree_prior", ["coalescent", "exponential_growth", "skygrid", "fbd", "uniform"])
def test_the_defaults_do_not_depend_on_the_unit_of_time(tree_prior):
    """Every density that has a unit gains the log of the factor, so the start's log prior shifts by a whole number."""
    starts = []
    for unit in (1, 1024):
        dates = {taxon: (date - 2020) * unit for taxon, date in DATES.items()}
        starts += [*new_sampler(sampling_problem(analysed(dates=dates, tree_prior=tree_prior))).advance(0, 1)]
    assert starts[1]["ages"] == pytest.approx(1024 * starts[0]["ages"])
    assert starts[1]["log_likelihood"] == pytest.approx(starts[0]["log_likelihood"])
    shift = (starts[1]["log_prior"] - starts[0]["log_prior"]) / np.log(1024)
    assert shift == pytest.approx(round(shift), abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dates": {"A": 1, "B": 2, "c": 3, "Dd": 4, "E": "NA"}}, "no date is given for D, E"),
        ({"dates": DATES, "tree_prior": "yule"}, "for living taxa only"),
        ({"dates": DATES, "date_pattern": "(.)"}, "only one of"),
        ({"dates": DATES, "calibrations": [FOSSIL]}, "both a date and a calibration: E"),
        ({"dates": DATES, "priors": {"birth_rate": gamma(1, 1)}}, "birth_rate is no parameter of"),
        ({"dates": DATES, "rate_shifts": [3]}, "`rate_shifts` is for `tree_prior: fossilized"),
        ({"dates": DATES, "priors": {"branch_lengths": gamma(1, 1)}}, "take no prior"),
        ({"dates": DATES, "topology": "(A,B,(C,(D,E)));"}, "must be rooted"),
        ({"clock": "strict", "clocks": "each"}, "no rates of its own"),
        ({"clocks": {"one": ["cytb"]}}, "no partition 'cytb'"),
        ({"dates": DATES, "tree_prior": "skygrid", "priors": {"population_size": fixed(1)}}, "cannot be fixed"),
        ({"clock": "loose"}, "clock: must be 'strict', 'relaxed'"),
        ({"calibrations": [FOSSIL], "priors": {"turnover": fixed(0)}}, "there can be no fossils"),
        (
            {"calibrations": [FOSSIL], "sampling": "diversified", "priors": {"sampling_fraction": between(0, 1)}},
            "fixed",
        ),
        ({"calibrations": [clade("AB", 1), clade("BC", 2)]}, r"'A\+B' and the clade 'B\+C' conflict"),
        ({"calibrations": [clade("AB", 1), clade("BA", 2, name="again")]}, "of the same node"),
        ({"calibrations": [clade("AB", 1)], "delete": ["B"]}, "too few of its taxa"),
        ({"calibrations": [clade("AB", 1)], "outgroup": ["A"]}, "'ingroup' and the clade .* conflict"),
        ({"calibrations": [clade("AB", 1)], "topology": "(A,(B,(C,(D,E))));"}, "root of the given tree .* conflict"),
        (
            {
                "calibrations": [
                    clade("AB", gamma(2, 1, offset=5), name="inner"),
                    clade("ABC", between(1, 4), name="outer"),
                ]
            },
            "the calibration 'inner' and the calibration 'outer' contradict each other: .* older than 5, .* than 4",
        ),
        ({"dates": DATES, "calibrations": [clade("AE", between(1, 4))]}, "the age of 'E' and the calibration"),
        ({"calibrations": [FOSSIL], "priors": {"origin_age": between(1, 6)}}, "'E' and the prior on origin_age"),
    ],
)
def test_a_mistake_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=message):
        analysed(**settings)


def test_jobs_without_a_clock_refuse_one():
    with pytest.raises(InputError, match="has no clock"):
        phylomc.ml(SEQUENCES, dates=DATES)
    with pytest.raises(InputError, match="has no clock"):
        phylomc.loglik(SEQUENCES, tree="(A:1,B:1,(C:1,(D:1,E:1):1):1);", model="JC69", clock="strict")


def test_a_fixed_topology_keeps_its_root():
    problem = sampling_problem(analysed(dates=DATES, topology="((A,E),(B,(C,D)));"))
    parent = new_sampler(problem).advance(5000, 100)["parent"]
    assert (parent == parent[0]).all()
    assert parent[0, 1] == parent[0, 5] and parent[0, parent[0, 1]] == 9


@pytest.mark.parametrize(
    ("prior", "below", "above"),
    [
        (Prior("soft_uniform", (2.0, 5.0)), 0.025, 0.025),
        (Prior("soft_maximum", (2.0, 5.0)), 0.0, 0.025),
        (Prior("exponential", (1.0,), offset=2.0), 0.0, np.exp(-3)),
    ],
)
def test_a_calibrations_density_and_draws_have_the_stated_tails(prior, below, above):
    def mass(low, high):
        return integrate.quad(lambda x: prior.density(np.array([x]))[0], low, high)[0]

    assert [mass(0, 2), mass(2, 5), mass(5, 40)] == pytest.approx([below, 1 - below - above, above], abs=1e-6)
    rng = np.random.default_rng(0)
    drawn = np.concatenate([draw(prior, rng) for _ in range(10_000)])
    assert [np.mean(drawn < 1.95), np.mean(drawn > 5.05)] == pytest.approx([mass(0, 1.95), mass(5.05, 40)], abs=0.01)
    assert prior.density(np.array([5 - 1e-9])) == pytest.approx(prior.density(np.array([5 + 1e-9])))
