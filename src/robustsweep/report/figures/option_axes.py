"""Lays a summary out along an option that a scheme or an attack sweeps."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import xarray as xr

from robustsweep.cube.reader import Cube
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.cube.schema import OWNERS


class OptionAxis(NamedTuple):
    """A summary in which the variants that differ only in one option have become one curve."""

    axis: str  # the option's coordinate, which is now a dimension
    summary: xr.Dataset
    has_level_curves: bool  # for schemes that do not sweep the option


def option_axes(cube: Cube, summary: xr.Dataset) -> Iterator[OptionAxis]:
    """Yield an axis for each numeric option that the summary's schemes or attacks sweep."""
    for owner in OWNERS:
        for axis, option in cube.option_coordinates(owner).items():
            is_swept = cube.dataset.variables[axis].dims == (owner,) and owner in summary.dims
            if is_swept and (along := _along_option(cube, summary, owner, axis, option)):
                yield along


def _along_option(cube: Cube, summary: xr.Dataset, owner: str, axis: str, option: str) -> OptionAxis | None:
    records: Mapping[str, SchemeRecord | AttackRecord] = cube.schemes if owner == "scheme" else cube.attacks
    labels = summary[owner].values.tolist()
    members: dict[str, dict[float, int]] = defaultdict(dict)
    for index, label in enumerate(labels):
        if type(value := records[label].given.get(option)) in (int, float):
            members[records[label].label_without(option)][float(value or 0)] = index
    families = {name: each for name, each in members.items() if len(each) > 1}
    if not families:
        return None
    grid = sorted({value for each in families.values() for value in each})
    # A row holds, for each value of the option, the position of the variant that has it, or −1.
    rows = [(name, [each.get(value, -1) for value in grid]) for name, each in families.items()]
    in_a_family = {index for each in families.values() for index in each.values()}
    if owner == "scheme":
        for index, label in enumerate(labels):
            if index not in in_a_family:
                rows.append((f"{label} (fixed)" if label in families else label, [index] * len(grid)))
    positions = xr.DataArray([row for _, row in rows], dims=("family", axis))
    along = summary.drop_vars(owner).isel({owner: positions}).where(positions >= 0).rename(family=owner)
    along = along.assign_coords({owner: [name for name, _ in rows], axis: grid})
    return OptionAxis(axis, along, has_level_curves=len(rows) > len(families))
