"""Standard errors, intervals and weights, against statsmodels and against simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.polynomial import Polynomial
from scipy.optimize import curve_fit

from robustsweep import NeuronRegressor
from robustsweep.core.errors import UserError
from robustsweep.core.randomness import ESTIMATOR, stream
from robustsweep.models.neuron.estimators.mm import mm


def uneven(N=80, seed=0):
    """Rows whose noise is proportional to their first column, and the weights that even it out."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.exp(rng.uniform(0, 4, N)), rng.normal(2000, 10, N)])
    return X, X @ [3, 0.5] - 900 + 0.2 * X[:, 0] * rng.standard_normal(N), X[:, 0] ** -2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [False, True])
def test_least_squares_has_statsmodels_hc3_table(fit, weighted, intercept):
    X, y, weights = uneven()
    pd.DataFrame({"a": X[:, 0], "w": weights, "b": X[:, 1], "y": y}).to_csv("t.csv", index=False)
    flags = ("--weights w" if weighted else "--exclude w") + " --no-intercept" * (not intercept)
    result = fit(f"neuron t.csv --target y --scheme least_squares --level 0.9 --json {flags}")
    design = sm.add_constant(X, prepend=False) if intercept else X
    expected = sm.WLS(y, design, weights if weighted else 1).fit(cov_type="HC3", use_t=True)
    low, high = expected.conf_int(0.1).T
    table = {"stderr": expected.bse, "conf_low": low, "conf_high": high, "p_value": expected.pvalues}
    for key, values in table.items():
        assert result[key] == pytest.approx(values[:2], rel=1e-6)
        assert result[f"intercept_{key}"] == (pytest.approx(values[2], rel=1e-6) if intercept else None)
    assert result["scale"] == pytest.approx(np.sqrt(expected.scale))
    model = NeuronRegressor(scheme="least_squares", fit_intercept=intercept)
    model.fit(X, y, weights if weighted else None)
    assert model.conf_int(0.9) == pytest.approx(expected.conf_int(0.1)[:2], rel=1e-6)
    assert model.covariance_ == pytest.approx(expected.cov_params(), rel=1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_robust_intervals_cover_under_heavy_tails_and_outliers():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(100):
        X = rng.standard_normal((200, 8))
        y = X.sum(axis=1) + rng.standard_t(5, 200)
        y[:20] += 50
        model = NeuronRegressor().fit(X, y)
        ratios.append((model.coef_ - 1) / model.stderr_)
    assert np.mean(np.abs(ratios) < 1.97) == pytest.approx(0.95, abs=0.025)
    assert np.std(ratios) == pytest.approx(1, abs=0.1)


def test_a_curved_neuron_has_the_errors_of_nonlinear_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(50, 10, 3000)
    y = np.tanh(0.1 * x - 5) + 0.05 * rng.standard_normal(3000)
    covariance = curve_fit(lambda x, a, b: np.tanh(a * x + b), x, y, [0.1, -5])[1]
    for scheme in ("least_squares", "robust"):
        model = NeuronRegressor("tanh", scheme=scheme).fit(x[:, None], y)
        assert model.covariance_ == pytest.approx(covariance, rel=0.15)


def test_a_scheme_supplies_its_own_covariance(fit):
    X, y, weights = uneven()
    own = mm(X, y, rng=stream(0, ESTIMATOR), intercept=True, sample_weight=weights)
    model = NeuronRegressor(scheme="mm").fit(X, y, weights)
    assert np.array_equal(model.covariance_, own.covariance)
    assert np.array_equal(model.row_weights_, own.weights)
    Path("own_errors.py").write_text(
        "import numpy as np, robustsweep\n"
        "def f(X, y, size=3): return robustsweep.Fit(np.ones(3), covariance=np.diag([4, 9, 16][:size]))\n"
    )
    result = fit("neuron line.csv --target y --json --scheme own_errors:f")
    assert (result["stderr"], result["intercept_stderr"]) == ([2, 3], 4)
    with pytest.raises(UserError, match="covariance has the shape"):
        fit("neuron line.csv --target y --scheme own_errors:f --option size=2")


def test_other_schemes_say_that_they_have_no_errors(fit):
    result = fit("neuron line.csv --target y --json --scheme lts")
    assert result["stderr"] == result["conf_low"] == [None, None]
    assert "no standard errors" in " ".join(result["notes"])
    model = NeuronRegressor(scheme="sklearn.linear_model:Ridge").fit(*uneven())
    with pytest.warns(UserWarning, match="no standard errors"):
        assert np.isnan(model.conf_int()).all()


def test_only_collinear_columns_lose_their_errors():
    X, y, _ = uneven()
    alone = NeuronRegressor(scheme="least_squares").fit(X, y)
    with pytest.warns(UserWarning, match="'x0', 'x2' are constant or collinear"):
        model = NeuronRegressor(scheme="least_squares").fit(np.column_stack([X, 2 * X[:, 0]]), y)
    errors = np.sqrt(np.diag(alone.covariance_))
    expected = [np.nan, errors[1], np.nan, errors[2]]
    assert np.sqrt(np.diag(model.covariance_)) == pytest.approx(expected, nan_ok=True)


def test_a_row_that_alone_fixes_a_weight_does_not_make_it_certain():
    X, y, _ = uneven()
    model = NeuronRegressor(scheme="least_squares").fit(np.column_stack([X, np.arange(80) == 3]), y)
    assert model.stderr_[2] == pytest.approx(model.scale_, rel=0.1)


@pytest.mark.filterwarnings("error")
def test_an_ill_conditioned_polynomial_is_solved_and_not_called_collinear():
    x = np.linspace(-9, -3, 80)
    y = np.sin(x) + 0.003 * np.random.default_rng(0).standard_normal(80)
    expected = Polynomial.fit(x, y, 10)
    model = NeuronRegressor(scheme="least_squares").fit(x[:, None] ** np.arange(1, 11), y)
    assert [model.intercept_, *model.coef_] == pytest.approx(expected.convert().coef, rel=1e-4)
    assert model.scale_ == pytest.approx(np.linalg.norm(y - expected(x)) / np.sqrt(69), rel=1e-6)


@pytest.mark.parametrize("scheme", ["robust", "mm"])
def test_weights_even_out_the_noise(scheme):
    X, y, weights = uneven(400, seed=1)
    expected = sm.WLS(y, sm.add_constant(X), weights).fit()
    y[:10] += 8 * X[:10, 0]
    model = NeuronRegressor(scheme=scheme).fit(X, y, weights)
    assert np.all(np.abs(model.coef_ - expected.params[1:]) < 1.5 * expected.bse[1:])
    assert model.stderr_ == pytest.approx(expected.bse[1:], rel=0.5)
    assert model.scale_ == pytest.approx(0.2, rel=0.15)
    assert not model.inlier_mask_[:10].any()
    assert model.inlier_mask_[10:].mean() > 0.95


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_equal_weights_change_only_the_scale_and_zero_drops_a_row():
    X, y, _ = uneven()
    plain = NeuronRegressor().fit(X[5:], y[5:])
    model = NeuronRegressor().fit(X, y, 4.0 * (np.arange(80) >= 5))
    assert (model.coef_, model.scale_) == (pytest.approx(plain.coef_), pytest.approx(2 * plain.scale_))
    assert model.stderr_ == pytest.approx(plain.stderr_)
    assert model.inlier_mask_.tolist() == [False] * 5 + plain.inlier_mask_.tolist()
    with pytest.raises(UserError, match="0 or more"):
        NeuronRegressor().fit(X, y, -np.ones(80))
    with pytest.raises(UserError, match="level is 95"):
        model.conf_int(95)


@pytest.mark.parametrize("scheme", ["least_squares", "robust"])
def test_rounding_error_is_not_called_significant(scheme):
    X, y, _ = uneven()
    assert np.isnan(NeuronRegressor(scheme=scheme).fit(X, 2 * X[:, 0]).p_values_).all()
    with pytest.warns(UserWarning):  # the variance underflows
        assert np.isnan(NeuronRegressor(scheme=scheme).fit(X * [1e200, 1], y).stderr_[0])
