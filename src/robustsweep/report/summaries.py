"""Summarises a cube's metrics over seeds, for figures.

A summary is a Dataset with a dimension `metric` and none for the seed. `middle` is the statistic, `low` and
`high` bound its band, and `failed` and `undefined` count trials. NaN means that nothing was measured.
For each metric, the coordinate `statistic` has its name for `seed_statistic`, and `omits_failures` says
whether failed trials are left out or count as infinite.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.status import FAILED
from robustsweep.report.chosen_styles import chosen_in, label_of
from robustsweep.report.design import further_metric_names, metric_label
from robustsweep.report.estimates import Statistic, estimates, statistic_name
from robustsweep.report.labels import uncapitalised
from robustsweep.report.scales import LARGEST, Scale, error_scale, mean_scale
from robustsweep.report.selection import reference_values, trial_values
from robustsweep.theory.uncertainty import mean_and_error, quantile


@dataclass(frozen=True)
class SeedStatistic:
    """One way to summarise trials, with its axis and its wording in a caption."""

    scale: Callable[[str, Array, Array], Scale]  # (label, middles, ends of bands)
    band: str


def _median_and_deciles(values: Array, failed: Mask) -> list[Array]:
    values = np.where(failed, np.inf, values)
    return [quantile(values, level) for level in (0.1, 0.5, 0.9)]


def _mean_and_two_errors(values: Array, failed: Mask) -> list[Array]:
    """Infinity marks a point without a finite mean: a value is infinite, or failures left no value."""
    values = np.where(failed, np.nan, values)
    mean, error = mean_and_error(values)
    missing = (np.abs(values) >= LARGEST).any(axis=-1) | (np.isnan(mean) & failed.any(axis=-1))
    mean, error = np.where(missing, np.inf, mean), np.where(missing, np.nan, error)
    return [mean - 2 * error, mean, mean + 2 * error]


# (values, failed) → low, middle, high
_COMPUTE = {"median": _median_and_deciles, "mean": _mean_and_two_errors}
STATISTICS = {
    "median": SeedStatistic(error_scale, band="the 10% to 90% quantiles"),
    "mean": SeedStatistic(mean_scale, band="±2 Monte Carlo standard errors"),
}
_WITH_INTERVAL = SeedStatistic(error_scale, band="95% intervals")  # for a statistic that the config chooses


def seed_statistic(name: str) -> SeedStatistic:
    return STATISTICS.get(name, _WITH_INTERVAL)


def summarise(
    cube: xr.Dataset,
    metrics: Sequence[str],
    suffix: str = "",
    *,
    statistic: Statistic | None = None,
    relative_to: str | None = None,
) -> xr.Dataset:
    """By default the median of each error and the mean of each other metric. `_trace` takes their traces."""
    failed = cube["status"].variable == FAILED
    summaries, labels, names = [], [], []
    for metric in metrics:
        trials = cube[metric + suffix].variable.transpose(..., "seed")
        values, lost, dims = trials.values, failed.set_dims(trials.sizes).values, trials.dims[:-1]
        usual = "mean" if metric in further_metric_names(cube) else "median"
        chosen, label = statistic or usual, metric_label(cube, metric)
        if chosen == usual and not relative_to:
            name, (low, middle, high) = usual, _COMPUTE[usual](values, lost)
        else:
            counted = trial_values(cube, metric)
            middle, _, low, high = estimates(counted.values, chosen, reference_values(counted, relative_to))
            name = statistic_name(chosen, is_relative=bool(relative_to))
            name += " value" * (name in STATISTICS)
        if statistic:
            of = " of" * isinstance(statistic, float)
            label = f"{statistic_name(statistic).capitalize()}{of} {uncapitalised(label)}"
        labels.append(
            f"{label} relative to {label_of(chosen_in(cube), 'scheme', relative_to)}"
            if relative_to
            else label
        )
        names.append(name)
        counts = {"failed": lost.sum(axis=-1), "undefined": (np.isnan(values) & ~lost).sum(axis=-1)}
        variables = {"low": low, "middle": middle, "high": high} | counts
        summaries.append(
            xr.Dataset(
                {key: (dims, each) for key, each in variables.items()},
                {dim: cube[dim].values for dim in dims},
            )
        )
    summary = xr.concat(summaries, "metric").assign_coords(metric=labels, statistic=("metric", names))
    summary.coords["omits_failures"] = "metric", [each in further_metric_names(cube) for each in metrics]
    return summary.assign_attrs(config=cube.attrs["config"], styles=chosen_in(cube))


def along_epsilon(summary: xr.Dataset) -> xr.Dataset:
    """The same summary with ε = 1 − p in place of p."""
    return summary.assign_coords(p=(1 - summary["p"].values).round(12)).rename(p="epsilon").sortby("epsilon")


def worst_over_attacks(summary: xr.Dataset) -> xr.Dataset:
    """Each quantile at its largest, the attack with the largest `high`, and all attacks' failures."""
    worst = summary["attack"].values[summary["high"].fillna(-np.inf).argmax("attack").values]
    largest = summary.max("attack", keep_attrs=True)
    return largest.assign(failed=summary["failed"].sum("attack"), worst_attack=(largest["high"].dims, worst))
