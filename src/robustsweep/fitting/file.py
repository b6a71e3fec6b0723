"""`robustsweep fit`: reads a file, fits it, and hands the result to the writers."""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.fitting.model_check import check_model
from robustsweep.fitting.network import fit_network
from robustsweep.fitting.neuron import fit_neuron, tie_warning, undetermined_columns
from robustsweep.fitting.output import summarise, write_outliers
from robustsweep.fitting.scheme import Scheme
from robustsweep.neuron.activations import Activation
from robustsweep.tables.reading import Reading
from robustsweep.tables.table import Table, read_table

_MANY_FLAGGED = 0.2
Result = dict[str, Any]  # what --json prints


def fit_file(arguments: argparse.Namespace, reading: Reading) -> None:
    _check_output("--outliers", arguments.outliers, arguments.file, (".csv",))
    _check_output("--figure", arguments.figure, arguments.file, (".png", ".pdf", ".svg"))
    if arguments.seed < 0:
        raise UserError(f"--seed is {arguments.seed}, but should be 0 or more.")
    with redirect_stdout(sys.stderr):  # a user's scheme may print
        scheme = Scheme(
            arguments.model,
            arguments.scheme,
            dict(map(_parse_option, arguments.option)),
            clean_fraction=arguments.clean_fraction,
            seed=arguments.seed,
        )
        table = read_table(arguments.file, reading, arguments.target)
        notes = table.notes + scheme.notes
        with _naming_columns(arguments.file, table):
            if arguments.model == "neuron":
                result, fit = _neuron(arguments, scheme, table, notes)
            else:
                result, fit = _network(scheme, table, notes)
    result = {"model": arguments.model, "scheme": scheme.name, **result, **_outcome(fit, table, notes)}
    try:
        if arguments.outliers:
            write_outliers(arguments.outliers, table, result["outlier_rows"])
        if arguments.figure:
            from robustsweep.fitting.figure import write_figure

            write_figure(arguments.figure, table, result)
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}. Choose another place.") from None
    if arguments.json:
        print(*(f"Note: {note}\n" for note in notes), sep="", end="", file=sys.stderr)
        print(json.dumps(result, indent=2, allow_nan=False))
    else:
        encoding = sys.stdout.encoding or "utf-8"
        print(summarise(result).encode(encoding, "backslashreplace").decode(encoding))


def _check_output(flag: str, path: Path | None, source: Path, suffixes: tuple[str, ...]) -> None:
    if path is None:
        return
    if path.exists() and source.exists() and path.samefile(source):
        raise UserError(f"{flag} {path} would overwrite the data. Choose another name.")
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{flag} {path} should end in {' or '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise UserError(f"{flag} {path}: the folder {path.parent} does not exist. Create it first.")


def _parse_option(text: str) -> tuple[str, Any]:
    """The value is read as in a config."""
    name, equals, value = text.partition("=")
    try:
        if equals and name.strip():
            return name.strip().replace("-", "_"), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise UserError(f"--option is {text!r}, but should be NAME=VALUE, such as batch_size=5.")


@contextmanager
def _naming_columns(path: Path, table: Table) -> Iterator[None]:
    """An estimator counts the columns that it is given, but the user knows them by name."""

    def named(match: re.Match[str]) -> str:
        position = int(match[0])
        return repr(table.columns[position - 1]) if 1 <= position <= len(table.columns) else match[0]

    try:
        yield
    except UserError as error:
        message = re.sub(
            r"\bcolumns? \d+((, | and )\d+\b)*", lambda m: re.sub(r"\d+", named, m[0]), str(error)
        )
        raise UserError("\nNote: ".join([f"{path}: {message}", *table.notes])) from error


def _neuron(
    arguments: argparse.Namespace, scheme: Scheme, table: Table, notes: list[str]
) -> tuple[Result, Fit]:
    activation = Activation(arguments.activation, arguments.slope)
    X, y = np.ascontiguousarray(table.values[:, :-1]), table.values[:, -1].copy()
    neuron = fit_neuron(scheme, X, y, activation, intercept=arguments.intercept)
    if hasattr(neuron.fit.estimate, "predict"):
        notes.append(
            f"{scheme.name} is no {activation} neuron. These are the weights nearest its predictions."
        )
    if tie := tie_warning(y, neuron.fit):
        notes.append(tie)
    trusted = X if neuron.fit.inliers is None else X[neuron.fit.inliers]
    if names := [table.columns[j] for j in undetermined_columns(trusted, intercept=arguments.intercept)]:
        notes.append(
            f"Column(s) {', '.join(map(repr, names))} are constant or collinear in the unflagged rows, "
            "so other weights for them fit equally well. Leave some out with --exclude."
        )
    low, high = {"sigmoid": (0, 1), "tanh": (-1, 1), "relu": (0, np.inf)}.get(activation, (-np.inf, np.inf))
    if not low <= np.median(y) <= high:
        notes.append(f"The target's median is {np.median(y):.4g}, which no {activation} neuron can output.")
    result = {
        "activation": str(activation),
        "slope": activation.slope if "leaky" in activation else None,
        "target": table.columns[-1],
        "columns": table.columns[:-1],
        "coef": neuron.coef.tolist(),
        "intercept": neuron.intercept,
        "scale": neuron.scale,
    }
    return result, neuron.fit


def _network(scheme: Scheme, table: Table, notes: list[str]) -> tuple[Result, Fit]:
    X = np.ascontiguousarray(table.values)
    covariance, bias, fit = fit_network(scheme, X)
    if negative := np.count_nonzero(X < 0):
        notes.append(f"{negative:,} cell(s) are negative, which no ReLU can output.")
    result: Result = {"columns": table.columns, "bias": bias.tolist(), "covariance": covariance.tolist()}
    try:
        check = check_model(X, np.ones(len(X), dtype=bool) if fit.inliers is None else fit.inliers)
    except UserError:
        notes.append("The trusted rows are too few, or too degenerate, to test whether the model fits.")
        return result | {"model_check": None}, fit
    result["model_check"] = {
        "fits_badly": check.fits_badly,
        "strays": check.strays,
        "long_tail": check.long_tail,
        "p_value": check.p_value,
        "gap": check.gap,
        "column": None if check.column is None else table.columns[check.column],
        "rows_tested": check.rows_tested,
        "columns_tested": check.columns_tested,
    }
    return result, fit


def _outcome(fit: Fit, table: Table, notes: list[str]) -> Result:
    flagged = [] if fit.inliers is None else table.rows[~fit.inliers].tolist()
    if fit.inliers is None:
        notes.append("This scheme does not flag rows. The scheme robust does.")
    if len(flagged) > _MANY_FLAGGED * len(table.rows):
        notes.append(
            f"{len(flagged) / len(table.rows):.0%} of the rows are flagged. Unless you expect that many "
            "outliers, doubt the model."
        )
    if not fit.converged:
        notes.append("The scheme stopped at its cap on iterations, so the estimate may be far from its best.")
    return {
        "rows_used": len(table.rows),
        "outlier_rows": flagged,
        "converged": bool(fit.converged),
        "notes": notes,
    }
