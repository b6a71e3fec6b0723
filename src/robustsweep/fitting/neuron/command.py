"""`robustsweep fit neuron`: the fit, its notes and its files."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.errors import UserError
from robustsweep.datafile.columns import list_rows
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.regression import Regression, Specification, read_new_rows, read_regression
from robustsweep.fitting.command import FileFit, FileFitting, Result
from robustsweep.fitting.neuron.doubts import doubts_of, remarks_on
from robustsweep.fitting.neuron.fit import NeuronFit, fit_neuron
from robustsweep.fitting.neuron.inference import check_level
from robustsweep.fitting.neuron.span import aliased_columns, span_of
from robustsweep.fitting.neuron.summary import summary
from robustsweep.fitting.neuron.units import OFFERED, Data
from robustsweep.fitting.output import Listing
from robustsweep.fitting.scheme import NamedScheme, trusted_rows
from robustsweep.models.neuron.activations import Activation
from robustsweep.models.neuron.model import model


def _read(arguments: argparse.Namespace, reading: Reading) -> Regression:
    check_level(arguments.level)
    if arguments.predictions and not arguments.predict:
        raise UserError("--predictions needs --predict FILE, the rows to predict.")
    asked = Specification(
        target=arguments.target,
        formula=arguments.formula,
        categorical=arguments.categorical,
        weights=arguments.weights,
        intercept=arguments.intercept,
    )
    table = read_regression(arguments.file, reading, asked)
    if arguments.predict:
        return replace(table, new_rows=read_new_rows(arguments.predict, reading, table))
    return table


def _fit(arguments: argparse.Namespace, scheme: NamedScheme, table: Regression, notes: list[str]) -> FileFit:
    activation = Activation(arguments.activation, arguments.slope)
    X, y = np.ascontiguousarray(table.values[:, :-1]), table.values[:, -1].copy()
    names, intercept = np.array(table.columns[:-1], dtype=object), table.predictors.intercept
    used = np.ones(len(names), dtype=bool)
    if table.has_formula and not (aliased := aliased_columns(X, intercept=intercept)).all() and aliased.any():
        used = ~aliased
        notes.append(
            f"Term(s) {', '.join(map(repr, names[aliased]))} are constant or collinear with earlier terms. "
            "As in R they were left out, so their weights are 0, and other terms include their effects."
        )
    data = Data(X if used.all() else X[:, used], y, activation, intercept, table.weights, table.censoring)
    neuron = fit_neuron(scheme, data)
    if not neuron.has_covariance:
        notes.append("This scheme gives no standard errors. The schemes robust and mm do.")
    notes += remarks_on(neuron.fit, len(y))
    notes += doubts_of(neuron, data, scheme.name, names[used].tolist())
    coef = np.zeros(len(names))
    coef[used] = neuron.coef
    result = {
        "activation": str(activation),
        "slope": activation.slope if "leaky" in activation else None,
        "target": table.columns[-1],
        "columns": table.columns[:-1],
        "coef": coef.tolist(),
        "intercept": neuron.intercept,
        "scale": neuron.scale,
        **_uncertainty(neuron, used, arguments.level),
    }
    listings: dict[Path, Listing] = {}
    if arguments.rows:
        added = {"fitted": neuron.fitted, "residual": y - neuron.fitted, "weight": neuron.row_weights}
        flagged = np.zeros(len(y)) if neuron.fit.inliers is None else ~neuron.fit.inliers
        listings[arguments.rows] = Listing(table, table.rows, added | {"flagged": flagged.astype(int)})
    if new := table.new_rows:
        notes += [f"{arguments.predict}: {note}" for note in new.notes]
        rows, trusted = new.cells.index.to_numpy(), trusted_rows(neuron.fit, len(y))
        known = span_of(X, np.ones(len(y)), trusted, intercept=intercept).determines(new.values)
        if not known.all():
            notes.append(
                f"{arguments.predict}: The fitted rows do not determine a prediction for data row(s) "
                f"{list_rows(new.rows[~known])}, as for a combination of levels that they lack."
            )
        predictions = np.full(len(rows), np.nan)
        with np.errstate(over="ignore", invalid="ignore"):
            predictions[new.rows[known] - 1] = activation(new.values[known] @ coef + neuron.intercept)
        result["predictions"] = _with_nulls(predictions)
        if arguments.predictions:
            listings[arguments.predictions] = Listing(new, rows, {"prediction": predictions})
    paragraphs = summary(result, scheme.name, lists_predictions=not arguments.predictions)
    return FileFit(result, neuron.fit, paragraphs, listings)


def _uncertainty(neuron: NeuronFit, used: Mask, level: float) -> Result:
    inference, d = neuron.inference, len(neuron.coef)
    low, high = inference.interval(level).T
    parts = {"stderr": inference.stderr, "conf_low": low, "conf_high": high, "p_value": inference.p_values}
    result: Result = {"level": level, "degrees_of_freedom": inference.degrees_of_freedom}
    for key, values in parts.items():
        of_columns = np.full(len(used), np.nan)
        of_columns[used] = values[:d]
        result[key] = _with_nulls(of_columns)
        result[f"intercept_{key}"] = _with_nulls(values)[d] if len(values) > d else None
    return result


def _with_nulls(values: Array) -> list[Any]:
    """Return the values as a list with None for NaN, which JSON lacks."""
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()


fitting = FileFitting(
    model,
    _read,
    _fit,
    figure="robustsweep.fitting.neuron.figure:draw",
    offered=OFFERED,
    inputs=("predict",),
    listings=("rows", "predictions"),
)
