import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

from robustsweep.core.calling import bind
from robustsweep.core.errors import UserError
from robustsweep.models.relu_network.data import draw_rows
from robustsweep.models.relu_network.estimators.curvature import constants, hessian, loss
from robustsweep.models.relu_network.estimators.filters import Filter, choose_filter, median
from robustsweep.models.relu_network.estimators.gd import gd
from robustsweep.models.relu_network.estimators.sgd import sampled_h, sgd
from robustsweep.models.relu_network.estimators.truncated_normal import h
from robustsweep.models.relu_network.model import model

SCHEMES = [
    name for name in model.schemes.estimators if name.startswith(("gd_", "sgd_")) and "metered" not in name
]
W = np.array([[1.0, 0.0], [0.6, 0.8], [-0.9, 0.3]])
BIAS = np.array([0.0, 0.5, 1.5])


def sample(N, p=1.0, outlier=5.0):
    rng = np.random.default_rng(0)
    X = draw_rows(W, BIAS, N, rng)
    dirty = rng.random(N) >= p
    X[dirty] = outlier + rng.standard_normal((dirty.sum(), 3))
    X.flags.writeable = False
    return X


def fit(name, X, p=1.0, **options):
    scheme = model.schemes.estimators[name]
    return bind(model.schemes.estimators[name].load(), {**scheme.fixed, **options})(
        X, rng=np.random.default_rng(1), clean_fraction=p
    )


def error(result):
    return np.linalg.norm(result.estimate[0] - W @ W.T) / np.sum(W**2)


@pytest.mark.parametrize(
    ("mu", "sigma", "expected"),
    [
        (0, 1, (0.5, -0.797884560803)),
        (1, 1, (1.14379998547, -1.28759997094)),
        (2, 0.5, (2.12506691723, -2.00006691723)),
        (-3, 1, (0.0753520176043, -0.28309865493)),
        (-40, 1, (0.000623055854726, -0.0249688472073)),
        (60, 1, (1800.5, -60)),
    ],
)
def test_h_against_high_precision_values(mu, sigma, expected):
    assert_allclose(h(np.array([1, mu]) / sigma**2), expected, rtol=1e-8)


@pytest.mark.parametrize("cut", [0.0, -1.3])
def test_gradient_and_hessian_against_finite_differences(cut):
    v, g = np.array([[0.4, 1.0, 2.5, 1.0], [2.0, 0.0, -1.0, -7.0]]), np.array([[0.7], [-0.2]])
    a, b, c = hessian(v, cut)
    for axis, column in enumerate([(a, b), (b, c)]):
        delta = 1e-5 * np.eye(2)[:, [axis]]
        slope = (loss(v + delta, g, cut) - loss(v - delta, g, cut)) / 2e-5
        assert_allclose((g - h(v, cut))[axis], slope, rtol=1e-6)
        assert_allclose(column, (h(v - delta, cut) - h(v + delta, cut)) / 2e-5, rtol=1e-5)


def test_sampled_h_is_unbiased_even_far_in_the_tail():
    v, cut = np.array([[0.4, 1.0, 1.0], [2.0, 0.0, -40.0]]), np.array([0.0, -1.3, 0.0])
    assert_allclose(sampled_h(v, cut, 200_000, np.random.default_rng(0)), h(v, cut), rtol=0.02)


@pytest.mark.parametrize(("cut", "signed"), [(0.0, False), (-1.3, True)])
def test_constants_of_proposition_1(cut, signed):
    assert_allclose(constants(3.0), (250, 0.0049), rtol=0.01)
    L, eta = np.transpose([constants(r, cut, signed) for r in (1.0, 2.0, 8.0, 100.0)])
    assert (np.diff(L) > 0).all()
    assert (np.diff([*eta, 0]) < 0).all()


@pytest.mark.parametrize(("p", "size"), [(1.0, None), (0.99, 15), (0.95, 3), (0.93, 2), (0.92, 1), (0.5, 1)])
def test_default_batch_size(p, size):
    assert choose_filter("median", p, None, None, 0.05, 0.4).batch_size == size


def test_filters_against_scipy():
    x = np.random.default_rng(0).exponential(size=302)
    moments = np.array([x[:300] ** 2 / 2, -x[:300]]).reshape(2, 100, 3).mean(axis=2)
    assert_allclose(Filter("median", 3, 0)(x), np.median(moments, axis=1))
    assert_allclose(Filter("trimmed", 3, 0.07)(x), stats.trim_mean(moments, 0.0701, axis=1))
    assert_allclose(Filter("mean", None, 0)(x), [np.mean(x**2) / 2, -x.mean()])
    assert median(x[:7].copy()) == np.median(x[:7])
    assert choose_filter("trimmed", 0.95, None, None, 0.05, 0.4).trim == pytest.approx(0.2594, abs=1e-4)
    with pytest.raises(UserError, match="zeta"):
        choose_filter("median", 0.9, None, None, 0.4, 0.4)


@pytest.mark.parametrize("standardise", [True, False])
def test_the_limit_is_the_truncated_maximum_likelihood(standardise):
    X = sample(2000)
    covariance, bias = gd(X, filter="mean", step="newton", standardise=standardise).estimate
    x = X[X[:, 1] > 0, 1]
    mu, sigma = optimize.fmin(
        lambda t: np.mean(stats.norm.logsf(0, *t) - stats.norm.logpdf(x, *t)), [1, 1], xtol=1e-7, disp=False
    )
    assert_allclose([bias[1], covariance[1, 1]], [mu, sigma**2], rtol=1e-5)


@pytest.mark.parametrize("p", [1.0, 0.9])
@pytest.mark.parametrize("standardise", [True, False])
def test_the_fixed_step_converges_linearly_to_the_newton_limit(p, standardise):
    X = sample(2000, p)
    options = {"clean_fraction": p, "standardise": standardise, "r": 1.3}
    coarse, middle, fine = (gd(X, step="fixed", tolerance=t, **options) for t in (1e-6, 1e-8, 1e-10))
    assert_allclose(fine.estimate[0], gd(X, step="newton", **options).estimate[0], atol=1e-5)
    assert fine.iterations - middle.iterations == pytest.approx(
        middle.iterations - coarse.iterations, rel=0.05
    )
    assert fine.details["optimisation_error"] < 1e-7 < coarse.details["optimisation_error"]
    assert not gd(X, step="fixed", tolerance=1e-8, K=5, **options).converged


def test_the_printed_form_takes_the_steps_of_equation_6():
    X = sample(600)
    x = X[X[:, 1] > 0, 1]
    v = np.array([1.0, 0.0])
    for k in range(1, len(x) // 100 + 1):
        law = stats.truncnorm(-v[1] / v[0] ** 0.5, np.inf, v[1] / v[0], v[0] ** -0.5)
        gradient = np.array([(np.mean(x**2) - law.moment(2)) / 2, law.mean() - x.mean()])
        v = np.clip(v - 0.5 / k * gradient, [1 / 3, 0], 3)
    covariance, bias = gd(X, filter="mean", standardise=False, step_size=0.5).estimate
    assert_allclose([covariance[1, 1], bias[1]], [1 / v[0], v[1] / v[0]])


def test_clean_data_gives_the_covariance_at_every_angle():
    covariance, bias = fit("gd_oracle", sample(100_000)).estimate
    assert_allclose(covariance, W @ W.T, atol=0.05)
    assert_allclose(bias, BIAS, atol=0.04)


def test_sgd_approaches_the_truth():
    assert error(fit("sgd_oracle", sample(100_000), samples_per_step=100)) < 0.15


@pytest.mark.parametrize("optimiser", ["gd", "sgd"])
def test_filters_help_and_change_nothing_on_clean_data(optimiser):
    dirty, clean = sample(10_000, 0.95), sample(500)
    unfiltered = error(fit(f"{optimiser}_unfiltered", dirty, 0.95))
    for name in (f"{optimiser}_median", f"{optimiser}_trimmed"):
        assert error(fit(name, dirty, 0.95)) < 0.8 * unfiltered
        assert_allclose(fit(name, clean).estimate[0], fit(f"{optimiser}_oracle", clean).estimate[0])


def test_far_outliers_do_not_ruin_the_standardisation():
    assert error(fit("gd_median", sample(10_000, 0.99, outlier=1e300), 0.99)) < 0.3


def test_columns_are_fitted_independently_and_in_any_units():
    X, units = sample(3000, 0.95), np.array([2.0**-20, 1.0, 2.0**30])
    covariance, bias = fit("gd_median", X, 0.95).estimate
    assert_allclose(fit("gd_median", X[:, :1], 0.95).estimate[0], covariance[:1, :1])
    scaled = fit("gd_median", X * units, 0.95).estimate
    assert_allclose(scaled[0], covariance * np.outer(units, units))
    assert_allclose(scaled[1], bias * units)


@pytest.mark.parametrize("name", ["gd_median", "gd_median_printed", "sgd_trimmed"])
def test_the_trace_runs_from_the_start_to_the_estimate(name):
    result = fit(name, sample(1000, 0.95), 0.95, trace=True)
    assert len(result.trace) == result.iterations + 1
    assert_array_equal(result.trace[-1][0], result.estimate[0])
    assert not np.allclose(result.trace[0][0], result.estimate[0])


def test_sgd_stops_at_k_or_at_the_tolerance():
    X, rng = sample(3000), np.random.default_rng(0)
    assert sgd(X, rng=rng, K=7, step="fixed").iterations == 7
    early, late = (sgd(X, rng=rng, tolerance=tolerance) for tolerance in (0.1, 1e-12))
    assert early.converged
    assert not late.converged
    assert early.iterations < late.iterations


@pytest.mark.parametrize("name", SCHEMES)
def test_tiny_samples_give_an_estimate_or_name_the_column(name):
    covariance, bias = fit(name, np.array([[1.0, 2.0, 0.5], [3.0, 1.0, 0.7]]), 0.95).estimate
    assert np.isfinite([*covariance, bias]).all()
    with pytest.raises(UserError, match="column 2 has no positive"):
        fit(name, np.array([[1.0, 0.0], [2.0, 0.0]]))
    with pytest.raises(UserError, match="column 1 has only one distinct"):
        fit(name, np.ones((1, 2)), standardise=True)
    with pytest.raises(UserError, match="column 1 has no positive"):
        fit(name, np.empty((0, 2)))


def test_the_metered_scheme_is_the_printed_one_with_its_memory():
    X = np.abs(np.random.default_rng(0).normal(1, 1, (20_000, 2)))
    metered, printed = fit("gd_median_metered", X), fit("gd_median_printed", X)
    np.testing.assert_array_equal(metered.estimate[0], printed.estimate[0])
    assert X.nbytes <= metered.details["peak_bytes"] < 10 * X.nbytes  # it copies the positive samples
