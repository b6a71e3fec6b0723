"""Theorem against measurement: a figure for each claim, with a panel for each verdict."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from robustsweep.report.labels import axis_label, exponent, number
from robustsweep.report.looks import Look, looks
from robustsweep.report.marks import Series, band_key, draw_curves, failure_key
from robustsweep.report.scales import Scale, error_scale, grid_scale
from robustsweep.report.sheet import MOST_PANELS, Panel, Plate, columns_for, compose
from robustsweep.report.tables import most_decisive

KEY = ["claim", "scheme", "metric", "axis", "slice"]
THEOREM: dict[str, Any] = {"color": "#555555", "linewidth": 0.9, "linestyle": (0, (6, 2))}
OUTSIDE: dict[str, Any] = {"facecolor": "#f1f1f1", "edgecolor": "#cfcfcf", "hatch": "////", "linewidth": 0}


def claim_plates(verdicts: pd.DataFrame, curves: pd.DataFrame, fixed: str = "") -> Iterator[Plate]:
    """`fixed` names the settings that the whole study shares."""
    points = curves.groupby(KEY, sort=False).indices
    drawable = verdicts[np.array([tuple(key) in points for key in verdicts[KEY].values], dtype=bool)]
    for claim, rows in drawable.groupby("claim", sort=False):
        shown = most_decisive(rows, MOST_PANELS).sort_values(["metric", "axis"], kind="stable")
        shown_curves = [curves.iloc[points[tuple(key)]].sort_values("x") for key in shown[KEY].values]
        yield _plate(str(claim), shown.to_dict("records"), shown_curves, len(rows), fixed)


def _plate(
    claim: str, verdicts: list[dict[Any, Any]], curves: list[pd.DataFrame], total: int, fixed: str
) -> Plate:
    first = verdicts[0]
    scheme_looks = looks(verdict["scheme"] for verdict in verdicts)
    one_slice = all(verdict["slice"] == first["slice"] for verdict in verdicts)
    points = pd.concat(curves)
    scales = {
        label: error_scale(str(label).replace("_", " "), rows["measured"], rows[["low", "high", "theorem"]])
        for label, rows in points.groupby("y_label")
    }
    panels = [
        _panel(_title(verdict, with_slice=not one_slice), curve, scales, scheme_looks[verdict["scheme"]])
        for verdict, curve in zip(verdicts, curves, strict=True)
    ]
    # Only a claim about a rate has a δ.
    delta = first["delta"]
    is_rate = not np.isnan(delta)
    notes = []
    if any(np.isfinite(verdict["measured"]) for verdict in verdicts):
        finding = "fitted exponent" if is_rate else "measurement"
        notes.append(f"Under a verdict: the {finding} [95% interval] vs the claim.")
    if is_rate:
        notes.append(f"δ = {number(delta)}. The claim's curve is scaled to meet one point.")
    if len(verdicts) < total:
        notes.append(f"Shows the {len(verdicts)} most decisive of {total:,} verdicts.")
    look = scheme_looks[first["scheme"]] if len(scheme_looks) == 1 else Look("#555555", "o")
    legend = _legend(points, look, f"measured {1 - delta:g} quantile" if is_rate else "measured")
    shared = ", ".join(filter(None, [fixed, first["slice"] if one_slice else ""]))
    heading = f"{first['title']}\n{shared}".strip()
    figure = compose(*_arranged(panels), legend, heading=heading, note=" ".join(notes))
    return Plate(f"claim_{claim}", first["title"], first["statement"], figure)


def _arranged(panels: list[Panel]) -> tuple[list[Panel | None], int]:
    """The grid, and its number of columns. Two metrics that do not fill whole rows get a column each."""
    metrics = [list(alike) for _, alike in groupby(panels, key=lambda panel: panel.y)]
    if [len(alike) for alike in metrics] in ([2, 2], [4, 4]):
        return [panel for row in zip(*metrics, strict=True) for panel in row], 2
    return list(panels), columns_for(len(panels))


def _legend(points: pd.DataFrame, look: Look, measured: str) -> list[tuple[Artist, str]]:
    keys = [
        (True, (Line2D([], [], **look.line()), measured)),
        ((points["low"] < points["high"]).any(), band_key("95% interval", look.colour)),
        (np.isfinite(points["theorem"]).any(), (Line2D([], [], **THEOREM), "claim")),
        (not points["in_hypotheses"].all(), (Patch(**OUTSIDE), "hypotheses fail")),
        (np.isinf(points["measured"]).any(), failure_key("trials failed")),
    ]
    return [key for drawn, key in keys if drawn]


def _panel(title: str, curve: pd.DataFrame, scales: dict[Any, Scale], look: Look) -> Panel:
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
            series=Series(look, x, low, measured, high, np.isinf(measured)),
            theorem=theorem,
            outside=~curve["in_hypotheses"].to_numpy(bool),
        ),
    )


def _title(verdict: dict[Any, Any], *, with_slice: bool) -> str:
    measured, low, high, predicted = (
        exponent(verdict[name]) for name in ("measured", "low", "high", "predicted")
    )
    lines = [
        verdict["slice"] if with_slice else "",
        f"{verdict['scheme']}: {verdict['verdict'].replace('_', ' ')}",
        measured and measured + f" [{low}, {high}]" * (low != high) + f" vs {predicted}" * bool(predicted),
    ]
    return "\n".join(filter(None, lines))


def _draw(axes: Axes, series: Series, theorem: np.ndarray, outside: np.ndarray) -> None:
    draw_curves(axes, [series])
    axes.plot(series.at, np.where(np.isfinite(theorem), theorem, np.nan), zorder=1.9, **THEOREM)
    # Each point owns the stretch up to halfway to its neighbours, as the axis measures it.
    transform = axes.xaxis.get_transform()
    places = transform.transform(series.at)
    left, right = axes.get_xlim()
    borders = np.array([left, *transform.inverted().transform((places[1:] + places[:-1]) / 2), right])
    for start, end in borders[np.flatnonzero(np.diff(outside, prepend=False, append=False))].reshape(-1, 2):
        axes.axvspan(start, end, zorder=0, **OUTSIDE)
