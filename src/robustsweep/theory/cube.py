"""A cube as the judge reads it: numbered cells, each a scheme at one point of the grid."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.status import CAPPED, FAILED
from robustsweep.theory.uncertainty import (
    ALPHA,
    RESAMPLES,
    quantile,
    quantile_interval,
    resampled_mean,
    resampled_quantile,
    seeds_needed,
)

CHUNK_TRIALS = 250_000
CACHED_CELLS = 20_000  # 160 MB of resampled quantiles

Statistic = Literal["quantile", "mean"]


class Missing(UserError, AttributeError):
    """A claim asks for something that this study does not have."""


def tied_settings(dataset: xr.Dataset) -> list[str]:
    """The settings that a formula gives. Each has its numbers in the coordinate `<name>_value`."""
    names = (str(name) for name in dataset.coords if not str(name).startswith(("scheme_", "attack_")))
    return [name.removesuffix("_value") for name in names if name.endswith("_value")]


class Cube:
    def __init__(self, dataset: xr.Dataset, model_schemes: Collection[str] = ()) -> None:
        self.tied = tied_settings(dataset)
        if "p" not in self.tied:
            dataset = dataset.assign_coords(epsilon=(1 - dataset["p"]).round(12))
        self.dataset, self.model_schemes = dataset, model_schemes
        self.errors: list[str] = json.loads(dataset.attrs["errors"])
        self.further_metrics: list[str] = json.loads(dataset.attrs.get("metrics", "[]"))
        self.config: dict[str, Any] = json.loads(dataset.attrs["config"])
        self.delta: float = self.config.get("delta") or 0.1
        self.seeds: int = dataset.sizes["seed"]
        status = dataset["status"]
        self.sizes = {str(dim): size for dim, size in status.sizes.items() if dim != "seed"}
        self.variables = [str(name) for name, each in dataset.data_vars.items() if each.dims == status.dims]
        self.settings = {str(name) for name in status.coords if name != "seed"} | set(self.tied)
        shape = tuple(self.sizes.values())
        self._numbers = xr.Variable(list(self.sizes), np.arange(math.prod(shape)).reshape(shape))
        self.status = self._by_cell(status.variable)
        self.options = {text: json.loads(text) for text in dataset["scheme_options"].values.tolist()}
        texts = dataset["attack_options"].values.ravel().tolist() if "attack_options" in dataset else []
        self.attacks = {text: json.loads(text) for text in texts}
        self.column = cache(self._column)
        self.found_attacks = self._found_attacks()
        self.moved = lru_cache(100)(self._moved)
        self.values = cache(self._values)
        self.quantiles = cache(self._quantiles)
        self.resampled = lru_cache(CACHED_CELLS)(self._resampled)

    def cells(self) -> Iterator["CellView"]:
        """All cells, in an order that does not depend on the order of the config's lists."""
        ordered = self._numbers.isel({dim: np.argsort(self.dataset[dim].values) for dim in self.sizes})
        return (CellView(self, number) for number in ordered.values.ravel().tolist())

    def _found_attacks(self) -> dict[int, dict[str, Any]]:
        """For each searched cell, the name and options of the attack that won."""
        schemes = self.dataset["scheme"].values.tolist()
        found = {}
        for each in json.loads(self.dataset.attrs.get("searches", "[]")):
            place = each["position"] | {"scheme": schemes.index(each["scheme"])}
            described = {"name": each["attack"], "options": json.dumps(each["all_options"])}
            found[int(self._numbers.isel(place))] = each["all_options"] | described
        return found

    def label(self, name: str) -> str:
        """A variable's name for a reader."""
        attributes = self.dataset[name].attrs if name in self.dataset else {}
        return attributes.get("long_name", name.removeprefix("scheme_").replace("_", " "))

    def key_columns(self, without: Collection[str] = ()) -> list[str]:
        """The columns that name a row of a table: the dimensions, and the tied values that they determine."""
        tied = [f"{name}_value" for name in self.tied if set(self.varies_along(name)).isdisjoint(without)]
        return [dim for dim in self.sizes if dim not in without] + tied

    def varies_along(self, setting: str) -> list[str]:
        values = self.dataset.variables[f"{setting}_value" if setting in self.tied else setting]
        return [str(dim) for dim in values.dims if (values != values.isel({dim: 0})).any()]

    def reduce(self, metric: str, function: Callable[[Array], Array]) -> Array:
        """Shape (cells, k), from a `function` of (..., seeds) to (..., k). A large cube goes in chunks."""
        data = self.dataset[[metric, "status"]]
        if self.status.size > CHUNK_TRIALS:
            from dask.array.core import normalize_chunks

            free = tuple(-1 if dim == "seed" else "auto" for dim in data["status"].dims)
            chunks = normalize_chunks(free, data["status"].shape, limit=8 * CHUNK_TRIALS, dtype=float)
            data = data.chunk(dict(zip(data["status"].dims, chunks, strict=True)))
        width = function(np.ones((1, 1))).shape[-1]
        reduced = xr.apply_ufunc(
            function,
            data[metric].variable.where(data["status"].variable != FAILED, np.inf),
            input_core_dims=[["seed"]],
            output_core_dims=[["result"]],
            dask="parallelized",
            output_dtypes=[float],
            dask_gufunc_kwargs={"output_sizes": {"result": width}},
        )
        return reduced.compute(scheduler="synchronous").values.reshape(
            -1, width
        )  # netCDF4 is not thread-safe

    def _by_cell(self, variable: xr.Variable) -> Any:
        return variable.transpose(..., "seed").values.reshape(-1, self.seeds)

    def _over_cells(self, variable: xr.Variable) -> list[Any]:
        return variable.set_dims(self.sizes).values.ravel().tolist()

    def _column(self, name: str) -> list[Any]:
        """A coordinate's value in each cell."""
        return self._over_cells(self.dataset.variables[name])

    def _moved(self, dim: str, position: int) -> list[int]:
        """For each cell, the one that has this position along `dim` and is otherwise the same."""
        return self._over_cells(self._numbers.isel({dim: position}))

    def _values(self, metric: str) -> Array:
        """Shape (cells, seeds), with infinity for a failed trial."""
        if metric not in self.variables:
            raise Missing(str(unknown_name_error("metric", metric, self.variables)))
        return np.where(self.status == FAILED, np.inf, self._by_cell(self.dataset.variables[metric]))

    def _quantiles(self, metric: str, delta: float) -> Array:
        """Of the metric's size, since it may be signed."""
        return self.reduce(metric, lambda values: quantile(np.abs(values), 1 - delta)[..., None])[:, 0]

    def _resampled(self, metric: str, delta: float, index: int, statistic: Statistic) -> Array:
        """A cell's statistic, followed by its resamples, which are NaN with too few seeds."""
        values = self.values(metric)[index]
        enough = self.seeds >= seeds_needed(delta)
        if statistic == "mean":
            estimate, resamples = values.mean(), resampled_mean(values) if enough else None
        else:
            estimate = self.quantiles(metric, delta)[index]
            resamples = resampled_quantile(np.abs(values), 1 - delta) if enough else None
        return np.append(estimate, np.full(RESAMPLES, np.nan) if resamples is None else resamples)


class CellView:
    """What a claim sees of a cell. Each coordinate is an attribute, and a tied one gives its number."""

    __slots__ = ("cube", "index")

    def __init__(self, cube: Cube, index: int) -> None:
        self.cube = cube
        self.index = index

    def __getattr__(self, name: str) -> Any:
        if name.startswith("attack_") and (found := self.cube.found_attacks.get(self.index)):
            return found.get(name.removeprefix("attack_"), math.nan)
        if name.startswith("attack_") and name not in ("attack_name", "attack_options"):
            return self._attack_option(name)
        return self._setting(name)

    def _attack_option(self, name: str) -> Any:
        """Defaults included. It is NaN if only other attacks of the study have it."""
        option = name.removeprefix("attack_")
        if "attack_options" not in self.cube.settings or not any(
            option in each for each in self.cube.attacks.values()
        ):
            return self._setting(name)
        value = self.cube.attacks[self.attack_options].get(option)
        return math.nan if value is None else value

    def _setting(self, name: str) -> Any:
        if name not in self.cube.settings:
            raise Missing(str(unknown_name_error("setting", name, self.cube.settings)))
        return self.cube.column(f"{name}_value" if name in self.cube.tied else name)[self.index]

    @property
    def delta(self) -> float:
        return self.cube.delta

    @property
    def options(self) -> dict[str, Any]:
        """The scheme's options, defaults included."""
        return self.cube.options[self.scheme_options]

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

    def moved(self, dim: str, position: int) -> "CellView":
        """The cell that differs from this one along `dim` alone."""
        return CellView(self.cube, self.cube.moved(dim, position)[self.index])

    def position(self, dim: str) -> int:
        sizes = self.cube.sizes
        return int(np.unravel_index(self.index, tuple(sizes.values()))[list(sizes).index(dim)])

    def given_options(self, kind: str) -> list[str]:
        """The options that the config sets on this cell's `scheme` or `attack`."""
        names = sorted(self.cube.settings - {"scheme_options", "attack_options", "attack_name"})
        given = {name: self._setting(name) for name in names if name.startswith(f"{kind}_")}
        return [name.partition("_")[2] for name, value in given.items() if value == value and value != ""]

    def key(self, columns: Iterable[str]) -> list[Any]:
        return [self.cube.column(name)[self.index] for name in columns]

    def describe(self, without: Collection[str] = ()) -> str:
        """The dimensions that vary in this study, as `p = 0.9, N = 2000`."""
        dims = [dim for dim, size in self.cube.sizes.items() if size > 1 and dim not in without]
        return ", ".join(
            f"{dim} = {_in_words(value)}" for dim, value in zip(dims, self.key(dims), strict=True)
        )


def _in_words(value: object) -> str:
    if isinstance(value, float):
        return "default" if math.isnan(value) else f"{value:.12g}"
    return str(value)


def along(cells: Iterable[CellView], dim: str) -> list[list[CellView]]:
    """Groups of cells that differ only along `dim`."""
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.moved(dim, 0).index].append(cell)
    return list(groups.values())


def worst(cells: Iterable[CellView], metric: str, delta: float, statistic: Statistic = "quantile") -> Array:
    """The largest size of the statistic among these cells, followed by its resamples."""
    return np.max(
        np.abs([cell.cube.resampled(metric, delta, cell.index, statistic) for cell in cells]), axis=0
    )


def exact_band(cells: Collection[CellView], metric: str, delta: float) -> tuple[float, float]:
    """The 95% interval of the largest (1 − δ) quantile among these cells, or NaN with too few seeds."""
    sizes = [np.abs(cell.cube.values(metric)[cell.index]) for cell in cells]
    if len(sizes[0]) < seeds_needed(delta) or np.isnan(sizes).any():
        return math.nan, math.nan
    low = max(quantile_interval(each, 1 - delta, ALPHA / len(sizes))[0] for each in sizes)
    return max(low, 0.0), max(quantile_interval(each, 1 - delta)[1] for each in sizes)
