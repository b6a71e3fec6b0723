"""Awkward data get the right answer from the robust neuron fit, or a message that names the cause."""

import numpy as np
import pytest

from robustsweep.core.errors import UserError
from robustsweep.models.neuron.activations import Activation
from robustsweep.models.neuron.robust.fit import robust

pytestmark = pytest.mark.filterwarnings("error")
SIZES = pytest.mark.parametrize("N", [200, 5000])  # within the sample, and beyond it
W = np.array([1.0, -2.0, 0.5])


def table(N, noise=0.1):
    """Rows with intercept 3, whose first tenth are outliers."""
    rng = np.random.default_rng(N)
    X = rng.standard_normal((N, 3))
    y = 3 + X @ W + noise * rng.standard_normal(N)
    y[: N // 10] += rng.uniform(10, 30, N // 10)
    return X, y, rng


def fitted(X, y, intercept=True, **options):
    fit = robust(X, y, intercept=intercept, **options)
    assert fit.converged
    assert np.isfinite([*fit.estimate, *fit.details.values()]).all()
    return fit


def assert_flags_the_first_tenth(fit):
    tenth = len(fit.inliers) // 10
    assert not fit.inliers[:tenth].any()
    assert fit.inliers[tenth:].mean() > 0.97


@SIZES
@pytest.mark.parametrize("value", [0.0, 7.0, 1e300])
def test_constant_response(N, value):
    fit = fitted(table(N)[0], np.full(N, value))
    assert not fit.estimate.any()
    assert fit.details == {"scale": 0, "intercept": value, "bias_correction": 0}
    assert fit.inliers.all()


@SIZES
def test_a_majority_of_tied_responses_is_an_exact_fit(N):
    X, y, _ = table(N)
    y[: 6 * N // 10] = 2.5
    fit = fitted(X, y)
    np.testing.assert_allclose([*fit.estimate, *fit.details.values()], [0, 0, 0, 0, 2.5, 0], atol=1e-9)
    np.testing.assert_array_equal(fit.inliers, y == 2.5)


@SIZES
def test_ties_that_the_model_explains_are_trusted(N):
    X = table(N)[0]
    X[: N // 3] = 0
    fit = fitted(X, 3 + X @ W)
    np.testing.assert_allclose(fit.estimate, W)
    assert fit.inliers.all()


@SIZES
def test_a_relu_with_noise_inside_is_not_taken_for_dead(N):
    X, _, rng = table(N)
    y = np.maximum(X @ W - 1 + 0.1 * rng.standard_normal(N), 0)
    fit = fitted(X, y, activation=Activation("relu"))
    np.testing.assert_allclose(fit.estimate, W, atol=0.06)
    assert fit.details["scale"] == pytest.approx(0.1, rel=0.25)


@SIZES
def test_constant_zero_duplicated_and_collinear_columns(N):
    X, y, _ = table(N)
    wide = np.column_stack([X, np.full(N, 0.1), np.zeros(N), 1000 * X[:, 0], X[:, 1] + X[:, 2]])
    fit = fitted(wide, y)
    np.testing.assert_allclose(wide @ fit.estimate + fit.details["intercept"], 3 + X @ W, atol=0.1)
    np.testing.assert_allclose(fit.estimate[3:5], 0, atol=1e-9)
    assert fit.estimate[0] == pytest.approx(1000 * fit.estimate[5])
    assert_flags_the_first_tenth(fit)


@SIZES
def test_a_constant_column_serves_as_the_intercept(N):
    X, y, _ = table(N)
    fit = fitted(np.column_stack([X, np.full(N, 2.0)]), y, intercept=False)
    np.testing.assert_allclose(fit.estimate, [*W, 1.5], atol=0.04)


@SIZES
@pytest.mark.parametrize(("ones", "spoilt"), [(1, 0), (3, 0), (5, 2), (20, 6)])
@pytest.mark.parametrize("flip", [False, True])
def test_a_rare_indicator(N, ones, spoilt, flip):
    X, y, _ = table(N)
    rare = np.zeros(N)
    rare[N // 10 - spoilt :][:ones] = 1
    column = 1 - rare if flip else rare
    fit = fitted(np.column_stack([X, column]), y + 50 * column)
    np.testing.assert_allclose(fit.estimate, [*W, 50], atol=0.35)
    assert fit.inliers[N // 10 :][: ones - spoilt].all()
    assert_flags_the_first_tenth(fit)


@SIZES
def test_two_columns_that_differ_in_three_rows(N):
    X, y, _ = table(N)
    difference = 1.0 * (np.arange(N) >= N - 3)
    fit = fitted(np.column_stack([X, X[:, 0] + difference]), y + 5 * (X[:, 0] + difference))
    np.testing.assert_allclose(fit.estimate, [*W, 5], atol=0.3)


@SIZES
@pytest.mark.parametrize("intercept", [False, True])
def test_millisecond_timestamps_of_starts_and_ends(N, intercept):
    X, y, rng = table(N)
    start = 1.7e12 + rng.integers(0, 3e10, N)
    end = start + rng.integers(0, 2000, N)
    y = y - 3 + 1e-10 * start + 1e-3 * (end - start)
    fit = fitted(np.column_stack([X, start, end]), y, intercept)
    assert fit.estimate[4] == pytest.approx(1e-3, rel=0.05)
    assert fit.estimate[3:].sum() == pytest.approx(1e-10, rel=0.05)
    assert_flags_the_first_tenth(fit)


@SIZES
@pytest.mark.parametrize("activation", ["linear", "tanh", "relu"])
@pytest.mark.parametrize("place", ["X", "y", "both"])
def test_outliers_of_1e300(N, activation, place):
    X, _, rng = table(N)
    sigma = Activation(activation)
    y = sigma(X @ W / 2) + 0.05 * rng.standard_normal(N)
    signs = rng.choice([-1e300, 1e300], N // 10)
    if place != "y":
        X[: N // 10, 0], y[: N // 10] = signs, 5
    if place != "X":
        y[: N // 10] = -signs
    fit = fitted(X, y, activation=sigma)
    np.testing.assert_allclose(fit.estimate, W / 2, atol=0.05)
    assert_flags_the_first_tenth(fit)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_data_in_extreme_units(unit):
    X, y, _ = table(200)
    fit = fitted(X * unit, y * unit)
    np.testing.assert_allclose(fit.estimate, fitted(X, y).estimate)
    assert fit.details["scale"] / unit == pytest.approx(0.1, rel=0.2)


@pytest.mark.parametrize(("N", "d"), [(3, 1), (5, 3), (6, 3), (22, 20), (25, 20), (103, 100)])
def test_barely_more_rows_than_weights(N, d):
    rng = np.random.default_rng(d)
    X = rng.standard_normal((N, d))
    fit = fitted(X, 2 + X.sum(axis=1))
    np.testing.assert_allclose(fit.estimate, 1, atol=1e-8)
    assert fit.inliers.all()
    noisy = fitted(X, 2 + X.sum(axis=1) + 1e-3 * rng.standard_normal(N))
    np.testing.assert_allclose(noisy.estimate, 1, atol=0.05)
    assert noisy.details["scale"] > 0


def spoil(array, value):
    array[6, ...] = value
    return array


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda X, y: (X[:1], y[:1]), {}, "1 sample"),
        (lambda X, y: (X[:0], y[:0]), {}, "0 sample"),
        (lambda X, y: (X[:2], y[:2]), {}, "cannot determine 3 weight"),
        (lambda X, y: (X[:4], y[:4]), {"intercept": True}, "fit 4 weights exactly"),
        (lambda X, y: (spoil(X, np.nan), y), {}, "X has NaN or infinity in row 7, column 1"),
        (lambda X, y: (X, spoil(y, -np.inf)), {}, "y has NaN or infinity in row 7"),
        (lambda X, y: (0 * X, y), {}, "all zero"),
        (lambda X, y: (X, y[1:]), {}, r"\(200, 3\) and \(199,\)"),
        (lambda X, y: (X, X), {"activation": Activation("relu")}, "3 targets"),
        (lambda X, y: (X, y + 100), {"activation": Activation("sigmoid")}, "cannot reach"),
        (lambda X, y: (X * 1e-200, y * 1e200), {}, "overflow"),
        (lambda X, y: (np.where(np.arange(600).reshape(-1, 3) % 7 > 2, X, 1e300), y), {}, "absurd values"),
    ],
)
def test_refusals_name_the_cause(change, options, message):
    with pytest.raises(UserError, match=message):
        robust(*change(*table(200)[:2]), **options)


def test_rows_sorted_by_group_with_covariates_of_the_group():
    rng = np.random.default_rng(0)
    X = np.repeat(rng.standard_normal((200, 25)), 100, axis=0)
    y = X.sum(axis=1) + rng.standard_normal(len(X))
    np.testing.assert_allclose(fitted(X, y, intercept=False).estimate, np.linalg.lstsq(X, y)[0], atol=0.004)


def test_weights_that_run_off_to_a_flat_part_are_not_called_converged():
    X = table(200)[0]
    assert not robust(X, np.sign(X[:, 0]), activation=Activation("tanh")).converged


def test_ties_that_are_a_majority_only_among_the_central_rows_are_no_exact_fit():
    rng = np.random.default_rng(1)
    x = np.concatenate([rng.standard_normal(140), 8 + rng.standard_normal(60)])
    fit = fitted(x[:, None], np.round(0.55 * x + 0.2 * rng.standard_normal(200)))
    assert fit.estimate[0] == pytest.approx(0.55, abs=0.05)
    assert fit.inliers.mean() > 0.9
