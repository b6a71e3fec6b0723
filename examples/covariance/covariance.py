"""Robust covariance and PCA. The model has no attack: `attack: worst` invents one for each estimator."""

import numpy as np
from scipy.stats import median_abs_deviation

from robustsweep import Model


def truth(rng, d, spike: float = 9.0):
    axes = np.linalg.qr(rng.standard_normal((d, d)))[0]
    return {"covariance": np.eye(d) + spike * np.outer(axes[0], axes[0]), "component": axes[0]}


def sample(truth, N, d, rng):
    return {"X": rng.multivariate_normal(np.zeros(d), truth.covariance, N)}


def operator(estimate, truth):
    return np.linalg.norm(estimate - truth.covariance, 2) / np.linalg.norm(truth.covariance, 2)


def angle(estimate, truth):
    return np.arccos(min(abs(np.linalg.eigh(estimate)[1][:, -1] @ truth.component), 1))


def sample_covariance(X):
    return np.cov(X.T)


def spherical(X):
    """Spherical PCA (Locantore and others, 1999): the axes of the signs, each with a robust scale."""
    X = X - np.median(X, axis=0)
    signs = X / (np.linalg.norm(X, axis=1, keepdims=True) + 1e-12)
    axes = np.linalg.eigh(signs.T @ signs)[1]
    return axes * median_abs_deviation(X @ axes, scale="normal") ** 2 @ axes.T


labels = {"operator": "Relative error in operator norm", "angle": "Angle to the first component"}
model = Model(truth, sample, [operator, angle], estimators=[sample_covariance, spherical], labels=labels)
