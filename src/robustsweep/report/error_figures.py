"""A study's figures of error: against each setting and option, at the worst attack, and by iteration."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from robustsweep.report.families import option_spreads
from robustsweep.report.labels import axis_name, counted, settings
from robustsweep.report.looks import MOST_SCHEMES, looks
from robustsweep.report.marks import failure_key, scheme_keys
from robustsweep.report.panels import common_scale, has_curves, panel_of
from robustsweep.report.scales import is_geometric
from robustsweep.report.sheet import MOST_PANELS, Panel, Plate, columns_for, compose
from robustsweep.report.slices import Slices, choose_slices
from robustsweep.report.spread import (
    chief_settings,
    error_labels,
    error_spread,
    is_numeric,
    swept,
    with_epsilon,
    worst_over_attacks,
)

MOST_PARTS = 4  # figures that one plot is split into, when it has too many schemes for one legend
MOST_TRACE_PANELS = 6
MOST_ROWS = 48  # of dots, in one figure's height


def error_plates(cube: xr.Dataset) -> Iterator[Plate]:
    spread = error_spread(cube)
    for axis, along in axes_of(spread):
        yield from _plates(cube, along, axis, "error", "Error")
    for axis, along in option_spreads(cube, spread):
        remark = "A scheme that does not sweep this option is drawn level."
        yield from _plates(cube, along, axis, "error", "Error", remark if along.attrs["level"] else "")
    if spread.sizes.get("attack", 1) > 1:
        labels = [f"Worst {label[0].lower()}{label[1:]}" for label in spread["metric"].values]
        worst = worst_over_attacks(spread).assign_coords(metric=labels)
        axis, along = axes_of(worst)[0]
        remark = f"Each quantile is the largest of {spread.sizes['attack']} attacks."
        if axis == "scheme":
            remark += " In brackets, the attack with the largest 90% quantile."
        yield from _plates(cube, along, axis, "worst_error", "Worst error over attacks", remark)
    if all(f"{name}_trace" in cube for name in error_labels(cube)):
        yield from _trace_plates(cube)


def axes_of(spread: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
    """The axes that are worth a figure, the most telling first, each with the spread along it."""
    numeric = [name for name in swept(spread) if is_numeric(spread[name])]
    named = [name for name in swept(spread) if name not in numeric]
    numeric.sort(key=lambda name: -spread.sizes[name])
    axes = [_share_axis(spread) if name == "p" else (name, spread) for name in numeric]
    # Categories are the panels of the other figures, and need their own only where those have no room.
    if not numeric or math.prod(spread.sizes[name] for name in named) * spread.sizes["metric"] > MOST_PANELS:
        axes += [(name, spread) for name in named]
    return axes or [("scheme", spread)]


def _share_axis(spread: xr.Dataset) -> tuple[str, xr.Dataset]:
    """A grid that steps up to p = 1 is read against p. Others, which stop short or crowd there, against ε."""
    p = spread["p"].values
    crowded = is_geometric(1 - p[p < 1]) and np.diff(p).min() < 0.09 * np.ptp(p)
    if is_geometric(p) or (p[-1] == 1 and not crowded):
        return "p", spread
    return "epsilon", with_epsilon(spread)


def spread_figure(
    panels: Sequence[Panel | None],
    columns: int,
    parts: Sequence[tuple[str, xr.Dataset]],
    seeds: Sequence[int],
    *,
    heading: str,
    note: str = "",
) -> Figure:
    """The panels with their legend and note. `parts` holds the axis and the spread behind each."""
    schemes = list(dict.fromkeys(name for _, part in parts for name in part["scheme"].values.tolist()))
    lines = any(has_curves(part, axis) for axis, part in parts)
    named_by_rows = all(axis == "scheme" for axis, _ in parts)
    legend = [] if named_by_rows else scheme_keys(looks(schemes), schemes, lines=lines)
    notes = [statistic_note(seeds, "bands" if lines else "bars"), note]
    if any((part["failed"].values > 0).any() for _, part in parts):
        legend.append(failure_key("trials failed"))
        notes.insert(1, "A failed trial counts as an infinite error.")
    return compose(panels, columns, legend, heading=heading, note=" ".join(filter(None, notes)))


def statistic_note(seeds: Sequence[int], marks: str) -> str:
    if max(seeds) == 1:
        return "One seed."
    count = f"{min(seeds):,} to " * (min(seeds) < max(seeds)) + counted(max(seeds), "seed")
    return f"Median of {count}; {marks} span the 10% to 90% quantiles."


def _heading(cube: xr.Dataset, spread: xr.Dataset) -> str:
    one_family = {"attack": spread["attack"].item()} if spread.sizes.get("attack") == 1 else {}
    return settings(chief_settings(cube) | one_family)


def _trace_plates(cube: xr.Dataset) -> Iterator[Plate]:
    """Traces are large, so only the slices to be drawn are read."""
    slices = choose_slices(cube, swept(cube["status"]), MOST_TRACE_PANELS // len(error_labels(cube)))
    spread = error_spread(cube.isel(slices.kept), "_trace")
    # A trial's failure is known only at its end.
    spread["failed"] = spread["failed"].where(spread["iteration"] == spread["iteration"][-1], 0)
    traced = spread["median"].notnull().any([name for name in spread.dims if name != "scheme"]).values
    if not traced.any():
        return
    remark = "A fit that has stopped keeps its last error."
    if not traced.all():
        remark += f" No trace from {', '.join(spread['scheme'].values[~traced])}."
    read = Slices({name: list(range(len(kept))) for name, kept in slices.kept.items()}, slices.total)
    yield from _plates(cube, spread.isel(scheme=traced), "iteration", "error", "Error", remark, read)


def _plates(
    cube: xr.Dataset,
    spread: xr.Dataset,
    axis: str,
    stem: str,
    subject: str,
    remark: str = "",
    slices: Slices | None = None,
) -> Iterator[Plate]:
    """One figure, or several where one legend could not tell the schemes apart."""
    count = spread.sizes["scheme"]
    groups = np.array_split(
        np.arange(count), math.ceil(count / (MOST_ROWS if axis == "scheme" else MOST_SCHEMES))
    )
    curves = has_curves(spread, axis)
    name = f"{stem}_{'vs' if curves else 'by'}_{axis}"
    title = f"{subject} {'against' if curves else 'by'} {axis_name(axis)}"
    for number, group in enumerate(groups[:MOST_PARTS], start=1):
        part = spread.isel(scheme=group)
        chosen = slices or choose_slices(
            part, [each for each in swept(part) if each != axis], _room(part, axis)
        )
        notes = [remark, chosen.note]
        if part["failed"].sum() > part["failed"].isel(chosen.kept).sum():
            notes.append("Trials failed in slices that are not shown.")
        if len(groups) > 1:
            notes.append(f"Shows schemes {group[0] + 1} to {group[-1] + 1} of {count}.")
        note = " ".join(filter(None, notes))
        figure = _faceted(cube, part, axis, chosen, note)
        caption = f"{statistic_note([cube.sizes['seed']], 'bands' if curves else 'bars')} {note}".strip()
        yield Plate(name if number == 1 else f"{name}_{number}", title, caption, figure)


def _room(spread: xr.Dataset, axis: str) -> int:
    """How many slices a figure can hold."""
    panels = MOST_PANELS
    if not has_curves(spread, axis):
        rows = spread.sizes[axis] * (1 if axis == "scheme" else max(1, spread.sizes["scheme"] / 3))
        panels = min(panels, 2 * max(1, int(MOST_ROWS / rows)))
    return panels // spread.sizes["metric"]


def _faceted(cube: xr.Dataset, spread: xr.Dataset, axis: str, slices: Slices, note: str) -> Figure:
    """A panel for each error and slice. The panels of one error share its scale."""
    scheme_looks = looks(spread["scheme"].values.tolist())
    by_error: list[list[Panel | None]] = []
    parts = []
    for index, label in enumerate(spread["metric"].values.tolist()):
        titled = slices.each(spread.isel(metric=index))
        scale = common_scale(label, [part for _, part in titled])
        by_error.append([panel_of(title, part, axis, scale, scheme_looks) for title, part in titled])
        parts += [(axis, part) for _, part in titled]
    if not has_curves(spread, axis):
        panels, columns = [panel for row in zip(*by_error, strict=True) for panel in row], min(2, len(parts))
    elif slices.count == 1:
        panels, columns = [row[0] for row in by_error], columns_for(len(parts))
    else:
        columns = max(2, columns_for(slices.count))
        panels = [panel for row in by_error for panel in row + [None] * (-len(row) % columns)]
    return spread_figure(
        panels, columns, parts, [cube.sizes["seed"]], heading=_heading(cube, spread), note=note
    )
