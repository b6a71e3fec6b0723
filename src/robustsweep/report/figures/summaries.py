"""Summarises a cube's metrics over seeds, for figures.

A summary is a Dataset with a dimension `metric` and none for the seed. `middle` is the statistic, `low` and
`high` bound its band, and `trials`, `failed` and `undefined` count trials. NaN means that nothing was
measured. For each metric, the coordinate `statistic` holds its `SeedStatistic`, and `omits_failures`
says whether failed trials are left out or count as infinite.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.shares import complement
from robustsweep.core.status import FAILED, NOT_RUN
from robustsweep.cube.estimates import Statistic, estimates
from robustsweep.cube.schema import trace_variable
from robustsweep.cube.statistics import (
    is_binary,
    mean_and_error,
    over_run_trials,
    quantile,
    seeds_needed,
    share_band,
)
from robustsweep.report.figures.scales import LARGEST, Scale, error_scale, mean_scale
from robustsweep.report.labels import statistic_name, uncapitalised
from robustsweep.report.selection import reference_values, trial_values
from robustsweep.report.study_view import StudyView


@dataclass(frozen=True)
class SeedStatistic:
    """One way to summarise trials. A metric's default statistic has a band of its own kind."""

    statistic: Statistic
    is_default: bool = False
    is_relative: bool = False
    is_share: bool = False  # the mean of zeros and ones

    @property
    def name(self) -> str:
        name = "share" if self.is_share else statistic_name(self.statistic, is_relative=self.is_relative)
        is_like_a_default = name in ("mean", "median") and not self.is_default
        return f"{name} value" if is_like_a_default else name

    @property
    def band(self) -> str:
        if self == MEDIAN:
            return "the 10% to 90% quantiles"
        if self.is_share:
            return "exact 95% intervals"
        return "±2 Monte Carlo standard errors" if self == MEAN else "95% intervals"

    def scale(self, label: str, middles: Array, bands: Array) -> Scale:
        return (mean_scale if self.is_linear else error_scale)(label, middles, bands)

    @property
    def is_linear(self) -> bool:
        return self == MEAN or self.is_share


MEDIAN = SeedStatistic("median", is_default=True)  # of an error
MEAN = SeedStatistic("mean", is_default=True)  # of a further metric
_OWN_QUANTILE = SeedStatistic("(1 − δ) quantile", is_default=True)


def _median_and_deciles(values: Array, failed: Mask, was_run: Mask) -> list[Array]:
    def deciles(own: Array) -> Array:
        return np.transpose([quantile(own, level) for level in (0.1, 0.5, 0.9)])

    return list(np.moveaxis(over_run_trials(deciles, was_run, np.where(failed, np.inf, values)), -1, 0))


def _mean_and_band(values: Array, failed: Mask, *, is_share: bool) -> list[Array]:
    """Return the mean within its band. It is infinite where a value is, or where failures left no value."""
    values = np.where(failed, np.nan, values)
    mean, error = mean_and_error(values)
    missing = (np.abs(values) >= LARGEST).any(axis=-1) | (np.isnan(mean) & failed.any(axis=-1))
    low, high = share_band(values) if is_share else (mean - 2 * error, mean + 2 * error)
    return [np.where(missing, np.nan, low), np.where(missing, np.inf, mean), np.where(missing, np.nan, high)]


def summarise(
    study: StudyView,
    metrics: Sequence[str],
    *,
    traces: bool = False,
    statistic: Statistic | None = None,
    relative_to: str | None = None,
) -> xr.Dataset:
    """Summarise the metrics or their `traces`: by default, an error's median and another metric's mean."""
    cube = study.cube
    status = xr.Variable([*cube.sizes, "seed"], cube.status.reshape(*cube.sizes.values(), -1))
    by_metric, statistics = [], []
    for metric in metrics:
        trials = cube.dataset.variables[trace_variable(metric) if traces else metric].transpose(..., "seed")
        values, ended, dims = trials.values, status.set_dims(trials.sizes).values, trials.dims[:-1]
        lost, was_run = ended == FAILED, ended != NOT_RUN
        default = MEAN if metric in cube.further_metrics else MEDIAN
        chosen = default
        if statistic not in (None, default.statistic) or relative_to:
            chosen = SeedStatistic(statistic or default.statistic, is_relative=bool(relative_to))
        if chosen.statistic == "mean" and not relative_to and is_binary(values):
            chosen = replace(chosen, is_share=True)
        if chosen == MEDIAN:
            low, middle, high = _median_and_deciles(values, lost, was_run)
        elif chosen.is_default:
            low, middle, high = _mean_and_band(values, lost, is_share=chosen.is_share)
        else:
            counted = trial_values(cube, metric)
            reference = reference_values(cube, counted, relative_to)
            middle, _, low, high = estimates(counted.values, chosen.statistic, reference)
        statistics.append(chosen)
        counts = {"trials": was_run, "failed": lost, "undefined": np.isnan(values) & was_run & ~lost}
        by_metric.append(
            {"low": low, "middle": middle, "high": high}
            | {name: each.sum(axis=-1) for name, each in counts.items()}
        )
    return xr.Dataset(
        {name: (("metric", *dims), np.stack([each[name] for each in by_metric])) for name in by_metric[0]},
        {
            **{dim: cube.dataset.variables[dim].values for dim in dims},
            "metric": [_label(study, metric, statistic, relative_to) for metric in metrics],
            "statistic": ("metric", np.array(statistics, dtype=object)),
            "omits_failures": ("metric", [metric in cube.further_metrics for metric in metrics]),
        },
    )


def along_delta(study: StudyView, metrics: Sequence[str]) -> xr.Dataset:
    """Summarise errors by their (1 − δ) quantile, along log(1/δ). One with too few seeds is left out."""
    parts = []
    for position, delta in reversed(list(enumerate(study.cube.coordinate("delta")))):
        part = summarise(study.select({"delta": [position]}), metrics, statistic=1 - delta)
        has_seeds = part["trials"] >= seeds_needed(delta)
        part = part.assign({name: part[name].where(has_seeds) for name in ("low", "middle", "high")})
        parts.append(
            part.assign_coords(
                delta=[-np.log(delta)],
                metric=list(map(study.cube.long_name, metrics)),
                statistic=("metric", np.array([_OWN_QUANTILE] * len(metrics), dtype=object)),
            )
        )
    return xr.concat(parts, "delta", coords="minimal", compat="override").rename(delta="log_inverse_delta")


def _label(study: StudyView, metric: str, statistic: Statistic | None, relative_to: str | None) -> str:
    label = study.cube.long_name(metric)
    if statistic in ("mean", "median", "rmse"):
        label = f"{statistic_name(statistic).capitalize()} {uncapitalised(label)}"
    elif statistic:
        label = f"{statistic_name(statistic).capitalize()} of {uncapitalised(label)}"
    return f"{label} relative to {study.label('scheme', relative_to)}" if relative_to else label


def along_epsilon(summary: xr.Dataset) -> xr.Dataset:
    """Return the same summary with ε = 1 − p in place of p."""
    epsilon = list(map(complement, summary["p"].values.tolist()))
    return summary.assign_coords(p=epsilon).rename(p="epsilon").isel(epsilon=np.argsort(epsilon))


def worst_over_attacks(summary: xr.Dataset) -> xr.Dataset:
    """Return each quantile at its largest, the attack with the largest `high`, and all the failures.

    A scheme that was spared an attack which another met has no worst case there.
    """
    worst = summary["attack"].values[summary["high"].fillna(-np.inf).argmax("attack").values]
    was_run = summary["trials"] > 0
    largest = summary.max("attack").where((was_run == was_run.any("scheme")).all("attack"))
    largest["trials"] = largest["trials"].fillna(0)
    return largest.assign(failed=summary["failed"].sum("attack"), worst_attack=(largest["high"].dims, worst))
