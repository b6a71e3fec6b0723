"""The tables that need no claim: summaries, paired differences and the worst attack."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.status import CAPPED, FAILED
from robustsweep.cube.positions import along, exact_band, positions_of
from robustsweep.cube.reader import Cube
from robustsweep.cube.statistics import (
    deviation_and_error,
    mean_and_error,
    median_interval,
    over_run_trials,
    quantile,
    quantile_of_finite,
    rmse_and_error,
)

# A table's first row is its header.
Rows = Iterator[list[Any]]

# Past this many schemes, each is compared with the cell's best and not with every other.
MOST_SCHEMES_IN_PAIRS = 12


_STATISTICS = (
    *("mean", "mcse", "q10", "median", "q90", "mean_finished", "mcse_finished"),
    *("sd", "sd_mcse", "sd_finished", "sd_mcse_finished", "undefined"),
    *("rmse", "rmse_mcse", "sd_mcse_normal"),
)


def summary(cube: Cube) -> Rows:
    """Tabulate each cell's statistics. A failed trial is an infinite error or time, and no other value."""
    keys = cube.key_columns()
    yield [*keys, "metric", "trials", "failures", "capped", *_STATISTICS]
    statistics = {
        metric: cube.reduce(metric, partial(_statistics, is_further=metric in cube.further_metrics))
        for metric in [*cube.errors, *cube.further_metrics, "seconds"]
        if metric in cube.variables
    }
    failures, capped = ((cube.status == status).sum(axis=1).tolist() for status in (FAILED, CAPPED))
    for cell in positions_of(cube):
        where, index = cell.key(keys), cell.index
        counts = int(cube.trial_counts[index]), failures[index], capped[index]
        for metric, table in statistics.items():
            yield [*where, metric, *counts, *table[index].tolist()]


def _statistics(values: Array, is_further: bool) -> Array:
    means, deviations = mean_and_error(values), deviation_and_error(values)
    incomplete = np.isinf(values).any(axis=-1)

    def overall(statistics: Iterable[Array]) -> list[Array]:
        return [np.where(incomplete, np.nan if is_further else np.inf, each) for each in statistics]

    levels = (0.1, 0.5, 0.9)
    if is_further:
        quantiles = overall(quantile_of_finite(values, level) for level in levels)
    else:
        quantiles = [quantile(values, level) for level in levels]
    undefined = np.isnan(values).sum(axis=-1)
    # The usual formula for the standard error of a standard deviation, which holds only for a normal law.
    if_normal = deviations[0] / np.sqrt(2 * np.maximum(values.shape[-1] - undefined - 1, 1))
    columns = [*overall(means), *quantiles, *means, *overall(deviations), *deviations, undefined]
    return np.stack([*columns, *overall([*rmse_and_error(values), if_normal])], axis=-1)


def differences(cube: Cube) -> Rows:
    """Tabulate a scheme's error less another's on shared seeds. Two failures tie, and one is infinite."""
    dims = cube.key_columns({"scheme"})
    yield [
        *dims,
        "scheme",
        "against",
        "metric",
        "median_difference",
        "low",
        "high",
        "share_lower",
        "mean_difference",
        "mcse",
        "trials",
    ]
    if cube.sizes["scheme"] < 2:
        return
    for cells in along(cube, "scheme"):
        if len(cells) < 2:
            continue
        where, names = cells[0].key(dims), [cell.scheme for cell in cells]
        indices = np.array([cell.index for cell in cells])
        for metric in cube.errors:
            pairs = _pairs([cube.values_of(index, metric) for index in indices])
            first, second = indices[np.transpose(pairs)]
            is_shared, values = cube.was_run[first] & cube.was_run[second], cube.values(metric)
            table = over_run_trials(_differences, is_shared, values[first], values[second]).tolist()
            for (a, b), numbers, count in zip(pairs, table, is_shared.sum(axis=1).tolist(), strict=True):
                if count:
                    yield [*where, names[a], names[b], metric, *numbers, count]


def _differences(first: Array, second: Array) -> Array:
    change = np.subtract(first, second, out=np.zeros_like(first), where=first != second)
    failed = (np.isinf(first) | np.isinf(second)).any(axis=1)
    mean, mcse = (np.where(failed, np.nan, each) for each in mean_and_error(change))
    return np.transpose(
        [quantile(change, 0.5), *median_interval(change), (change < 0).mean(axis=1), mean, mcse]
    )


def _pairs(values: list[Array]) -> list[tuple[int, int]]:
    if len(values) <= MOST_SCHEMES_IN_PAIRS:
        return list(combinations(range(len(values)), 2))
    best = int(np.argmin([quantile(each, 0.5) for each in values]))
    return [(other, best) for other in range(len(values)) if other != best]


def worst_case(cube: Cube) -> Rows:
    """Tabulate each scheme's largest (1 − δ) quantile over the study's attacks, if it has several."""
    shown = [column for column in cube.key_columns({"attack"}) if column != "delta"]
    yield [*shown, "metric", "worst_attack", "quantile", "low", "high", "delta", "attacks", "failures"]
    if cube.sizes.get("attack", 1) < 2:
        return
    for cells in along(cube, "attack"):
        indices = [cell.index for cell in cells]
        failures = int(np.sum(cube.status[indices] == FAILED))
        for metric in cube.ranked_errors:
            quantiles = cube.quantiles(metric)[indices]
            worst = cells[int(np.argmax(quantiles))]
            error = quantiles.max(), *exact_band(cells, metric)
            yield [*cells[0].key(shown), metric, worst.attack, *error, worst.delta, len(cells), failures]
