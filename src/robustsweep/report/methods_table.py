"""The table of a simulation study: a row for each scheme, a column for each setting, and "mean (s.e.)"."""

import csv
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from robustsweep.core.csv_fields import csv_field
from robustsweep.core.status import FAILED
from robustsweep.report.chosen_styles import chosen_in, label_of
from robustsweep.report.design import (
    as_configured,
    error_names,
    fixed_settings,
    further_metric_names,
    is_numeric,
    metric_label,
    swept,
)
from robustsweep.report.estimates import Estimates, estimates, statistic_name
from robustsweep.report.labels import SUPERSCRIPTS, counted, file_stem, settings
from robustsweep.report.latex_blocks import Entry, EntryTable, as_latex
from robustsweep.report.selection import (
    chosen_cells,
    chosen_metrics,
    chosen_schemes,
    reference_values,
    trial_values,
)
from robustsweep.report.slices import choose_slices
from robustsweep.report.widths import COLUMN_WIDTH

MOST_SETTINGS = 24  # in a study's own table; one that the config asks for may have ten times as many
_BEST = {"low": "smallest", "high": "largest"}


@dataclass(frozen=True)
class MethodsTable:
    printed: EntryTable
    records: list[dict[str, Any]]  # unrounded, for the CSV file


def default_tables(cube: xr.Dataset) -> dict[str, dict[str, Any]]:
    """By file name, the requests for the tables that every study gets: one for each error."""
    return {file_stem(f"mean_{error}"): {"metric": error} for error in error_names(cube)}


def methods_table(cube: xr.Dataset, study: str, request: Mapping[str, Any]) -> MethodsTable:
    """`request` is an entry of the config's `tables`, as `sweep.output_requests` resolves it."""
    cube = chosen_cells(cube, request.get("cells", {}))
    (metric,) = chosen_metrics(cube, [request.get("metric") or error_names(cube)[0]])
    slices = choose_slices(
        cube, swept(cube["status"]), 10 * MOST_SETTINGS if "study" in request else MOST_SETTINGS
    )
    fixed, cube = fixed_settings(cube, chief=True), cube.isel(slices.kept)
    if as_configured(cube, "p")[0] == "ε" and is_numeric(cube["p"]):
        cube = cube.isel(p=slice(None, None, -1))
    # The last one changes from column to column.
    inner = request.get("columns") or max(
        slices.kept, key=lambda name: (name != "attack", cube.sizes[name]), default=None
    )
    dims = sorted(slices.kept, key=lambda name: (name == inner, name != "attack"))
    schemes = chosen_schemes(cube, request.get("schemes"), study)
    statistic, relative_to = request.get("statistic", "mean"), request.get("relative_to")

    trials = trial_values(cube, metric).transpose("scheme", *dims, ...)
    rows = [cube["scheme"].values.tolist().index(scheme) for scheme in schemes]
    found = estimates(trials.values, statistic, reference_values(trials, relative_to))
    found = Estimates(*(each[rows].reshape(len(rows), -1) for each in found))
    failed = (
        (cube["status"] == FAILED)
        .sum("seed")
        .transpose("scheme", *dims, ...)
        .values[rows]
        .reshape(len(rows), -1)
    )
    is_oracle = cube["oracle"].values[rows].astype(bool)
    omits_failures = metric in further_metric_names(cube)
    best = request.get("best", "none" if omits_failures else "low")
    competing = np.where(omits_failures & (failed > 0), np.nan, found.value)
    is_best = _best(competing, best, is_oracle, by_size=metric in error_names(cube))

    configured = dict(as_configured(cube, name) for name in dims)
    cells = [dict(zip(configured, values, strict=True)) for values in itertools.product(*configured.values())]
    styles, label = chosen_in(cube), metric_label(cube, metric)
    subject = statistic_name(statistic, is_relative=bool(relative_to)).capitalize()
    relation = f" relative to {label_of(styles, 'scheme', relative_to)}" if relative_to else ""
    failure = "is left out, and its entry is never bold" if omits_failures else "counts as infinite"
    never_bold = ", and so never in bold" * bool(is_best.any())
    notes = [
        label + relation + f", at {settings(fixed)}" * bool(fixed) + ".",
        f"{subject} of {counted(cube.sizes['seed'], 'seed')}"
        + ", with its Monte Carlo standard error in parentheses" * bool((found.standard_error >= 0).any())
        + ".",
        f"The {_BEST.get(best) or f'nearest to {best}'} in each column is in bold." * bool(is_best.any()),
        f"† Given only the clean rows{never_bold}." * bool(is_oracle.any()),
        f"A failed trial {failure}; brackets give the number that failed." * bool(failed.any()),
        "A dash marks an undefined value." * bool(np.isnan(found.value).any()),
        slices.note.replace("slices", "settings"),
    ]
    printed = EntryTable(
        groups=[settings(dict(list(cell.items())[:-1])) for cell in cells],
        headings=[
            settings(dict(list(cell.items())[-1:])).removeprefix("attack = ") or label for cell in cells
        ],
        names=[
            label_of(styles, "scheme", scheme) + "†" * oracle
            for scheme, oracle in zip(schemes, is_oracle.tolist(), strict=True)
        ],
        entries=[
            [
                Entry(
                    with_standard_error(value, error, request.get("decimals")) + f" [{count}]" * (count > 0),
                    bold,
                )
                for value, error, count, bold in zip(
                    *(each[row].tolist() for each in (*found[:2], failed, is_best)), strict=True
                )
            ]
            for row in range(len(rows))
        ],
        note=" ".join(filter(None, notes)),
    )
    places = itertools.product(*(cube[name].values.tolist() for name in dims))
    records = [
        {
            "scheme": scheme,
            **dict(zip(dims, place, strict=True)),
            "metric": metric,
            "statistic": subject.lower(),
            "value": float(found.value[row, column]),
            "standard_error": float(found.standard_error[row, column]),
            "failures": int(failed[row, column]),
            "best": bool(is_best[row, column]),
        }
        for (row, scheme), (column, place) in itertools.product(enumerate(schemes), enumerate(places))
    ]
    return MethodsTable(printed, records)


def _best(values: np.ndarray, best: str | float, is_oracle: np.ndarray, *, by_size: bool) -> np.ndarray:
    """Shape (schemes, settings). An oracle is no method, and one method alone has no rival."""
    if best == "none" or (~is_oracle).sum() < 2:
        return np.zeros(values.shape, bool)
    if isinstance(best, str):
        loss = -values if best == "high" else np.abs(values) if by_size else values
    else:
        loss = np.abs(values - best)
    loss = np.where(np.isfinite(values) & ~is_oracle[:, None], loss, np.inf)
    return np.isfinite(loss) & (loss == loss.min(axis=0))


def with_standard_error(value: float, error: float, decimals: int | None = None) -> str:
    """Three significant digits, or up to two more so that the standard error shows.

    >>> with_standard_error(0.12345, 0.0062), with_standard_error(2.5e-7, 1e-8)
    ('0.123 (0.006)', '2.50 (0.10)×10⁻⁷')
    """
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞"
    size = max(abs(value), error if math.isfinite(error) else 0)
    power = math.floor(math.log10(size)) if size else 0
    scale = power if decimals is None and not -4 <= power < 5 else 0
    if decimals is None:
        needed = -math.floor(math.log10(error)) if 0 < error < math.inf else -math.inf
        decimals = max(int(min(max(2 - power, needed), 4 - power)) + scale, 0)
    shown, spread = (f"{each / 10.0**scale:z.{decimals}f}" for each in (value, error))
    text = shown if math.isnan(error) else f"{shown} ({spread.replace('inf', '∞')})"
    return text.replace("-", "−") + f"×10{str(scale).translate(SUPERSCRIPTS)}" * bool(scale)


def write_methods_table(table: MethodsTable, stem: Path, width: float | None = None) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    Path(f"{stem}.tex").write_text(as_latex(table.printed, width or COLUMN_WIDTH), encoding="ascii")
    with Path(f"{stem}.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [table.records[0], *(map(csv_field, record.values()) for record in table.records)]
        csv.writer(file, lineterminator="\n").writerows(rows)
