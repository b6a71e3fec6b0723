"""Where a scheme's (1 − δ) quantile crosses a level: the ε that it tolerates, and the N that it needs."""

import math
from collections.abc import Mapping

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.claim import Claim, Rate
from robustsweep.cube.positions import Position, along, exact_band
from robustsweep.cube.reader import Cube
from robustsweep.cube.statistics import (
    RESAMPLES,
    interval,
    quantile_of_finite,
    resampled_quantiles,
    seeds_needed,
)
from robustsweep.theory.summary import Rows

BREAKDOWN_ERROR = 0.5
TARGET_ERROR = 0.1


def _unavoidable(cube: Cube) -> float:
    """Return the error that even the best fit has on a user's table. The default levels lie above it."""
    if "reference_error" not in cube.variables:
        return 0.0
    typical = quantile_of_finite(cube.values("reference_error"), 0.5).tolist()
    return round(max(filter(math.isfinite, typical), default=0.0), 3)


def breakdown(cube: Cube) -> Rows:
    """Tabulate the first ε of the grid at which the error passes `breakdown_error`.

    An error can jump, so nothing is interpolated: the interval reaches back to the last ε that
    was safe, as well as over the quantiles' exact intervals.
    """
    dims = cube.key_columns({"p"})
    yield [*dims, "metric", "breakdown_error", "breakdown_epsilon", "low", "high", "note"]
    if cube.sizes["p"] < 2:
        return
    level = cube.config.get("breakdown_error") or _unavoidable(cube) + BREAKDOWN_ERROR
    for cells in along(cube, "p"):
        cells.sort(key=lambda cell: cell.epsilon)
        epsilon = np.array([cell.epsilon for cell in cells])
        for metric in cube.errors:
            error = _with_band(cells, metric)
            first = np.where((error > level).any(axis=0), np.argmax(error > level, axis=0), len(cells))
            unknown = np.where(np.isnan(error).any(axis=0), np.nan, 0)
            broken, safe = np.append(epsilon, np.nan)[first], np.append(0, epsilon)[first] + unknown
            high = np.append(epsilon, 1)[first[1]] + unknown[1]
            notes = {
                0: "already past it at the smallest ε",
                len(cells): f"not reached by ε = {epsilon[-1]:g}",
            }
            where = cells[0].key(dims)
            yield [*where, metric, level, broken[0], safe[2], high, notes.get(first[0], "")]


def sample_size(cube: Cube, claims: Mapping[str, Claim]) -> Rows:
    """Tabulate the N from which the error stays within `target_error`, and its growth as p falls.

    `growth` is that N over the N at the study's largest p. Each claim with a sample size adds its own.
    """
    dims = cube.key_columns({"N"})
    formulas = {name: c.samples for name, c in sorted(claims.items()) if isinstance(c, Rate) and c.samples}
    growths = ["growth", "growth_low", "growth_high", *(f"growth_in_{name}" for name in formulas)]
    yield [*dims, "metric", "target_error", "N_needed", "low", "high", *growths, "note"]
    if cube.sizes["N"] < 2:
        return
    target = cube.config.get("target_error") or _unavoidable(cube) + TARGET_ERROR
    lines = {
        cells[0].moved("N", 0).index: sorted(cells, key=lambda cell: cell.N) for cells in along(cube, "N")
    }
    lines = {start: cells for start, cells in lines.items() if len(cells) > 1}
    for cells in lines.values():
        purest = max(range(cube.sizes["p"]), key=lambda position: cells[0].moved("p", position).p)
        cleanest = lines.get(cells[0].moved("p", purest).moved("N", 0).index)
        claimed = [
            samples(cells[0], target) / samples(cleanest[0], target) if cleanest else math.nan
            for samples in formulas.values()
        ]
        for metric in cube.errors:
            needed = _needed(cells, _resampled(cells, metric), target)
            base = _needed(cleanest, _resampled(cleanest, metric), target) if cleanest else math.nan
            with np.errstate(all="ignore"):
                growth = needed / base
            growth[0] = growth[0] if 0 < growth[0] < math.inf else math.nan
            ends = interval(growth[1:]) if growth[0] > 0 else (math.nan, math.nan)
            notes = {0: f"already reached at N = {cells[0].N}", math.inf: f"not reached by N = {cells[-1].N}"}
            note = notes.get(needed[0], "")
            _, low, high = _needed(cells, _with_band(cells, metric), target)
            low, high = np.minimum(low, cells[-1].N), np.maximum(high, cells[0].N)
            where = cells[0].key(dims)
            estimate = math.nan if note else needed[0]
            yield [*where, metric, target, *np.ceil([estimate, low, high]), growth[0], *ends, *claimed, note]


def _with_band(cells: list[Position], metric: str) -> Array:
    """Return a row for each cell: its quantile, and the two ends of that quantile's interval."""
    quantiles = cells[0].cube.quantiles(metric)
    return np.array([[quantiles[cell.index], *exact_band([cell], metric)] for cell in cells])


def _resampled(cells: list[Position], metric: str) -> Array:
    """Return a row for each cell: its quantile, and then its resamples, which are NaN with too few seeds."""
    cube, rows = cells[0].cube, np.full((len(cells), 1 + RESAMPLES), np.nan)
    for row, cell in zip(rows, cells, strict=True):
        row[0] = cube.quantiles(metric)[cell.index]
        sizes = np.abs(cube.values_of(cell.index, metric))
        if len(sizes) >= seeds_needed(cell.delta):
            [row[1:]] = resampled_quantiles(sizes, [1 - cell.delta], cube.seeds_of(cell.index))
    return rows


def _needed(cells: list[Position], error: Array, target: float) -> Array:
    """Interpolate the needed N on log axes. 0 means below the grid, and infinity means beyond it."""
    log_n = np.log([cell.N for cell in cells])
    missed = error > target
    last = len(cells) - 1 - np.argmax(missed[::-1], axis=0)
    before, columns = np.minimum(last, len(cells) - 2), np.arange(error.shape[1])
    with np.errstate(all="ignore"):
        above, below = np.log(error[before, columns]), np.log(error[before + 1, columns])
        share = np.where(np.isfinite(above - below), (above - math.log(target)) / (above - below), 1)
        needed = np.exp(log_n[before] + share * np.diff(log_n)[before])
    return np.select(
        [np.isnan(error).any(axis=0), missed[-1], ~missed.any(axis=0)], [np.nan, np.inf, 0], needed
    )
