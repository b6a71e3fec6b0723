"""Theorem against measurement: a figure for each claim, with a panel for each verdict."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from robustsweep.report.labels import counted, exponent, number
from robustsweep.report.looks import Look, looks
from robustsweep.report.marks import Series, band_key, draw_curves, failure_key
from robustsweep.report.scales import error_scale, grid_scale
from robustsweep.report.sheet import Panel, Plate, columns_for, compose
from robustsweep.report.tables import most_decisive

KEY = ["claim", "scheme", "metric", "axis", "slice"]
MOST_VERDICTS = 9
THEOREM: dict[str, Any] = {"color": "#555555", "linewidth": 0.9, "linestyle": (0, (6, 2))}
OUTSIDE: dict[str, Any] = {"facecolor": "#f1f1f1", "edgecolor": "#cfcfcf", "hatch": "////", "linewidth": 0}


def claim_plates(verdicts: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Plate]:
    points = curves.groupby(KEY, sort=False).indices
    drawable = verdicts[np.array([tuple(key) in points for key in verdicts[KEY].values], dtype=bool)]
    for claim, rows in drawable.groupby("claim", sort=False):
        shown = most_decisive(rows, MOST_VERDICTS).sort_values(["metric", "axis"], kind="stable")
        shown_curves = [curves.iloc[points[tuple(key)]].sort_values("x") for key in shown[KEY].values]
        yield _plate(str(claim), shown.to_dict("records"), shown_curves, len(rows))


def _plate(claim: str, verdicts: list[dict[Any, Any]], curves: list[pd.DataFrame], total: int) -> Plate:
    scheme_looks = looks(verdict["scheme"] for verdict in verdicts)
    panels = [
        _panel(verdict, curve, scheme_looks[verdict["scheme"]])
        for verdict, curve in zip(verdicts, curves, strict=True)
    ]
    first = verdicts[0]
    note = f"Exponents are fitted, with their intervals; δ = {number(first['delta'])}."
    if len(verdicts) < total:
        note += (
            f" Shows {len(verdicts)} of {counted(total, 'verdict')}, the most decisive; the table has all."
        )
    colour = next(iter(scheme_looks.values())) if len(scheme_looks) == 1 else Look("#555555", "o")
    figure = compose(
        panels,
        columns_for(len(panels)),
        _legend(pd.concat(curves), colour),
        heading=first["title"],
        note=note,
    )
    return Plate(f"claim_{claim}", first["title"], f"{first['statement']} {note}", figure)


def _legend(points: pd.DataFrame, look: Look) -> list[tuple[Artist, str]]:
    legend = [(Line2D([], [], **look.line()), "measured"), band_key("confidence interval")]
    if np.isfinite(points["theorem"]).any():
        legend.append((Line2D([], [], **THEOREM), "claimed rate"))
    if not points["in_hypotheses"].all():
        legend.append((Patch(**OUTSIDE), "hypotheses fail"))
    if np.isinf(points["measured"]).any():
        legend.append(failure_key("infinite: trials failed"))
    return legend


def _panel(verdict: dict[Any, Any], curve: pd.DataFrame, look: Look) -> Panel:
    x, low, measured, high, theorem = (
        curve[name].to_numpy(float) for name in ("x", "low", "measured", "high", "theorem")
    )
    first = curve.iloc[0]
    lines = [verdict["scheme"], verdict["slice"], _finding(verdict)]
    return Panel(
        "\n".join(filter(None, lines)),
        grid_scale(first["x_label"], x, log=bool(first["x_log"])),
        error_scale(first["y_label"], measured, np.concatenate([low, high, theorem])),
        partial(
            _draw,
            series=Series(look, x, low, measured, high, np.isinf(measured)),
            theorem=theorem,
            outside=~curve["in_hypotheses"].to_numpy(bool),
        ),
    )


def _finding(verdict: dict[Any, Any]) -> str:
    word = verdict["verdict"].replace("_", " ")
    measured, low, high, predicted = (
        exponent(verdict[name]) for name in ("measured", "low", "high", "predicted")
    )
    if not measured:
        return word
    interval = f" [{low}, {high}]" if low and high else ""
    return f"{word}: {measured}{interval}" + (f", claimed {predicted}" if predicted else "")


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
