"""Widens the interval of a factor's level in which many rows are flagged.

If a level is much noisier than the others, the fit keeps whichever few of its rows lie close together. They
understate its noise, so its interval is taken from all of its rows.
"""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.models.neuron.robust.gaps import NORMAL_MAD
from robustsweep.models.neuron.robust.m_estimate import OUTLIER_WEIGHT, Solution
from robustsweep.models.neuron.robust.problem import Problem, weighted_gram

_MANY_FLAGGED = 0.3


def level_errors(problem: Problem, fit: Solution) -> list[Array]:
    """Return, for each such level, the change in the weights that moves it alone by its standard error."""
    flagged, Z = fit.weights(problem) < OUTLIER_WEIGHT, problem.Z
    if not flagged.any():
        return []
    # In whatever way a factor is coded, a level is a set of rows whose indicator the columns span. Such a
    # level is close to a direction in which the flagged rows hold much of the sum of squares.
    total, of_flagged = weighted_gram(Z, np.array([np.ones(len(flagged)), flagged]))
    whitening = np.linalg.inv(np.linalg.cholesky(total))
    shares, axes = np.linalg.eigh(whitening @ of_flagged @ whitening.T)
    slopes, residuals = problem.slopes(fit.index), problem.residuals(fit.index)
    errors = {}
    for direction in axes.T[shares > _MANY_FLAGGED] @ whitening:
        along = direction @ Z
        for level in (along > along.max() / 2, along < along.min() / 2):
            move = np.linalg.solve(total, Z @ level)
            rows = level & (slopes > 0)
            if (
                rows.any()
                and flagged[rows].mean() > _MANY_FLAGGED
                and np.allclose(move @ Z, level, atol=1e-4)
            ):
                errors[level.tobytes()] = move * _error_of_centre(residuals[rows] / slopes[rows])
    return list(errors.values())


def _error_of_centre(residuals: Array) -> float:
    """Combine the residuals' median with its standard error."""
    median = np.median(residuals)
    spread = np.median(np.abs(residuals - median)) / NORMAL_MAD
    return float(np.hypot(median, spread * np.sqrt(np.pi / 2 / len(residuals))))
