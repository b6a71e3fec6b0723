import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from robustsweep.core.errors import UserError
from robustsweep.core.truth import Truth
from robustsweep.models.relu_network import attacks, metrics
from robustsweep.models.relu_network.estimators.gd import gd
from robustsweep.models.relu_network.model import model

from support import Trial, generators


def draw(attack=attacks.gaussian, options=None, **given):
    trial = Trial(
        model, attack, options, streams=generators(0, 1, 2), **{"p": 0.8, "N": 4000, "d": 4} | given
    )
    return trial, trial.data, trial.unattacked[0]


@pytest.mark.parametrize(("m", "condition"), [(None, 1), (None, 50), (2, 1), (3, 10), (1, 1)])
def test_weights_have_the_chosen_rank_and_condition(m, condition):
    W = draw(m=m, condition=condition)[1].truth.W
    eigenvalues = np.linalg.svd(W, compute_uv=False) ** 2
    assert W.shape == (4, m or 4)
    assert_allclose([eigenvalues[0] / eigenvalues[-1], eigenvalues.mean()], [condition, 1])


def test_bias_laws():
    normal = draw(d=40, bias="normal")[1].truth.b
    assert normal.min() < 0
    assert_array_equal(draw(d=40)[1].truth.b, np.maximum(normal, 0))
    W, b = draw(m=2, bias="zero", bias_shift=-1.5)[1].truth
    assert_allclose(b, -1.5 * np.linalg.norm(W, axis=1))
    uniform = draw(d=40, bias="uniform")[1].truth.b
    assert -1.5 <= uniform.min() < -1 < 1 < uniform.max() <= 1.5


def test_clean_rows_are_rectified_gaussians():
    _, data, X = draw(N=40_000, m=2, bias="normal")
    sigma = np.linalg.norm(data.truth.W, axis=1)
    for level in (0, 0.5):
        assert_allclose((level >= X).mean(axis=0), stats.norm.cdf(level, data.truth.b, sigma), atol=0.01)


def test_contamination_is_huber_and_paired_along_p_and_N():
    _, data, clean = draw()
    assert data.clean.mean() == pytest.approx(0.8, abs=0.02)
    assert_array_equal(data.arrays[0][data.clean], clean[data.clean])
    outliers = data.arrays[0][~data.clean]
    assert_allclose([outliers.mean(), outliers.std()], [5, 1], atol=0.06)
    assert draw(p=0.9)[1].clean[data.clean].all()
    assert_allclose(draw(N=100)[2], clean[:100], atol=1e-12)


@pytest.mark.parametrize("name", model.data.attacks)
def test_every_attack_hurts_an_unfiltered_fit(name):
    trial, data, clean = draw(model.data.attacks[name].load(), N=20_000)

    def error(X):
        scores = trial.scores(gd(X, filter="mean").estimate)
        return scores["covariance_error"] + scores["bias_error"]

    assert error(data.arrays[0]) > 1.3 * error(clean)


def test_point_mass_and_shift_are_in_units_of_sigma():
    _, data, _ = draw(attacks.point_mass, {"k": 3}, m=2)
    W, b = data.truth
    sigma = np.linalg.norm(W, axis=1)
    assert_allclose(np.unique(data.arrays[0][~data.clean], axis=0), [b + 3 * sigma])
    _, data, _ = draw(attacks.shift, {"strength": 3}, m=2)
    assert_allclose(data.arrays[0][~data.clean].mean(axis=0), b + 3 * sigma, atol=0.1)


def test_no_attack_is_called_on_clean_data():
    assert draw(lambda X: 1 / 0, p=1)[1].clean.all()


@pytest.mark.parametrize(
    ("attack", "message"),
    [
        (lambda X: X[:3], r"shape \(\d+, 4\), not \(3, 4\)"),
        (lambda X: None, "real numbers"),
        (lambda X: X * np.nan, "finite"),
        (lambda X: X.fill(0), "read-only"),
        (lambda X, truth: truth.b.fill(0), "read-only"),
    ],
)
def test_a_faulty_attack_is_named(attack, message):
    with pytest.raises(ValueError, match=message):
        draw(attack)


@pytest.mark.parametrize(
    ("given", "message"), [({"m": 5}, "m is 5"), ({"m": 1, "condition": 2}, "condition")]
)
def test_impossible_settings_are_refused(given, message):
    with pytest.raises(UserError, match=message):
        draw(**given)


def test_errors_and_measures_by_hand():
    truth, estimate = Truth({"W": np.diag([2.0, 1.0]), "b": [0.0, 6.0]}), ([[7, 0], [0, 5]], [1, 8])
    assert metrics.covariance_error(estimate, truth, 2) == pytest.approx(1)
    assert metrics.bias_error(estimate, truth, 2) == pytest.approx(1)
    assert metrics.r_needed(truth) == 6


def test_measures_are_undefined_for_low_rank_or_a_negative_bias():
    trial, _data, _ = draw(m=2, bias="zero", bias_shift=-1)
    measures = trial.scores((np.eye(4), np.zeros(4)))
    assert np.isnan([measures["latent_total_variation"], measures["r_needed"]]).all()


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        (np.eye(2), "pair"),
        (([0, 0], np.eye(2)), r"covariance.*\(2, 2\), not \(2,\)"),
        ((np.eye(2), [0]), r"bias.*\(2,\), not \(1,\)"),
        (([[1, 0], [1]], [0, 0]), "real numbers"),
    ],
)
def test_a_wrong_estimate_is_named(estimate, message):
    with pytest.raises(UserError, match=message):
        metrics.parts(estimate, 2)


@pytest.mark.parametrize("distance", [0, 1e-3, 0.3, 3, 50])
def test_total_variation_of_a_shift(distance):
    found = metrics.total_variation(2 * np.eye(3), np.zeros(3), 4 * np.eye(3), np.array([2 * distance, 0, 0]))
    assert found == pytest.approx(2 * stats.norm.cdf(distance / 2) - 1, rel=0.01, abs=1e-9)


@pytest.mark.parametrize("d", [1, 2, 5, 50])
@pytest.mark.parametrize("variance", [1.001, 1.2, 4])
def test_total_variation_of_a_change_of_scale(d, variance):
    crossing = d * np.log(variance) / (1 - 1 / variance)
    exact = stats.chi2.cdf(crossing, d) - stats.chi2.cdf(crossing / variance, d)
    found = metrics.total_variation(np.eye(d), np.zeros(d), variance * np.eye(d), np.zeros(d))
    assert found == pytest.approx(exact, rel=0.02)


def test_total_variation_against_sampling():
    rng = np.random.default_rng(0)
    W = np.eye(3) + 0.3 * rng.standard_normal((3, 3))
    V, b, c = W + 0.1 * rng.standard_normal((3, 3)), np.ones(3), np.array([1.2, 0.9, 1.0])
    P, Q = stats.multivariate_normal(b, W @ W.T), stats.multivariate_normal(c, V @ V.T)
    x = P.rvs(100_000, random_state=rng)
    sampled = np.maximum(0, 1 - Q.pdf(x) / P.pdf(x)).mean()
    assert metrics.total_variation(W, b, V @ V.T, c) == pytest.approx(sampled, rel=0.02)
    assert metrics.total_variation(W, b, np.diag([1.0, 1, -1]), b) == 1
