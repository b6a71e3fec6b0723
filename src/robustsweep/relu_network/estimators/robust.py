"""The censored fit on the rows that the model can explain."""

import numpy as np

from robustsweep.annotations import Array
from robustsweep.fit import Fit
from robustsweep.relu_network.estimators.censored import censored, checked_columns


def robust(X: Array) -> Fit:
    """The censored fit after removing outliers; not told p, and with nothing to tune."""
    columns = checked_columns(X)
    possible = (columns >= 0).all(axis=0)
    typical = np.array([np.median(column[column > 0]) if column.max() > 0 else 1.0 for column in columns])
    z = np.clip(columns, 0, 100 * typical[:, None]) / typical[:, None]
    size = z.sum(axis=0)
    inliers = possible & (size <= np.quantile(size, 0.6))
    for _ in range(6):
        kept = z[:, inliers]
        centred = z - kept.mean(axis=1, keepdims=True)
        whitener = np.linalg.inv(np.linalg.cholesky(np.atleast_2d(np.cov(kept)) + 0.05 * np.eye(len(z))))
        distance = ((whitener @ centred) ** 2).sum(axis=0)
        inliers = possible & (distance < len(z) + 8 * np.sqrt(2 * len(z)) + 10)
    return Fit(censored(X[inliers]).estimate, iterations=6, inliers=inliers)
