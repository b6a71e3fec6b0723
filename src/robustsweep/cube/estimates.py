"""A chosen statistic over seeds, alone or relative to another scheme's, with its uncertainty."""

from typing import NamedTuple, TypeAlias

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.cube.statistics import interval, mean_and_error, quantile, resampled_quantile

Statistic: TypeAlias = str | float  # "mean", "median", or a quantile's level
_Z = 1.96
_FEWEST_SEEDS = 5  # for a bootstrap


class Estimates(NamedTuple):
    """A statistic in each cell, with its standard error and the ends of its 95% interval."""

    value: Array
    standard_error: Array
    low: Array
    high: Array


def estimates(values: Array, statistic: Statistic, reference: Array | None = None) -> Estimates:
    """Estimate a statistic along the last axis, where a failed trial is infinite and NaN is undefined.

    With `reference`, the values of another scheme on the same data, it is the ratio of the two statistics.
    That is NaN where the other scheme's is zero or infinite, since any scheme would look good beside it.
    """
    with np.errstate(all="ignore"):
        if statistic == "mean":
            return _means(values, reference)
        level = 0.5 if isinstance(statistic, str) else statistic
        found = np.empty((*values.shape[:-1], 4))
        for cell in np.ndindex(values.shape[:-1]):
            found[cell] = _quantile(values[cell], level, None if reference is None else reference[cell])
        return Estimates(*np.moveaxis(found, -1, 0))


def _means(values: Array, reference: Array | None) -> Estimates:
    if reference is None:
        value, error = mean_and_error(values)
    else:
        is_paired = np.isfinite(values) & np.isfinite(reference)
        own, other = np.where(is_paired, values, np.nan), np.where(is_paired, reference, np.nan)
        base = mean_and_error(other)[0]
        value = mean_and_error(own)[0] / base
        error = mean_and_error(own - value[..., None] * other)[1] / np.abs(base)  # the delta method
    value = np.where(np.isinf(values).any(axis=-1), np.inf, value)
    if reference is not None:
        value = np.where(np.isinf(reference).any(axis=-1) | (base == 0), np.nan, value)
    error = np.where(np.isfinite(value), error, np.nan)
    return Estimates(value, error, value - _Z * error, value + _Z * error)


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
    resampled = resampled_quantile(own, level) / (1 if other is None else resampled_quantile(other, level))
    return (
        value,
        float(resampled.std(ddof=1)) if np.isfinite(resampled).all() else np.inf,
        *interval(resampled),
    )
