"""A figure for a paper, as the config's `figures` asks. Its settings are left to the caption."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xarray as xr

from robustsweep.core.errors import UserError, error_context
from robustsweep.cube.reader import open_cube
from robustsweep.cube.schema import CUBE_FILE, option_of
from robustsweep.report.chosen_styles import ChosenStyles
from robustsweep.report.figures.gallery import CaptionedFigure
from robustsweep.report.figures.layout import MOST_PANELS, Panel
from robustsweep.report.figures.metrics import axes_of, statistic_note, summary_figure
from robustsweep.report.figures.option_axes import option_axes
from robustsweep.report.figures.panels import common_scale, panel_of
from robustsweep.report.figures.scheme_styles import SchemeStyle, scheme_styles
from robustsweep.report.figures.summaries import SeedStatistic, along_epsilon, summarise
from robustsweep.report.labels import settings
from robustsweep.report.mathematics import marked
from robustsweep.report.selection import chosen_metrics, chosen_positions, chosen_schemes
from robustsweep.report.slices import choose_slices
from robustsweep.report.study_view import StudyView, is_numeric, swept

MOST_COLUMNS = 3
NARROWEST_COLUMN = 2.0  # inches

Request = Mapping[str, Any]  # as `sweep.study.output_requests` resolves it


@dataclass(frozen=True, eq=False)
class _Column:
    """The panels of one slice of one study."""

    study: StudyView
    fixed: dict[str, object]  # the settings that tell it from other studies' columns
    slice_title: str
    axis: str
    rows: list[xr.Dataset]  # the summary of each metric


def requested_figure(
    results: Path, name: str, request: Request, styles: Mapping[str, ChosenStyles] | None = None
) -> CaptionedFigure:
    """Draw a column for each study and slice, and a row for each metric. `styles` are by study."""
    columns, seeds, notes, described = [], [], [], []
    curves: list[str] = []
    chosen: dict[str, Any] = {}
    for study_name in request["studies"]:
        cells = request.get("cells", {}).get(study_name, {})
        with open_cube(results / study_name / CUBE_FILE) as whole, error_context(f"figures.{name}"):
            study = StudyView(whole, (styles or {}).get(study_name, {})).select(
                chosen_positions(whole, cells)
            )
            summary, fixed = _summary(study, request, study_name), study.fixed_settings(chief=True)
            axis, summary = _along_axis(study, summary, request.get("axis"))
            seeds.append(whole.seeds)
            curves += whole.coordinate(request.get("curves", "scheme"))
        if request.get("curves") == "attack":
            study, summary = _with_attacks_as_curves(study, summary)
        chosen = {**study.styles.get("scheme", {}), **chosen}
        others = [each for each in swept(summary.sizes) if each != axis]
        # Beside other studies, there is room only for the slices that were asked for.
        asked = math.prod(summary.sizes[each] for each in others if each in cells)
        room = MOST_PANELS // summary.sizes["metric"]
        slices = choose_slices(summary, others, room if len(request["studies"]) == 1 else min(asked, room))
        for title, part in slices.each(study, summary):
            rows = [part.isel(metric=row) for row in range(part.sizes["metric"])]
            columns.append(_Column(study, fixed, title, axis, rows))
        described.append(f"{study_name} ({settings(fixed)})")
        if slices.count < slices.total:
            notes.append(f"Shows {slices.count} of {slices.total:,} slices of {study_name}.")
        if summary["failed"].sum() > summary["failed"].isel(slices.kept).sum():
            notes.append("Trials failed in the others.")

    width = request.get("width")
    across = min(len(columns), 2 if len(columns) == 4 else MOST_COLUMNS)
    across = max(min(across, int(width / NARROWEST_COLUMN)), 1) if width else across
    parts = [(column.axis, part) for column in columns for part in column.rows]
    shown = (name for _, part in parts for name in part["scheme"].values.tolist())
    curve_styles = scheme_styles(shown, curves, {"scheme": chosen})
    panels = [panel and _relabelled(panel, request) for panel in _panels(columns, across, curve_styles)]
    if width and len(columns) == 1 and width >= len(panels) * NARROWEST_COLUMN:
        across = len(panels)  # the metrics then stand side by side
    title = request.get("title") or ""
    figure = summary_figure(panels, across, parts, curve_styles, heading=title, width=width)
    if len(columns) == 1 and columns[0].slice_title:
        notes.insert(0, f"At {columns[0].slice_title}.")
    caption = " ".join([f"From {'; '.join(described)}.", statistic_note(parts, seeds), *notes])
    return CaptionedFigure(name, title or name, caption, figure)


def _summary(study: StudyView, request: Request, study_name: str) -> xr.Dataset:
    with error_context(f"study {study_name}"):
        metrics = chosen_metrics(study.cube, request.get("metrics"))
    summary = summarise(
        study, metrics, statistic=request.get("statistic"), relative_to=request.get("relative_to")
    )
    return summary.sel(scheme=chosen_schemes(study.cube, request.get("schemes"), study_name))


def _along_axis(study: StudyView, summary: xr.Dataset, axis: str | None) -> tuple[str, xr.Dataset]:
    if axis is None:
        return axes_of(study, summary)[0]
    if axis == "epsilon":
        return (axis, along_epsilon(summary)) if is_numeric(summary, "p") else ("p", summary)
    if axis in summary.dims:
        return axis, summary
    along = {each.axis: each.summary for each in option_axes(study.cube, summary)}
    if axis not in along:
        _, option = option_of(axis) or ("", axis)
        raise UserError(f"none of its schemes and attacks sweeps the option {option}.")
    return axis, along[axis]


def _with_attacks_as_curves(study: StudyView, summary: xr.Dataset) -> tuple[StudyView, xr.Dataset]:
    """Give the attacks the dimension `scheme`, along which a panel draws its curves."""
    styles = {"scheme": study.styles.get("attack", {}), "estimator": study.styles.get("scheme", {})}
    return replace(study, styles=styles), summary.rename(scheme="estimator").rename(attack="scheme")


def _relabelled(panel: Panel, request: Request) -> Panel:
    x, y = (
        replace(scale, label=marked(request[key])) if key in request else scale
        for scale, key in ((panel.x, "x_label"), (panel.y, "y_label"))
    )
    return replace(panel, x=x, y=y)


def _panels(
    columns: Sequence[_Column], across: int, styles: Mapping[str, SchemeStyle]
) -> Iterator[Panel | None]:
    """Yield the grid, row by row. Columns that stand side by side share each metric's scale."""
    for start in range(0, len(columns), across):
        beside = columns[start : start + across]
        for row in range(max(len(column.rows) for column in beside)):
            for column in beside:
                if row >= len(column.rows):
                    yield None
                    continue
                part = column.rows[row]
                sharing = [each for each in columns if each in beside or each.fixed is column.fixed]
                alike = [other for each in sharing for other in each.rows if _kind(other) == _kind(part)]
                scale = common_scale(part["metric"].item(), alike)
                title = "" if row else _title(column, columns)
                yield panel_of(column.study, title, part, column.axis, scale, styles)
            yield from [None] * (across - len(beside))


def _title(column: _Column, columns: Sequence[_Column]) -> str:
    """Return only what tells this column from the others."""
    own = {
        name: value
        for name, value in column.fixed.items()
        if any(other.fixed.get(name) != value for other in columns)
    }
    return ", ".join(filter(None, (settings(own), column.slice_title))) if len(columns) > 1 else ""


def _kind(part: xr.Dataset) -> tuple[str, SeedStatistic]:
    return part["metric"].item(), part["statistic"].item()
