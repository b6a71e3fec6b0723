"""What a study's searches found: the worst error of each scheme, and the data that caused it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from robustsweep.core.annotations import Array
from robustsweep.cube.records import FoundAttack
from robustsweep.report.figures.gallery import CaptionedFigure
from robustsweep.report.figures.layout import MOST_PANELS, LegendEntry, Panel, columns_for, compose
from robustsweep.report.figures.marks import Series, draw_curves, draw_dots, failure_entry, scheme_entries
from robustsweep.report.figures.scales import Scale, categories, error_scale, grid_scale, linear_scale
from robustsweep.report.figures.scheme_styles import MOST_SCHEMES, SchemeStyle, scheme_styles
from robustsweep.report.labels import axis_label, counted, number, settings
from robustsweep.report.study_view import StudyView, swept

LOWER_BOUND = "A search gives a lower bound: a worse attack may exist."
FLOOR: dict[str, Any] = {"color": "black", "linestyle": (0, (4, 2)), "linewidth": 1, "zorder": 1.5}
CLEAN_ROWS: dict[str, Any] = {"color": "#a0a0a0", "marker": ".", "markersize": 2.5, "linestyle": "none"}
OUTLIERS: dict[str, Any] = {"color": "#c1272d", "marker": "+", "markersize": 3.5, "linestyle": "none"}


def search_figures(study: StudyView) -> Iterator[CaptionedFigure]:
    searches, most = study.cube.searches, min(MOST_SCHEMES, MOST_PANELS)
    schemes = list(dict.fromkeys(each.scheme for each in searches))
    for start in range(0, len(schemes), most):
        shown, suffix = schemes[start : start + most], f"_{start // most + 1}" if start else ""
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
    level = f"{number(100 * (1 - cube.delta))}% quantile"
    floors = [each.floor for each in searches if each.floor]
    scale = error_scale(cube.long_name(cube.errors[0]), [each.error for each in searches] + floors)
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
        x, y = (
            linear_scale(label, np.array(picture[key]))
            for label, key in zip(picture["labels"], "xy", strict=True)
        )
        scheme, attack = study.label("scheme", each.scheme), study.label("attack", each.attack)
        title = f"{scheme}: {attack}, ε = {number(each.epsilon)}"
        panels.append(Panel(title, x, y, partial(_draw_rows, picture=picture)))
    legend: list[LegendEntry] = [
        (Line2D([], [], **CLEAN_ROWS), "clean rows"),
        (Line2D([], [], **OUTLIERS), "outliers"),
    ]
    note = (
        f"Up to {max(len(picture['x']) for _, picture in pictured)} rows of one data set, under the attack "
        "that did each scheme the most harm. Outliers may lie on top of each other."
    )
    figure = compose(panels, columns_for(len(panels)), legend, note=note)
    return CaptionedFigure(name, "What the worst attacks did to the data", note, figure)


def _draw_rows(axes: Axes, picture: Mapping[str, Any]) -> None:
    x, y, clean = (np.array(picture[key]) for key in ("x", "y", "clean"))
    axes.plot(x[clean], y[clean], **CLEAN_ROWS)
    axes.plot(x[~clean], y[~clean], **OUTLIERS)
