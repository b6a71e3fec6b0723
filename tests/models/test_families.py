"""`mimic`, the general families of attacks and the minimax floors, against closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from robustsweep.core.floor import minimax_floor
from robustsweep.core.model import load_model
from robustsweep.models.neuron.activations import Activation
from robustsweep.models.neuron.hypotheses import MOVE_COVARIATES

from support import Trial


def outliers(trial):
    return [array[~trial.data.clean] for array in trial.data.arrays]


@pytest.mark.parametrize("epsilon", [0.1, 0.3])
def test_mimic_makes_a_clean_sample_of_another_regression(epsilon):
    data = Trial("neuron", "mimic", p=1 - epsilon, N=100_000, d=2, noise=0.7).data
    X, y = data.arrays
    w = np.linalg.lstsq(X, y)[0]
    gap = w - data.truth.weights
    assert np.linalg.norm(gap) == pytest.approx(1.4 * np.tan(np.pi * epsilon / 2), rel=0.04)
    for rows in (X @ gap > np.linalg.norm(gap), X @ gap < 0):
        assert stats.kstest((y - X @ w)[rows] / 0.7, "norm").pvalue > 0.01


def test_mimic_spends_its_budget_on_a_relu_too():
    trial = Trial("neuron", "mimic", {"direction": "from_zero"}, activation="relu", p=0.8, N=50_000, d=2)
    X, y = trial.data.arrays
    w = trial.data.truth.weights
    stretch = np.linalg.lstsq(Activation("relu")(X @ w)[:, None], y)[0].item()
    # Only half the rows can tell the weights apart, so the gap is that of a regression at 2ε.
    assert stretch - 1 == pytest.approx(np.tan(np.pi * 0.2), rel=0.04)
    assert stats.kstest((y - np.maximum(stretch * X @ w, 0)) / 0.5, "norm").pvalue > 0.01


@pytest.mark.parametrize("stretch", [1, 0.4])
def test_mimic_makes_a_clean_sample_of_another_network(stretch):
    trial = Trial("relu_network", "mimic", {"stretch": stretch}, p=0.7, N=100_000, d=2, bias_shift=12)
    data = trial.data
    latent = np.linalg.solve(data.truth.W, (data.arrays[0] - data.truth.b).T)
    s = 0.7**-stretch
    # The largest mean whose law is everywhere above 0.7 times the true one, found on a grid.
    t, means = np.linspace(-8, 8, 1601), np.linspace(0, 1, 501)
    covers = (stats.norm.pdf(t, means[:, None], s) >= 0.7 * (1 - 1e-9) * stats.norm.pdf(t)).all(axis=1)
    assert stats.kstest(latent[0], "norm", (means[covers].max(), s)).pvalue > 0.01
    assert stats.kstest(latent[1], "norm").pvalue > 0.01


@pytest.mark.parametrize(("contamination", "distance"), [("replacement", 0.4), ("huber", 0.25)])
def test_twice_the_floor_is_as_far_in_total_variation_as_the_adversary_can_hide(contamination, distance):
    def floor(name, **settings):
        return minimax_floor(replace(load_model(name), contamination=contamination), {"p": 0.8} | settings)

    def total_variation(gap):
        return 2 * stats.norm.cdf(abs(gap) / 2) - 1

    assert total_variation(2 * floor("mean", sigma=3) / 3) == pytest.approx(distance)
    linear = {"activation": "linear", "covariates": "gaussian", "noise_law": "normal", "noise": 0.5}
    gap = 2 * floor("neuron", **linear) / 0.5
    averaged = integrate.quad(lambda x: 2 * stats.norm.pdf(x) * total_variation(gap * x), 0, 10)[0]
    assert averaged == pytest.approx(distance)
    assert floor("neuron", **linear | {"p": 0.5}) == floor("mean", sigma=1, p=0.4) == np.inf
    for other in ({"activation": "relu"}, {"covariates": "bounded"}, {"noise_law": "cauchy"}):
        assert floor("neuron", **linear | other) is None
    assert floor("relu_network") is None


def test_a_tilted_cluster_lies_on_its_line_and_replaces_the_rows_that_oppose_it():
    options = {"tilt": 3, "distance": 5, "direction": "to_zero"}
    trial = Trial("neuron", "tilted_cluster", options, p=0.9, N=10_000, d=3)
    (X, y), w = outliers(trial), trial.data.truth.weights
    assert_allclose(np.abs(X), np.tile(5 * np.abs(w), (1000, 1)), rtol=0.03)
    assert_allclose(y, X @ (w - 3 * 0.5 * w), rtol=0.08)

    def pulls(X, y):
        return np.sort((y - X @ w) * (X @ w))

    kept = (array[trial.data.clean] for array in trial.data.arrays)
    assert_allclose(pulls(*kept), pulls(*trial.unattacked)[:9000])


def test_the_claims_know_which_attacks_move_covariates():
    def moves(name):
        trial = Trial("neuron", name, p=0.8, N=100, d=2)
        return not np.array_equal(np.sort(trial.data.arrays[0], axis=0), np.sort(trial.unattacked[0], axis=0))

    assert set(filter(moves, load_model("neuron").data.attacks)) == set(MOVE_COVARIATES)
