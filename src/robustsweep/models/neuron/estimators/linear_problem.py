"""A linear regression in a form that is safe to compute with, for the schemes that are equivariant.

The rows are sorted, so that their order cannot matter, and the columns become a well-conditioned basis.
"""

from dataclasses import dataclass, replace

import numpy as np

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit

# In units of the target's spread, a smaller scale is rounding error: the fit is exact.
EXACT_SCALE = 1e-10
_COLLINEAR = 1e-9
_FAR_ENTRY = 10.0


@dataclass(frozen=True)
class LinearProblem:
    """Regress y on Z. The user's weights, with any intercept last, are `origin + basis @ coefficients`."""

    Z: Array  # (N, p), of full rank p
    y: Array  # (N,), in multiples of `unit`
    order: Indices  # the user's number of each row
    basis: Array  # a row of zeros for each column that depends on earlier ones
    origin: Array
    unit: float
    intercept: bool

    def orthonormal(self) -> "LinearProblem":
        """Return this problem with ZᵀZ = I, which suits schemes that give no row the weight 0."""
        Q, R = np.linalg.qr(self.Z)
        return replace(self, Z=Q, basis=self.basis @ np.linalg.inv(R))

    def restore(self, fit: Fit) -> Fit:
        """Convert a fit of y on Z to the user's rows, columns and units."""
        weights, details = self.origin + self.basis @ fit.estimate, dict(fit.details)
        if not np.isfinite(weights).all():
            raise UserError("the weights overflow. Rescale the largest values in the data.")
        d = len(weights) - self.intercept
        if self.intercept:
            details["intercept"] = float(weights[d])
        if "scale" in details:
            details["scale"] = details["scale"] * self.unit if details["scale"] > EXACT_SCALE else 0.0
        covariance = None
        if fit.covariance is not None:
            covariance = self.basis @ fit.covariance @ self.basis.T
            unknown = ~self.basis.any(axis=1) | (np.diag(covariance) < 0)
            covariance[unknown] = covariance[:, unknown] = np.nan
        position = np.argsort(self.order)
        return replace(
            fit,
            estimate=weights[:d],
            trace=None if fit.trace is None else [(self.origin + self.basis @ w)[:d] for w in fit.trace],
            inliers=None if fit.inliers is None else fit.inliers[position],
            weights=None if fit.weights is None else fit.weights[position],
            covariance=covariance,
            details=details,
        )


def require_linear(scheme: str, activation: str) -> None:
    if activation != "linear":
        raise UserError(f"{scheme} fits a linear neuron, not a {activation} one. Try the scheme robust.")


def linear_problem(
    X: Array, y: Array, *, intercept: bool = False, sample_weight: Array | None = None
) -> LinearProblem:
    """Standardise X (N, d) and y (N,). A column that is a combination of earlier ones gets the weight 0.

    Row i's noise has the variance scale² / `sample_weight[i]`, as in R's lm and lmrob.
    """
    _check(X, y, intercept)
    if sample_weight is not None and not (np.shape(sample_weight) == y.shape and np.min(sample_weight) > 0):
        raise UserError("sample_weight should hold one positive number for each row.")
    order = _canonical_order(X if sample_weight is None else np.column_stack([X, sample_weight]), y)
    columns, y = np.array(X[order].T, dtype=float, order="C"), y[order].astype(float)
    d, y_centre = len(columns), 0.0
    basis = np.eye(d)
    if intercept:
        centres, y_centre = np.median(columns, axis=1), float(np.median(y))
        # The ones come first, so that a constant column is the one that is left out.
        columns = np.vstack([np.ones(len(y)), columns - centres[:, None]])
        basis = np.block([[np.zeros((d, 1)), basis], [np.ones((1, 1)), -centres]])
    y -= y_centre
    if sample_weight is not None:
        roots = np.sqrt(sample_weight)[order]
        columns, y = columns * roots, y * roots
    spreads = np.array([_spread(column) for column in columns])
    columns /= spreads[:, None]
    whitening = _whitening(columns)
    unit = _spread(y)
    origin = np.append(np.zeros(d), y_centre) if intercept else np.zeros(d)
    basis = (basis / spreads) @ whitening * unit
    return LinearProblem((whitening.T @ columns).T, y / unit, order, basis, origin, unit, intercept)


def weighted_step(Z: Array, residuals: Array, weights: Array) -> Array:
    """Return the δ that minimises Σᵢ weightᵢ (residualᵢ − δ·zᵢ)², and the shortest if there are several."""
    roots = np.sqrt(weights)
    columns, targets = Z.T * roots, residuals * roots
    moments = columns @ columns.T
    if np.isfinite(moments).all():
        eigenvalues, axes = np.linalg.eigh(moments)
        if eigenvalues[0] > 1e-9 * eigenvalues[-1]:
            return axes @ (axes.T @ (columns @ targets) / eigenvalues)
    return np.linalg.lstsq(columns.T, targets, rcond=1e-14)[0].astype(float, copy=False)


def _canonical_order(X: Array, y: Array) -> Indices:
    order = np.argsort(y)
    return order if np.diff(y[order]).all() else np.lexsort((*X.T, y))


def _spread(values: Array) -> float:
    """Return the median size of the values that are not 0."""
    sizes = np.abs(values[values != 0])
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 1.0


def _whitening(columns: Array) -> Array:
    """Combinations of the columns that are orthonormal once far rows are shrunk, which keeps the rank."""
    shrunk = columns / np.maximum(1, np.abs(columns).max(axis=0) / _FAR_ENTRY)
    R = np.linalg.qr(shrunk.T, mode="r")
    kept = np.arange(len(columns))
    while (dependent := np.abs(np.diag(R)) <= _COLLINEAR * np.linalg.norm(R, axis=0)).any():
        if len(kept) == 1:
            raise UserError("every column of X is all zero, so there is nothing to fit. Check the columns.")
        first = np.argmax(dependent)
        kept, R = np.delete(kept, first), np.linalg.qr(np.delete(R, first, axis=1), mode="r")
    return np.eye(len(columns))[:, kept] @ np.linalg.inv(R) * np.sqrt(columns.shape[1])


def _check(X: Array, y: Array, intercept: bool) -> None:
    if y.ndim == 2:
        raise UserError(f"y has the shape {y.shape}, but this scheme fits one target. Fit each in turn.")
    if X.ndim != 2 or y.shape != X.shape[:1] or not X.shape[1] + intercept:
        raise UserError(f"X should be (N, d) and y (N,), but they are {X.shape} and {y.shape}.")
    if len(X) <= X.shape[1] + intercept:
        raise UserError(
            f"{len(X)} sample(s) cannot determine {X.shape[1] + intercept} weight(s) and the noise. "
            "Give more rows, or fewer columns."
        )
    if not (finite := np.isfinite(X).all(axis=1) & np.isfinite(y)).all():
        raise UserError(f"row {np.argmin(finite) + 1} has NaN or infinity. Remove or fill that row.")
