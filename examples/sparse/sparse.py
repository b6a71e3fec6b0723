"""Sparse regression with gross errors in y: when does the lasso find the support?"""

import numpy as np
from sklearn.linear_model import Lasso

from robustsweep import Model


def truth(d, rng, k: int = 3):
    return {"w": rng.permutation(np.r_[rng.choice([-1.0, 1.0], k), np.zeros(d - k)])}


def sample(truth, N, d, rng):
    X = rng.standard_normal((N, d))
    return {"X": X, "y": X @ truth.w + 0.5 * rng.standard_normal(N)}


def error(estimate, truth):
    return np.linalg.norm(estimate - truth.w)


def recovered(estimate, truth):
    return np.abs(estimate[truth.w != 0]).min() > np.abs(estimate[truth.w == 0]).max()


def gross(X, y, count, size: float = 10):
    return np.arange(count), X[:count], y[:count] + size


def lasso(X, y, lam: float):
    return Lasso(lam, fit_intercept=False, max_iter=10_000).fit(X, y).coef_


def extended(X, y, lam: float):
    """Nguyen and Tran's (2013) extended lasso, which also fits a sparse error for each row."""
    return lasso(np.c_[X, np.sqrt(len(X)) * np.eye(len(X))], y, lam)[: X.shape[1]]


model = Model(truth, sample, [error], metrics=[recovered], attacks=[gross], estimators=[lasso, extended])
