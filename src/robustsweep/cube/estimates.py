"""A chosen statistic over seeds, alone or relative to another scheme's, with its uncertainty."""

from typing import NamedTuple, TypeAlias

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.cube.statistics import (
    deviation_and_error,
    interval,
    is_binary,
    mean_and_error,
    quantile,
    resampled_quantiles,
    rmse_and_error,
    share_band,
    variance_and_error,
)

Statistic: TypeAlias = str | float  # one of `MOMENTS`, "median", or a quantile's level
MOMENTS = {
    "mean": mean_and_error,
    "sd": deviation_and_error,
    "variance": variance_and_error,
    "rmse": rmse_and_error,
}
_Z = 1.96
_FEWEST_SEEDS = 5  # for a bootstrap


class Estimates(NamedTuple):
    """A statistic in each cell, with its standard error and the ends of its 95% interval."""

    value: Array
    standard_error: Array
    low: Array
    high: Array


def estimates(values: Array, statistic: Statistic, reference: Array | None = None) -> Estimates:
    """Estimate a statistic along the last axis, where a failed trial is infinite and NaN is left out.

    With `reference`, the values of another scheme on the same data, it is the ratio of the two statistics.
    That is NaN where the other scheme's is zero or infinite, since any scheme would look good beside it.
    """
    with np.errstate(all="ignore"):
        if statistic in MOMENTS:
            return _moments(values, str(statistic), reference)
        level = 0.5 if isinstance(statistic, str) else statistic
        found = np.empty((*values.shape[:-1], 4))
        for cell in np.ndindex(values.shape[:-1]):
            found[cell] = _quantile(values[cell], level, None if reference is None else reference[cell])
        return Estimates(*np.moveaxis(found, -1, 0))


def _moments(values: Array, statistic: str, reference: Array | None) -> Estimates:
    if reference is None:
        value, error = MOMENTS[statistic](values)
        value = np.where(np.isinf(values).any(axis=-1), np.inf, value)
    else:
        value, error = _ratio(values, statistic, reference)
    error = np.where(np.isfinite(value), error, np.nan)
    if statistic != "mean":  # On a log scale, the interval stays above zero.
        factor = np.exp(_Z * np.where(error == 0, 0, error / value))
        return Estimates(value, error, value / factor, value * factor)
    if reference is None and is_binary(values):
        return Estimates(
            value, error, *(np.where(np.isinf(value), np.nan, end) for end in share_band(values))
        )
    return Estimates(value, error, value - _Z * error, value + _Z * error)


def _ratio(values: Array, statistic: str, reference: Array) -> tuple[Array, Array]:
    """Return the ratio of two moments on the seeds that both have, and its error by the delta method."""
    is_paired = np.isfinite(values) & np.isfinite(reference)
    own, other = (_terms(each, statistic, is_paired) for each in (values, reference))
    base = mean_and_error(other)[0]
    value = mean_and_error(own)[0] / base
    error = mean_and_error(own - value[..., None] * other)[1] / np.abs(base)
    if statistic in ("sd", "rmse"):
        value, error = np.sqrt(value), np.where(error == 0, 0, error / (2 * np.sqrt(value)))
    value = np.where((np.isinf(values) & ~np.isnan(reference)).any(axis=-1), np.inf, value)
    return np.where(
        (np.isinf(reference) & ~np.isnan(values)).any(axis=-1) | (base == 0), np.nan, value
    ), error


def _terms(values: Array, statistic: str, kept: Mask) -> Array:
    """Return the terms whose mean is proportional to the statistic, or for `sd` and `rmse` to its square."""
    values = np.where(kept, values, np.nan)
    if statistic == "mean":
        return values
    return (values if statistic == "rmse" else values - mean_and_error(values)[0][..., None]) ** 2


def _quantile(values: Array, level: float, reference: Array | None) -> tuple[float, ...]:
    """Return the fields of `Estimates` for one cell. The bootstrap draws the same seeds for both schemes."""
    is_defined = ~np.isnan(values if reference is None else np.abs(values) + np.abs(reference))
    own, other = values[is_defined], None if reference is None else reference[is_defined]
    base = 1.0 if other is None or not len(own) else float(quantile(other, level))
    if not (len(own) and base and np.isfinite(base)):
        return (np.nan,) * 4
    value = float(quantile(own, level)) / base
    if len(own) < _FEWEST_SEEDS or np.isinf(value):
        return value, np.nan, np.nan, np.nan
    [resampled] = resampled_quantiles(own, [level]) / (
        1 if other is None else resampled_quantiles(other, [level])
    )
    return (
        value,
        float(resampled.std(ddof=1)) if np.isfinite(resampled).all() else np.inf,
        *interval(resampled),
    )
