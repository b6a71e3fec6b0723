"""What a study's searches found: the worst error of each scheme, and the data that caused it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from robustsweep.core.annotations import Array, Mask
from robustsweep.cube.records import FoundAttack
from robustsweep.report.figures.gallery import CaptionedFigure
from robustsweep.report.figures.layout import MOST_PANELS, LegendEntry, Panel, columns_for, compose
from robustsweep.report.figures.marks import Series, draw_curves, draw_dots, failure_entry, scheme_entries
from robustsweep.report.figures.scales import Scale, categories, error_scale, grid_scale, linear_scale
from robustsweep.report.figures.scheme_styles import MOST_SCHEMES, SchemeStyle, scheme_styles
from robustsweep.report.labels import axis_label, counted, number, settings, uncapitalised
from robustsweep.report.study_view import StudyView, swept

LOWER_BOUND = "A search gives a lower bound: a worse attack may exist."
BREAKDOWN = "∞ with no cross is a breakdown: the error grows without limit as the outliers move away."
_FAR = 6  # times the clean rows' reach
FLOOR: dict[str, Any] = {"color": "black", "linestyle": (0, (4, 2)), "linewidth": 1, "zorder": 1.5}
CLEAN_ROWS: dict[str, Any] = {"color": "#a0a0a0", "marker": ".", "markersize": 2.5, "linestyle": "none"}
OUTLIERS: dict[str, Any] = {"color": "#c1272d", "marker": "+", "markersize": 3.5, "linestyle": "none"}


def search_figures(study: StudyView) -> Iterator[CaptionedFigure]:
    most = min(MOST_SCHEMES, MOST_PANELS)
    metrics = list(dict.fromkeys(each.metric for each in study.cube.searches))
    for metric in metrics:
        searches = [each for each in study.cube.searches if each.metric == metric]
        schemes = list(dict.fromkeys(each.scheme for each in searches))
        for start in range(0, len(schemes), most):
            shown, suffix = schemes[start : start + most], f"_{metric}" if len(metrics) > 1 else ""
            suffix += f"_{start // most + 1}" if start else ""
            own = [each for each in searches if each.scheme in shown]
            yield _errors_figure(study, own, shown, f"searched_error{suffix}")
            if pictured := [(each, each.picture) for each in own if each.picture]:
                yield _pictures_figure(study, pictured, f"searched_data{suffix}")


def _errors_figure(
    study: StudyView, searches: list[FoundAttack], schemes: list[str], name: str
) -> CaptionedFigure:
    cube = study.cube
    styles = scheme_styles(schemes, cube.schemes, study.styles)
    others = [each for each in swept(cube.sizes) if each != "p"]
    slices: dict[str, list[FoundAttack]] = defaultdict(list)
    for each in searches:
        slices[settings({setting: each.cell[setting] for setting in others})].append(each)
    level = "(1 − δ) quantile" if "delta" in others else f"{number(100 * (1 - cube.deltas[0]))}% quantile"
    floors = [each.floor for each in searches if each.floor]
    scale = error_scale(cube.long_name(searches[0].metric), [each.error for each in searches] + floors)
    epsilons = np.unique([each.epsilon for each in searches])
    has_curves = len(epsilons) > 1
    panels = [
        _curves(title, own, epsilons, scale, styles) if has_curves else _dots(title, own, scale, styles)
        for title, own in list(slices.items())[:MOST_PANELS]
    ]
    legend: list[LegendEntry] = scheme_entries(styles, schemes, lines=True) if has_curves else []
    notes = [
        f"The {level} of {counted(cube.seeds, 'seed')} that the search never saw, under the worst "
        "attack that it found for each scheme.",
        LOWER_BOUND,
    ]
    if floors:
        legend.append((Line2D([], [], **FLOOR), "minimax floor"))
        notes.append("For large N, no estimator's worst case lies below the floor.")
        if any(cube.schemes[scheme].oracle for scheme in schemes):
            notes.append("An oracle can, since it is told which rows are clean.")
    if any(each.breaks_down for each in searches):
        notes.append(BREAKDOWN)
    if any(each.failures for each in searches):
        legend.append(failure_entry())
        notes.append("A failed trial counts as an infinite error.")
    if len(slices) > MOST_PANELS:
        notes.append(f"Shows {MOST_PANELS} of {len(slices)} slices; attacks.csv has all.")
    heading, note = settings(study.fixed_settings(chief=True)), " ".join(notes)
    figure = compose(panels, columns_for(len(panels)), legend, heading=heading, note=note)
    return CaptionedFigure(name, "Worst error that a search found", note, figure)


def _series(style: SchemeStyle, at: Sequence[float], searches: Sequence[FoundAttack]) -> Series:
    errors, no_band = np.array([each.error for each in searches]), np.full(len(searches), np.nan)
    failed = np.array([each.failures > 0 for each in searches])
    return Series(style, np.array(at, dtype=float), no_band, errors, no_band, failed)


def _curves(
    title: str, searches: list[FoundAttack], epsilons: Array, scale: Scale, styles: Mapping[str, SchemeStyle]
) -> Panel:
    searches = sorted(searches, key=lambda each: each.epsilon)
    by_scheme = {name: [each for each in searches if each.scheme == name] for name in styles}
    series = [_series(styles[name], [each.epsilon for each in own], own) for name, own in by_scheme.items()]
    floors = {each.epsilon: each.floor for each in searches if each.floor}

    def draw(axes: Axes) -> None:
        axes.plot(list(floors), list(floors.values()), **FLOOR)
        draw_curves(axes, series)

    return Panel(title, grid_scale(axis_label("epsilon"), epsilons), scale, draw)


def _dots(title: str, searches: list[FoundAttack], scale: Scale, styles: Mapping[str, SchemeStyle]) -> Panel:
    def draw(axes: Axes) -> None:
        if floor := searches[0].floor:
            axes.axvline(floor, **FLOOR)
        draw_dots(axes, [_series(styles[each.scheme], [row], [each]) for row, each in enumerate(searches)])

    return Panel(
        title, scale, categories([styles[each.scheme].label or each.scheme for each in searches]), draw
    )


def _pictures_figure(
    study: StudyView, pictured: list[tuple[FoundAttack, dict[str, Any]]], name: str
) -> CaptionedFigure:
    panels = []
    for each, picture in pictured:
        (x_scale, x), (y_scale, y) = (
            _compressed(label, np.array(picture[key]), np.array(picture["clean"]))
            for label, key in zip(picture["labels"], "xy", strict=True)
        )
        outcome = "breaks down" if each.breaks_down else f"error {number(each.error)}"
        title = f"{study.label('scheme', each.scheme)}, ε = {number(each.epsilon)}: {outcome}"
        panels.append(Panel(title, x_scale, y_scale, partial(_draw_rows, x, y, np.array(picture["clean"]))))
    legend: list[LegendEntry] = [
        (Line2D([], [], **CLEAN_ROWS), "clean rows"),
        (Line2D([], [], **OUTLIERS), "outliers"),
    ]
    error = uncapitalised(study.cube.long_name(pictured[0][0].metric))
    note = (
        f"Up to {max(len(picture['x']) for _, picture in pictured)} rows of one data set, under the simplest "
        f"attack that most raised each scheme's {error}. "
        "A larger mark stands for several outliers at one point."
    )
    note += "".join(f" {study.label('scheme', each.scheme)}: {each.description}." for each, _ in pictured)
    figure = compose(panels, columns_for(len(panels)), legend, note=note)
    return CaptionedFigure(name, "What the worst attacks did to the data", note, figure)


def _compressed(label: str, values: Array, clean: Mask) -> tuple[Scale, Array]:
    """Return an axis and the values' places on it. Far outliers make it logarithmic beyond the clean rows."""
    reach = np.abs(values[clean]).max(initial=0)
    if not 0 < _FAR * reach < np.abs(values).max():
        return linear_scale(label, values), values
    places = np.arcsinh(values / reach)
    scale = linear_scale(f"{label} (log scale)", places)
    ticks, gap = [0.0], np.ptp(places) / 5
    for power in np.logspace(np.ceil(np.log10(reach)), 100, 101 - int(np.ceil(np.log10(reach)))):
        if np.arcsinh(power / reach) - np.arcsinh(ticks[-1] / reach) > gap:
            ticks.append(power)
    ticks = [*(-each for each in ticks[:0:-1]), *ticks]
    at = {float(np.arcsinh(each / reach)): number(each) for each in ticks}
    at = {place: text for place, text in at.items() if scale.limits[0] <= place <= scale.limits[1]}
    return replace(scale, ticks=tuple(at), tick_labels=tuple(at.values())), places


def _draw_rows(x: Array, y: Array, clean: Mask, axes: Axes) -> None:
    axes.plot(x[clean], y[clean], **CLEAN_ROWS)
    points, counts = np.unique(np.column_stack([x, y])[~clean], axis=0, return_counts=True)
    sizes = OUTLIERS["markersize"] ** 2 * counts**0.6
    axes.scatter(points[:, 0], points[:, 1], sizes, OUTLIERS["color"], marker="+", linewidths=1, zorder=3)
