import numpy as np
import pytest

from phylomc.jobs.ml.fit import fit_from_scratch
from phylomc.jobs.ml.site_rates import em_applies, fit_rate_classes, site_rates
from phylomc.jobs.ml.surface import Surface
from phylomc.likelihood.gradient import gradient
from phylomc.likelihood.pruning import log_likelihood
from tests.small_cases import TREE, analysis_of, fixed_log_likelihood, simulated

HALVES = {"partitions": {"x": "1-100", "y": "101-."}}


@pytest.mark.parametrize(
    ("model", "settings"), [("K80+I", {}), ("HKY+R3", {}), ("JC+I+G4", {}), ("JC+I+R2", HALVES), ("MK+ASC+R2", {})]
)
def test_em_never_lowers_the_likelihood(model, settings):
    data, tree = simulated("MK+ASC+G4{0.5}" if "MK" in model else "K80{4}+I{0.2}+G4{0.5}", 8, 300)
    built = analysis_of(data, model, **settings).model
    assert em_applies(built)
    states = [(built.values, tree)]
    for _ in range(8):
        states.append(fit_rate_classes(Surface(built), *states[-1], most_steps=1).estimate)
    assert (np.diff([log_likelihood(built, *state) for state in states]) > 0).all()


def test_em_ends_where_the_likelihood_is_level():
    data, tree = simulated("JC69+I{0.4}", 6, 500, mean_length=0.3)
    built = analysis_of(data, "JC69+I").model
    result = fit_rate_classes(Surface(built), built.values, tree, tolerance=1e-9, most_steps=1000)
    _, by_value, by_length = gradient(built, *result.estimate)
    assert result.converged
    assert (by_value[built.components[0].pinvar], by_length @ result.estimate[1].length) == pytest.approx(
        (0, 0), abs=0.01
    )


def test_free_rates_fit_at_least_as_well_as_the_gamma_that_they_contain():
    data, tree = simulated("JC69+G4{0.4}", 8, 500)
    gamma, free = (fit_from_scratch(Surface(analysis_of(data, model).model), tree) for model in ("JC69+G3", "JC69+R3"))
    assert free.log_likelihood > gamma.log_likelihood - 1e-4


def test_a_sites_rate_follows_bayes_rule():
    columns = ["ACGTA", "AAAAA", "AACCC", "AAAAA"]
    data = {name: "".join(column[row] for column in columns) for row, name in enumerate("abcde")}
    built = analysis_of(data, "JC69+I{0.2}+R2{0.25,2.5,0.75,0.5}").model
    found, rates = site_rates(built, built.values, TREE), np.array([0, 0.5, 2.5]) / 0.8
    for site, column in enumerate(columns):
        one_site = dict(zip("abcde", column, strict=True))
        logs = [fixed_log_likelihood(one_site, "JC69", TREE._replace(length=TREE.length * rate)) for rate in rates]
        joint = np.exp(logs) * [0.2, 0.6, 0.2]
        posterior = joint / joint.sum()
        assert (found.site[site], found.category[site]) == (site, posterior.argmax())
        assert (found.mean_rate[site], found.probability[site]) == pytest.approx((posterior @ rates, posterior.max()))
