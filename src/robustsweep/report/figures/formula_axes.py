"""Lays a summary out along a formula of the settings, so that curves can collapse onto one."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
import xarray as xr

from robustsweep.core.errors import UserError
from robustsweep.core.expressions import Expression
from robustsweep.cube.reader import Cube

# A coordinate with the formula's value at each point. Its `long_name` is the formula.
POSITION = "formula value"


def along_formula(
    cube: Cube, summary: xr.Dataset, text: str, taken: Collection[str]
) -> tuple[str, xr.Dataset]:
    """Return the dimension that the formula follows, and the summary with the coordinate `POSITION`.

    That is the dimension along which it takes the most values, apart from the `taken` ones. A point at which
    it has no finite value is left out.
    """
    formula = Expression(text, cube.settings | {"epsilon"})
    names = sorted(formula.uses)
    rows = list(zip(*map(cube.setting_column, names), strict=True))
    values = dict.fromkeys(rows, np.nan)
    for row in values:
        with suppress(UserError):
            values[row] = formula(dict(zip(names, row, strict=True)))
    position = cube.on_grid(np.array([values[row] for row in rows], dtype=float))
    for dim in cube.sizes:
        if position.equals(position.isel({dim: [0] * cube.sizes[dim]})):
            position = position.isel({dim: 0})
    points = {
        str(dim): int(((summary["trials"] > 0) & position.notnull()).sum(dim).max())
        for dim in position.dims
        if dim not in taken
    }
    if not any(points.values()):
        raise UserError(f"the axis {text} varies with no setting that is left for it. Name another axis.")
    return max(points, key=points.__getitem__), summary.assign_coords(
        {POSITION: (position.dims, position.values, {"long_name": text})}
    )


def positions(part: xr.Dataset, rows: str, axis: str) -> np.ndarray:
    """Return the formula's value at each point of a panel, with shape (`rows`, `axis`)."""
    return (
        part[POSITION]
        .broadcast_like(part["middle"])
        .transpose(rows, axis, ...)
        .values.reshape(part.sizes[rows], -1)
    )
