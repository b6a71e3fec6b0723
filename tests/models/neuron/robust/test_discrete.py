"""Discrete and tied responses, and noisy levels, get honest intervals."""

import numpy as np
import pytest
import statsmodels.api as sm

from robustsweep.models.neuron.robust.fit import robust

RESPONSES = {
    "binary": lambda rng, x: rng.random(len(x)) < 0.5 + 0.3 * np.tanh(x),
    "rare": lambda rng, x: rng.random(len(x)) < 0.03 * (1 + (x > 0)),
    "rating": lambda rng, x: np.clip(np.round(3.8 + 0.5 * x + rng.standard_normal(len(x))), 1, 5),
    "halves": lambda rng, x: np.clip(np.round(7 + x + 2 * rng.standard_normal(len(x))), 1, 10) / 2,
    "count": lambda rng, x: rng.poisson(0.5 * np.exp(0.5 * x)),
    "larger count": lambda rng, x: rng.poisson(4 * np.exp(0.3 * x)),
    "lightly tied count": lambda rng, x: rng.poisson(10 * np.exp(0.4 * x)),
}


def sample(response):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal(400), rng.random(400) < 0.5])
    return X, response(rng, X.sum(axis=1) - 0.5).astype(float)


def least_squares(X, y):
    return sm.OLS(y, sm.add_constant(X, prepend=False)).fit(cov_type="HC3")


@pytest.mark.parametrize("name", RESPONSES)
@pytest.mark.parametrize(("wrong", "code"), [(0, 0), (2, 99), (80, -999)])
def test_a_discrete_response_gets_least_squares_on_the_rows_without_a_code(name, wrong, code):
    X, y = sample(RESPONSES[name])
    y[:wrong] = code
    fit, expected = robust(X, y, intercept=True), least_squares(X[wrong:], y[wrong:])
    assert fit.inliers.tolist() == (np.arange(400) >= wrong).tolist()
    assert [*fit.estimate, fit.details["intercept"]] == pytest.approx(expected.params, abs=1e-6)
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx(expected.bse, rel=1e-3)
    assert fit.details["scale"] == pytest.approx(np.sqrt(expected.scale))


def test_a_code_just_beyond_a_rating_scale_is_flagged():
    X, y = sample(RESPONSES["rating"])
    y[:30] = 9
    assert robust(X, y, intercept=True).inliers.tolist() == (np.arange(400) >= 30).tolist()


@pytest.mark.parametrize(
    "response",
    [
        lambda rng, x: rng.poisson(rng.gamma(2, 10 * np.exp(0.4 * x))),
        lambda rng, x: rng.exponential(np.exp(0.3 * x)) * (rng.random(len(x)) < 0.35),
    ],
)
def test_with_lighter_ties_or_one_pile_the_intervals_reach_least_squares(response):
    X, y = sample(response)
    fit, expected = robust(X, y, intercept=True), least_squares(X, y)
    gaps = [*fit.estimate, fit.details["intercept"]] - expected.params
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx(np.hypot(gaps, expected.bse), rel=1e-3)


def test_a_measurement_in_whole_numbers_keeps_its_nearer_outliers_flagged():
    X, y = sample(lambda rng, x: np.round(120 + 5 * x + 10 * rng.standard_normal(len(x))))
    y[:8] += 65
    assert not robust(X, y, intercept=True).inliers[:8].any()


def test_tied_outliers_do_not_make_a_response_discrete():
    X, y = sample(lambda rng, x: x + 0.2 * rng.standard_normal(len(x)))
    y[:80], y[80:160] = 5, 6
    assert robust(X, y, intercept=True).estimate == pytest.approx([1, 1], abs=0.1)


@pytest.mark.parametrize(
    "coding", [[[1, 0], [0, 1], [0, 0]], [[0, 0], [1, 0], [0, 1]], [[1, 0], [0, 1], [-1, -1]]]
)
def test_a_level_whose_rows_are_mostly_flagged_has_an_honest_interval(coding):
    rng, level = np.random.default_rng(0), np.where(np.arange(200) < 20, 0, 1 + np.arange(200) % 2)
    ratios = []
    for _ in range(30):
        X = np.column_stack([np.array(coding)[level], rng.standard_normal(200)])
        fit = robust(X, np.where(level == 0, 20, 1) * rng.standard_normal(200), intercept=True)
        ratios.append(fit.estimate[0] / np.sqrt(fit.covariance[0, 0]))
        assert fit.covariance[2, 2] < 0.15**2
    assert np.mean(np.abs(ratios) < 1.97) >= 0.85
    assert np.std(ratios) > 0.5
