"""The loop that `filter` and `que` share: drop rows until no direction has too large a variance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robustsweep import Fit
from robustsweep.models.mean.annotations import Array, Indices
from robustsweep.models.mean.estimators.inputs import as_rows
from robustsweep.models.mean.stopping_rule import largest_clean_deviation


@dataclass(frozen=True)
class Spectrum:
    """The principal components of some rows, the largest first.

    Attributes:
        centred: The rows less their mean, in units of `scale`, so that their squares cannot overflow.
        variances: In the same units.
        axes: One unit vector a row.
    """

    centred: Array
    scale: float
    variances: Array
    axes: Array

    @property
    def top_deviation(self) -> float:
        return self.scale * float(self.variances[0]) ** 0.5


def spectrum_of(rows: Array) -> Spectrum:
    N, d = rows.shape
    scale = float(np.abs(rows).max()) or 1.0
    centred = rows / scale
    centred -= centred.mean(axis=0)
    if d > N:
        _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
        return Spectrum(centred, scale, singular_values**2 / N, axes)
    variances, axes = np.linalg.eigh(centred.T @ centred / N)
    return Spectrum(centred, scale, variances[::-1], axes.T[::-1])


@np.errstate(over="ignore")
def filter_rows(
    X: Array, outliers: Callable[[Array, Spectrum], Indices], *, sigma: float, slack: float, trace: bool
) -> Fit:
    """Drop the rows that `outliers` names each round until it names none, and return the mean of the rest.

    `outliers` is given the remaining rows in units of σ, and their spectrum.
    """
    if not sigma > 0:
        raise ValueError(f"sigma is {sigma:g}, but should be positive.")
    X = as_rows(X)
    inliers = np.ones(len(X), dtype=bool)
    path = []
    while True:
        rows = X[inliers]
        path.append(rows.mean(axis=0))
        rows /= sigma
        spectrum = spectrum_of(rows)
        if spectrum.top_deviation <= largest_clean_deviation(len(rows), X.shape[1], slack):
            break
        dropped = outliers(rows, spectrum)
        if not 0 < len(dropped) < len(rows):
            break
        inliers[np.flatnonzero(inliers)[dropped]] = False
    return Fit(path[-1], iterations=len(path) - 1, inliers=inliers, trace=path if trace else None)
