"""Fitted rates against their measurements: a panel for each scheme and setting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from robustsweep.core.annotations import Array
from robustsweep.report.figures.layout import MOST_PANELS, Panel, columns_for, compose
from robustsweep.report.figures.scales import error_scale, grid_scale
from robustsweep.report.figures.scheme_styles import scheme_styles
from robustsweep.report.labels import axis_label
from robustsweep.report.study_view import StudyView
from robustsweep.theory.fitted_rates import CAP_LEVEL, FittedRate, as_formula

_MOST_CURVES = 6  # in a panel
_GREY = "#555555"


def fitted_rate_figure(study: StudyView, rates: Sequence[FittedRate]) -> Figure:
    styles = scheme_styles([rate.scheme for rate in rates], study.cube.schemes, study.styles)
    panels = [panel for rate in rates for panel in _panels(study, rate, styles[rate.scheme].colour)]
    notes = [
        f"Points are the root mean square of the errors, capped at their {CAP_LEVEL:g} quantile. "
        "Each curve keeps the other settings at some of their values."
    ]
    if len(panels) > MOST_PANELS:
        notes.append(f"Shows the first {MOST_PANELS} of {len(panels)} panels.")
    legend = [
        (Line2D([], [], color=_GREY, marker="o", markersize=3, linestyle=""), "measured"),
        (Line2D([], [], color=_GREY, linewidth=0.9), "fitted"),
    ]
    shown, widths = panels[:MOST_PANELS], {len(rate.settings) for rate in rates}
    columns = min(widths) if widths in ({2}, {3}) else columns_for(len(shown))
    return compose(shown, columns, legend, heading="Fitted rates", note=" ".join(notes))


def _panels(study: StudyView, rate: FittedRate, colour: str) -> Iterator[Panel]:
    assert rate.law is not None
    settings, measured, fitted = rate.law.measured.settings, rate.law.measured.logs[:, 0], rate.law.logs
    y = error_scale(study.cube.long_name(rate.metric), np.exp([measured, fitted]))
    title = f"{rate.subject}\n{as_formula(rate.terms) if rate.fits else 'no law fits'}"
    for column, name in enumerate(rate.settings):
        lines: dict[tuple[float, ...], list[int]] = defaultdict(list)
        for cell in np.argsort(settings[:, column]):
            lines[tuple(np.delete(settings[cell], column))].append(cell)
        ordered = sorted(lines.values(), key=lambda cells: measured[cells].mean())
        chosen = np.unique(np.linspace(0, len(ordered) - 1, _MOST_CURVES).round().astype(int))
        curves = [
            (settings[cells, column], np.exp(measured[cells]), np.exp(fitted[cells]))
            for cells in (ordered[place] for place in chosen)
        ]
        x = grid_scale(axis_label(name), settings[:, column], log=True)
        yield Panel(title, x, y, partial(_draw, curves=curves, colour=colour))


def _draw(axes: Axes, curves: list[tuple[Array, Array, Array]], colour: str) -> None:
    for x, measured, fitted in curves:
        axes.plot(x, fitted, color=colour, linewidth=0.9)
        axes.plot(x, measured, color=colour, marker="o", markersize=3, linestyle="")
