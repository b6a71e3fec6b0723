"""Sets aside the rows with a far covariate, and decides from a fit to the others which of them return.

A value in the wrong unit, a typo or a code such as −999 has so much leverage that any fit passes through its
row, unless the true effect is large. Such a slip leaves the rest of its row alone. So far rows return if:

- their responses are likelier with the far values than with the column's median in their place, which makes
  them good leverage points; or
- they are not grossly far, and as a group they also differ in another column or in the response; or
- they alone have some level of a factor, and the fit predicts them within that level.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustsweep.core.annotations import Array, Indices, Mask
from robustsweep.models.neuron.robust.design import column_sample, lower_median, median_nonzero_size
from robustsweep.models.neuron.robust.gaps import NORMAL_MAD, gap_edges
from robustsweep.models.neuron.robust.m_estimate import Fitted
from robustsweep.models.neuron.robust.problem import weighted_gram

_GROSS = 30.0  # in spreads
_MAY_BE_FAR = 5.5  # in spreads that the far values themselves inflate
_LEAST_RATIO = 30.0  # a positive value that is less far below the median may well be right
_IN_LINE = 3.0  # in spreads of the logarithms
_PREDICTED = 3.5  # in standard errors of prediction
# Log-likelihood ratios: the most that one row can give, and what is needed of each row or of a whole group.
_ROW_EVIDENCE, _NEEDED_OF_ROW, _NEEDED_OF_GROUP = 3.0, 2.0, 6.0


@dataclass(frozen=True)
class FarValues:
    """A group of one column's values, which a gap separates from those nearer to its median."""

    column: int
    rows: Indices
    median: float
    is_gross: bool  # whether even the nearest is very far


def far_values(X: Array, rows: Indices, extremes: Array) -> list[FarValues]:
    """Find every such group among these rows of X. `extremes` has each column's least and greatest value."""
    (low, high), sample = extremes, column_sample(X, rows)
    # A positive value in too large a unit is close to 0, and so is far only on a logarithmic scale.
    may_have_gap = _reaches_a_gap(sample, low, high)
    may_have_gap |= (low > 0) & (low * _LEAST_RATIO < lower_median(sample))
    return [group for j in np.flatnonzero(may_have_gap) for group in _groups(X[:, j][rows], int(j), rows)]


def _reaches_a_gap(sample: Array, low: Array, high: Array) -> Mask:
    """Find the columns that extend far enough to have a gap, which saves sorting the others."""
    median = lower_median(sample)
    spread = lower_median(np.abs(sample - median[:, None])) / NORMAL_MAD
    return np.asarray(np.maximum(high - median, median - low) > _MAY_BE_FAR * spread)


def _groups(values: Array, column: int, rows: Indices) -> Iterator[FarValues]:
    median = float(lower_median(values))
    distances = np.abs(values - median)
    beyond = [distances > edge for edge in gap_edges(distances)]
    while beyond:
        nearest = beyond[-1] & ~np.any(beyond[:-1], axis=0)
        if not _continue_on_a_log_scale(values[nearest], values[~beyond[-1]]):
            break
        beyond.pop()
    if values.min() > 0:
        ratios = np.log(median) - np.log(values)
        beyond += [ratios > max(edge, np.log(_LEAST_RATIO)) for edge in gap_edges(np.abs(ratios))]
    spread = median_nonzero_size(distances[~np.any(beyond, axis=0)]) / NORMAL_MAD if beyond else 1.0
    left = np.ones(len(values), dtype=bool)
    for far in beyond:
        if (members := far & left).any():
            yield FarValues(column, rows[members], median, distances[members].min() >= _GROSS * spread)
        left &= ~far


def _continue_on_a_log_scale(far: Array, near: Array) -> bool:
    """Tell whether far values only continue a column that spans orders of magnitude, as tenfold doses do."""
    if near.min() < 0 or not 0 < near.max() < far.min():
        return False
    logs = np.log(near[near > 0])
    median = lower_median(logs)
    # Values near 0 have far logarithms in any column, so only the upper half shows the spread.
    spread = np.sqrt(np.mean((logs[logs >= median] - median) ** 2))
    return bool(np.log(lower_median(far)) - median < _IN_LINE * spread)


def returning_rows(
    groups: list[FarValues], X: Array, Y: Array, roots: Array, fitted: Fitted
) -> tuple[Indices, Indices]:
    """Choose the far rows that return, and those among them that are confirmed as good leverage points."""
    rows = np.unique(np.concatenate([group.rows for group in groups]))
    places = [np.searchsorted(rows, group.rows) for group in groups]
    repaired = X[rows]
    for group, at in zip(groups, places, strict=True):
        repaired[at, group.column] = group.median
    errors, variances, repaired_errors = _prediction_errors(X[rows], repaired, Y[rows], roots[rows], fitted)
    is_predicted = (np.abs(errors) <= _PREDICTED).all(axis=0)
    log_ratios = np.sum(repaired_errors**2 - errors**2 - np.log(variances), axis=0) / 2
    evidence = np.clip(np.where(is_predicted, log_ratios, -np.inf), -_ROW_EVIDENCE, _ROW_EVIDENCE)

    sample = fitted.design.rows[fitted.design.sample]
    others = np.hstack([X[sample], Y[sample]]).T
    is_confirmed, is_subgroup = np.ones((2, len(rows)), dtype=bool)
    for group, at in zip(groups, places, strict=True):
        is_confirmed[at] &= evidence[at].sum() >= min(_NEEDED_OF_ROW * len(at), _NEEDED_OF_GROUP)
        differs = _differs(np.hstack([X[group.rows], Y[group.rows]]).T, others)
        is_subgroup[at] &= not group.is_gross and np.delete(differs, group.column).any()
    has_own_level = fitted.design.outside_span(repaired).any(axis=0)
    returns = is_confirmed | is_subgroup | (has_own_level & is_predicted)
    return rows[returns], rows[is_confirmed & is_predicted]


def _prediction_errors(X: Array, repaired: Array, Y: Array, roots: Array, fitted: Fitted) -> Array:
    """Return three arrays of shape (targets, rows), in units of the noise's scale.

    They are the residuals over their standard errors, their variances, and the residuals of `repaired`.
    """
    design, results = fitted.design, []
    Z, repaired_Z, new_levels = design.whiten(X), design.whiten(repaired), design.outside_span(repaired)

    def within_levels(values: Array) -> Array:
        """Remove the effects of the levels that only far rows have, which the fit could not estimate."""
        own = new_levels.any(axis=0) & np.isfinite(values).all(axis=0)
        values[:, own] -= values[:, own] @ np.linalg.pinv(new_levels[:, own], rtol=1e-6) @ new_levels[:, own]
        return values

    for labels, problem, fit in zip(Y.T, fitted.problems, fitted.solutions, strict=True):
        far = problem.of_other_rows(Z, labels, roots)
        residuals = within_levels(far.residuals(np.array([fit.w @ Z, fit.w @ repaired_Z]))) / fit.scale
        gradients = within_levels(Z * far.slopes(fit.w @ Z))
        gram = weighted_gram(problem.Z, (fit.weights(problem) * problem.slopes(fit.index) ** 2)[None])[0]
        variances = 1 + np.sum(gradients * (np.linalg.inv(gram) @ gradients), axis=0)
        results.append([residuals[0] / np.sqrt(variances), variances, residuals[1]])
    return np.swapaxes(results, 0, 1)


def _differs(group: Array, others: Array) -> Mask:
    """Find the columns (here, rows) in which a group clearly lies over half a deviation from the others."""
    scores = (group - others.mean(axis=1, keepdims=True)) / others.std(axis=1, keepdims=True)
    shifts = np.clip(np.nan_to_num(scores), -4, 4).mean(axis=1)
    return np.asarray(np.abs(shifts) > 0.5 + 3 / np.sqrt(group.shape[1]))
