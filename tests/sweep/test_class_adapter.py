"""A scikit-learn class as a scheme of a model that has no adapter."""

import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import Ridge

from robustsweep.core.class_adapter import fit_class
from robustsweep.core.errors import UserError

RNG = np.random.default_rng(0)
X = RNG.standard_normal((50, 3))


def estimate(cls, names, *arrays, **options):
    return fit_class(cls, options, *arrays, rng=RNG, truth_names=names).estimate


def test_the_estimate_is_the_attribute_that_is_named_like_the_truth():
    np.testing.assert_allclose(estimate(EmpiricalCovariance, ["covariance"], X), np.cov(X.T, bias=True))
    np.testing.assert_allclose(estimate(EmpiricalCovariance, ["mu"], X), X.mean(axis=0))
    np.testing.assert_allclose(estimate(Ridge, ["beta"], X, X @ [1, 2, 3], alpha=1e-9), [1, 2, 3])


def test_an_unclear_attribute_is_asked_for():
    with pytest.raises(UserError, match="say which attribute of EmpiricalCovariance"):
        estimate(EmpiricalCovariance, ["mean", "cov"], X)
    found = estimate(EmpiricalCovariance, ["mean", "cov"], X, attribute="location_")
    np.testing.assert_allclose(found, X.mean(axis=0))
    with pytest.raises(UserError, match="Did you mean 'location_'"):
        estimate(EmpiricalCovariance, [], X, attribute="location")
