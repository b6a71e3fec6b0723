"""`robustsweep fit relu_network`: the fit, its check and its summary."""

import argparse

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.table import Table, read_table
from robustsweep.fitting.command import FileFit, FileFitting, Result
from robustsweep.fitting.output import paragraph, tabulated
from robustsweep.fitting.relu_network.doubts import describe_check, negative_cells
from robustsweep.fitting.relu_network.fit import fit_network
from robustsweep.fitting.relu_network.model_check import check_model
from robustsweep.fitting.scheme import NamedScheme, trusted_rows
from robustsweep.models.relu_network.model import model

_WIDEST_MATRIX = 8


def _read(arguments: argparse.Namespace, reading: Reading) -> Table:
    return read_table(arguments.file, reading)


def _fit(arguments: argparse.Namespace, scheme: NamedScheme, table: Table, notes: list[str]) -> FileFit:
    X = np.ascontiguousarray(table.values)
    covariance, bias, fit = fit_network(scheme, X)
    notes += negative_cells(X)
    result: Result = {"columns": table.columns, "bias": bias.tolist(), "covariance": covariance.tolist()}
    try:
        check = check_model(X, trusted_rows(fit, len(X)))
    except UserError:
        notes.append("The trusted rows are too few, or too degenerate, to test whether the model fits.")
        return FileFit(result | {"model_check": None}, fit, _summary(result, scheme.name))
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
    return FileFit(
        result, fit, [*_summary(result, scheme.name), paragraph(describe_check(check, table.columns))]
    )


def _summary(result: Result, scheme: str) -> list[str]:
    names, covariance = result["columns"], np.array(result["covariance"])
    deviation = np.sqrt(np.maximum(np.diag(covariance), 0))
    narrow = len(names) <= _WIDEST_MATRIX
    return [
        f"A ReLU network, fitted by {scheme}",
        tabulated(["column", "bias", "deviation"], names, zip(result["bias"], deviation, strict=True)),
        tabulated(["covariance", *names], names, covariance) if narrow else "--json prints the covariance.",
    ]


fitting = FileFitting(model, _read, _fit, figure="robustsweep.fitting.relu_network.figure:draw")
