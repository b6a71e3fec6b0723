"""`simulate` and `judge` as a notebook uses them: δ as an axis, heavy tails, and dependent rows."""

import math

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter

from robustsweep import Model, beats, claim, judge, simulate
from robustsweep.core.errors import UserError
from robustsweep.core.row_order import dependent_array
from robustsweep.models.mean.estimators.confidence import catoni

from support import Trial

DELTAS = [0.001, 0.01, 0.1]
CLEAN = {"model": "mean", "epsilon": 0, "N": 100, "d": 1}


def test_an_estimator_receives_delta_unless_it_has_a_value_of_its_own():
    def told(X, delta):
        return X.mean(axis=0) + 1 / delta

    def with_default(X, delta=0.5):
        return told(X, delta)

    schemes = [told, with_default, {"name": "set", "estimator": told, "delta": 0.25}]
    cube = simulate(**CLEAN, sigma=1e-9, delta=DELTAS, seeds=2, schemes=schemes)
    errors = cube.mean_error.mean("seed").squeeze().transpose("scheme", "delta")
    np.testing.assert_allclose(errors, [[1000, 100, 10], [2, 2, 2], [4, 4, 4]])


def test_each_delta_is_judged_at_its_own_quantile():
    deltas = [0.03, 0.1, 0.3]
    cube = simulate(**CLEAN, delta=deltas, seeds=100, schemes="sample_mean")
    figure = judge(cube, "sub_gaussian").figures["sub_gaussian"]
    expected = np.quantile(cube.mean_error.isel(delta=0), 1 - np.array(deltas))
    drawn = [line.get_ydata() for line in figure.axes[0].lines if len(line.get_ydata()) == 3]
    assert any(np.allclose(np.sort(each), np.sort(expected)) for each in drawn)


@pytest.mark.slow
def test_under_heavy_tails_the_sample_mean_is_not_sub_gaussian_but_median_of_means_is():
    schemes = ["median_of_means", "sample_mean"]
    cube = simulate(**CLEAN, law="pareto", delta=DELTAS, seeds=8000, schemes=schemes)
    assert judge(cube, "sub_gaussian").verdict.tolist() == ["holds", "violated"]


@pytest.mark.parametrize(("law", "unscaled"), [("student_t", stats.t(3)), ("pareto", stats.pareto(3))])
def test_a_heavy_tailed_law_has_the_true_mean_and_variance_sigma_squared(law, unscaled):
    trial = Trial("mean", p=1.0, N=5000, d=1, sigma=2.0, law=law, tail=3.0)
    standard = (trial.unattacked[0][:, 0] - trial.data.truth.mean) / 2
    assert stats.kstest(unscaled.mean() + unscaled.std() * standard, unscaled.cdf).pvalue > 0.01


def test_catonis_estimate_solves_its_equation():
    X = np.random.default_rng(0).pareto(2.2, (200, 2))
    t = math.sqrt(2 * math.log(100) / 200) * (X - catoni(X, delta=0.01))
    assert (np.sign(t) * np.log(1 + abs(t) + t**2 / 2)).sum(axis=0) == pytest.approx([0, 0], abs=1e-8)


def test_judge_takes_claims_from_memory_and_a_tied_epsilon():
    @claim(axes={"N": math.inf}, schemes="median")
    def one_over_n(cell):
        return 1 / cell.N

    study = CLEAN | {"epsilon": "1 / N", "N": [10, 100, 1000], "attack": "shift"}
    cube = simulate(**study, seeds=100, schemes=["median", "oracle"])
    found = judge(cube, {"fast": one_over_n, "wins": beats("median", "oracle")})
    assert found.set_index("claim").verdict.to_dict() == {"fast": "violated", "wins": "violated"}
    assert found.figures.keys() == {"fast", "wins"}
    assert set(found.lines.claim) == {"fast", "wins"}
    with pytest.raises(UserError, match="whole cube"):
        judge(cube.mean_error, one_over_n)


def series_model(phi, **keywords):
    def truth():
        return {"phi": phi}

    def sample(truth, N, rng):
        return {"x": lfilter([1], [1, -truth.phi], rng.standard_normal(N))}

    def error(estimate, truth):
        return abs(estimate - truth.phi)

    def harmless(x, count):
        return np.arange(count), x[:count]

    def lag_regression(x):
        return x[1:] @ x[:-1] / (x[:-1] @ x[:-1])

    return Model(truth, sample, errors=[error], attacks=[harmless], estimators=[lag_regression], **keywords)


def series_errors(model):
    return simulate(model=model, epsilon=[0, 0.1], N=500, seeds=3, schemes="lag_regression").error.squeeze()


def test_without_a_shuffle_a_harmless_attack_changes_nothing():
    errors = series_errors(series_model(0.8, shuffle=False))
    np.testing.assert_array_equal(errors.sel(p=0.9), errors.sel(p=1))


def test_dependent_rows_are_shuffled_only_if_the_model_asks():
    with pytest.raises(UserError, match="shuffle=False"):
        series_errors(series_model(0.8))
    assert series_errors(series_model(0.8, shuffle=True)).sel(p=0.9).min() > 0.5
    assert series_errors(series_model(0.0)).max() < 0.2


def test_a_seasonal_dependence_is_found():
    noise = np.random.default_rng(0).standard_normal(1012)
    assert dependent_array([{"x": noise[12:] + noise[:-12]}]) == "x"


def test_ties_and_heavy_tails_do_not_look_like_dependence():
    rng = np.random.default_rng(0)
    sample = {
        "heavy": rng.standard_cauchy((2000, 5)),
        "binary": rng.random(2000) < 0.02,
        "one": np.ones(2000),
    }
    assert dependent_array([sample]) is None
    assert dependent_array([sample | {"walk": rng.standard_normal(2000).cumsum()}]) == "walk"
