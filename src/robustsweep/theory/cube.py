"""Reads a cube as a list of cells, each with one value a seed.

It uses netCDF4 itself, since importing xarray takes longer than judging a small cube.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import netCDF4
import numpy as np

from robustsweep.annotations import Array
from robustsweep.errors import UserError, unknown
from robustsweep.theory.uncertainty import RESAMPLES, quantile, resampled_quantile, seeds_needed

CAPPED, FAILED = 1, 2
CHUNK_TRIALS = 250_000
CACHED_CELLS = 20_000  # 160 MB of resampled quantiles


class Missing(UserError, AttributeError):
    """A claim asks for something that this study does not have."""


class Cube:
    """An open cube. A cell is a scheme at one value of each dimension but the seed."""

    def __init__(self, dataset: netCDF4.Dataset) -> None:
        dataset.set_auto_mask(False)
        self._variables = dataset.variables
        status = dataset["status"]
        self._seed_axis = status.dimensions.index("seed")
        self.model: str = dataset.getncattr("model")
        self.errors: list[str] = json.loads(dataset.getncattr("errors"))
        self.config: dict[str, Any] = json.loads(dataset.getncattr("config"))
        self.delta: float = self.config.get("delta") or 0.1
        self.seeds: int = status.shape[self._seed_axis]
        self.sizes = {
            dim: size for dim, size in zip(status.dimensions, status.shape, strict=True) if dim != "seed"
        }
        self.metrics = [name for name in self._variables if dataset[name].dimensions == status.dimensions]
        # name → (its dimension, or None for a scalar; its values)
        self.coordinates: dict[str, tuple[str | None, list[Any]]] = {
            name: (next(iter(variable.dimensions), None), np.atleast_1d(variable[...]).tolist())
            for name, variable in self._variables.items()
            if variable.ndim == 0 or (variable.ndim == 1 and variable.dimensions[0] in self.sizes)
        }
        self.coordinates["epsilon"] = "p", [round(1 - p, 12) for p in self.coordinates["p"][1]]
        sizes = list(self.sizes.values())
        self.strides = {dim: math.prod(sizes[place + 1 :]) for place, dim in enumerate(self.sizes)}
        self.status = self._by_cell(status[...])
        self.options = [json.loads(text) for text in self.coordinates["scheme_options"][1]]
        self.values = cache(self._values)
        self.quantiles = cache(self._quantiles)
        self.resampled = lru_cache(CACHED_CELLS)(self._resampled)

    def cells(self) -> Iterator["CellView"]:
        """All cells, in an order that does not depend on the order of the config's lists."""
        indices = np.arange(len(self.status)).reshape(tuple(self.sizes.values()))
        orders = [np.argsort(self.coordinates[dim][1]) for dim in self.sizes]
        return (CellView(self, int(index)) for index in indices[np.ix_(*orders)].flat)

    def label(self, name: str) -> str:
        """A variable's name for a reader."""
        return getattr(self._variables.get(name), "long_name", name.removeprefix("scheme_").replace("_", " "))

    def reduce(self, metric: str, function: Callable[[Array], Array]) -> Array:
        """Shape (cells, k), from a `function` of (..., seeds) to (..., k). A large cube goes in chunks."""
        if self.status.size <= CHUNK_TRIALS:
            return function(self.values(metric))
        import dask.array as da

        chunks = dict.fromkeys(range(len(self.sizes) + 1), "auto") | {self._seed_axis: -1}
        shape = self._variables[metric].shape
        sizes = da.core.normalize_chunks(chunks, shape, limit=8 * CHUNK_TRIALS, dtype=float)
        values, status = (
            da.moveaxis(da.from_array(self._variables[name], sizes, name=False), self._seed_axis, -1)
            for name in (metric, "status")
        )
        width = function(np.ones((1, 1))).shape[-1]
        result = da.where(status == FAILED, np.inf, values).map_blocks(
            function, chunks=(*values.chunks[:-1], (width,)), meta=np.empty(0)
        )
        return result.compute(scheduler="synchronous").reshape(-1, width)  # netCDF4 is not thread-safe

    def _by_cell(self, array: Any) -> Any:
        return np.moveaxis(array, self._seed_axis, -1).reshape(-1, self.seeds)

    def _values(self, metric: str) -> Array:
        """Shape (cells, seeds), with infinity for a failed trial."""
        if metric not in self.metrics:
            raise Missing(str(unknown("metric", metric, self.metrics)))
        return np.where(self.status == FAILED, np.inf, self._by_cell(self._variables[metric][...]))

    def _quantiles(self, metric: str, delta: float) -> Array:
        return self.reduce(metric, lambda values: quantile(values, 1 - delta)[..., None])[:, 0]

    def _resampled(self, metric: str, delta: float, index: int) -> Array:
        """A cell's (1 − δ) quantile, followed by its resamples, which are NaN with too few seeds."""
        values = self.values(metric)[index]
        enough = self.seeds >= seeds_needed(delta)
        resamples = resampled_quantile(values, 1 - delta) if enough else np.full(RESAMPLES, np.nan)
        return np.append(self.quantiles(metric, delta)[index], resamples)


class CellView:
    """What a claim sees of a cell. Each coordinate of the cube is an attribute, and so is `epsilon`."""

    __slots__ = ("cube", "index")

    def __init__(self, cube: Cube, index: int) -> None:
        self.cube = cube
        self.index = index

    def __getattr__(self, name: str) -> Any:
        if name not in self.cube.coordinates:
            raise Missing(str(unknown("setting", name, self.cube.coordinates)))
        dim, values = self.cube.coordinates[name]
        return values[self.position(dim) if dim else 0]

    @property
    def delta(self) -> float:
        return self.cube.delta

    @property
    def options(self) -> dict[str, Any]:
        """The scheme's options, defaults included."""
        return self.cube.options[self.position("scheme")]

    @property
    def capped(self) -> float:
        """The share of trials that stopped at their cap."""
        return float(np.mean(self.cube.status[self.index] == CAPPED))

    def values(self, metric: str) -> Array:
        """A cube variable, in the trials that did not fail."""
        return self.cube.values(metric)[self.index, self.cube.status[self.index] != FAILED]

    def median(self, metric: str) -> float:
        """The median of those values where they are defined, or NaN."""
        values = self.values(metric)
        values = values[np.isfinite(values)]
        return float(quantile(values, 0.5)) if len(values) else math.nan

    def position(self, dim: str) -> int:
        return self.index // self.cube.strides[dim] % self.cube.sizes[dim]

    def moved(self, dim: str, position: int) -> "CellView":
        """The cell that differs from this one along `dim` alone."""
        return CellView(self.cube, self.index + (position - self.position(dim)) * self.cube.strides[dim])

    def coordinates(self, without: Collection[str] = ()) -> dict[str, Any]:
        return {dim: getattr(self, dim) for dim in self.cube.sizes if dim not in without}

    def describe(self, without: Collection[str] = ()) -> str:
        """The dimensions that vary in this study, as `p = 0.9, N = 2000`."""
        varied = (item for item in self.coordinates(without).items() if self.cube.sizes[item[0]] > 1)
        return ", ".join(f"{dim} = {spell(value)}" for dim, value in varied)


def spell(value: object) -> str:
    if isinstance(value, float):
        return "default" if math.isnan(value) else f"{value:.12g}"
    return str(value)


def along(cells: Iterable[CellView], *dims: str) -> list[list[CellView]]:
    """Groups of cells that differ only along `dims`."""
    groups = defaultdict(list)
    for cell in cells:
        steps = (cell.position(dim) * cell.cube.strides[dim] for dim in dims if dim in cell.cube.sizes)
        groups[cell.index - sum(steps)].append(cell)
    return list(groups.values())


def worst(cells: Iterable[CellView], metric: str, delta: float) -> Array:
    """The largest (1 − δ) quantile among these cells, followed by its resamples."""
    return np.max([cell.cube.resampled(metric, delta, cell.index) for cell in cells], axis=0)
