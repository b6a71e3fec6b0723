"""Summarises a cube's metrics over seeds, for figures.

A summary is a Dataset with a dimension `metric` and none for the seed. `middle` is the statistic, `low` and
`high` bound its band, and `failed` and `undefined` count trials. NaN means that nothing was measured.
For each metric, the coordinate `statistic` holds its `SeedStatistic`, and `omits_failures` says whether
failed trials are left out or count as infinite.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.shares import complement
from robustsweep.core.status import FAILED
from robustsweep.cube.estimates import Statistic, estimates
from robustsweep.cube.schema import trace_variable
from robustsweep.cube.statistics import mean_and_error, quantile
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

    @property
    def name(self) -> str:
        name = statistic_name(self.statistic, is_relative=self.is_relative)
        is_like_a_default = isinstance(self.statistic, str) and not (self.is_default or self.is_relative)
        return f"{name} value" if is_like_a_default else name

    @property
    def band(self) -> str:
        if self == MEDIAN:
            return "the 10% to 90% quantiles"
        return "±2 Monte Carlo standard errors" if self == MEAN else "95% intervals"

    def scale(self, label: str, middles: Array, bands: Array) -> Scale:
        return mean_scale(label, middles, bands) if self == MEAN else error_scale(label, middles, bands)


MEDIAN = SeedStatistic("median", is_default=True)  # of an error
MEAN = SeedStatistic("mean", is_default=True)  # of a further metric


def _median_and_deciles(values: Array, failed: Mask) -> list[Array]:
    values = np.where(failed, np.inf, values)
    return [quantile(values, level) for level in (0.1, 0.5, 0.9)]


def _mean_and_two_errors(values: Array, failed: Mask) -> list[Array]:
    """Return the mean within its band. It is infinite where a value is, or where failures left no value."""
    values = np.where(failed, np.nan, values)
    mean, error = mean_and_error(values)
    missing = (np.abs(values) >= LARGEST).any(axis=-1) | (np.isnan(mean) & failed.any(axis=-1))
    mean, error = np.where(missing, np.inf, mean), np.where(missing, np.nan, error)
    return [mean - 2 * error, mean, mean + 2 * error]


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
    failed = xr.Variable([*cube.sizes, "seed"], (cube.status == FAILED).reshape(*cube.sizes.values(), -1))
    by_metric, statistics = [], []
    for metric in metrics:
        trials = cube.dataset.variables[trace_variable(metric) if traces else metric].transpose(..., "seed")
        values, lost, dims = trials.values, failed.set_dims(trials.sizes).values, trials.dims[:-1]
        chosen = MEAN if metric in cube.further_metrics else MEDIAN
        if statistic in (None, chosen.statistic) and not relative_to:
            low, middle, high = (_mean_and_two_errors if chosen == MEAN else _median_and_deciles)(
                values, lost
            )
        else:
            chosen = SeedStatistic(statistic or chosen.statistic, is_relative=bool(relative_to))
            counted = trial_values(cube, metric)
            reference = reference_values(cube, counted, relative_to)
            middle, _, low, high = estimates(counted.values, chosen.statistic, reference)
        statistics.append(chosen)
        counts = {"failed": lost.sum(axis=-1), "undefined": (np.isnan(values) & ~lost).sum(axis=-1)}
        by_metric.append({"low": low, "middle": middle, "high": high} | counts)
    return xr.Dataset(
        {name: (("metric", *dims), np.stack([each[name] for each in by_metric])) for name in by_metric[0]},
        {
            **{dim: cube.dataset.variables[dim].values for dim in dims},
            "metric": [_label(study, metric, statistic, relative_to) for metric in metrics],
            "statistic": ("metric", np.array(statistics, dtype=object)),
            "omits_failures": ("metric", [metric in cube.further_metrics for metric in metrics]),
        },
    )


def _label(study: StudyView, metric: str, statistic: Statistic | None, relative_to: str | None) -> str:
    label = study.cube.long_name(metric)
    if isinstance(statistic, str):
        label = f"{statistic.capitalize()} {uncapitalised(label)}"
    elif statistic:
        label = f"{statistic_name(statistic)} of {uncapitalised(label)}"
    return f"{label} relative to {study.label('scheme', relative_to)}" if relative_to else label


def along_epsilon(summary: xr.Dataset) -> xr.Dataset:
    """Return the same summary with ε = 1 − p in place of p."""
    epsilon = list(map(complement, summary["p"].values.tolist()))
    return summary.assign_coords(p=epsilon).rename(p="epsilon").isel(epsilon=np.argsort(epsilon))


def worst_over_attacks(summary: xr.Dataset) -> xr.Dataset:
    """Return each quantile at its largest, the attack with the largest `high`, and all the failures."""
    worst = summary["attack"].values[summary["high"].fillna(-np.inf).argmax("attack").values]
    largest = summary.max("attack")
    return largest.assign(failed=summary["failed"].sum("attack"), worst_attack=(largest["high"].dims, worst))
