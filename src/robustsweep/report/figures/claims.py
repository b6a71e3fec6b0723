"""Theorem against measurement: a figure for each claim, with a panel for each verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from robustsweep.report.figures.gallery import CaptionedFigure
from robustsweep.report.figures.layout import MOST_PANELS, LegendEntry, Panel, columns_for, compose
from robustsweep.report.figures.marks import Series, band_entry, draw_curves, failure_entry
from robustsweep.report.figures.scales import Scale, error_scale, grid_scale, mean_scale
from robustsweep.report.figures.scheme_styles import SchemeStyle, scheme_styles
from robustsweep.report.labels import axis_label, exponent, number, settings
from robustsweep.report.study_view import StudyView
from robustsweep.report.verdict_tables import most_decisive
from robustsweep.theory.cell_view import OTHER_SHARE
from robustsweep.theory.claim_index import LineRecords
from robustsweep.theory.curve import DELTA_AXES
from robustsweep.theory.verdict import Measure, Slice

KEY = ["claim", "scheme", "metric", "axis", "slice"]
MOST_UNTESTED = 3  # panels, for a claim that no line could test
_MEASURED = {"quantile": "quantile", "mean": "mean", "share": "share of seeds", "ratio": "ratio of risks"}
THEOREM: dict[str, Any] = {"color": "#555555", "linewidth": 0.9, "linestyle": (0, (6, 2))}
ADDED: dict[str, Any] = {
    "linestyle": "",
    "marker": "o",
    "markersize": 7,
    "markerfacecolor": "none",
    "color": "#555555",
    "markeredgewidth": 0.6,
}
OUTSIDE: dict[str, Any] = {"facecolor": "#f1f1f1", "edgecolor": "#cfcfcf", "hatch": "////", "linewidth": 0}


@dataclass(frozen=True)
class _Line:
    """One verdict, with its curve in ascending order."""

    verdict: dict[Any, Any]  # its row of verdicts.csv
    curve: pd.DataFrame
    measure: Measure
    fixed: Slice | None  # None in a folder of an earlier release, which stored only its text

    @property
    def parts(self) -> list[str]:
        """The line's slice, as the pieces that the heading can take over."""
        return [self.verdict["slice"]] if self.fixed is None else self.fixed.parts


def claim_figures(
    study: StudyView, verdicts: pd.DataFrame, curves: pd.DataFrame, records: Mapping[str, LineRecords]
) -> Iterator[CaptionedFigure]:
    """Yield a figure for each claim that has a curve, from the judge's tables and its records by claim."""
    points = curves.groupby(KEY, sort=False).indices
    drawable = verdicts[np.array([tuple(key) in points for key in verdicts[KEY].values], dtype=bool)]
    for claim, rows in drawable.groupby("claim", sort=False):
        room = MOST_UNTESTED if (rows["verdict"] == "not_applicable").all() else MOST_PANELS
        shown = most_decisive(rows, room).to_dict("records")
        own = records.get(str(claim), LineRecords({}, {}))
        lines = [
            _Line(
                verdict,
                curves.iloc[points[tuple(verdict[column] for column in KEY)]].sort_values("x"),
                own.measures.get(verdict["metric"]) or _unrecorded_measure(verdict),
                own.slices.get(verdict["slice"]),
            )
            for verdict in sorted(
                shown, key=lambda each: (each["verdict"] != "violated", each["metric"], each["axis"])
            )
        ]
        yield _claim_figure(study, str(claim), lines, len(rows))


def _unrecorded_measure(verdict: Mapping[str, Any]) -> Measure:
    """Infer the measure in an earlier release's folder. Only a quantile has a δ, and a rate a constant."""
    if not np.isnan(verdict["delta"]):
        return "quantile"
    return "" if np.isnan(verdict["constant"]) else "mean"


def _claim_figure(study: StudyView, claim: str, lines: list[_Line], total: int) -> CaptionedFigure:
    first = lines[0].verdict
    styles = scheme_styles([line.verdict["scheme"] for line in lines], study.cube.schemes, study.styles)
    common = [part for part in lines[0].parts if all(part in line.parts for line in lines)]
    points = pd.concat(line.curve for line in lines)
    shares = {label for line in lines if line.measure == "share" for label in line.curve["y_label"]}
    scales = {
        label: (mean_scale if label in shares else error_scale)(
            str(label).replace("_", " "), rows["measured"], rows[["low", "high", "theorem"]]
        )
        for label, rows in points.groupby("y_label")
    }
    panels = [_panel(line, common, scales, styles[line.verdict["scheme"]]) for line in lines]
    # One claim may be judged on the quantile of one metric, and on the mean of another.
    deltas = np.unique([line.verdict["delta"] for line in lines if line.measure == "quantile"])
    has_one_delta = len(deltas) == 1 and not np.isnan(deltas[0])
    statistics = [f"{1 - deltas[0]:g} quantile" if has_one_delta else "(1 − δ) quantile"][: len(deltas)]
    if any(line.measure == "mean" for line in lines):
        statistics.append("size of the mean")
    notes = []
    if any(np.isfinite(line.verdict["measured"]) for line in lines):
        finding = "fitted exponent" if statistics else "measurement"
        notes.append(f"Under a verdict: the {finding} [95% interval] vs the claim.")
    if any(map(_is_along_delta, lines)):
        notes.append("Against log(1/δ), the exponent is that of δ.")
    if has_one_delta:
        notes.append(f"δ = {number(deltas[0])}.")
    if statistics:
        notes.append("The claim's curve is scaled to meet one point.")
    if (np.isposinf(points["high"]) & np.isfinite(points["measured"])).any():
        notes.append("A band that reaches the top needs more seeds to have an upper end.")
    if len(lines) < total:
        notes.append(f"Shows the {len(lines)} most decisive of {total:,} verdicts.")
    style = styles[first["scheme"]] if len(styles) == 1 else SchemeStyle("#555555", "o")
    legend = _legend(points, style, f"measured {' or '.join(statistics)}".strip())
    shared = [settings(_not_in_slices(study, lines)), *common]
    heading = f"{first['title']}\n{', '.join(filter(None, shared))}".strip()
    figure = compose(*_arranged(panels), legend, heading=heading, note=" ".join(notes))
    statement = "" if first["statement"].rstrip(".") == first["title"] else first["statement"]
    caption = " ".join(filter(None, [statement, *_shading(lines, points)]))
    return CaptionedFigure(f"claim_{claim}", first["title"], caption, figure)


def _shading(lines: list[_Line], points: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence on each kind of shading that the figure has."""
    if (points["low"] < points["high"]).any():
        measured = " or ".join(dict.fromkeys(_MEASURED.get(line.measure, "value") for line in lines))
        yield f"The shaded band is a 95% confidence interval for each point's {measured}."
    if not points["in_hypotheses"].all():
        yield "Grey hatching marks the points that miss the claim's hypotheses, and are not judged."


def _not_in_slices(study: StudyView, lines: list[_Line]) -> dict[str, object]:
    """Return the study's fixed settings, except those that a line names or, with added cells, moves."""
    in_slices = [dict(line.fixed.settings) if line.fixed else {} for line in lines]
    return {
        study.shown_name(name): value
        for name, value in study.fixed_values(chief=True).items()
        if not any(study.shown_name(name) in each for each in in_slices)
        if not any(line.verdict["axis"] in (name, OTHER_SHARE.get(name)) for line in lines)
    }


def _arranged(panels: list[Panel]) -> tuple[list[Panel | None], int]:
    """Return the grid and its number of columns. Two metrics that fill no whole rows get a column each."""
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
        (_has_added(points).any(), (Line2D([], [], **ADDED), "has added trials")),
    ]
    return [entry for drawn, entry in entries if drawn]


def _has_added(points: pd.DataFrame) -> np.ndarray:
    """Return which points have trials that the study added to its grid. An earlier release added none."""
    return points["added"].to_numpy() > 0 if "added" in points else np.zeros(len(points), dtype=bool)


def _is_along_delta(line: _Line) -> bool:
    return line.verdict["axis"] in DELTA_AXES and bool((line.curve["x"] < 1).all())


def _panel(line: _Line, in_heading: list[str], scales: dict[Any, Scale], style: SchemeStyle) -> Panel:
    curve, axis = line.curve, line.verdict["axis"]
    if _is_along_delta(line):
        curve = curve.assign(x=-np.log(curve["x"]), x_label=axis_label("log_inverse_delta")).iloc[::-1]
    x, low, measured, high, theorem = (
        curve[name].to_numpy(float) for name in ("x", "low", "measured", "high", "theorem")
    )
    first = curve.iloc[0]
    label = axis_label(axis) if axis in ("p", "N", "d") else first["x_label"]
    return Panel(
        _title(line, in_heading, style),
        grid_scale(label, x, log=bool(first["x_log"])) if axis else Scale("", "linear", (0, 2), (), ()),
        scales[first["y_label"]],
        partial(
            _draw,
            series=Series(style, x, low, measured, high, np.isinf(measured)),
            theorem=theorem,
            outside=~curve["in_hypotheses"].to_numpy(bool),
            added=_has_added(curve),
        ),
    )


def _title(line: _Line, in_heading: list[str], style: SchemeStyle) -> str:
    verdict = line.verdict
    finding, low, high, predicted = (
        exponent(verdict[name]) for name in ("measured", "low", "high", "predicted")
    )
    if finding and low != high:
        finding += f" [{low}, {high}]"
    if finding and predicted:
        finding += f" vs {predicted}"
    place = ", ".join(part for part in line.parts if part not in in_heading)
    outcome = f"{style.label or verdict['scheme']}: {verdict['verdict'].replace('_', ' ')}"
    return "\n".join(filter(None, [place, outcome, finding]))


def _draw(axes: Axes, series: Series, theorem: np.ndarray, outside: np.ndarray, added: np.ndarray) -> None:
    draw_curves(axes, [series])
    if added.any():
        axes.plot(series.at[added], series.middle[added], **ADDED)
    axes.plot(series.at, np.where(np.isfinite(theorem), theorem, np.nan), zorder=1.9, **THEOREM)
    if len(theorem) == 1 and np.isfinite(theorem[0]):
        axes.axhline(theorem[0], zorder=1.9, **THEOREM)
    # A point's shading reaches halfway to its neighbours, on the axis's own scale.
    transform = axes.xaxis.get_transform()
    places = transform.transform(series.at)
    left, right = axes.get_xlim()
    borders = np.array([left, *transform.inverted().transform((places[1:] + places[:-1]) / 2), right])
    for start, end in borders[np.flatnonzero(np.diff(outside, prepend=False, append=False))].reshape(-1, 2):
        axes.axvspan(start, end, zorder=0, **OUTSIDE)
