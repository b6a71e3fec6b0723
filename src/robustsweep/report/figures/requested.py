"""A figure for a paper, as the config's `figures` asks. Its settings are left to the caption."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from robustsweep.core.errors import UserError, error_context
from robustsweep.cube.reader import open_cube
from robustsweep.cube.schema import CUBE_FILE, option_of
from robustsweep.report.chosen_styles import ChosenStyles
from robustsweep.report.figures.formula_axes import POSITION, along_formula
from robustsweep.report.figures.gallery import CaptionedFigure
from robustsweep.report.figures.heat_maps import (
    colour_bar,
    colour_scale,
    contour_note,
    heat_legend,
    heat_panel,
)
from robustsweep.report.figures.layout import MOST_PANELS, Panel, compose
from robustsweep.report.figures.metrics import PanelData, axes_of, statistic_note, summary_figure
from robustsweep.report.figures.option_axes import option_axes
from robustsweep.report.figures.panels import common_scale, panel_of
from robustsweep.report.figures.scheme_styles import graded_styles, scheme_styles
from robustsweep.report.figures.summaries import SeedStatistic, along_epsilon, summarise
from robustsweep.report.labels import settings
from robustsweep.report.mathematics import marked
from robustsweep.report.selection import chosen_metrics, chosen_positions, chosen_schemes
from robustsweep.report.slices import choose_slices
from robustsweep.report.study_view import StudyView, is_numeric, swept

MOST_COLUMNS = 3
NARROWEST_COLUMN = 2.0  # inches
_CURVE_VALUE = "curve value"  # the coordinate of the setting that the curves stand for

Request = Mapping[str, Any]  # as `sweep.study.output_requests` resolves it


@dataclass(frozen=True, eq=False)
class _Column:
    """The panels of one slice of one study."""

    study: StudyView
    fixed: dict[str, object]  # the settings that tell it from other studies' columns
    slice_title: str
    axes: list[str]  # the horizontal one, and for a heat map the vertical one
    rows: list[xr.Dataset]  # the summary of each metric


# Makes a panel from its column, its title, its summary, and the summaries that may share its scale.
_PanelMaker = Callable[[_Column, str, xr.Dataset, list[xr.Dataset]], Panel]


@dataclass(frozen=True)
class _Shown:
    """What a figure shows of one study."""

    columns: list[_Column]
    description: str
    notes: list[str]
    curves: list[str]  # all that the study has, so that each looks the same in all its figures
    is_graded: bool  # whether the curves stand for numbers


def requested_figure(
    results: Path, name: str, request: Request, styles: Mapping[str, ChosenStyles] | None = None
) -> CaptionedFigure:
    """Draw a column for each study and slice, and a row for each metric. `styles` are by study."""
    studies = []
    for study in request["studies"]:
        with open_cube(results / study / CUBE_FILE) as cube, error_context(f"figures.{name}"):
            studies.append(_shown_of(StudyView(cube, (styles or {}).get(study, {})), study, request))
    columns = [column for each in studies for column in each.columns]
    notes = [note for each in studies for note in each.notes]
    if len(columns) == 1 and columns[0].slice_title:
        notes.insert(0, f"At {columns[0].slice_title}.")
    parts = [(column.axes[0], part) for column in columns for part in column.rows]
    is_heat_map = request.get("kind") == "heatmap"
    if is_heat_map:
        figure = _heat_maps(columns, request)
        notes.append(contour_note([part for _, part in parts], request["contour"]))
    else:
        figure = _curves(studies, columns, parts, request)
    source = f"From {'; '.join(each.description for each in studies)}."
    caption = " ".join(filter(None, [source, statistic_note(parts, has_bands=not is_heat_map), *notes]))
    return CaptionedFigure(name, request.get("title") or name, caption, figure)


def _shown_of(whole: StudyView, name: str, request: Request) -> _Shown:
    cells, by = request.get("cells", {}).get(name, {}), request.get("curves", "scheme")
    study = whole.select(chosen_positions(whole.cube, cells))
    summary, fixed = _summary(study, request, name), study.fixed_settings(chief=True)
    if not summary["trials"].any():
        raise UserError(f"{name} has no trials in these cells. Choose others.")
    axes, summary = _along_axes(study, summary, request)
    is_graded = by != "scheme" and is_numeric(summary, _dimension(by))
    has_panel_for_each_scheme = by != "scheme" or ("y_axis" in request and "scheme" not in axes)
    if has_panel_for_each_scheme and summary.sizes["scheme"] == 1:
        fixed = {"scheme": study.shown_values("scheme", summary)[0], **fixed}
    summary = _without_empty_places(summary, [*axes, _dimension(by)])
    if by != "scheme":
        study, summary = _with_setting_as_curves(study, summary, by)
    others = [each for each in swept(summary.sizes) if each not in axes]
    if "y_axis" in request and "scheme" not in axes and summary.sizes["scheme"] > 1:
        others.append("scheme")
    # Beside other studies, there is room only for the slices that were asked for.
    asked = math.prod(summary.sizes[each] for each in others if each in (*cells, "scheme"))
    room = MOST_PANELS // summary.sizes["metric"]
    most = room if len(request["studies"]) == 1 else min(asked, room)
    slices = choose_slices(summary, others, most, summary.variables["trials"])
    notes = []
    if slices.count < slices.total:
        notes.append(f"Shows {slices.count} of {slices.total:,} slices of {name}.")
    if slices.hide_failures(summary):
        notes.append("Trials failed in the others.")
    if POSITION in summary.coords and (summary[POSITION].isnull() & (summary["trials"] > 0)).any():
        notes.append("Points at which the axis has no finite value are left out.")
    return _Shown(
        [
            _Column(study, fixed, title, axes, [part.isel(metric=row) for row in range(part.sizes["metric"])])
            for title, part in slices.each(study, summary)
        ],
        f"{name} ({settings(fixed)})" if fixed else name,
        notes,
        whole.cube.coordinate(by) if by in ("scheme", "attack") else [],
        is_graded,
    )


def _curves(
    studies: list[_Shown], columns: list[_Column], parts: list[PanelData], request: Request
) -> Figure:
    names = [name for _, part in parts for name in part["scheme"].values.tolist()]
    if all(each.is_graded for each in studies):
        values = [value for _, part in parts for value in part[_CURVE_VALUE].values.tolist()]
        styles = graded_styles(name for _, name in sorted(zip(values, names, strict=True)))
    else:
        chosen = ChainMap(*(dict(column.study.styles.get("scheme", {})) for column in columns))
        styles = scheme_styles(names, [name for each in studies for name in each.curves], {"scheme": chosen})

    def panel(column: _Column, title: str, part: xr.Dataset, alike: list[xr.Dataset]) -> Panel:
        scale = common_scale(part["metric"].item(), alike)
        return panel_of(column.study, title, part, column.axes[0], scale, styles)

    panels, across = _arranged(columns, request, panel)
    return summary_figure(
        panels, across, parts, styles, heading=request.get("title") or "", width=request.get("width")
    )


def _heat_maps(columns: list[_Column], request: Request) -> Figure:
    """Draw heat maps, in which each metric has one scale of colours."""
    parts, levels = [part for column in columns for part in column.rows], request["contour"]
    colours = {
        kind: colour_scale([part for part in parts if _kind(part) == kind])
        for kind in dict.fromkeys(map(_kind, parts))
    }

    def panel(column: _Column, title: str, part: xr.Dataset, _: list[xr.Dataset]) -> Panel:
        title = "\n".join(filter(None, [title, part["metric"].item() if len(colours) > 1 else ""]))
        return heat_panel(column.study, title, part, column.axes, colours[_kind(part)], levels)

    return compose(
        *_arranged(columns, request, panel),
        heat_legend(parts, levels),
        heading=request.get("title") or "",
        width=request.get("width"),
        colour_bars=list(map(colour_bar, colours.values())),
    )


def _arranged(columns: list[_Column], request: Request, make: _PanelMaker) -> tuple[list[Panel | None], int]:
    """Return the grid of panels, and how many stand side by side."""
    width = request.get("width")
    across = min(len(columns), 2 if len(columns) == 4 else MOST_COLUMNS)
    across = max(min(across, int(width / NARROWEST_COLUMN)), 1) if width else across
    panels = [panel and _relabelled(panel, request) for panel in _panels(columns, across, make)]
    if width and len(columns) == 1 and width >= len(panels) * NARROWEST_COLUMN:
        across = len(panels)  # the metrics then stand side by side
    return panels, across


def _summary(study: StudyView, request: Request, study_name: str) -> xr.Dataset:
    with error_context(f"study {study_name}"):
        metrics = chosen_metrics(study.cube, request.get("metrics"))
    summary = summarise(
        study, metrics, statistic=request.get("statistic"), relative_to=request.get("relative_to")
    )
    return summary.sel(scheme=chosen_schemes(study.cube, request.get("schemes"), study_name))


def _without_empty_places(summary: xr.Dataset, dims: Sequence[str]) -> xr.Dataset:
    """Drop the values of these dimensions at which no trial was run."""
    was_run = summary["trials"] > 0
    return summary.isel(
        {dim: was_run.any([each for each in was_run.dims if each != dim]).values for dim in dims}
    )


def _dimension(setting: str) -> str:
    return "p" if setting == "epsilon" else setting


def _along_axes(study: StudyView, summary: xr.Dataset, request: Request) -> tuple[list[str], xr.Dataset]:
    """Return the horizontal axis, and for a heat map the vertical one, with the summary along them."""
    other, axis = request.get("y_axis") or request.get("curves"), request.get("axis")
    formula = request.get("formula")
    if "y_axis" in request and _dimension(axis or "") in study.cube.tied:
        formula = axis
    if formula:
        axis, summary = along_formula(study.cube, summary, formula, [_dimension(other or "")])
    elif axis:
        axis, summary = _along_axis(study, summary, axis)
    else:
        free = [each for each in axes_of(study, summary) if _dimension(each[0]) != _dimension(other or "")]
        if not free:
            raise UserError(f"`curves: {other}` needs another swept setting as the axis.")
        axis, summary = free[0]
    if "y_axis" not in request:
        return [axis], summary
    y_axis, summary = _along_axis(study, summary, request["y_axis"])
    return [axis, y_axis], summary


def _along_axis(study: StudyView, summary: xr.Dataset, axis: str) -> tuple[str, xr.Dataset]:
    if axis == "epsilon":
        return (axis, along_epsilon(summary)) if is_numeric(summary, "p") else ("p", summary)
    if axis in summary.dims:
        return axis, summary
    along = {each.axis: each.summary for each in option_axes(study.cube, summary)}
    if axis not in along:
        _, option = option_of(axis) or ("", axis)
        raise UserError(f"none of its schemes and attacks sweeps the option {option}.")
    return axis, along[axis]


def _with_setting_as_curves(study: StudyView, summary: xr.Dataset, name: str) -> tuple[StudyView, xr.Dataset]:
    """Give a setting or the attack the dimension `scheme`, along which a panel draws its curves."""
    styles = {"estimator": study.styles.get("scheme", {}), "attack": study.styles.get("attack", {})}
    if name == "attack":
        styles["scheme"] = styles.pop("attack")
    else:
        name, summary = _along_axis(study, summary, name)
        values = summary[name].values.tolist()
        symbol, shown = (
            ("p", values)
            if name == "p" and is_numeric(summary, "p")
            else (study.shown_name(name), study.shown_values(name, summary))
        )
        summary = summary.assign_coords(
            {name: [settings({symbol: value}) for value in shown], _CURVE_VALUE: (name, values)}
        )
    return replace(study, styles=styles), summary.rename(scheme="estimator").rename({name: "scheme"})


def _relabelled(panel: Panel, request: Request) -> Panel:
    x, y = (
        replace(scale, label=marked(request[key])) if key in request else scale
        for scale, key in ((panel.x, "x_label"), (panel.y, "y_label"))
    )
    return replace(panel, x=x, y=y)


def _panels(columns: Sequence[_Column], across: int, make: _PanelMaker) -> Iterator[Panel | None]:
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
                yield make(column, "" if row else _title(column, columns), part, alike)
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
