"""Builds and reads the Dataset of a study's added trials."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.errors import unknown_name_error
from robustsweep.core.status import FAILED
from robustsweep.cube.added import ADDED_FILE, AddedRun, History, grid_digest
from robustsweep.cube.cells import Cell, with_winner
from robustsweep.cube.layout import as_coordinate
from robustsweep.cube.reader import Missing, load_dataset
from robustsweep.cube.schema import FORMAT_VERSION

_IN_MEMORY = "added"  # the key of a cube's `encoding` under which its added trials travel with it


class CellTrials(NamedTuple):
    """All the added trials of one cell. `values` has each variable, and `stopped`."""

    run: AddedRun  # any of the cell's
    seeds: Indices
    values: Mapping[str, Array]
    winner: Mapping[str, Any] | None  # of its search, with `attack` and `all_options`


def added_dataset(history: History, cells: Sequence[CellTrials], grid: str) -> xr.Dataset:
    """Return the Dataset that `added.nc` holds. `grid` is the `grid_digest` of the cube beside it."""
    runs = [cell.run for cell in cells]
    names = dict.fromkeys(["epsilon", "p", "N", "d", *(name for run in runs for name in run.place)])
    coordinates = {
        "scheme": np.array([run.scheme.label for run in runs], dtype=str),
        "attack": np.array([run.attack.label for run in runs], dtype=str),
        **{name: np.array(as_coordinate([run.settings[name] for run in runs])) for name in names},
    }
    variables = {
        name: np.concatenate([cell.values.get(name, np.full(len(cell.seeds), np.nan)) for cell in cells])
        for name in dict.fromkeys(name for cell in cells for name in cell.values)
    }
    indices = {
        "cell_index": np.repeat(np.arange(len(cells)), [len(cell.seeds) for cell in cells]),
        "seed": np.concatenate([np.empty(0, dtype=int), *(cell.seeds for cell in cells)]),
    }
    return xr.Dataset(
        {name: ("trial", values) for name, values in variables.items()},
        {name: ("cell", values) for name, values in coordinates.items()}
        | {name: ("trial", values) for name, values in indices.items()},
        {
            "format_version": FORMAT_VERSION,
            "grid": grid,
            "history": history.as_text(),
            "cells": json.dumps({cell.run.cell_name: cell.winner for cell in cells}),
        },
    )


class AddedTrials:
    def __init__(self, dataset: xr.Dataset) -> None:
        self.history = History.from_text(dataset.attrs["history"])
        self._values = {str(name): dataset[name].values for name in dataset.variables}
        self._winners = json.loads(dataset.attrs["cells"])
        self._numbers = {name: number for number, name in enumerate(self._winners)}

    def cell(self, run: AddedRun) -> Cell | None:
        """Return a run's trials, or None if one ran out of time or memory, which is no evidence."""
        seeds, name = self._values["seed"], run.cell_name
        is_own = self._values["cell_index"] == self._numbers[name]
        rows = np.flatnonzero(is_own & (run.start <= seeds) & (seeds < run.stop))
        if self._values["stopped"][rows].any():
            return None
        settings = dict(run.settings)
        if winner := self._winners[name]:
            settings = with_winner(settings, winner["attack"], winner["all_options"])
        return Cell(
            scheme=run.scheme,
            attack=run.attack,
            place=run.place,
            settings=settings,
            seeds=seeds[rows],
            values=partial(self._metric, rows),
            added=len(rows),
        )

    def _metric(self, rows: Indices, metric: str) -> Array:
        has_failed = self._values["status"][rows] == FAILED
        if metric not in self._values and not has_failed.all():
            raise Missing(str(unknown_name_error("metric", metric, self._values)))
        return np.where(has_failed, math.inf, self._values.get(metric, self._values["status"])[rows])


def write_added(folder: Path, added: xr.Dataset) -> None:
    added.to_netcdf(folder / ADDED_FILE, engine="netcdf4")


def with_added(
    cube: xr.Dataset, path: Path, change: Callable[[xr.Dataset], xr.Dataset] = xr.Dataset.copy
) -> xr.Dataset:
    """Attach to a cube in memory the added trials that lie beside its file, if there are any."""
    if path.with_name(ADDED_FILE).is_file():
        cube.encoding[_IN_MEMORY] = change(load_dataset(path.with_name(ADDED_FILE)))
    return cube


def added_to(cube: xr.Dataset) -> AddedTrials | None:
    """Return the added trials that are attached to a cube, unless it has since been cut or changed."""
    added = cube.encoding.get(_IN_MEMORY)
    return AddedTrials(added) if added is not None and added.attrs["grid"] == grid_digest(cube) else None
