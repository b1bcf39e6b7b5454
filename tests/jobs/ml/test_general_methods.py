import numpy as np
import pytest
from scipy import stats

from phylomc.jobs.ml.em import expectation_maximisation
from phylomc.jobs.ml.information import covariances, likelihood_ratio_test, standard_errors


def precision_matrix(size):
    root = np.eye(size) + np.random.default_rng(0).normal(size=(size, size)) / size
    return root @ root.T


@pytest.mark.parametrize("size", [4, 200])
def test_errors_of_a_normal_likelihood_come_from_its_covariance(size):
    precision, rows = precision_matrix(size), np.array([np.ones(size), np.eye(size)[0]])
    errors = standard_errors(lambda point: -precision @ point, np.zeros(size), rows)
    np.testing.assert_allclose(errors**2, np.diag(rows @ np.linalg.solve(precision, rows.T)), rtol=1e-4)


def test_a_few_covariances_take_far_fewer_scores_than_there_are_coordinates():
    precision, rows, points = precision_matrix(400), np.array([np.ones(400), np.eye(400)[0]]), []

    def score(point):
        points.append(point)
        return -precision @ point

    found, wanted = covariances(score, np.zeros(400), rows, np.zeros((0, 400))), np.linalg.solve(precision, rows.T).T
    np.testing.assert_allclose((found * rows).sum(axis=1), (wanted * rows).sum(axis=1), rtol=1e-4)
    np.testing.assert_allclose(found, wanted, atol=0.02)
    assert len(points) < 40


def test_only_what_the_data_identify_has_an_error():
    errors = standard_errors(lambda point: np.full(2, -4 * point.sum()), [0, 0], np.array([[1, 0], [1, 1]]))
    np.testing.assert_allclose(errors, [np.nan, 0.5])


def test_a_null_at_a_bound_halves_the_p_value():
    assert likelihood_ratio_test(-10, -8, 1) == pytest.approx((4, stats.chi2.sf(4, 1)))
    assert likelihood_ratio_test(-10, -8, 1, at_bound=True)[1] == pytest.approx(stats.norm.sf(2))
    assert likelihood_ratio_test(-10, -10.001, 1, at_bound=True) == (0, 1)


def test_em_refuses_steps_that_lower_the_likelihood():
    with pytest.raises(ArithmeticError, match="lowered"):
        expectation_maximisation(1.0, lambda value: (value, -(value**2)), lambda value: 2 * value)


def test_em_says_when_it_ran_out_of_steps():
    result = expectation_maximisation(1.0, lambda value: (value, -(value**2)), lambda value: value / 2, most_steps=3)
    assert (result.estimate, result.converged) == (0.125, False)
