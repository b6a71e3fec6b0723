"""`robustsweep fit`: reads a file, fits it, and hands the result to the writers."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.core.loading import load
from robustsweep.core.model import Model
from robustsweep.core.yaml_text import parse_yaml
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.table import Table
from robustsweep.fitting.doubts import common_doubts
from robustsweep.fitting.output import Listing, summarise, write_listing
from robustsweep.fitting.scheme import NamedScheme

Result = dict[str, Any]  # what --json prints


@dataclass(frozen=True)
class FileFit:
    result: Result
    fit: Fit
    summary: list[str]  # paragraphs
    listings: Mapping[Path, Listing] = field(default_factory=dict)  # CSV files to write


@dataclass(frozen=True)
class FileFitting:
    """A model's part in `robustsweep fit`."""

    model: Model
    read: Callable[[argparse.Namespace, Reading], Table]
    # `fit` is given the table that `read` made, and may append to the list of notes.
    fit: Callable[[argparse.Namespace, NamedScheme, Any, list[str]], FileFit]
    figure: str  # the path of its drawing function, since Matplotlib is slow to import
    offered: tuple[str, ...] = ()  # the parameters of a scheme that `fit` fills in
    inputs: tuple[str, ...] = ()  # its own arguments that name a file to read
    listings: tuple[str, ...] = ()  # its own arguments that name a CSV file to write


def fit_file(fitting: FileFitting, arguments: argparse.Namespace, reading: Reading) -> None:
    _check_outputs(fitting, vars(arguments))
    with redirect_stdout(sys.stderr):  # a user's scheme may print
        scheme = NamedScheme(
            fitting.model,
            arguments.scheme,
            dict(map(_parse_option, arguments.option)),
            clean_fraction=arguments.clean_fraction,
            seed=arguments.seed,
            offered=fitting.offered,
        )
        table = fitting.read(arguments, reading)
        notes = table.notes + scheme.notes
        with _naming_columns(arguments.file, table):
            fitted = fitting.fit(arguments, scheme, table, notes)
    result = {"model": arguments.model, "scheme": scheme.name, **fitted.result}
    result |= _common_results(fitted.fit, table, notes)
    listings = dict(fitted.listings)
    if arguments.outliers:
        listings[arguments.outliers] = Listing(table, np.array(result["outlier_rows"], dtype=int), {})
    try:
        for path, listing in listings.items():
            write_listing(path, listing)
        if arguments.figure:
            from robustsweep.fitting.figure import write_figure

            write_figure(arguments.figure, table, result, load(fitting.figure))
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}. Choose another place.") from None
    if arguments.json:
        for note in notes:
            print(f"Note: {note}", file=sys.stderr)
        print(json.dumps(result, indent=2, allow_nan=False))
    else:
        print(summarise(result, fitted.summary))


def _check_outputs(fitting: FileFitting, arguments: Mapping[str, Any]) -> None:
    taken = {arguments[name]: "the data" for name in ("file", *fitting.inputs) if arguments[name]}
    endings = dict.fromkeys(("outliers", *fitting.listings), (".csv",)) | {"figure": (".png", ".pdf", ".svg")}
    for name, suffixes in endings.items():
        if (path := arguments[name]) is None:
            continue
        for other, content in taken.items():
            if _is_same_file(path, other):
                raise UserError(f"--{name} {path} would overwrite {content}. Choose another name.")
        if path.suffix.lower() not in suffixes:
            raise UserError(f"--{name} {path} should end in {' or '.join(suffixes)}.")
        if not path.parent.is_dir():
            raise UserError(f"--{name} {path}: the folder {path.parent} does not exist. Create it first.")
        taken[path] = f"the file of --{name}"


def _is_same_file(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def _parse_option(text: str) -> tuple[str, Any]:
    """Split NAME=VALUE, and read the value as YAML, as in a config."""
    name, equals, value = text.partition("=")
    try:
        if equals and name.strip():
            return name.strip().replace("-", "_"), parse_yaml(value)
    except UserError:
        pass
    raise UserError(f"--option is {text!r}, but should be NAME=VALUE, such as batch_size=5.")


@contextmanager
def _naming_columns(path: Path, table: Table) -> Iterator[None]:
    """Replace the column numbers in an estimator's error message with the file's column names."""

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


def _common_results(fit: Fit, table: Table, notes: list[str]) -> Result:
    flagged = [] if fit.inliers is None else table.rows[~fit.inliers].tolist()
    if fit.inliers is None:
        notes.append("This scheme does not flag rows. The scheme robust does.")
    notes += common_doubts(fit)
    return {
        "rows_used": len(table.rows),
        "outlier_rows": flagged,
        "converged": bool(fit.converged),
        "notes": notes,
    }
