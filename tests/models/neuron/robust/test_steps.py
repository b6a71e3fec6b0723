"""Each step of the robust neuron fit against an independent answer."""

import numpy as np
import pytest
from scipy.optimize import brentq, minimize

from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.robust import bias
from robustsweep.models.neuron.robust.design import column_extremes, make_design
from robustsweep.models.neuron.robust.m_estimate import m_estimate, s_scale
from robustsweep.models.neuron.robust.problem import Problem, approximate_gram, weighted_gram
from robustsweep.models.neuron.robust.search import s_estimate


def problem_of(Z, y, activation=LINEAR):
    return Problem(Z, y, np.ones(len(y)), activation, 0.0, 1.0, 1e-12)


def bisquare_loss(u):
    return np.sum(1 - (1 - np.clip(u, -1, 1) ** 2) ** 3)


def test_the_design_is_white_and_maps_back():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 4)) @ rng.standard_normal((4, 4)) * [1, 1e6, 1e-6, 3] + [0, 1e9, 0, -5]
    design = make_design(X, np.arange(500), column_extremes(X), intercept=True)
    np.testing.assert_allclose(design.Z @ design.Z.T / 500, np.eye(5), atol=1e-10)
    w = rng.standard_normal(5)
    *weights, offset = design.to_user() @ w
    np.testing.assert_allclose(X @ weights + offset, w @ design.Z, atol=1e-8)


@pytest.mark.parametrize("lowest", [0, -1])
def test_the_gram_matrix_in_blocks(lowest):
    rng = np.random.default_rng(3)
    Z, weights = rng.standard_normal((20, 5000)), rng.uniform(lowest, 1, 5000)
    np.testing.assert_allclose(weighted_gram(Z, weights[None])[0], (Z * weights) @ Z.T, atol=1e-7)


def test_the_search_finds_the_least_scale():
    rng = np.random.default_rng(4)
    Z = np.vstack([rng.standard_normal(40), np.ones(40)])
    y = 2 * Z[0] + 0.3 * rng.standard_normal(40)
    y[:15] = 1 - 3 * Z[0, :15]

    def scale(w):
        return brentq(lambda s: bisquare_loss((y - w @ Z) / (1.5476 * s)) - (40 - 2) / 2, 1e-6, 1e3)

    best = min(minimize(scale, start, method="Nelder-Mead").fun for start in ([2, 0], [-3, 1], [0, 0]))
    w = s_estimate(problem_of(Z, y))
    assert (s_scale(problem_of(Z, y), w @ Z), scale(w)) == pytest.approx((best, best), rel=2e-3)


@pytest.mark.parametrize("name", ["linear", "sigmoid", "smooth_leaky_relu"])
def test_the_m_estimate_minimises_the_bisquare_loss(name):
    rng, sigma = np.random.default_rng(1), Activation(name)
    Z = rng.standard_normal((3, 400))
    y = sigma(Z.sum(axis=0)) + 0.05 * rng.standard_t(2, 400)
    best = minimize(lambda w: bisquare_loss((y - sigma(w @ Z)) / 0.3), np.ones(3)).x
    np.testing.assert_allclose(
        m_estimate(problem_of(Z, y, sigma), np.full(3, 0.9), 0.06, 5).w, best, atol=2e-3
    )


def test_the_bounded_influence_fit_solves_its_equation():
    rng = np.random.default_rng(2)
    x = rng.standard_t(2, 500)
    r = 0.7 * x + rng.standard_normal(500)
    size = np.abs(x)
    omega = np.minimum(1, 0.5 * np.sort(size)[249] / np.maximum(size, 1e-12))
    root = brentq(lambda b: omega * x @ np.clip(r - b * x, -0.5, 0.5), -5, 5)
    assert bias._bounded_influence_fit(x[None], r, np.ones(1)) == pytest.approx(root, abs=2e-3)


def test_the_test_for_bias_keeps_its_level_under_uneven_noise(monkeypatch):
    monkeypatch.setattr(bias, "TOLERATED_GAP", 1e-9)
    rng, alarms = np.random.default_rng(3), 0
    for _ in range(100):
        J = rng.standard_t(4, (4, 300))
        alarms += bias.bias_correction(J, J[0] * rng.standard_normal(300), np.ones(4)).any()
    assert alarms <= 2


@pytest.mark.parametrize("spread", [1, 1e4])
def test_the_approximate_gram_matrix_has_an_accurate_inverse(spread):
    rng = np.random.default_rng(5)
    Z, weights = rng.standard_normal((10, 30_000)), rng.uniform(-0.1, 1, 30_000)
    Z += spread * rng.standard_normal(30_000)
    product = np.linalg.solve(approximate_gram(Z, weights), (Z * weights) @ Z.T)
    np.testing.assert_allclose(product, np.eye(10), atol=1e-4)
