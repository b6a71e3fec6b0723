"""The part of a cube that a figure or a table of the config asks for."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from robustsweep.core.errors import UserError, resolve_name
from robustsweep.core.status import FAILED
from robustsweep.report.design import error_names, further_metric_names


def chosen_metrics(cube: xr.Dataset, names: Sequence[str] | None) -> list[str]:
    known = [*error_names(cube), *further_metric_names(cube), "seconds", "iterations"]
    return list(dict.fromkeys(resolve_name("metric", name, known) for name in names or error_names(cube)))


def chosen_schemes(cube: xr.Dataset, names: Sequence[str] | None, study: str) -> list[str]:
    """A name stands for all its variants too."""
    labels = cube["scheme"].values.tolist()
    kept = [label for each in names or labels for label in labels if each in (label, label.partition("[")[0])]
    if not kept:
        raise UserError(
            f"the study {study!r} has none of the schemes {', '.join(names or ())}. "
            f"Choose from: {', '.join(labels)}."
        )
    return list(dict.fromkeys(kept))


def chosen_cells(cube: xr.Dataset, cells: Mapping[str, list[Any]]) -> xr.Dataset:
    """`cells` holds the values to keep along some dimensions, as the cube spells them."""
    positions = {}
    for name, wanted in cells.items():
        # An unset value is NaN in the cube.
        present = (
            [None if each != each else each for each in cube[name].values.tolist()]
            if name in cube.dims
            else []
        )
        if absent := [value for value in wanted if value not in present]:
            raise UserError(f"the cube has no {name} = {absent[0]}. Run the sweep again.")
        positions[name] = [present.index(value) for value in wanted]
    return cube.isel(positions)


def trial_values(cube: xr.Dataset, metric: str) -> xr.DataArray:
    """With the seeds last. A failed trial is infinite, but leaves a metric such as coverage undefined."""
    failure = np.nan if metric in further_metric_names(cube) else np.inf
    values = cube[metric].variable.where(cube["status"].variable != FAILED, failure).transpose(..., "seed")
    return xr.DataArray(values, {name: cube[name].variable for name in values.dims})


def reference_values(values: xr.DataArray, scheme: str | None) -> Any:
    """That scheme's values, repeated for each scheme. None without one."""
    if scheme is None:
        return None
    position = (
        values["scheme"]
        .values.tolist()
        .index(resolve_name("scheme", scheme, values["scheme"].values.tolist()))
    )
    return np.broadcast_to(values.isel(scheme=[position]).values, values.shape)
