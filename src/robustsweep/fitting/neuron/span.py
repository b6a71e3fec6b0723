"""Finds the weights that a set of rows determines, and coordinates in which those rows are orthonormal."""

from dataclasses import dataclass

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.holdout import or_one

# Columns of unit length are collinear if a singular value is below this share of the largest.
_COLLINEAR = 1e-11
_INVOLVED = 1e-5  # a smaller entry of a null vector is rounding error


@dataclass(frozen=True)
class Span:
    """The span of J = diag(factors) [X, 1]. `coordinates` is J @ `basis`, with orthonormal columns."""

    coordinates: Array  # (N, rank), also for the rows that are not trusted
    basis: Array  # (d + intercept, rank)
    undetermined: Mask  # (d + intercept,): the weights that can change without changing a prediction
    centre: Array  # (d,), subtracted from a row before `null_space` is applied
    null_space: Array  # (d + intercept, d + intercept − rank)

    def determines(self, X: Array) -> Mask:
        """Find the rows whose prediction is the same for all weights that fit equally well."""
        rows = np.column_stack([X - self.centre, np.ones(len(X))])[:, : len(self.null_space)]
        return np.asarray(
            (np.abs(rows @ self.null_space) <= _INVOLVED * (np.abs(rows) @ np.abs(self.null_space))).all(
                axis=1
            )
        )


@np.errstate(over="ignore", invalid="ignore")
def span_of(X: Array, factors: Array, trusted: Mask, *, intercept: bool) -> Span:
    d, used = X.shape[1], trusted & (factors != 0)
    # Subtracting a row makes a constant column exactly 0, and keeps the digits of one with a large offset.
    centre = X[np.argmax(used)] if intercept else np.zeros(d)
    J = np.ones((len(X), d + intercept))
    np.subtract(X, centre, out=J[:, :d])
    J *= factors[:, None]
    rows = J[used]
    units = or_one(np.maximum(rows.max(axis=0, initial=0), -rows.min(axis=0, initial=0)))
    rows /= units
    lengths, values, axes = _singular(rows)
    units = units * lengths
    rank = np.count_nonzero(values > _COLLINEAR * values[0])
    basis = axes[:, :rank] / values[:rank] / units[:, None]
    coordinates = J @ basis
    null = np.where(np.abs(axes[:, rank:]) > _INVOLVED, axes[:, rank:], 0) / units[:, None]
    undetermined = np.asarray(null.any(axis=1))
    if intercept:
        to_intercept = np.append(-centre, 1)
        basis[d] = to_intercept @ basis
        undetermined[d] = np.any(np.abs(to_intercept @ null) > _INVOLVED * (abs(to_intercept) @ abs(null)))
    return Span(coordinates, basis, undetermined, centre, null)


def aliased_columns(X: Array, *, intercept: bool) -> Mask:
    """Find the columns that are combinations of the intercept and earlier ones. R's lm leaves them out."""
    columns = X - X[0] if intercept else X
    columns = columns / or_one(np.abs(columns).max(axis=0))
    R = np.asarray(np.linalg.qr(columns - columns.mean(axis=0) if intercept else columns, mode="r"))
    basis, aliased = np.empty((len(R), 0)), np.zeros(X.shape[1], dtype=bool)
    for j, column in enumerate(R.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)  # Gram–Schmidt needs a second pass to be accurate
        aliased[j] = np.linalg.norm(rest) <= _COLLINEAR * np.linalg.norm(column)
        if not aliased[j]:
            basis = np.column_stack([basis, rest / np.linalg.norm(rest)])
    return aliased


def _singular(rows: Array) -> tuple[Array, Array, Array]:
    """Return the columns' lengths, and the singular values and right vectors of the normalised columns."""
    moments = rows.T @ rows
    lengths = or_one(np.sqrt(np.diag(moments)))
    squares, axes = np.linalg.eigh(moments / lengths / lengths[:, None])
    if squares[0] > 1e-8 * squares[-1]:
        return lengths, np.sqrt(squares[::-1]), axes[:, ::-1]
    # The moments have lost half of the digits. QR is slower, but keeps them.
    square = np.zeros_like(moments)
    square[: len(rows)] = np.linalg.qr(rows / lengths, mode="r")
    _, values, transposed = np.linalg.svd(square)
    return lengths, values, transposed.T
