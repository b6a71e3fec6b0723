"""The one writer of cubes. It uses netCDF4 itself, a part at a time, so that its memory stays small."""

import importlib.metadata
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.core.options import format_value
from robustsweep.core.status import TRIAL_VARIABLES
from robustsweep.core.trial import traced_iterations
from robustsweep.cube.layout import Coordinates, CubeLayout
from robustsweep.cube.records import AttackRecord, FoundAttack, SchemeRecord
from robustsweep.cube.schema import (
    FORMAT_VERSION,
    LEADING_DIMENSIONS,
    OWN_SEED,
    option_coordinate,
    trace_variable,
)
from robustsweep.cube.searches import as_attribute

_SCHEME_AXIS = LEADING_DIMENSIONS.index("scheme")
_INTEGER_TYPES = {"status": "i1", "failure": "i4"}
_LONG_NAMES = {
    "seconds": "CPU seconds in the estimator",
    "status": "0 done, 1 stopped at its cap, 2 failed, 3 not run",
    "failure": "Index into the attribute failure_messages, or -1",
}

# For one array, the number of each cell that has it, with its shape there.
Shapes = Sequence[tuple[int, Sequence[int]]]


@contextmanager
def writing_cube(path: Path, layout: CubeLayout) -> Iterator["CubeWriter"]:
    """Create a cube with its coordinates. Call `declare`, then write the trials, then call `finish`."""
    try:
        with netCDF4.Dataset(path, "w") as file:
            yield CubeWriter(file, layout)
    except RuntimeError as error:  # how netCDF reports a full disk
        raise UserError(f"cannot write the cube ({error}). Is the disk full?") from None


class CubeWriter:
    """Writes trials by scheme and cell. Here a cell is a point of the grid, in C order over `layout.axes`.

    An array is named as a trial names it: `trace/<error>`, `truth/<part>` or `estimate/<part>`.
    """

    def __init__(self, file: netCDF4.Dataset, layout: CubeLayout) -> None:
        self.file, self.layout = file, layout
        self.seeds = len(range(*layout.seeds))
        self.coordinates = _coordinates(layout)
        for name in layout.dimensions:
            file.createDimension(name, len(self.coordinates[name][1]))
        for name, (dimensions, values) in self.coordinates.items():
            self._add_coordinate(name, dimensions, values)
        self.auxiliary = [name for name in self.coordinates if name not in layout.dimensions]
        self.grid = [len(self.coordinates[name][1]) for name in layout.axes]
        self.array_axes: dict[str, list[str]] = {}
        self.long_names: dict[str, str] = {}

    def declare(
        self,
        errors: Sequence[str],
        metrics: Sequence[str],
        arrays: Mapping[str, Shapes],
        others: Sequence[str] = TRIAL_VARIABLES,
    ) -> None:
        """Create the variables of the errors, the further metrics and `others`, and the arrays' axes."""
        defaults = {name: name[0].upper() + name[1:].replace("_", " ") for name in [*errors, *metrics]}
        self.long_names = defaults | self.layout.long_names | _LONG_NAMES
        self.long_names |= {trace_variable(name): self.long_names[name] for name in errors}
        self.file.setncatts({"errors": json.dumps(list(errors)), "metrics": json.dumps(list(metrics))})
        self._add_array_dimensions(arrays)
        for name in [*errors, *metrics, *others]:
            self._variable(name)

    def finish(
        self,
        *,
        versions: Mapping[str, list[str]],
        failure_messages: Iterable[str],
        memory_failures: Iterable[int],
        warnings: Iterable[str],
        reads: Mapping[str, Any],
        searches: Sequence[FoundAttack],
    ) -> None:
        """Write the attributes. `reads` holds the digests of what the trials read, for `fingerprints`."""
        layout = self.layout
        labels = {
            "scheme": {each.label: [each.base_name, each.shown] for each in layout.schemes},
            "attack": {each.label: [each.base_name, each.shown] for each in layout.attacks},
            "epsilon": layout.epsilon_labels,
        }
        self.file.setncatts(
            {
                "format_version": FORMAT_VERSION,
                "study": layout.study,
                "model": layout.model,
                "config": json.dumps(layout.config, sort_keys=True),
                "labels": json.dumps(labels),
                "fingerprints": json.dumps(dict(sorted(layout.fingerprints.items())) | dict(reads)),
                "versions": json.dumps(
                    {"robustsweep": [importlib.metadata.version("robustsweep")], **versions}
                ),
                "notes": json.dumps([*layout.notes, *warnings]),
                "failure_messages": json.dumps(list(failure_messages)),
                "memory_failures": json.dumps(sorted(memory_failures)),
            }
        )
        if layout.absent:
            self.file.setncattr("absent", json.dumps(layout.absent))
        if searches:
            self.file.setncattr("searches", as_attribute(searches))

    def _add_coordinate(self, name: str, dimensions: list[str], values: list[Any]) -> None:
        text = any(isinstance(value, str) for value in values)
        array = np.array([("" if text else np.nan) if value is None else value for value in values])
        kind = str if text else "i1" if array.dtype == bool else array.dtype
        variable = self.file.createVariable(name, kind, dimensions)
        if array.dtype == bool:
            variable.setncattr("dtype", "bool")  # xarray's convention
        array = array.astype(object if text else kind)
        variable[...] = array.reshape(variable.shape) if dimensions else array[0]

    def _add_array_dimensions(self, shapes: Mapping[str, Shapes]) -> None:
        """Create the dimensions of the traces, estimates and truths, each as long as its longest use."""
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
        """Name an array's axes as the model does, or else by length, so that estimate and truth line up."""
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
            taken = {*axes, *self.coordinates, *self.long_names}
            axes.append(next(each for each in itertools.chain([axis], numbered) if each not in taken))
        return axes

    def _variable(self, name: str, dimensions: Sequence[str] = (), whole: Sequence[str] = ()) -> Any:
        """Return a variable, which is created on first use, by default over the cube's own dimensions.

        Its chunks follow the writes, and span the `whole` axes.
        """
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
            variable.long_name = self.long_names.get(name, name)
            along = (each for each in self.auxiliary if set(self.file[each].dimensions) <= set(dimensions))
            variable.coordinates = " ".join(along)
        return self.file.variables[name]

    def _has_other(self, name: str, dimensions: Sequence[str]) -> bool:
        return name in self.file.variables and self.file[name].dimensions != tuple(dimensions)

    def write_values(self, name: str, scheme: int, values: Array) -> None:
        """Write one scheme's values of a variable, given with shape (cells, seeds)."""
        variable = self._variable(name)
        shaped = np.moveaxis(values.reshape(*self.grid, self.seeds), -1, _SCHEME_AXIS)
        variable[:, :, :, scheme] = shaped.astype(variable.dtype)

    def write_own_seeds(self, seeds: Array) -> None:
        """Write the seed that all schemes have at each position, given with shape (cells, seeds)."""
        variable = self._variable(OWN_SEED, [each for each in self.layout.dimensions if each != "scheme"])
        variable[...] = np.moveaxis(seeds.reshape(*self.grid, self.seeds), -1, _SCHEME_AXIS)

    def write_array(self, name: str, scheme: int, cell: int, seeds: slice, stack: Array) -> None:
        """Write an array of some trials of one scheme and cell. `stack` has a row for each seed."""
        axes, kind = self.array_axes[name], name.partition("/")[0]
        stack = stack.reshape(stack.shape + (1,) * (1 + len(axes) - stack.ndim))
        if kind == "trace":
            padding = len(self.file.dimensions["iteration"]) - np.size(stack, axis=1)
            stack = np.pad(stack, ((0, 0), (0, padding)), mode="edge")
        place = [int(index) for index in np.unravel_index(cell, self.grid)]
        is_shared = kind == "truth"  # by all schemes
        dimensions = [each for each in self.layout.dimensions if not (is_shared and each == "scheme")]
        trials = [seeds] if is_shared else [scheme, seeds]
        index: tuple[Any, ...] = (*place[:_SCHEME_AXIS], *trials, *place[_SCHEME_AXIS:])
        index += tuple(slice(length) for length in stack.shape[1:])
        variable = self._variable(_variable_name(name), [*dimensions, *axes], ["seed", *axes])
        # A trial that was stopped has no truth, but another scheme's may.
        variable[index] = np.where(np.isnan(stack), variable[index], stack) if is_shared else stack


def _variable_name(array: str) -> str:
    kind, _, part = array.partition("/")
    if kind == "trace":
        return trace_variable(part)
    if kind == "truth":
        return f"true_{part}"
    return f"estimate_{part}" if part else "estimate"


def _coordinates(layout: CubeLayout) -> Coordinates:
    schemes, attacks = layout.schemes, layout.attacks
    along_scheme = {
        **_option_columns("scheme", schemes),
        "scheme": [scheme.label for scheme in schemes],
        "estimator": [scheme.estimator for scheme in schemes],
        "oracle": [scheme.oracle for scheme in schemes],
        "told_clean_fraction": [scheme.told_clean_fraction for scheme in schemes],
    }
    along_attack = {
        **_option_columns("attack", attacks),
        "attack": [attack.label for attack in attacks],
        "attack_name": [attack.base_name for attack in attacks],
    }
    attack_axis = ["attack"] if "attack" in layout.axes else []
    return {
        **layout.setting_coordinates(),
        **{name: (["scheme"], values) for name, values in along_scheme.items()},
        **{name: (attack_axis, values) for name, values in along_attack.items()},
        "seed": (["seed"], layout.seed_labels or list(range(*layout.seeds))),
    }


def _option_columns(owner: str, records: Sequence[SchemeRecord | AttackRecord]) -> dict[str, list[Any]]:
    """Return a column for each option that the config sets, and one with all options as JSON."""
    columns: dict[str, list[Any]] = {}
    for option in sorted({option for record in records for option in record.given}):
        values = [record.given.get(option) for record in records]
        is_numeric = all(value is None or type(value) in (int, float) for value in values)
        if is_numeric:
            column: list[Any] = [None if value is None else float(value) for value in values]
        else:
            column = ["" if value is None else format_value(value) for value in values]
        columns[option_coordinate(owner, option)] = column
    return columns | {f"{owner}_options": [json.dumps(record.options, sort_keys=True) for record in records]}
