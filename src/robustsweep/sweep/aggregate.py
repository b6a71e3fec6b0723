"""The `aggregate` job: a study's cube from its trial files, one scheme at a time."""

import importlib.metadata
import itertools
import json
import math
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from robustsweep.errors import UserError
from robustsweep.sweep import archive
from robustsweep.sweep.receipts import publishing
from robustsweep.sweep.store import FORMAT_VERSION, Store
from robustsweep.sweep.trial import CAPPED, FAILED, traced_iterations

_SCHEME_AXIS = 3
_INTEGER_TYPES = {"status": "i1", "failure": "i4"}
_LONG_NAMES = {
    "seconds": "CPU seconds in the estimator",
    "status": "0 done, 1 stopped at its cap, 2 failed",
    "failure": "Index into the attribute failure_messages, or -1",
}


def aggregate(store: Store, order: dict[str, Any]) -> None:
    facts: dict[str, Any] = {}
    with publishing(store, order, facts) as out:
        try:
            with netCDF4.Dataset(out / "cube.nc", "w") as file:
                cube = _Cube(file, order)
                facts["schemes"] = [cube.add_scheme(number) for number in range(len(order["schemes"]))]
                facts["versions"] = cube.finish()
        except RuntimeError as error:  # how netCDF reports a full disk
            raise UserError(f"cannot write the cube ({error}). Is the disk full?") from None


def _header(path: str) -> dict[str, Any]:
    header = archive.read_header(Path(path))
    if header is None:
        raise UserError(f"{path} was damaged or deleted during this run. Run the command again.")
    return header


class _Cube:
    def __init__(self, file: netCDF4.Dataset, order: dict[str, Any]) -> None:
        self.file = file
        self.order = order
        self.dimensions = order["dimensions"]
        self.errors = dict(order["errors"])
        self.seeds = order["seeds"]
        self.cells = {key: number for number, key in enumerate(order["cells"])}
        self.messages: dict[str, int] = {}
        self.versions: dict[str, set[str]] = defaultdict(set)
        coordinates = order["coordinates"] | {"seed": ("seed", list(range(self.seeds)))}
        for name in self.dimensions:
            file.createDimension(name, len(coordinates[name][1]))
        for name, (dimension, values) in coordinates.items():
            self._add_coordinate(name, dimension, values)
        self.auxiliary = [name for name in coordinates if name not in self.dimensions]
        self.grid = [len(coordinates[name][1]) for name in self.dimensions if name not in ("scheme", "seed")]
        self._add_extra_dimensions()
        for name in [*self.errors, "seconds", "iterations", "status", "failure"]:
            self._variable(name)

    def _add_coordinate(self, name: str, dimension: str | None, values: list[Any]) -> None:
        text = any(isinstance(value, str) for value in values)
        array = np.array([("" if text else np.nan) if value is None else value for value in values])
        kind = str if text else "i1" if array.dtype == bool else array.dtype
        variable = self.file.createVariable(name, kind, [dimension] if dimension else [])
        if array.dtype == bool:
            variable.setncattr("dtype", "bool")  # xarray's convention
        array = array.astype(object if text else kind)
        variable[...] = array if dimension else array[0]

    def _variable(self, name: str, further: tuple[str, ...] = ()) -> Any:
        if name in self.file.dimensions or name in self.auxiliary:  # a fit's detail, named like a setting
            name = f"fitted_{name}"
        if name not in self.file.variables:
            dimensions = [*self.dimensions, *further]
            # Chunks follow the writes: a scheme at a time, or a cell at a time for traces and estimates.
            whole = ["seed", *further] if further else set(dimensions) - {"scheme"}
            chunks = [len(self.file.dimensions[axis]) if axis in whole else 1 for axis in dimensions]
            if further:
                chunks[_SCHEME_AXIS + 1] = max(min(self.seeds, 2**17 * self.seeds // math.prod(chunks)), 1)
            kind = _INTEGER_TYPES.get(name, "f8")
            fill = np.nan if kind == "f8" else None
            variable = self.file.createVariable(name, kind, dimensions, chunksizes=chunks, fill_value=fill)
            variable.set_var_chunk_cache(size=2**22)
            variable.long_name = (self.errors | _LONG_NAMES).get(name.removesuffix("_trace"), name)
            variable.coordinates = " ".join(self.auxiliary)
        return self.file[name]

    def _pieces(self, header: dict[str, Any]) -> Iterator[tuple[int, int, slice, slice]]:
        """For each piece that this study wants: its number, its cell's, its seeds, and its rows."""
        row = 0
        for number, (cell, start, stop) in enumerate(header["pieces"]):
            count = min(stop, self.seeds) - start
            if cell in self.cells and count > 0:
                yield number, self.cells[cell], slice(start, start + count), slice(row, row + count)
            row += stop - start

    def _extra_axes(self, name: str) -> tuple[str, ...]:
        return (
            ("iteration",)
            if name == "trace"
            else tuple(self.order["estimate_axes"][name.removeprefix("estimate_")])
        )

    def _add_extra_dimensions(self) -> None:
        sizes: dict[str, int] = defaultdict(int)
        for header in map(_header, itertools.chain(*self.order["files"])):
            for number, *_ in self._pieces(header):
                for name, shape in header["extras"][number].items():
                    for axis, size in zip(self._extra_axes(name), shape, strict=False):
                        sizes[axis] = max(sizes[axis], size)
        for axis, size in sizes.items():
            self.file.createDimension(axis, size)
        if "iteration" in sizes:
            self._add_coordinate(
                "iteration", "iteration", list(itertools.islice(traced_iterations(), sizes["iteration"]))
            )

    def add_scheme(self, scheme: int) -> dict[str, Any]:
        """Write one scheme's trials. Returns its counts, for the end of the run."""
        slabs: dict[str, Any] = defaultdict(lambda: np.full((len(self.cells), self.seeds), np.nan))
        # A trial that was stopped, then run again under a longer timeout, is in two files. The later wins.
        headers = {path: _header(path) for path in self.order["files"][scheme]}
        for path, header in sorted(headers.items(), key=lambda item: item[1]["timeout"]):
            with zipfile.ZipFile(path) as trials:
                values, failures = archive.read_array(trials, "values"), archive.read_array(trials, "failure")
                for number, cell, seeds, rows in self._pieces(header):
                    for column, name in enumerate(header["variables"]):
                        slabs[name][cell, seeds] = values[rows, column]
                    slabs["failure"][cell, seeds] = self._renumbered(failures[rows], header["messages"])
                    for name in header["extras"][number]:
                        stack = archive.read_array(trials, f"{number}/{name}")[: rows.stop - rows.start]
                        self._write_extra(name, stack, scheme, cell, seeds)
                    for library, version in header["versions"].items():
                        self.versions[library].add(version)
        if np.isnan(slabs["status"]).any():
            raise UserError("some trials have gone since this run began. Run the command again.")
        for name, slab in slabs.items():
            variable = self._variable(name)
            shaped = np.moveaxis(slab.reshape(*self.grid, self.seeds), -1, _SCHEME_AXIS)
            variable[:, :, :, scheme] = shaped.astype(variable.dtype)
        failures = slabs["failure"][slabs["status"] == FAILED].astype(int)
        return {
            "label": self.order["coordinates"]["scheme"][1][scheme],
            "trials": slabs["status"].size,
            "capped": int((slabs["status"] == CAPPED).sum()),
            "failed": failures.size,
            "message": list(self.messages)[np.bincount(failures).argmax()] if failures.size else None,
        }

    def _renumbered(self, failures: Any, messages: list[str]) -> Any:
        if not messages:
            return failures
        return [
            -1 if own < 0 else self.messages.setdefault(messages[own], len(self.messages)) for own in failures
        ]

    def _write_extra(self, name: str, stack: Any, scheme: int, cell: int, seeds: slice) -> None:
        place = [int(index) for index in np.unravel_index(cell, self.grid)]
        index = (*place[:_SCHEME_AXIS], scheme, seeds, *place[_SCHEME_AXIS:])
        axes = self._extra_axes(name)
        if name == "trace":
            padding = len(self.file.dimensions["iteration"]) - stack.shape[1]
            held = np.pad(stack, ((0, 0), (0, padding), (0, 0)), mode="edge")
            for column, error in enumerate(self.errors):
                self._variable(f"{error}_trace", axes)[index] = held[..., column]
        else:
            self._variable(name, axes)[(*index, *map(slice, stack.shape[1:]))] = stack

    def finish(self) -> dict[str, list[str]]:
        versions = {library: sorted(found) for library, found in self.versions.items()}
        own = {"robustsweep": [importlib.metadata.version("robustsweep")]}
        self.file.setncatts(
            self.order["attributes"]
            | {
                "format_version": FORMAT_VERSION,
                "versions": json.dumps(own | versions),
                "failure_messages": json.dumps(list(self.messages)),
            }
        )
        return versions
