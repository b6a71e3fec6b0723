"""The censored (Tobit) fit, which learns from the zeros that Algorithms 1 and 2 discard."""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.relu_network.estimators.rectified import Latent, Moments


def censored(X: Array) -> Fit:
    """Censored maximum likelihood for each column, with no defence against outliers.

    Correlations come from the moments of rectified Gaussians, and the covariance is positive
    semi-definite. A negative entry counts as a zero; `details["negative_entries"]` says how many did.
    """
    columns = checked_columns(X)
    negative_entries = int(np.count_nonzero(columns < 0))
    np.maximum(columns, 0, out=columns)
    unit = column_units(columns, "every row")
    columns /= unit[:, None]
    estimate = in_units(Latent.matching(Moments.of(columns)), unit)
    return Fit(estimate, details={"negative_entries": negative_entries})


def checked_columns(X: Array) -> Array:
    """Return a (d, N) copy of X, which must be finite, with N > d and at least half its rows non-negative."""
    if X.ndim != 2 or not X.shape[1]:
        raise UserError(f"the data have shape {X.shape}. Give a table with one row a sample.")
    N, d = X.shape
    if d >= N:
        raise UserError(
            f"too few rows: {N} sample(s) cannot determine the covariance of {d} column(s). "
            "Give more rows than columns."
        )
    columns = np.array(X.T, dtype=np.float64, order="C")
    if not np.isfinite(columns).all():
        row, column = np.argwhere(~np.isfinite(X))[0]
        cause = "NaN" if np.isnan(X[row, column]) else "infinite"
        raise UserError(f"row {row + 1}, column {column + 1} is {cause}. Remove that row or fill it in.")
    negative = columns < 0
    if (rows := np.count_nonzero(negative.any(axis=0))) > N / 2:
        raise UserError(
            f"{rows} of {N} rows have negative entries, most often in column "
            f"{negative.sum(axis=1).argmax() + 1}, but a ReLU never outputs one. "
            "Give the values before any centring, or set the negative ones to 0."
        )
    return columns


def column_units(columns: Array, which_rows: str) -> Array:
    """Return each column's largest entry. Dividing by it keeps squares in range and a constant exactly 1."""
    unit = columns.max(axis=1)
    if not unit.all():
        raise UserError(
            f"column {unit.argmin() + 1} is zero in {which_rows}, so its bias and variance cannot be "
            "estimated. Leave that column out."
        )
    return unit


def in_units(latent: Latent, unit: Array) -> tuple[Array, Array]:
    """Return (Σ, b) of the columns before they were divided by `unit`."""
    with np.errstate(over="ignore"):
        scale = latent.scale * unit
    out_of_range = (scale > 1e153) | ((scale < 1e-153) & (latent.scale > 0))
    if out_of_range.any():
        column = out_of_range.argmax()
        raise UserError(
            f"column {column + 1} reaches {unit[column]:.3g}, so its variance is too "
            f"{'large' if scale[column] > 1 else 'small'} for floating point. "
            "Rescale the column, or remove its outliers."
        )
    weights = scale[:, None] * latent.root
    return weights @ weights.T, latent.bias * unit
