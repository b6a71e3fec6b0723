"""Theorem against measurement: a figure for each claim, with a panel for each verdict."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from robustsweep.report.chosen_styles import ChosenStyles
from robustsweep.report.gallery import CaptionedFigure
from robustsweep.report.labels import axis_label, exponent, number, settings
from robustsweep.report.layout import MOST_PANELS, LegendEntry, Panel, columns_for, compose
from robustsweep.report.marks import Series, band_entry, draw_curves, failure_entry
from robustsweep.report.scales import Scale, error_scale, grid_scale
from robustsweep.report.scheme_styles import SchemeStyle, scheme_styles
from robustsweep.report.tables import most_decisive

KEY = ["claim", "scheme", "metric", "axis", "slice"]
MOST_UNTESTED = 3  # panels, for a claim that no line could test
THEOREM: dict[str, Any] = {"color": "#555555", "linewidth": 0.9, "linestyle": (0, (6, 2))}
OUTSIDE: dict[str, Any] = {"facecolor": "#f1f1f1", "edgecolor": "#cfcfcf", "hatch": "////", "linewidth": 0}


def claim_figures(
    verdicts: pd.DataFrame,
    curves: pd.DataFrame,
    fixed: Mapping[str, object] | None = None,
    schemes: Sequence[str] = (),
    chosen: ChosenStyles | None = None,
) -> Iterator[CaptionedFigure]:
    """`fixed` holds the settings that the whole study shares, and `schemes` all its schemes."""
    points = curves.groupby(KEY, sort=False).indices
    drawable = verdicts[np.array([tuple(key) in points for key in verdicts[KEY].values], dtype=bool)]
    for claim, rows in drawable.groupby("claim", sort=False):
        room = MOST_UNTESTED if (rows["verdict"] == "not_applicable").all() else MOST_PANELS
        shown = most_decisive(rows, room).sort_values(["metric", "axis"], kind="stable")
        shown_curves = [curves.iloc[points[tuple(key)]].sort_values("x") for key in shown[KEY].values]
        styles = scheme_styles(shown["scheme"], schemes, chosen)
        yield _claim_figure(
            str(claim), shown.to_dict("records"), shown_curves, len(rows), fixed or {}, styles
        )


def _claim_figure(
    claim: str,
    verdicts: list[dict[Any, Any]],
    curves: list[pd.DataFrame],
    total: int,
    fixed: Mapping[str, object],
    styles: Mapping[str, SchemeStyle],
) -> CaptionedFigure:
    first = verdicts[0]
    slices = [_settings_in(verdict["slice"]) for verdict in verdicts]
    common = [part for part in slices[0] if all(part in other for other in slices)]
    points = pd.concat(curves)
    scales = {
        label: error_scale(str(label).replace("_", " "), rows["measured"], rows[["low", "high", "theorem"]])
        for label, rows in points.groupby("y_label")
    }
    panels = [
        _panel(_title(verdict, common, styles[verdict["scheme"]]), curve, scales, styles[verdict["scheme"]])
        for verdict, curve in zip(verdicts, curves, strict=True)
    ]
    # A rate is judged on a quantile, which has a δ, or on a mean. One claim may do both, for two metrics.
    deltas = [verdict["delta"] for verdict in verdicts if not np.isnan(verdict["delta"])]
    on_means = any(str(label).endswith("size of the mean") for label in scales)
    notes = []
    if any(np.isfinite(verdict["measured"]) for verdict in verdicts):
        finding = "fitted exponent" if deltas or on_means else "measurement"
        notes.append(f"Under a verdict: the {finding} [95% interval] vs the claim.")
    if deltas:
        notes.append(f"δ = {number(deltas[0])}.")
    if deltas or on_means:
        notes.append("The claim's curve is scaled to meet one point.")
    if (np.isposinf(points["high"]) & np.isfinite(points["measured"])).any():
        notes.append("A band that reaches the top needs more seeds to have an upper end.")
    if len(verdicts) < total:
        notes.append(f"Shows the {len(verdicts)} most decisive of {total:,} verdicts.")
    statistics = [f"{1 - delta:g} quantile" for delta in deltas[:1]] + ["size of the mean"] * on_means
    style = styles[first["scheme"]] if len(styles) == 1 else SchemeStyle("#555555", "o")
    legend = _legend(points, style, f"measured {' or '.join(statistics)}".strip())
    shared = [settings(_not_in_slices(fixed, verdicts)), *common]
    heading = f"{first['title']}\n{', '.join(filter(None, shared))}".strip()
    figure = compose(*_arranged(panels), legend, heading=heading, note=" ".join(notes))
    caption = "" if first["statement"].rstrip(".") == first["title"] else first["statement"]
    return CaptionedFigure(f"claim_{claim}", first["title"], caption, figure)


def _settings_in(slice_text: str) -> list[str]:
    """Splits `d = 5, N = max(d, 9)` into its settings."""
    return re.split(r", (?=[^,=]+ = )", slice_text)


def _not_in_slices(fixed: Mapping[str, object], verdicts: list[dict[Any, Any]]) -> dict[str, object]:
    """The judge's slices already name the formulas that move along a claim's axis."""
    return {
        name: value
        for name, value in fixed.items()
        if not all(f", {'p' if name == 'ε' else name} = " in f", {each['slice']}" for each in verdicts)
    }


def _arranged(panels: list[Panel]) -> tuple[list[Panel | None], int]:
    """The grid, and its number of columns. Two metrics that do not fill whole rows get a column each."""
    metrics = [list(alike) for _, alike in groupby(panels, key=lambda panel: panel.y)]
    if [len(alike) for alike in metrics] in ([2, 2], [4, 4]):
        return [panel for row in zip(*metrics, strict=True) for panel in row], 2
    return list(panels), columns_for(len(panels))


def _legend(points: pd.DataFrame, style: SchemeStyle, measured: str) -> list[LegendEntry]:
    entries = [
        (True, (Line2D([], [], **style.line()), measured)),
        ((points["low"] < points["high"]).any(), band_entry("95% interval", style.colour)),
        (np.isfinite(points["theorem"]).any(), (Line2D([], [], **THEOREM), "claim")),
        (not points["in_hypotheses"].all(), (Patch(**OUTSIDE), "hypotheses fail")),
        (np.isinf(points["measured"]).any(), failure_entry()),
    ]
    return [entry for drawn, entry in entries if drawn]


def _panel(title: str, curve: pd.DataFrame, scales: dict[Any, Scale], style: SchemeStyle) -> Panel:
    x, low, measured, high, theorem = (
        curve[name].to_numpy(float) for name in ("x", "low", "measured", "high", "theorem")
    )
    first = curve.iloc[0]
    return Panel(
        title,
        grid_scale(axis_label(first["x_label"]), x, log=bool(first["x_log"])),
        scales[first["y_label"]],
        partial(
            _draw,
            series=Series(style, x, low, measured, high, np.isinf(measured)),
            theorem=theorem,
            outside=~curve["in_hypotheses"].to_numpy(bool),
        ),
    )


def _title(verdict: dict[Any, Any], in_heading: list[str], style: SchemeStyle) -> str:
    measured, low, high, predicted = (
        exponent(verdict[name]) for name in ("measured", "low", "high", "predicted")
    )
    lines = [
        ", ".join(part for part in _settings_in(verdict["slice"]) if part not in in_heading),
        f"{style.label or verdict['scheme']}: {verdict['verdict'].replace('_', ' ')}",
        measured and measured + f" [{low}, {high}]" * (low != high) + f" vs {predicted}" * bool(predicted),
    ]
    return "\n".join(filter(None, lines))


def _draw(axes: Axes, series: Series, theorem: np.ndarray, outside: np.ndarray) -> None:
    draw_curves(axes, [series])
    axes.plot(series.at, np.where(np.isfinite(theorem), theorem, np.nan), zorder=1.9, **THEOREM)
    # A point's shading reaches halfway to its neighbours, on the axis's own scale.
    transform = axes.xaxis.get_transform()
    places = transform.transform(series.at)
    left, right = axes.get_xlim()
    borders = np.array([left, *transform.inverted().transform((places[1:] + places[:-1]) / 2), right])
    for start, end in borders[np.flatnonzero(np.diff(outside, prepend=False, append=False))].reshape(-1, 2):
        axes.axvspan(start, end, zorder=0, **OUTSIDE)
