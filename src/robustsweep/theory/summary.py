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
    quantile,
    quantile_of_finite,
)

# A table's first row is its header.
Rows = Iterator[list[Any]]

# Past this many schemes, each is compared with the cell's best and not with every other.
MOST_SCHEMES_IN_PAIRS = 12


_STATISTICS = (
    *("mean", "mcse", "q10", "median", "q90", "mean_finished", "mcse_finished"),
    *("sd", "sd_mcse", "sd_finished", "sd_mcse_finished", "undefined"),
)


def summary(cube: Cube) -> Rows:
    """Tabulate each cell's statistics. A failed trial is an infinite error or time, and no other value."""
    keys = cube.key_columns()
    yield [*keys, "metric", "trials", "failures", "capped", *_STATISTICS]
    statistics = {
        metric: cube.reduce(metric, partial(_statistics, is_further=metric in cube.further_metrics))
        for metric in [*cube.errors, *cube.further_metrics, "seconds"]
    }
    failures, capped = ((cube.status == status).sum(axis=1).tolist() for status in (FAILED, CAPPED))
    for cell in positions_of(cube):
        where, index = cell.key(keys), cell.index
        for metric, table in statistics.items():
            yield [*where, metric, cube.seeds, failures[index], capped[index], *table[index].tolist()]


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
    return np.stack(
        [*overall(means), *quantiles, *means, *overall(deviations), *deviations, undefined], axis=-1
    )


def differences(cube: Cube) -> Rows:
    """Tabulate a scheme's error less another's on the same data. Two failures tie, and one is infinite."""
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
    ]
    if cube.sizes["scheme"] < 2:
        return
    for cells in along(cube, "scheme"):
        where, names = cells[0].key(dims), [cell.scheme for cell in cells]
        for metric in cube.errors:
            values = cube.values(metric)[[cell.index for cell in cells]]
            pairs = _pairs(values)
            first, second = (values[list(side)] for side in zip(*pairs, strict=True))
            change = np.subtract(first, second, out=np.zeros_like(first), where=first != second)
            failed = (np.isinf(first) | np.isinf(second)).any(axis=1)
            mean, mcse = (np.where(failed, np.nan, each) for each in mean_and_error(change))
            columns = [quantile(change, 0.5), *median_interval(change), (change < 0).mean(axis=1), mean, mcse]
            for (a, b), numbers in zip(pairs, np.transpose(columns).tolist(), strict=True):
                yield [*where, names[a], names[b], metric, *numbers]


def _pairs(values: Array) -> list[tuple[int, int]]:
    if len(values) <= MOST_SCHEMES_IN_PAIRS:
        return list(combinations(range(len(values)), 2))
    best = int(np.argmin(quantile(values, 0.5)))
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
