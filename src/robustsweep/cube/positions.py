"""Positions in a cube's rectangular grid, for the tables that have a row for each cell or line."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from robustsweep.cube.reader import Cube
from robustsweep.cube.statistics import largest_quantile_interval


class Position:
    """One cell of a cube. Each coordinate is an attribute, and a tied setting gives its number."""

    __slots__ = ("cube", "index")

    def __init__(self, cube: Cube, index: int) -> None:
        self.cube = cube
        self.index = index

    def __getattr__(self, name: str) -> Any:
        return self.cube.setting_column(name)[self.index]

    @property
    def delta(self) -> float:
        return self.cube.deltas[self.index]

    def moved(self, dim: str, position: int) -> "Position":
        """Return the cell that differs from this one along `dim` alone."""
        return Position(self.cube, self.cube.moved(dim, position)[self.index])

    def key(self, columns: Iterable[str]) -> list[Any]:
        """Return the stored values of these coordinates. A tied setting gives its formula."""
        return [self.cube.column(name)[self.index] for name in columns]


def positions_of(cube: Cube) -> list[Position]:
    """Return the cells that were run, in an order that does not depend on the order of the config's lists."""
    return [Position(cube, number) for number in cube.sorted_numbers()]


def along(cube: Cube, dim: str) -> list[list[Position]]:
    """Group the cells that differ only along `dim`."""
    groups = defaultdict(list)
    for cell in positions_of(cube):
        groups[cell.moved(dim, 0).index].append(cell)
    return list(groups.values())


def exact_band(cells: Sequence[Position], metric: str) -> tuple[float, float]:
    """Return the 95% interval of these cells' largest (1 − δ) quantile."""
    sizes = [np.abs(cell.cube.values_of(cell.index, metric)) for cell in cells]
    return largest_quantile_interval(sizes, cells[0].delta)
