"""The cells of a cube: each is one scheme at one point of the grid."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.status import CAPPED, FAILED
from robustsweep.cube.reader import BoundedStatistic, Cube
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.cube.schema import option_of
from robustsweep.cube.statistics import ALPHA, quantile, quantile_interval, seeds_needed

# A setting's name and its value as text.
NamedValue = tuple[str, str]


class CellView:
    """A cell as a claim sees it. Each coordinate is an attribute, and a tied setting gives its number.

    A new method would hide any setting of the same name, so further functions of a cell stand outside.
    """

    __slots__ = ("cube", "index")

    def __init__(self, cube: Cube, index: int) -> None:
        self.cube = cube
        self.index = index

    def __getattr__(self, name: str) -> Any:
        owner, option = option_of(name) or ("", "")
        if found := self.cube.found_attacks.get(self.index):  # a searched cell has the attack that won
            if owner == "attack":
                return found.all_options.get(option, math.nan)
            if name == "attack_name":
                return found.attack
            if name == "attack_options":
                return json.dumps(found.all_options)
        if owner == "attack" and any(option in each.options for each in self.cube.attacks.values()):
            value = attack_of(self).options.get(option)
            return math.nan if value is None else value
        return self.cube.setting_column(name)[self.index]

    @property
    def delta(self) -> float:
        return self.cube.delta

    @property
    def options(self) -> dict[str, Any]:
        """The scheme's options, defaults included."""
        return scheme_of(self).options

    @property
    def capped(self) -> float:
        """The share of trials that stopped at the iteration limit."""
        return float(np.mean(self.cube.status[self.index] == CAPPED))

    def values(self, metric: str) -> Array:
        """Return a cube variable's values in the trials that did not fail."""
        return self.cube.values(metric)[self.index, self.cube.status[self.index] != FAILED]

    def median(self, metric: str) -> float:
        """Return the median of a cube variable's finite values, or NaN if it has none."""
        values = self.values(metric)
        values = values[np.isfinite(values)]
        return float(quantile(values, 0.5)) if len(values) else math.nan

    def moved(self, dim: str, position: int) -> "CellView":
        """Return the cell that differs from this one along `dim` alone."""
        return CellView(self.cube, self.cube.moved(dim, position)[self.index])

    def position(self, dim: str) -> int:
        sizes = self.cube.sizes
        return int(np.unravel_index(self.index, tuple(sizes.values()))[list(sizes).index(dim)])

    def key(self, columns: Iterable[str]) -> list[Any]:
        """Return the stored values of these coordinates. A tied setting gives its formula."""
        return [self.cube.column(name)[self.index] for name in columns]

    def describe(self, without: Collection[str] = ()) -> str:
        """Return the dimensions that vary in this study, such as `p = 0.9, N = 2000`."""
        return ", ".join(f"{name} = {text}" for name, text in swept_values(self, without))


def cells_of(cube: Cube) -> list[CellView]:
    """Return all cells, in an order that does not depend on the order of the config's lists."""
    return [CellView(cube, number) for number in cube.sorted_numbers()]


def scheme_of(cell: CellView) -> SchemeRecord:
    return cell.cube.schemes[cell.scheme]


def attack_of(cell: CellView) -> AttackRecord:
    """Return the attack as the config gives it. In a searched cell, that is the search and not its winner."""
    return cell.cube.attacks[cell.attack]


def swept_values(cell: CellView, without: Collection[str] = ()) -> list[NamedValue]:
    """Return the cell's place along each dimension that varies in the study."""
    dims = [dim for dim, size in cell.cube.sizes.items() if size > 1 and dim not in without]
    return list(zip(dims, map(_in_words, cell.key(dims)), strict=True))


def _in_words(value: object) -> str:
    if isinstance(value, float):
        return "default" if math.isnan(value) else f"{value:.12g}"
    return str(value)


def along(cells: Iterable[CellView], dim: str) -> list[list[CellView]]:
    """Group the cells that differ only along `dim`."""
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.moved(dim, 0).index].append(cell)
    return list(groups.values())


def worst(
    cells: Iterable[CellView], metric: str, delta: float, statistic: BoundedStatistic = "quantile"
) -> Array:
    """Return the largest size of the statistic among these cells, followed by its resamples."""
    resampled = [cell.cube.resampled(metric, delta, cell.index, statistic) for cell in cells]
    return np.max(np.abs(resampled), axis=0)


def exact_band(cells: Collection[CellView], metric: str, delta: float) -> tuple[float, float]:
    """Return the 95% interval of these cells' largest (1 − δ) quantile, or NaN with too few seeds."""
    sizes = np.abs([cell.cube.values(metric)[cell.index] for cell in cells])
    if sizes.shape[1] < seeds_needed(delta) or np.isnan(sizes).any():
        return math.nan, math.nan
    low = quantile_interval(sizes, 1 - delta, ALPHA / len(sizes))[0].max()
    return float(max(low, 0.0)), float(quantile_interval(sizes, 1 - delta)[1].max())
