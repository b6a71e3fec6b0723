"""Writes a cube with netCDF4 itself, a part at a time, so that memory does not grow with the study."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import netCDF4
import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.trial import traced_iterations
from robustsweep.sweep.store.job_specs import CubeLayout

FORMAT_VERSION = 1

_SCHEME_AXIS = 3
_INTEGER_TYPES = {"status": "i1", "failure": "i4"}
_LONG_NAMES = {
    "seconds": "CPU seconds in the estimator",
    "status": "0 done, 1 stopped at its cap, 2 failed",
    "failure": "Index into the attribute failure_messages, or -1",
}

Shapes = Sequence[tuple[int, Sequence[int]]]  # of one array: cells' numbers, and its shape in each


class CubeFile:
    def __init__(self, file: netCDF4.Dataset, layout: CubeLayout, metrics: Sequence[str]) -> None:
        self.file, self.layout = file, layout
        self.labels = {name: _as_label(name) for name in metrics} | layout.labels | _LONG_NAMES
        self.seeds = len(range(*layout.seeds))
        coordinates = layout.coordinates | {"seed": (["seed"], list(range(*layout.seeds)))}
        for name in layout.dimensions:
            file.createDimension(name, len(coordinates[name][1]))
        for name, (dimensions, values) in coordinates.items():
            self._add_coordinate(name, dimensions, values)
        self.auxiliary = [name for name in coordinates if name not in layout.dimensions]
        self.grid = [
            len(coordinates[name][1]) for name in layout.dimensions if name not in ("scheme", "seed")
        ]
        self.array_axes: dict[str, list[str]] = {}

    def _add_coordinate(self, name: str, dimensions: list[str], values: list[Any]) -> None:
        text = any(isinstance(value, str) for value in values)
        array = np.array([("" if text else np.nan) if value is None else value for value in values])
        kind = str if text else "i1" if array.dtype == bool else array.dtype
        variable = self.file.createVariable(name, kind, dimensions)
        if array.dtype == bool:
            variable.setncattr("dtype", "bool")  # xarray's convention
        array = array.astype(object if text else kind)
        variable[...] = array.reshape(variable.shape) if dimensions else array[0]

    def add_array_dimensions(self, shapes: Mapping[str, Shapes]) -> None:
        """For the traces, estimates and truths. Each dimension is as long as its longest use."""
        lengths: dict[str, int] = {}
        for name, found in shapes.items():
            self.array_axes[name] = axes = self._axes(name, found)
            for _, shape in found:
                for axis, size in itertools.zip_longest(axes, shape, fillvalue=1):
                    lengths[str(axis)] = max(lengths.get(str(axis), 1), size)
        for axis, length in lengths.items():
            self.file.createDimension(axis, length)
        if "iteration" in lengths:
            iterations = list(itertools.islice(traced_iterations(), lengths["iteration"]))
            self._add_coordinate("iteration", ["iteration"], iterations)

    def _axes(self, name: str, found: Shapes) -> list[str]:
        """As the model names them, or else by their length, so that an estimate lines up with the truth."""
        kind, _, part = name.partition("/")
        rank = max(len(shape) for _, shape in found)
        if kind == "trace":
            return ["iteration"]
        axes = list(self.layout.part_axes.get(part, ()))
        for place in range(len(axes), rank):
            lengths = [(self.layout.sizes[cell], [*shape, *[1] * rank][place]) for cell, shape in found]
            if all(length == d for (_, d), length in lengths):
                axis = "coordinate"
            elif all(length == N for (N, _), length in lengths):
                axis = "row"
            else:
                axis = f"{_variable_name(name)}_axis"
            numbered = (f"{axis}_{number}" for number in itertools.count(2))
            taken = {*axes, *self.layout.coordinates, *self.labels}
            axes.append(next(each for each in itertools.chain([axis], numbered) if each not in taken))
        return axes

    def variable(self, name: str, dimensions: Sequence[str] = (), whole: Sequence[str] = ()) -> Any:
        """By default over the cube's own dimensions. Chunks follow the writes, and span the `whole` axes."""
        dimensions = dimensions or self.layout.dimensions
        while name in self.file.dimensions or name in self.auxiliary or self._has_other(name, dimensions):
            name = f"fitted_{name}"  # a fit's detail that is named like a setting
        if name not in self.file.variables:
            spanned = whole or set(dimensions) - {"scheme"}
            chunks = [len(self.file.dimensions[axis]) if axis in spanned else 1 for axis in dimensions]
            if whole:
                seeds = max(min(self.seeds, 2**17 * self.seeds // math.prod(chunks)), 1)
                chunks[dimensions.index("seed")] = seeds
            kind = _INTEGER_TYPES.get(name, "f8")
            fill = np.nan if kind == "f8" else None
            variable = self.file.createVariable(name, kind, dimensions, chunksizes=chunks, fill_value=fill)
            variable.set_var_chunk_cache(size=2**22)
            variable.set_auto_mask(False)
            variable.long_name = self.labels.get(name.removesuffix("_trace"), name)
            along = (each for each in self.auxiliary if set(self.file[each].dimensions) <= set(dimensions))
            variable.coordinates = " ".join(along)
        return self.file.variables[name]

    def _has_other(self, name: str, dimensions: Sequence[str]) -> bool:
        return name in self.file.variables and self.file[name].dimensions != tuple(dimensions)

    def write_values(self, name: str, scheme: int, values: Array) -> None:
        """`values` has shape (cells, seeds)."""
        variable = self.variable(name)
        shaped = np.moveaxis(values.reshape(*self.grid, self.seeds), -1, _SCHEME_AXIS)
        variable[:, :, :, scheme] = shaped.astype(variable.dtype)

    def write_array(self, name: str, scheme: int, cell: int, seeds: slice, stack: Array) -> None:
        axes, kind = self.array_axes[name], name.partition("/")[0]
        stack = stack.reshape(stack.shape + (1,) * (1 + len(axes) - stack.ndim))
        if kind == "trace":
            padding = len(self.file.dimensions["iteration"]) - np.size(stack, axis=1)
            stack = np.pad(stack, ((0, 0), (0, padding)), mode="edge")
        place = [int(index) for index in np.unravel_index(cell, self.grid)]
        is_shared = kind == "truth"  # by all schemes
        dimensions = [each for each in self.layout.dimensions if not (is_shared and each == "scheme")]
        index: tuple[Any, ...] = (
            *place[:_SCHEME_AXIS],
            *[scheme] * (not is_shared),
            seeds,
            *place[_SCHEME_AXIS:],
        )
        index += tuple(slice(length) for length in stack.shape[1:])
        variable = self.variable(_variable_name(name), [*dimensions, *axes], ["seed", *axes])
        # A trial that was stopped has no truth, but another scheme's may.
        variable[index] = np.where(np.isnan(stack), variable[index], stack) if is_shared else stack


def _variable_name(array: str) -> str:
    kind, _, part = array.partition("/")
    return {"trace": f"{part}_trace", "truth": f"true_{part}"}.get(kind, f"estimate_{part}".removesuffix("_"))


def _as_label(name: str) -> str:
    return name[0].upper() + name[1:].replace("_", " ")
