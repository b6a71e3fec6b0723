import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import robustsweep
from robustsweep.core.contamination import budget
from robustsweep.core.errors import UserError
from robustsweep.models.neuron import attacks
from robustsweep.models.neuron.estimators.thresholding import thresholding
from robustsweep.models.neuron.model import model

from support import Trial, generators


def draw(attack=attacks.gross, options=None, **given):
    trial = Trial(
        model, attack, options, streams=generators(0, 1, 2), **{"p": 0.9, "N": 1000, "d": 4} | given
    )
    return trial, trial.data, trial.unattacked


def least_squares_error(X, y, truth):
    return np.linalg.norm(np.linalg.lstsq(X, y)[0] - truth.weights)


def test_the_budget_is_exact_for_decimal_p():
    for N in (1, 7, 100, 20_000, 1_000_000):
        for thousandths in range(1, 1001):
            assert budget(1 - thousandths / 1000, N) == (1000 - thousandths) * N // 1000


@pytest.mark.parametrize("law", ["gaussian", "bounded", "student_t"])
def test_covariates_noise_and_weights_follow_the_settings(law):
    _, data, (X, y) = draw(
        N=50_000, d=3, covariates=law, condition=9, weight_norm=2, activation="tanh", noise=0.3
    )
    assert_allclose(np.linalg.eigvalsh(X.T @ X / len(X)), [1, 3, 9], rtol=0.06)
    assert np.linalg.norm(data.truth.weights) == pytest.approx(2)
    assert np.std(y - np.tanh(X @ data.truth.weights)) == pytest.approx(0.3, rel=0.02)
    low, high = {"gaussian": (-0.1, 0.1), "bounded": (-1.3, -1.1), "student_t": (2, np.inf)}[law]
    assert low < stats.kurtosis(X[:, 0]) < high


@pytest.mark.parametrize(
    "given", [{}, {"targets": 3}, {"activation": "relu"}, {"N": 2, "p": 0.5, "targets": 3}]
)
@pytest.mark.parametrize("name", [name for name in model.data.attacks if name != "mimic"])
def test_every_attack_replaces_exactly_its_budget(name, given):
    _trial, data, clean = draw(model.data.attacks[name].load(), **given)
    before = {row.tobytes() for row in np.column_stack(clean)}
    unchanged = [row.tobytes() in before for row in np.column_stack(data.arrays)]
    assert np.sum(~data.clean) == round((1 - given.get("p", 0.9)) * len(clean[0]))
    assert np.all(unchanged, where=data.clean)
    if "activation" not in given:  # a rival ReLU gives some rows the same label
        assert_array_equal(unchanged, data.clean)


@pytest.mark.parametrize("name", model.data.attacks)
def test_every_attack_hurts_least_squares_and_follows_its_strength(name):
    attack = model.data.attacks[name].load()
    _, data, clean = draw(attack, N=20_000)
    assert least_squares_error(*data.arrays, data.truth) > 4 * least_squares_error(*clean, data.truth)
    weaker = {"budget_share" if name == "mimic" else "tilt" if "tilted" in name else "strength": 0.3}
    assert not np.allclose(
        *(np.column_stack(each.arrays) for each in (draw(attack, weaker, N=20_000)[1], data))
    )


@pytest.mark.parametrize("targets", [1, 3])
def test_gradient_cancel_drives_least_squares_to_zero(targets):
    X, y = draw(attacks.gradient_cancel, targets=targets)[1].arrays
    assert np.linalg.norm(np.linalg.lstsq(X, y)[0]) < 0.002


def test_in_band_sits_just_inside_the_clean_residuals():
    data = draw(attacks.in_band)[1]
    X, y = (array[~data.clean] for array in data.arrays)
    assert_allclose(abs(y - X @ data.truth.weights), 0.9 * 0.5 * stats.norm.ppf(0.95))


@pytest.mark.parametrize("attack", [attacks.leverage, attacks.in_band_leverage, attacks.gradient_cancel])
def test_moved_covariates_keep_to_their_bound(attack):
    trial, _data, _ = draw(attack, {"B": 2.5})
    assert trial.scores(np.zeros(4))["B"] == pytest.approx(2.5)


def test_thresholding_meets_the_reference_errors():
    def errors(attack):
        data = draw(attack, N=20_000, d=20)[1]
        w = thresholding(*data.arrays, rng=np.random.default_rng(0), clean_fraction=0.9).estimate
        oracle = least_squares_error(*(array[data.clean] for array in data.arrays), data.truth)
        return np.linalg.norm(w - data.truth.weights), oracle

    assert errors(attacks.in_band)[0] == pytest.approx(0.10, abs=0.015)
    assert_allclose(*errors(attacks.gross), rtol=0.02)


def test_position_gives_nothing_away():
    data = draw(lambda X, y, count: (range(count), X[:count], [99] * count))[1]
    assert_array_equal(data.arrays[1] == 99, ~data.clean)
    assert stats.kstest(np.flatnonzero(~data.clean) / 1000, "uniform").pvalue > 0.01


def test_an_attack_may_give_a_mask_of_fewer_rows():
    data = draw(lambda X, y: (y == y.max(), X[:1], y[:1]))[1]
    assert np.sum(~data.clean) == 1


@pytest.mark.parametrize("given", [{"p": 1}, {"N": 9}])
def test_no_attack_is_called_without_a_budget(given):
    trial, data, _ = draw(lambda X, y: 1 / 0, **given)
    assert data.clean.all()
    assert np.isnan(trial.scores(np.zeros(4))["B"])


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        (lambda X, y: (range(101), X[:101], y[:101]), "replaced 101 rows, but its budget ⌊εN⌋ is 100"),
        (lambda X, y: (X, y), r"return \(rows, X_rows, y_rows\)"),
        (lambda X, y: ([1, 1], X[:2], y[:2]), "distinct"),
        (lambda X, y: ([1000], X[:1], y[:1]), "from 0 to 999"),
        (lambda X, y: ([0.5], X[:1], y[:1]), "row numbers"),
        (lambda X, y: ([0], X, y[:1]), r"X_rows should have shape \(1, 4\)"),
        (lambda X, y: ([0], X[:1], [np.inf]), "y_rows should be finite"),
        (lambda X, y: y.fill(0), "read-only"),
        (lambda X, y, truth: truth.weights.fill(0), "read-only"),
    ],
)
def test_a_faulty_attack_is_named(attack, message):
    with pytest.raises(ValueError, match=message):
        draw(attack)


@pytest.mark.parametrize("given", [{"targets": 2, "activation": "relu"}, {"condition": 2, "d": 1}])
def test_impossible_settings_are_refused(given):
    with pytest.raises(UserError, match=next(iter(given))):
        draw(**given)


def test_the_error_and_gamma():
    trial, data, _ = draw(activation="tanh")
    w = data.truth.weights
    measures, X = trial.scores(list(w + 1)), data.arrays[0][data.clean]
    assert measures["weight_error"] == pytest.approx(2)
    assert measures["gamma"] == pytest.approx(np.min(np.cosh(X @ w) ** -2))
    assert measures["gamma_at_estimate"] == pytest.approx(np.min(np.cosh(X @ (w + 1)) ** -2))


def test_a_wrong_estimate_is_named():
    trial = draw(d=3, targets=2)[0]
    with pytest.raises(UserError, match=r"shape \(3, 2\), not \(2, 3\)"):
        trial.scores(np.zeros((2, 3)))
    with pytest.raises(UserError, match="NoneType"):
        trial.scores(None)


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        ("normal", stats.norm()),
        ("student_t", stats.t(7, scale=np.sqrt(5 / 7))),
        ("cauchy", stats.cauchy()),
        ("skewed", stats.expon(loc=-1)),
    ],
)
def test_the_noise_follows_its_law_in_units_of_nu(law, reference):
    _, data, (X, y) = draw(N=20_000, noise=0.3, noise_law=law, degrees_of_freedom=7)
    assert stats.kstest((y - X @ data.truth.weights) / 0.3, reference.cdf).pvalue > 0.01
    assert_array_equal(X, draw(N=20_000)[2][0])


@pytest.mark.parametrize("targets", [1, 2])
def test_uneven_noise_grows_with_a_covariate_and_keeps_its_overall_deviation(targets):
    _, data, (X, y) = draw(N=50_000, noise_law="uneven", targets=targets)
    squares = ((y - X @ data.truth.weights) ** 2).reshape(len(X), -1)[:, -1] / 0.5**2
    assert_allclose(np.polyfit(X[:, 0] ** 2, squares, 1), [0.75, 0.25], atol=0.04)


@pytest.mark.parametrize("given", [{}, {"targets": 2}, {"activation": "leaky_relu"}])
@pytest.mark.parametrize("name", model.data.attacks)
def test_an_intercept_is_the_last_weight_and_no_attack_touches_its_ones(name, given):
    trial, data, _ = draw(name, intercept=3.0, N=4000, **given)
    assert (data.arrays[0][:, -1] == 1).all()
    assert (data.truth.weights[-1] == 3).all()
    assert np.linalg.norm(data.truth.weights[:-1]) == pytest.approx(1)
    # An attack that chooses rows by their residuals biases even the oracle.
    limit = 0.15 if name in ("mimic", "tilted_cluster", "tilted_labels") else 0.05
    assert trial.scores(trial.fit("oracle"))["weight_error"] < limit


def test_an_intercept_of_zero_is_still_estimated():
    shapes = [draw(intercept=value)[1].arrays[0].shape[1] for value in (False, 0.0, True)]
    assert shapes == [4, 5, 5]


@pytest.mark.parametrize(
    ("attack", "epsilon", "activation"),
    [("stall", 0.02, "linear"), ("stall_by_labels", 0.15, "linear"), ("barrier", 0.05, "relu")],
)
def test_thresholding_is_held_near_its_start_without_noise(attack, epsilon, activation):
    study = {"epsilon": epsilon, "activation": activation, "noise": 0, "N": 2000, "d": 2, "seeds": 3}
    scheme = {"estimator": "thresholding", "step": "paper", "radius": 0.14}
    cube = robustsweep.simulate(model="neuron", schemes=[scheme], attack=[attack, "gross"], **study)
    assert cube.weight_error.sel(attack="gross").max() < 1e-3
    assert cube.weight_error.sel(attack=attack).min() > 0.7
    assert (cube.status == 0).all()
