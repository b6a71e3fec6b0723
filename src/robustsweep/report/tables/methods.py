"""The table of a simulation study: a row for each scheme, a column for each setting, and "mean (s.e.)"."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.csv_fields import write_csv
from robustsweep.cube.estimates import estimates
from robustsweep.cube.reader import Cube
from robustsweep.report.labels import (
    SUPERSCRIPTS,
    file_stem,
    seed_count,
    setting,
    settings,
    statistic_name,
)
from robustsweep.report.selection import (
    chosen_metrics,
    chosen_positions,
    chosen_schemes,
    failure_counts,
    reference_values,
    trial_values,
)
from robustsweep.report.slices import choose_slices
from robustsweep.report.study_view import StudyView, is_numeric, swept
from robustsweep.report.tables.latex_blocks import Entry, EntryTable, as_latex
from robustsweep.report.widths import COLUMN_WIDTH

MOST_SETTINGS = 24  # in a study's own table; one that the config asks for may have ten times as many
_BEST: dict[str | float, str] = {"low": "smallest", "high": "largest"}


@dataclass(frozen=True)
class MethodsTable:
    printed: EntryTable
    records: list[dict[str, Any]]  # unrounded, for the CSV file


@dataclass(frozen=True)
class _Results:
    """A table's numbers. Arrays have a row for each scheme, and a column for each setting."""

    metric: str
    statistic: str  # its name
    schemes: list[str]
    is_oracle: np.ndarray  # by scheme
    values: np.ndarray
    standard_errors: np.ndarray
    failures: np.ndarray
    trials: np.ndarray
    best: str | float  # the rule for `is_best`
    is_best: np.ndarray


def default_tables(cube: Cube) -> dict[str, dict[str, Any]]:
    """Return the requests for the tables that every study gets, one for each error, by file name."""
    return {file_stem(f"mean_{error}"): {"metric": error} for error in cube.errors}


def methods_table(study: StudyView, request: Mapping[str, Any]) -> MethodsTable:
    """Compute an entry of the config's `tables`, as `sweep.study.output_requests` resolves it."""
    study = study.select(chosen_positions(study.cube, request.get("cells", {})))
    most = 10 * MOST_SETTINGS if "study" in request else MOST_SETTINGS
    trials = study.cube.on_grid(study.cube.trial_counts)
    slices = choose_slices(study.cube.dataset, swept(study.cube.sizes), most, trials)
    fixed, kept = study.fixed_settings(chief=True), dict(slices.kept)
    if "p" in kept and is_numeric(study.cube.dataset, "p"):
        kept["p"] = study.ascending("p", kept["p"])
    study = study.select(kept)
    # The last dimension changes from column to column.
    inner = request.get("columns") or max(
        kept, key=lambda name: (name != "attack", len(kept[name])), default=None
    )
    dims = sorted(kept, key=lambda name: (name == inner, name != "attack"))
    chosen = {tuple(place[slices.dims.index(dim)] for dim in dims) for place in slices.places}
    is_shown = [place in chosen for place in itertools.product(*map(kept.__getitem__, dims))]
    results = _results(study.cube, dims, is_shown, request)

    names = list(map(study.shown_name, dims))
    columns = list(itertools.compress(itertools.product(*map(study.shown_values, dims)), is_shown))
    if not dims:
        headings = [study.cube.long_name(results.metric)]
    elif dims[-1] == "attack":
        headings = [setting(values[-1]) for values in columns]
    else:
        headings = [settings({names[-1]: values[-1]}) for values in columns]
    notes = [*_notes(study, results, request.get("relative_to"), fixed), slices.note("settings")]
    printed = EntryTable(
        groups=[settings(dict(zip(names[:-1], values[:-1], strict=True))) for values in columns],
        headings=headings,
        names=[
            study.label("scheme", scheme) + ("†" if is_oracle else "")
            for scheme, is_oracle in zip(results.schemes, results.is_oracle, strict=True)
        ],
        entries=[
            [_entry(results, (row, column), request.get("decimals")) for column in range(len(columns))]
            for row in range(len(results.schemes))
        ],
        note=" ".join(filter(None, notes)),
    )
    return MethodsTable(printed, list(_records(study.cube, dims, is_shown, results)))


def _results(cube: Cube, dims: list[str], is_shown: list[bool], request: Mapping[str, Any]) -> _Results:
    (metric,) = chosen_metrics(cube, [request.get("metric") or cube.errors[0]])
    schemes = chosen_schemes(cube, request.get("schemes"), request.get("study", cube.study))
    statistic, relative_to = request.get("statistic", "mean"), request.get("relative_to")
    trials = trial_values(cube, metric).transpose("scheme", *dims, ...)
    found = estimates(trials.values, statistic, reference_values(cube, trials, relative_to))
    rows = list(map(list(cube.schemes).index, schemes))
    values, standard_errors, failures, counts = (
        each[rows].reshape(len(rows), -1)[:, is_shown]
        for each in (
            found.value,
            found.standard_error,
            failure_counts(cube).transpose("scheme", *dims, ...).values,
            cube.on_grid(cube.trial_counts).transpose("scheme", *dims, ...).values,
        )
    )
    is_oracle = np.array([cube.schemes[scheme].oracle for scheme in schemes])
    omits_failures = metric in cube.further_metrics
    best = request.get("best", "none" if omits_failures else "low")
    competing = np.where(omits_failures & (failures > 0), np.nan, values)
    is_best = _best(competing, best, is_oracle, counts > 0, by_size=metric in cube.errors)
    name = statistic_name(statistic, is_relative=bool(relative_to))
    return _Results(
        metric, name, schemes, is_oracle, values, standard_errors, failures, counts, best, is_best
    )


def _entry(results: _Results, at: tuple[int, int], decimals: int | None) -> Entry:
    text = with_standard_error(float(results.values[at]), float(results.standard_errors[at]), decimals)
    if results.failures[at]:
        text += f" [{results.failures[at]}]"
    return Entry(text, bool(results.is_best[at]))


def _notes(
    study: StudyView, results: _Results, relative_to: str | None, fixed: Mapping[str, object]
) -> Iterator[str]:
    subject = study.cube.long_name(results.metric)
    if relative_to:
        subject += f" relative to {study.label('scheme', relative_to)}"
    yield f"{subject}, at {settings(fixed)}." if fixed else f"{subject}."
    statistic = f"{results.statistic.capitalize()} of {seed_count(results.trials.ravel())}"
    if (results.standard_errors >= 0).any():
        statistic += ", with its Monte Carlo standard error in parentheses"
    yield f"{statistic}."
    has_bold = results.is_best.any()
    if has_bold:
        yield f"The {_BEST.get(results.best) or f'nearest to {results.best}'} in each column is in bold."
    if results.is_oracle.any():
        yield (
            "† Given only the clean rows, and so never in bold."
            if has_bold
            else "† Given only the clean rows."
        )
    if results.failures.any():
        is_left_out = results.metric in study.cube.further_metrics
        fate = "is left out, and its entry is never bold" if is_left_out else "counts as infinite"
        yield f"A failed trial {fate}; brackets give the number that failed."
    if not results.trials.all():
        yield "A dash marks a cell that was not run, or an undefined value."
    elif np.isnan(results.values).any():
        yield "A dash marks an undefined value."
    if relative_to and study.cube.is_from_outside:
        yield "A ratio uses only the seeds that both schemes have."


def _records(
    cube: Cube, dims: list[str], is_shown: list[bool], results: _Results
) -> Iterator[dict[str, Any]]:
    places = list(itertools.compress(itertools.product(*map(cube.coordinate, dims)), is_shown))
    for row, scheme in enumerate(results.schemes):
        for column, place in enumerate(places):
            yield {
                "scheme": scheme,
                **dict(zip(dims, place, strict=True)),
                "metric": results.metric,
                "statistic": results.statistic,
                "value": float(results.values[row, column]),
                "standard_error": float(results.standard_errors[row, column]),
                "failures": int(results.failures[row, column]),
                "best": bool(results.is_best[row, column]),
            }


def _best(
    values: np.ndarray, best: str | float, is_oracle: np.ndarray, has_trials: np.ndarray, *, by_size: bool
) -> np.ndarray:
    """Mark the best value in each column. An oracle is never marked, nor is a scheme without a rival."""
    if best == "none":
        return np.zeros(values.shape, bool)
    if isinstance(best, str):
        loss = -values if best == "high" else np.abs(values) if by_size else values
    else:
        loss = np.abs(values - best)
    loss = np.where(np.isfinite(values) & ~is_oracle[:, None], loss, np.inf)
    has_rival = (has_trials & ~is_oracle[:, None]).sum(axis=0) > 1
    return np.isfinite(loss) & (loss == loss.min(axis=0)) & has_rival


def with_standard_error(value: float, error: float, decimals: int | None = None) -> str:
    """Format a value to three significant digits, or up to two more so that the standard error shows.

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
    text, spread = (f"{each / 10.0**scale:z.{decimals}f}".replace("-", "−") for each in (value, error))
    if not math.isnan(error):
        text += " (∞)" if math.isinf(error) else f" ({spread})"
    return f"{text}×10{str(scale).translate(SUPERSCRIPTS)}" if scale else text


def write_methods_table(table: MethodsTable, stem: Path, width: float | None = None) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    Path(f"{stem}.tex").write_text(as_latex(table.printed, width or COLUMN_WIDTH), encoding="ascii")
    write_csv(Path(f"{stem}.csv"), [table.records[0].keys(), *(record.values() for record in table.records)])
