"""A study's figures of its errors and further metrics, against each swept setting and option."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from robustsweep.report.chosen_styles import chosen_in
from robustsweep.report.design import (
    as_configured,
    error_names,
    fixed_settings,
    further_metric_names,
    is_numeric,
    swept,
)
from robustsweep.report.families import option_summaries
from robustsweep.report.gallery import CaptionedFigure
from robustsweep.report.labels import axis_name, counted, settings, uncapitalised
from robustsweep.report.layout import MOST_PANELS, Panel, columns_for, compose
from robustsweep.report.marks import failure_entry, scheme_entries
from robustsweep.report.panels import common_scale, has_curves, panel_of
from robustsweep.report.scales import NO_MEAN, is_geometric
from robustsweep.report.scheme_styles import MOST_SCHEMES, SchemeStyle, scheme_styles
from robustsweep.report.slices import Slices, choose_slices, evenly_spaced
from robustsweep.report.summaries import along_epsilon, seed_statistic, summarise, worst_over_attacks

MOST_PARTS = 4  # figures that one plot is split into, when it has too many schemes for one legend
MOST_TRACE_PANELS = 6
MOST_ROWS = 48  # of dots, in one figure's height
_FAILURES = {
    False: "A failed trial counts as an infinite error.",
    True: "Failed trials are left out, and marked by a cross.",
}

# A panel's axis, and the summary of one metric that it draws.
PanelData = tuple[str, xr.Dataset]


def metric_figures(cube: xr.Dataset) -> Iterator[CaptionedFigure]:
    """The errors share their figures, and each further metric has its own."""
    errors = summarise(cube, error_names(cube))
    yield from _along_each_axis(cube, errors, "error", "Error")
    if errors.sizes.get("attack", 1) > 1:
        yield from _worst_case_figures(cube, errors)
    if all(f"{name}_trace" in cube for name in error_names(cube)):
        yield from _trace_figures(cube)
    for name in further_metric_names(cube):
        summary = summarise(cube, [name])
        if summary["middle"].notnull().any():
            label = summary["metric"].item()
            yield from _along_each_axis(cube, summary, name, label[:1].upper() + label[1:])


def _along_each_axis(
    cube: xr.Dataset, summary: xr.Dataset, stem: str, subject: str
) -> Iterator[CaptionedFigure]:
    for axis, along in axes_of(summary):
        yield from _figures(cube, along, axis, stem, subject)
    for axis, along in option_summaries(cube, summary):
        remark = "A scheme that does not sweep this option is drawn level."
        yield from _figures(cube, along, axis, stem, subject, remark if along.attrs["level"] else "")


def _worst_case_figures(cube: xr.Dataset, errors: xr.Dataset) -> Iterator[CaptionedFigure]:
    labels = [f"Worst {uncapitalised(label)}" for label in errors["metric"].values]
    axis, along = axes_of(worst_over_attacks(errors).assign_coords(metric=labels))[0]
    remark = f"Each quantile is the largest of {errors.sizes['attack']} attacks."
    if "searches" in cube.attrs:
        remark += " A search maximises an upper quantile, so the median under its winner may be small."
    if axis == "scheme":
        remark += " In brackets, the attack with the largest 90% quantile."
    yield from _figures(cube, along, axis, "worst_error", "Worst error over attacks", remark)


def axes_of(summary: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
    """The axes that are worth a figure, the longest first, each with the summary along it."""
    numeric = [name for name in swept(summary) if is_numeric(summary[name])]
    named = [name for name in swept(summary) if name not in numeric]
    numeric.sort(key=lambda name: -summary.sizes[name])
    axes = [_p_or_epsilon(summary) if name == "p" else (name, summary) for name in numeric]
    # A category is a panel in the other figures. It gets its own figure only if those run out of panels.
    if (
        not numeric
        or math.prod(summary.sizes[name] for name in named) * summary.sizes["metric"] > MOST_PANELS
    ):
        axes += [(name, summary) for name in named]
    return axes or [("scheme", summary)]


def _p_or_epsilon(summary: xr.Dataset) -> tuple[str, xr.Dataset]:
    """The axis is p only where the config gave p, in a geometric grid or in even steps up to 1."""
    p = summary["p"].values
    crowded_at_one = is_geometric(1 - p[p < 1]) and np.diff(p).min() < 0.09 * np.ptp(p)
    if as_configured(summary, "p")[0] == "p" and (is_geometric(p) or (p[-1] == 1 and not crowded_at_one)):
        return "p", summary
    return "epsilon", along_epsilon(summary)


def summary_figure(
    panels: Sequence[Panel | None],
    columns: int,
    parts: Sequence[PanelData],
    styles: Mapping[str, SchemeStyle],
    *,
    heading: str,
    note: str = "",
    width: float | None = None,
) -> Figure:
    """The panels, with a legend of the schemes and failures in `parts`."""
    schemes = list(dict.fromkeys(name for _, part in parts for name in part["scheme"].values.tolist()))
    lines = any(has_curves(part, axis) for axis, part in parts)
    named_by_rows = all(axis == "scheme" for axis, _ in parts)
    legend = [] if named_by_rows else scheme_entries(styles, schemes, lines=lines)
    if any((part["failed"].values > 0).any() for _, part in parts):
        legend.append(failure_entry())
    return compose(panels, columns, legend, heading=heading, note=note, width=width)


def statistic_note(parts: Sequence[PanelData], seeds: Sequence[int]) -> str:
    """Says what the points and bands are, and what became of failed trials and undefined values."""
    marks = "bands" if any(has_curves(part, axis) for axis, part in parts) else "bars"
    count = f"{min(seeds):,} to " * (min(seeds) < max(seeds)) + counted(max(seeds), "seed")
    names = list(dict.fromkeys(part["statistic"].item() for _, part in parts))
    notes = ["One seed."] if max(seeds) == 1 else []
    for name in names:
        own = [part for _, part in parts if part["statistic"].item() == name]
        if max(seeds) > 1:
            labels = ", ".join(dict.fromkeys(part["metric"].item() for part in own))
            subject = f"{labels}: {name}" if len(names) > 1 else name.capitalize()
            notes.append(f"{subject} of {count}; {marks} span {seed_statistic(name).band}.")
        with_failures = (part for part in own if (part["failed"].values > 0).any())
        notes += sorted({_FAILURES[part["omits_failures"].item()] for part in with_failures})
        if name != "median" and any((part["undefined"].values > 0).any() for part in own):
            notes.append("Undefined values are left out.")
        if name.startswith("ratio") and any(part["middle"].isnull().any() for part in own):
            notes.append("No ratio is drawn to a value that is zero or infinite.")
        if name == "mean" and any(np.isinf(part["middle"].values).any() for part in own):
            notes.append(f"A point at “{NO_MEAN}” has no finite mean.")
    return " ".join(notes)


def _heading(cube: xr.Dataset, summary: xr.Dataset) -> str:
    one_family = (
        {"attack": as_configured(summary, "attack")[1][0]} if summary.sizes.get("attack") == 1 else {}
    )
    return settings(fixed_settings(cube, chief=True) | one_family)


def _trace_figures(cube: xr.Dataset) -> Iterator[CaptionedFigure]:
    """Traces are large, so only the slices to be drawn are read."""
    slices = choose_slices(cube, swept(cube["status"]), MOST_TRACE_PANELS // len(error_names(cube)))
    summary = summarise(cube.isel(slices.kept), error_names(cube), "_trace")
    # A trial's failure is known only at its end.
    summary["failed"] = summary["failed"].where(summary["iteration"] == summary["iteration"][-1], 0)
    traced = summary["middle"].notnull().any([name for name in summary.dims if name != "scheme"]).values
    if not traced.any():
        return
    remark = "A fit that has stopped keeps its last error."
    if not traced.all():
        remark += f" No trace from {', '.join(summary['scheme'].values[~traced])}."
    read = Slices({name: list(range(len(kept))) for name, kept in slices.kept.items()}, slices.total)
    yield from _figures(cube, summary.isel(scheme=traced), "iteration", "error", "Error", remark, read)


def _figures(
    cube: xr.Dataset,
    summary: xr.Dataset,
    axis: str,
    stem: str,
    subject: str,
    remark: str = "",
    slices: Slices | None = None,
) -> Iterator[CaptionedFigure]:
    """One figure, or several where one legend could not tell the schemes apart."""
    count = summary.sizes["scheme"]
    most = MOST_ROWS if axis == "scheme" else MOST_SCHEMES
    groups = np.array_split(np.arange(count), math.ceil(count / most))
    if is_thinned := len(groups) > MOST_PARTS:
        groups = [np.array(evenly_spaced(count, most))]
    curves = has_curves(summary, axis)
    shown = "epsilon" if as_configured(summary, axis)[0] == "ε" else axis
    name = f"{stem}_{'vs' if curves else 'by'}_{shown}"
    title = f"{subject} {'against' if curves else 'by'} {axis_name(shown)}"
    for number, group in enumerate(groups, start=1):
        part = summary.isel(scheme=group)
        chosen = slices or choose_slices(
            part, [each for each in swept(part) if each != axis], _room(part, axis)
        )
        notes = [remark, chosen.note]
        if part["failed"].sum() > part["failed"].isel(chosen.kept).sum():
            notes.append("Trials failed in slices that are not shown.")
        if is_thinned:
            notes.append(f"Shows {most} of {count:,} schemes, evenly spaced; the tables have all.")
        elif len(groups) > 1:
            notes.append(f"Shows schemes {group[0] + 1} to {group[-1] + 1} of {count}.")
        figure, caption = _faceted(cube, part, axis, chosen, notes)
        yield CaptionedFigure(name if number == 1 else f"{name}_{number}", title, caption, figure)


def _room(summary: xr.Dataset, axis: str) -> int:
    """How many slices a figure can hold."""
    panels = MOST_PANELS
    if not has_curves(summary, axis):
        rows = summary.sizes[axis] * (1 if axis == "scheme" else max(1, summary.sizes["scheme"] / 3))
        panels = min(panels, 2 * max(1, int(MOST_ROWS / rows)))
    return panels // summary.sizes["metric"]


def _faceted(
    cube: xr.Dataset, summary: xr.Dataset, axis: str, slices: Slices, notes: list[str]
) -> tuple[Figure, str]:
    """A figure with a panel for each metric and slice, and its caption. One metric's panels share a scale."""
    styles = scheme_styles(summary["scheme"].values.tolist(), cube["scheme"].values.tolist(), chosen_in(cube))
    by_metric: list[list[Panel | None]] = []
    parts = []
    for index, label in enumerate(summary["metric"].values.tolist()):
        titled = slices.each(summary.isel(metric=index))
        scale = common_scale(label, [part for _, part in titled])
        by_metric.append([panel_of(title, part, axis, scale, styles) for title, part in titled])
        parts += [(axis, part) for _, part in titled]
    if not has_curves(summary, axis):
        panels, columns = [panel for row in zip(*by_metric, strict=True) for panel in row], min(2, len(parts))
    elif slices.count == 1:
        panels, columns = [row[0] for row in by_metric], columns_for(len(parts))
    else:
        columns = max(2, columns_for(slices.count))
        panels = [panel for row in by_metric for panel in row + [None] * (-len(row) % columns)]
    note = " ".join(filter(None, [statistic_note(parts, [cube.sizes["seed"]]), *notes]))
    return summary_figure(panels, columns, parts, styles, heading=_heading(cube, summary), note=note), note
