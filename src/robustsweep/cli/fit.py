"""The arguments of `robustsweep fit`. Nothing heavy is imported until it runs."""

import argparse
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from robustsweep.datafile.reading import Reading

_READING_ARGUMENTS: dict[str, dict[str, Any]] = {
    "columns": {"action": "append"},
    "exclude": {"action": "append"},
    "missing": {"action": "append"},
    "keep": {"action": "append"},
    "strip": {"action": "append"},
    "skip_rows": {"action": "extend", "type": lambda text: [int(row) for row in text.split(",")]},
    "header_row": {"type": int},
    "decimal": {
        "choices": ["point", "comma"],
        "type": lambda mark: {".": "point", ",": "comma"}.get(mark, mark),
    },
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models = parser.add_subparsers(dest="model", required=True, metavar="MODEL")
    neuron = models.add_parser("neuron", help="fit y = activation(w.x + b) + noise to a file")
    _add_neuron_arguments(neuron)
    _add_shared_arguments(neuron)
    _add_shared_arguments(models.add_parser("relu_network", help="fit x = ReLU(Wz + b) to a file's rows"))
    parser.set_defaults(run=run)


def _add_neuron_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", metavar="COLUMN", help="the column to predict")
    add("--formula", help="instead of --target, such as 'log(y) ~ x + I(x**2) + C(group)'")
    add("--categorical", action="append", default=[], metavar="NAME", help="use these columns as factors")
    add("--weights", metavar="COLUMN", help="each row's inverse variance: a column, or such as '1/x**2'")
    add("--activation", default="linear", metavar="NAME", help="such as relu (default: linear)")
    add("--slope", type=float, default=0.5, help="of a leaky activation (default: 0.5)")
    add("--no-intercept", dest="intercept", action="store_false", help="fix the intercept at 0")
    add("--level", type=float, default=0.95, help="of the confidence intervals (default: 0.95)")
    add("--rows", type=Path, metavar="CSV", help="write each row's fitted value, residual and weight")
    add("--predict", type=Path, metavar="FILE", help="predict the target for the rows of this file")
    add("--predictions", type=Path, metavar="CSV", help="write those predictions beside the file's cells")


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV, xlsx, Parquet or .npy, with a row for each sample")
    add("--scheme", default="robust", help="a name from `robustsweep list`, or module:name (default: robust)")
    add("--option", action="append", default=[], metavar="NAME=VALUE", help="an option of the scheme")
    add("--clean-fraction", type=float, metavar="P", help="for schemes that ask for it (default: 0.9)")
    add("--seed", type=int, default=0, help="for schemes that draw at random (default: 0)")
    add("--json", action="store_true", help="print JSON, and the notes to stderr")
    add("--outliers", type=Path, metavar="CSV", help="write the flagged rows to this file")
    add("--figure", type=Path, metavar="IMAGE", help="write a diagnostic figure: .png, .pdf or .svg")
    group = parser.add_argument_group("reading the file")
    for field in fields(Reading):
        flag = "--" + field.name.replace("_", "-")
        group.add_argument(flag, **field.metadata, **_READING_ARGUMENTS.get(field.name, {}))


def run(arguments: argparse.Namespace) -> None:
    from robustsweep.fitting.command import fit_file

    given = {field.name: getattr(arguments, field.name) for field in fields(Reading)}
    chosen: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in given.items()
        if value is not None
    }
    fitting = import_module(f"robustsweep.fitting.{arguments.model}.command").fitting
    fit_file(fitting, arguments, Reading(**chosen))
