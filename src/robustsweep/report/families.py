"""Turns labels such as `gd_median[batch_size=5]` back into a family and an axis to plot against."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import xarray as xr

from robustsweep.report.labels import family_of


def option_summaries(cube: xr.Dataset, summary: xr.Dataset) -> Iterator[tuple[str, xr.Dataset]]:
    """For each numeric option that some scheme or attack sweeps: its name, and the summary along it."""
    for owner in ("scheme", "attack"):
        for name, values in cube.coords.items():
            if str(name).startswith(f"{owner}_") and values.dims == (owner,) and values.dtype.kind in "iuf":
                along = _along_option(summary, owner, str(name), values.values)
                if along is not None:
                    yield str(name), along


def _along_option(summary: xr.Dataset, owner: str, axis: str, values: np.ndarray) -> xr.Dataset | None:
    labels = [str(label) for label in summary[owner].values]
    members: dict[str, dict[float, int]] = defaultdict(dict)
    for index, (label, value) in enumerate(zip(labels, values, strict=True)):
        if np.isfinite(value):
            members[family_of(label, axis.removeprefix(f"{owner}_"))][float(value)] = index
    families = {name: each for name, each in members.items() if len(each) > 1}
    if not families:
        return None
    grid = sorted({value for each in families.values() for value in each})
    # Each row holds, for each value, the label measured there, or −1.
    rows = [(name, [each.get(value, -1) for value in grid]) for name, each in families.items()]
    in_a_family = {index for each in families.values() for index in each.values()}
    level = [index for index in range(len(labels)) if index not in in_a_family and owner == "scheme"]
    rows += [(labels[i] + " (fixed)" * (labels[i] in families), [i] * len(grid)) for i in level]
    positions = xr.DataArray([row for _, row in rows], dims=("family", axis))
    along = summary.drop_vars(owner).isel({owner: positions}).where(positions >= 0).rename(family=owner)
    along = along.assign_coords({owner: [name for name, _ in rows], axis: grid})
    return along.assign_attrs(summary.attrs, level=[name for name, _ in rows[len(families) :]])
