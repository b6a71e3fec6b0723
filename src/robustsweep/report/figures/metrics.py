"""A study's figures of its errors and further metrics, against each swept setting and option."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from robustsweep.cube.schema import trace_variable
from robustsweep.report.figures.gallery import CaptionedFigure
from robustsweep.report.figures.layout import MOST_PANELS, Panel, columns_for, compose
from robustsweep.report.figures.marks import failure_entry, scheme_entries
from robustsweep.report.figures.option_axes import option_axes
from robustsweep.report.figures.panels import common_scale, has_curves, panel_of
from robustsweep.report.figures.scales import NO_MEAN, is_geometric
from robustsweep.report.figures.scheme_styles import MOST_SCHEMES, SchemeStyle, scheme_styles
from robustsweep.report.figures.searches import BREAKDOWN
from robustsweep.report.figures.summaries import (
    MEDIAN,
    SeedStatistic,
    along_delta,
    along_epsilon,
    summarise,
    worst_over_attacks,
)
from robustsweep.report.labels import axis_name, seed_count, settings, uncapitalised
from robustsweep.report.slices import Slices, choose_slices, evenly_spaced
from robustsweep.report.study_view import StudyView, is_numeric, swept

MOST_PARTS = 4  # figures that one plot is split into, when it has too many schemes for one legend
MOST_TRACE_PANELS = 6
MOST_ROWS = 48  # of dots, in one figure's height
_FAILURES = {
    False: "A failed trial counts as an infinite error.",
    True: "Failed trials are left out, and marked by a cross.",
}

# A panel's axis, and the summary of one metric that it draws.
PanelData = tuple[str, xr.Dataset]


def metric_figures(study: StudyView) -> Iterator[CaptionedFigure]:
    """Yield the default figures. The errors share theirs, and each further metric has its own."""
    cube = study.cube
    errors = summarise(study, cube.errors)
    for figure in _along_each_axis(study, errors, "error", "Error"):
        yield replace(figure, shows_errors=True)
    if errors.sizes.get("attack", 1) > 1 and cube.ranked_errors:
        yield from _worst_case_figures(
            study, errors.isel(metric=list(map(cube.errors.index, cube.ranked_errors)))
        )
    if all(trace_variable(name) in cube.dataset for name in cube.errors):
        yield from _trace_figures(study)
    for name in cube.further_metrics:
        summary = summarise(study, [name])
        if summary["middle"].notnull().any():
            label = summary["metric"].item()
            yield from _along_each_axis(study, summary, name, label[:1].upper() + label[1:])


def _along_each_axis(
    study: StudyView, summary: xr.Dataset, stem: str, subject: str
) -> Iterator[CaptionedFigure]:
    for axis, along in axes_of(study, summary):
        if axis == "delta" and summary["statistic"].values[0] == MEDIAN:
            remark = "A quantile is drawn only with 2/δ seeds."
            quantiles = along_delta(study, study.cube.errors)
            if quantiles["middle"].notnull().any():
                yield from _figures(study, quantiles, "log_inverse_delta", stem, subject, remark)
        else:
            yield from _figures(study, along, axis, stem, subject)
    for axis, along, has_level_curves in option_axes(study.cube, summary):
        remark = "A scheme that does not sweep this option is drawn level." if has_level_curves else ""
        yield from _figures(study, along, axis, stem, subject, remark)


def _worst_case_figures(study: StudyView, errors: xr.Dataset) -> Iterator[CaptionedFigure]:
    labels = [f"Worst {uncapitalised(label)}" for label in errors["metric"].values]
    axis, along = axes_of(study, worst_over_attacks(errors).assign_coords(metric=labels))[0]
    remark = f"Each quantile is the largest of {errors.sizes['attack']} attacks."
    if study.cube.searches:
        remark += " A search maximises an upper quantile, so the median under its winner may be small."
    if axis == "scheme":
        remark += " In brackets, the attack with the largest 90% quantile."
    yield from _figures(study, along, axis, "worst_error", "Worst error over attacks", remark)


def axes_of(study: StudyView, summary: xr.Dataset) -> list[tuple[str, xr.Dataset]]:
    """Return the axes that are worth a figure, the longest first, each with the summary along it."""
    # In a grid with holes, a curve may have fewer points than its axis has values.
    points = {name: int((summary["trials"] > 0).sum(name).max()) for name in swept(summary.sizes)}
    worthy = [name for name in points if points[name] > 1] or list(points)
    numeric = [name for name in worthy if is_numeric(summary, name)]
    named = [name for name in worthy if name not in numeric]
    numeric.sort(key=lambda name: -points[name])
    axes = [_p_or_epsilon(study, summary) if name == "p" else (name, summary) for name in numeric]
    # A category is a panel in the other figures. It gets its own figure only if those run out of panels.
    if (
        not numeric
        or math.prod(summary.sizes[name] for name in named) * summary.sizes["metric"] > MOST_PANELS
    ):
        axes += [(name, summary) for name in named]
    return axes or [("scheme", summary)]


def _p_or_epsilon(study: StudyView, summary: xr.Dataset) -> tuple[str, xr.Dataset]:
    """Choose p as the axis only where the config gave p, in a geometric grid or in even steps up to 1."""
    p = summary["p"].values
    crowded_at_one = is_geometric(1 - p[p < 1]) and np.diff(p).min() < 0.09 * np.ptp(p)
    if not study.cube.is_by_epsilon and (is_geometric(p) or (p[-1] == 1 and not crowded_at_one)):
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
    """Return a figure of the panels, with a legend of the schemes and failures in `parts`."""
    schemes = list(dict.fromkeys(name for _, part in parts for name in _schemes_that_ran(part)))
    lines = any(has_curves(part, axis) for axis, part in parts)
    named_by_rows = all(axis == "scheme" for axis, _ in parts)
    legend = [] if named_by_rows else scheme_entries(styles, schemes, lines=lines)
    if any((part["failed"].values > 0).any() for _, part in parts):
        legend.append(failure_entry())
    return compose(panels, columns, legend, heading=heading, note=note, width=width)


def _schemes_that_ran(part: xr.Dataset) -> list[str]:
    has_run = (part["trials"] > 0).any([dim for dim in part["trials"].dims if dim != "scheme"])
    return part["scheme"].values[has_run.values].tolist()


def statistic_note(parts: Sequence[PanelData], *, has_bands: bool = True) -> str:
    """Say what the points and bands are, and what became of failed trials and undefined values."""
    marks = "bands" if any(has_curves(part, axis) for axis, part in parts) else "bars"
    seeds = np.concatenate([part["trials"].fillna(0).values.ravel() for _, part in parts])
    count = seed_count(seeds)
    statistics: list[SeedStatistic] = list(dict.fromkeys(part["statistic"].item() for _, part in parts))
    notes = ["One seed."] if max(seeds) == 1 else []
    for statistic in statistics:
        own = [part for _, part in parts if part["statistic"].item() == statistic]
        if max(seeds) > 1:
            labels = ", ".join(dict.fromkeys(part["metric"].item() for part in own))
            subject = f"{labels}: {statistic.name}" if len(statistics) > 1 else statistic.name.capitalize()
            bands = f"; {marks} span {statistic.band}" if has_bands else ""
            notes.append(f"{subject} of {count}{bands}.")
        with_failures = (part for part in own if (part["failed"].values > 0).any())
        notes += sorted({_FAILURES[part["omits_failures"].item()] for part in with_failures})
        if statistic != MEDIAN and any((part["undefined"].values > 0).any() for part in own):
            notes.append("Undefined values are left out.")
        if statistic.is_relative and any(
            (part["middle"].isnull() & (part["trials"] > 0)).any() for part in own
        ):
            notes.append("No ratio is drawn to a value that is zero, infinite or from other seeds.")
        if statistic.is_linear and has_bands and any(np.isinf(part["middle"].values).any() for part in own):
            notes.append(f"A point at “{NO_MEAN}” has no finite mean.")
    return " ".join(notes)


def _heading(study: StudyView, summary: xr.Dataset) -> str:
    fixed = study.fixed_settings(chief=True)
    if summary.sizes.get("attack") == 1:  # which may be the one family of an option's axis
        [fixed["attack"]] = study.shown_values("attack", summary)
    return settings(fixed)


def _trace_figures(study: StudyView) -> Iterator[CaptionedFigure]:
    """Yield the errors against the iteration. Traces are large, so only the slices to be drawn are read."""
    cube = study.cube
    room = MOST_TRACE_PANELS // len(cube.errors)
    slices = choose_slices(cube.dataset, swept(cube.sizes), room, cube.on_grid(cube.trial_counts))
    summary = summarise(study.select(slices.kept), cube.errors, traces=True)
    # A trial's failure is known only at its end.
    summary["failed"] = summary["failed"].where(summary["iteration"] == summary["iteration"][-1], 0)
    traced = summary["middle"].notnull().any([name for name in summary.dims if name != "scheme"]).values
    if not traced.any():
        return
    remark = "A fit that has stopped keeps its last error."
    if not traced.all():
        remark += f" No trace from {', '.join(summary['scheme'].values[~traced])}."
    read = replace(slices, places=list(np.ndindex(*map(len, slices.kept.values()))))
    yield from _figures(study, summary.isel(scheme=traced), "iteration", "error", "Error", remark, read)


def _figures(
    study: StudyView,
    summary: xr.Dataset,
    axis: str,
    stem: str,
    subject: str,
    remark: str = "",
    slices: Slices | None = None,
) -> Iterator[CaptionedFigure]:
    """Yield one figure, or several where one legend could not tell the schemes apart."""
    count = summary.sizes["scheme"]
    most = MOST_ROWS if axis == "scheme" else MOST_SCHEMES
    groups = np.array_split(np.arange(count), math.ceil(count / most))
    if is_thinned := len(groups) > MOST_PARTS:
        groups = [np.array(evenly_spaced(count, most))]
    curves = has_curves(summary, axis)
    shown = "epsilon" if study.shows_as_epsilon(axis) else axis
    name = f"{stem}_{'vs' if curves else 'by'}_{shown}"
    title = f"{subject} {'against' if curves else 'by'} {axis_name(shown)}"
    for number, group in enumerate(groups, start=1):
        part = summary.isel(scheme=group)
        chosen = slices or choose_slices(
            part,
            [each for each in swept(part.sizes) if each != axis],
            _room(part, axis),
            part.variables["trials"],
        )
        notes = [remark, chosen.note()]
        if any(each.breaks_down for each in study.cube.searches) and np.isinf(part["high"]).any():
            notes.append(BREAKDOWN)
        if chosen.hide_failures(part):
            notes.append("Trials failed in slices that are not shown.")
        if is_thinned:
            notes.append(f"Shows {most} of {count:,} schemes, evenly spaced; the tables have all.")
        elif len(groups) > 1:
            notes.append(f"Shows schemes {group[0] + 1} to {group[-1] + 1} of {count}.")
        figure, caption = _faceted(study, part, axis, chosen, notes)
        yield CaptionedFigure(name if number == 1 else f"{name}_{number}", title, caption, figure)


def _room(summary: xr.Dataset, axis: str) -> int:
    """Return how many slices a figure can hold."""
    panels = MOST_PANELS
    if not has_curves(summary, axis):
        rows = summary.sizes[axis] * (1 if axis == "scheme" else max(1, summary.sizes["scheme"] / 3))
        panels = min(panels, 2 * max(1, int(MOST_ROWS / rows)))
    return panels // summary.sizes["metric"]


def _faceted(
    study: StudyView, summary: xr.Dataset, axis: str, slices: Slices, notes: list[str]
) -> tuple[Figure, str]:
    """Return a figure with a panel for each metric and slice, and its caption. A metric has one scale."""
    styles = scheme_styles(summary["scheme"].values.tolist(), study.cube.schemes, study.styles)
    by_metric: list[list[Panel | None]] = []
    parts = []
    for index, label in enumerate(summary["metric"].values.tolist()):
        titled = slices.each(study, summary.isel(metric=index))
        scale = common_scale(label, [part for _, part in titled])
        by_metric.append([panel_of(study, title, part, axis, scale, styles) for title, part in titled])
        parts += [(axis, part) for _, part in titled]
    if not has_curves(summary, axis):
        panels, columns = [panel for row in zip(*by_metric, strict=True) for panel in row], min(2, len(parts))
    elif slices.count == 1:
        panels, columns = [row[0] for row in by_metric], columns_for(len(parts))
    else:
        columns = max(2, columns_for(slices.count))
        panels = [panel for row in by_metric for panel in row + [None] * (-len(row) % columns)]
    note = " ".join(filter(None, [statistic_note(parts), *notes]))
    return summary_figure(panels, columns, parts, styles, heading=_heading(study, summary), note=note), note
