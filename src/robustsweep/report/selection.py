"""The part of a cube that a figure or a table of the config asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError, resolve_name
from robustsweep.core.status import FAILED
from robustsweep.cube.reader import Cube, is_unset


def chosen_metrics(cube: Cube, names: Sequence[str] | None) -> list[str]:
    costs = [name for name in ("seconds", "iterations") if name in cube.variables]
    known = [*cube.errors, *cube.further_metrics, *costs]
    return list(dict.fromkeys(resolve_name("metric", name, known) for name in names or cube.errors))


def chosen_schemes(cube: Cube, names: Sequence[str] | None, study: str) -> list[str]:
    """Return the labels of the named schemes, in the order named. A base name stands for all its variants."""
    names = names or list(cube.schemes)
    kept = [
        label for name in names for label, scheme in cube.schemes.items() if name in (label, scheme.base_name)
    ]
    if not kept:
        raise UserError(
            f"the study {study!r} has none of the schemes {', '.join(names)}. "
            f"Choose from: {', '.join(cube.schemes)}."
        )
    return list(dict.fromkeys(kept))


def chosen_positions(cube: Cube, cells: Mapping[str, list[Any]]) -> dict[str, list[int]]:
    """Return the positions of the values that `cells` keeps along some dimensions."""
    positions = {}
    for name, wanted in cells.items():
        present = _comparable(cube.coordinate(name)) if name in cube.sizes else []
        if absent := [value for value in _comparable(wanted) if value not in present]:
            raise UserError(f"the cube has no {name} = {absent[0]}. Run the sweep again.")
        positions[name] = [present.index(value) for value in _comparable(wanted)]
    return positions


def _comparable(values: list[Any]) -> list[Any]:
    return [None if is_unset(value) else value for value in values]


def trial_values(cube: Cube, metric: str) -> xr.Variable:
    """Return a metric with the seeds last. A failed trial is infinite, or NaN for a further metric.

    A trial that was not run is NaN.
    """
    failure = np.nan if metric in cube.further_metrics else np.inf
    values = np.where(cube.status == FAILED, failure, cube.by_cell(metric))
    return xr.Variable([*cube.sizes, "seed"], values.reshape(*cube.sizes.values(), cube.seeds))


def failure_counts(cube: Cube) -> xr.Variable:
    """Return the number of failed trials in each cell."""
    return cube.on_grid((cube.status == FAILED).sum(axis=1))


def reference_values(cube: Cube, values: xr.Variable, scheme: str | None) -> Array | None:
    """Return one scheme's `values`, repeated for every scheme, or None if no scheme is given."""
    if scheme is None:
        return None
    position = list(cube.schemes).index(resolve_name("scheme", scheme, cube.schemes))
    return np.broadcast_to(values.isel(scheme=[position]).values, values.shape)
