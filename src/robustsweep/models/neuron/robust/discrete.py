"""Fits a response with many ties, such as a 0/1 outcome, a rating or a count.

Its residuals are skewed, and a bisquare fit follows their mode: at worst it gives an effect of exactly 0 or
1, and flags every other row. So that fit only finds the outliers, which must also lie beyond a gap, and least
squares fits the other rows. Every test for ties asks for a majority, which outliers cannot form.
"""

from dataclasses import replace

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.models.neuron.estimators.bisquare import EFFICIENT_TUNING
from robustsweep.models.neuron.robust.design import lower_median
from robustsweep.models.neuron.robust.gaps import gap_edges
from robustsweep.models.neuron.robust.m_estimate import Solution, m_estimate, s_scale
from robustsweep.models.neuron.robust.problem import Problem

_FEW_VALUES = 10
_CODE_STEPS, _ABRUPT_END = 3.5, 10  # a code lies this many steps beyond a value that has this many rows
# Most responses must have a value that at least this many rows share, and this part of all rows.
_TIED, _HEAVILY_TIED = (2, 0.005), (4, 0.08)
_NEAR_ZERO = 3.0  # in deviations; whole numbers with a larger mean are taken for rounded measurements
_AS_CLOSE = 1.1  # a ratio of robust scales


def allowing_for_ties(problem: Problem, robust: Solution) -> Solution:
    """Replace the fit by least squares if the response is discrete.

    With lighter ties, or one pile in a continuous response, only widen its intervals to reach least squares.
    A count with lighter ties still gets least squares if that fits most rows as closely.
    """
    y = problem.y[problem.is_noisy()]
    if not _are_mostly(np.unique_counts(y).counts, *_TIED):
        return robust
    values, counts = np.unique_counts(y[~_beyond_gap(np.abs(y - lower_median(y)))])
    if len(values) < 2:
        return robust
    repeated = problem.centre + problem.unit * values[counts > 1]  # outliers need not be whole numbers
    are_whole = len(repeated) > 1 and np.allclose(repeated, np.round(repeated), rtol=1e-12, atol=1e-9)
    are_counts = are_whole and np.count_nonzero(repeated < -0.5) <= 2  # a code for missing may be negative
    if not (are_whole or len(values) <= _FEW_VALUES or 2 * counts.max() > counts.sum()):
        return robust
    least_squares = _least_squares_without_outliers(problem, robust)
    if (are_counts or len(values) <= _FEW_VALUES) and _are_mostly(counts, *_HEAVILY_TIED):
        return least_squares
    labels = problem.centre + problem.unit * np.repeat(values, counts)
    is_as_close = s_scale(problem, least_squares.index) <= _AS_CLOSE * s_scale(problem, robust.index)
    if are_counts and labels.mean() < _NEAR_ZERO * labels.std() and is_as_close:
        return least_squares
    return replace(robust, rival=least_squares)


def _are_mostly(counts: Indices, rows: int, share: float) -> bool:
    return bool(2 * counts[counts >= max(rows, share * counts.sum())].sum() > counts.sum())


def _least_squares_without_outliers(problem: Problem, robust: Solution) -> Solution:
    residuals = np.abs(problem.residuals(robust.index))
    residuals[residuals < 1e4 * problem.min_scale] = 0  # the rounding errors of an exact fit
    separated = _beyond_gap(residuals) | _beyond_gap(np.abs(problem.y - lower_median(problem.y)))
    kept = ~(separated & (residuals > EFFICIENT_TUNING * robust.scale)) & ~_is_code(problem.y)
    part, start = problem.rows(np.flatnonzero(kept)), np.zeros_like(robust.w)
    # With infinite tuning, the scale only sets the tolerance.
    fit = m_estimate(part, start, _deviation(part, start) / 100, tuning=np.inf)
    return replace(fit, index=fit.w @ problem.Z, scale=_deviation(part, fit.w), kept=kept)


def _beyond_gap(distances: Array) -> Mask:
    return distances > min(gap_edges(distances), default=np.inf)


def _is_code(y: Array) -> Mask:
    """Find a lone value beyond either end of a scale that stops abruptly, such as 9 on a scale of 1 to 5."""
    values, counts = np.unique_counts(y)
    if not 3 < len(values) <= _FEW_VALUES + 2:
        return np.zeros(len(y), dtype=bool)
    codes, steps = [], np.diff(values)
    for end, neighbour in ((0, 1), (-1, -2)):
        is_apart = steps[end] >= _CODE_STEPS * np.delete(steps, [0, -1]).max()
        if is_apart and counts[neighbour] >= _ABRUPT_END and counts[end] <= len(y) / 3:
            codes.append(values[end])
    return np.isin(y, codes)


def _deviation(problem: Problem, w: Array) -> float:
    residuals = problem.residuals(w @ problem.Z)
    return max(float(np.sqrt(residuals @ residuals / max(len(residuals) - len(w), 1))), problem.min_scale)
