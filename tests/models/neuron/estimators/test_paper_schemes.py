from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special

from robustsweep.core.calling import bind
from robustsweep.models.neuron.activations import Activation, ActivationName
from robustsweep.models.neuron.estimators.full_solve import filter_covariates
from robustsweep.models.neuron.estimators.hard_threshold import keep_smallest, trimmed_risk
from robustsweep.models.neuron.model import model

ACTIVATIONS = get_args(ActivationName)
DEFENDED = ["thresholding", "full_solve", "stochastic_thresholding", "sever", "term"]
SCHEMES = ["least_squares", *DEFENDED]
WEIGHTS = np.array([0.6, -0.7, 0.3])


def sample(activation="linear", noise=0.3, outliers=0, weights=WEIGHTS, N=500, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((N, 3))
    y = Activation(activation)(X @ weights)
    y = y + noise * rng.standard_normal(y.shape)
    y[:outliers] = 20 + rng.standard_normal(y[:outliers].shape)
    return X, y


def fit(name, X, y, activation="linear", p=1.0, seed=1, **options):
    scheme = model.schemes.estimators[name]
    X, y = X.view(), y.view()
    X.flags.writeable = y.flags.writeable = False
    return bind(model.schemes.estimators[name].load(), {**scheme.fixed, **options})(
        X, y, rng=np.random.default_rng(seed), activation=Activation(activation), clean_fraction=p
    )


@pytest.mark.parametrize("seed", range(5))
def test_ties_keep_exactly_k_rows(seed):
    values = np.random.default_rng(seed).choice([0.0, 1.0, 2.0, np.inf], 30)
    for k in range(1, 31):
        assert_array_equal(
            np.flatnonzero(keep_smallest(values, k)), np.sort(np.argsort(values, stable=True)[:k])
        )


@pytest.mark.parametrize(("name", "shape"), [*((name, (3,)) for name in ACTIVATIONS), ("linear", (3, 2))])
def test_the_gradient_against_finite_differences(name, shape):
    rng, sigma = np.random.default_rng(0), Activation(name)
    X, y = sample(name, outliers=50, weights=rng.standard_normal(shape))

    def risk(flat):
        return np.sort(((sigma(X @ flat.reshape(shape)) - y) ** 2).reshape(500, -1).sum(axis=1))[:400].mean()

    w = rng.standard_normal(shape)
    found = trimmed_risk(X, y, w, 400, sigma)
    assert found.loss == pytest.approx(risk(w))
    assert_allclose(found.gradient.ravel(), optimize.approx_fprime(w.ravel(), risk), atol=1e-6)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", ["thresholding", "full_solve"])
def test_exact_recovery_with_no_noise(name, activation):
    result = fit(name, *sample(activation, noise=0, outliers=50), activation, p=0.9, tolerance=1e-10)
    assert result.converged
    assert_allclose(result.estimate, WEIGHTS, atol=1e-7)
    assert_array_equal(result.inliers, np.arange(500) >= 50)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("name", SCHEMES)
def test_with_nothing_to_drop_each_is_least_squares(name, activation):
    X, y = sample(activation)
    expected = optimize.least_squares(lambda w: Activation(activation)(X @ w) - y, WEIGHTS).x
    result = fit(name, X, y, activation, **({"tilt": 0} if name == "term" else {}))
    assert result.converged
    # The ReLU loss has several local minima, a few thousandths apart.
    margin = 0.03 if name == "stochastic_thresholding" else 5e-3 if activation == "relu" else 1e-3
    assert_allclose(result.estimate, expected, atol=margin)


@pytest.mark.parametrize("weights", [WEIGHTS, np.column_stack([WEIGHTS, WEIGHTS[::-1]])])
@pytest.mark.parametrize("name", DEFENDED)
def test_each_resists_gross_labels_and_traces_its_path(name, weights):
    X, y = sample(outliers=50, weights=weights)
    result = fit(name, X, y, p=0.85, trace=True)
    assert np.linalg.norm(result.estimate - weights) < 0.12
    assert np.linalg.norm(fit("least_squares", X, y).estimate - weights) > 0.3
    assert len(result.trace) == result.iterations + 1
    assert not result.trace[0].any()
    assert_array_equal(result.trace[-1], result.estimate)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", SCHEMES)
def test_rotating_rescaling_and_reordering_the_data(name, seed):
    rng = np.random.default_rng(seed)
    X, y = sample(outliers=30, seed=seed)
    rotation = np.linalg.qr(rng.standard_normal((3, 3))).Q
    order = np.arange(500) if name == "stochastic_thresholding" else rng.permutation(500)
    factor = -1 if name == "term" else -40  # the tilt has units
    moved = fit(name, 1000 * X[order] @ rotation, factor * y[order], p=0.9).estimate
    assert_allclose(1000 * rotation @ moved / factor, fit(name, X, y, p=0.9).estimate, atol=1e-6)


def test_term_minimises_the_tilted_risk():
    X, y = sample(outliers=50)
    expected = optimize.minimize(lambda w: special.logsumexp(-2 * (X @ w - y) ** 2) / -2, WEIGHTS).x
    assert_allclose(fit("term", X, y).estimate, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["thresholding", "full_solve"])
def test_the_assumed_epsilon_must_bound_the_true_one_from_above(name):
    X, y = sample(noise=0, outliers=50)
    above, below = (fit(name, X, y, p=0.9, epsilon=epsilon) for epsilon in (0.2, 0.05))
    assert (above.inliers.sum(), below.inliers.sum()) == (400, 475)
    assert np.linalg.norm(above.estimate - WEIGHTS) < 1e-4 < 0.1 < np.linalg.norm(below.estimate - WEIGHTS)


def test_the_spectral_filter_removes_a_far_cluster_and_spares_clean_covariates():
    X, y = sample()
    assert filter_covariates(X, 50, 1.0).all()
    X[:50], y[:50] = 10 * WEIGHTS, 0
    assert not filter_covariates(X, 50, 1.0)[:45].any()
    assert np.linalg.norm(fit("full_solve", X, y, p=0.9).estimate - WEIGHTS) > 0.5
    assert np.linalg.norm(fit("full_solve", X, y, p=0.9, spectral_filter=True).estimate - WEIGHTS) < 0.1


def test_random_starts_are_uniform_in_their_ball():
    X, y = sample(N=10)
    starts = np.array([fit("random_start", X, y, seed=seed, radius=2.0).estimate for seed in range(400)])
    volumes = (np.linalg.norm(starts, axis=1) / 2) ** 3
    assert_allclose(np.quantile(volumes, [0.25, 0.5, 1]), [0.25, 0.5, 1], atol=0.06)
    assert_allclose(starts.mean(axis=0), 0, atol=0.15)
    result = fit("random_start", X, y, radius=2.0)
    assert (result.iterations, result.details["start_radius"]) == (0, 2)


def test_restarts_escape_a_trap_by_the_trimmed_loss():
    X, y = sample(noise=0.01)
    X[:50], y[:50] = 5 * WEIGHTS, 0
    once, often = (fit("thresholding", X, y, p=0.9, restarts=n, radius=3.0) for n in (1, 10))
    assert often.details["trimmed_loss"] < once.details["trimmed_loss"]
    assert np.linalg.norm(often.estimate - WEIGHTS) < 0.01 < 0.5 < np.linalg.norm(once.estimate - WEIGHTS)


def test_the_default_step_shrinks_when_far_rows_join_the_kept_set():
    X, y = sample(noise=0.5)
    X[:50], y[:50] = 30 * WEIGHTS, 30 * WEIGHTS @ WEIGHTS
    result = fit("thresholding", X, y, p=0.9)
    assert result.converged
    assert result.details["step"] < 0.01


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        *(("thresholding", name) for name in ("linear", "leaky_relu", "relu", "tanh")),
        ("stochastic_thresholding", "linear"),
    ],
)
def test_a_diverging_fit_raises(name, activation):
    with pytest.raises(FloatingPointError, match="diverged"):
        fit(name, *sample(activation), activation, p=0.9, step=4.0, max_iterations=500)


@pytest.mark.parametrize("name", ["least_squares", "full_solve", "sever", "term"])
def test_labels_that_only_a_step_can_approach_raise(name):
    X, _ = sample()
    with pytest.raises(FloatingPointError, match="tanh became a step"):
        fit(name, X, 2 * np.sign(X @ WEIGHTS), "tanh")


def test_a_capped_fit_says_so():
    result = fit("thresholding", *sample(), max_iterations=3)
    assert (result.iterations, result.converged) == (3, False)


@pytest.mark.parametrize("name", ["thresholding", "full_solve", "term"])
def test_huge_outliers_are_dropped(name):
    X, y = sample()
    X[:10], y[:20] = 1e300, 1e300
    assert_allclose(fit(name, X, y, p=0.9).estimate, WEIGHTS, atol=0.08)


@pytest.mark.parametrize("activation", ["linear", "relu"])
@pytest.mark.parametrize("N", [1, 2])
@pytest.mark.parametrize("name", SCHEMES)
def test_fewer_rows_than_columns_still_give_an_estimate(name, N, activation):
    estimate = fit(name, *sample(activation, N=N), activation, p=0.5).estimate
    assert estimate.shape == (3,)
    assert np.isfinite(estimate).all()
