import numpy as np
import pytest

from robustsweep.fitting.relu_network.model_check import check_model

N = 400
EVERY_ROW = np.ones(N, dtype=bool)


@pytest.fixture
def latent():
    rng = np.random.default_rng(0)
    return (rng.standard_normal((N, 3)) + rng.standard_normal((N, 1))) / np.sqrt(2)


def test_a_network_passes_though_rounded_and_in_mixed_units(latent):
    X = np.maximum(latent + np.array([-1, 0, 3]), 0).round(1) * [1e-6, 1, 1e9]
    assert not check_model(X, EVERY_ROW).fits_badly


def test_the_column_that_strays_is_named(latent):
    X = np.maximum(latent, 0)
    X[:, 1] = np.exp(latent[:, 1])
    X[:, 0] = 7  # a constant column is not tested, and must not shift the others
    check = check_model(X[:, :2], EVERY_ROW)
    assert (check.fits_badly, check.column) == (True, 1)


def test_gaussian_columns_that_are_not_jointly_gaussian_fail(latent):
    X = 5 + np.column_stack([latent[:, 0], latent[:, 0] * np.resize([1, -1], N)])
    check = check_model(X, EVERY_ROW)
    assert (check.fits_badly, check.column) == (True, None)


def test_a_flagged_cluster_is_no_misfit_but_a_flagged_tail_is(latent):
    rng, inliers = np.random.default_rng(1), np.arange(N) >= 60
    X = np.maximum(latent, 0)
    X[:60] = rng.normal(5, 1, (60, 3))
    assert not check_model(X, inliers).fits_badly
    X[:60] = 2 + rng.lognormal(0, 1.5, (60, 1))
    assert check_model(X, inliers).long_tail
