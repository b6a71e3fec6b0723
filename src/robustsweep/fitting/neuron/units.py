"""Runs any scheme on data in their own units, with an intercept, row weights and censored targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import with_shape
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.core.holdout import or_one
from robustsweep.fitting.scheme import NamedScheme
from robustsweep.models.neuron.activations import Activation

# A scheme that has one of these parameters is told that fact about the data.
OFFERED = ("intercept", "sample_weight", "censoring")
# For these σ(cz) = c σ(z) when c > 0, so the target and whole rows can be rescaled.
_HOMOGENEOUS = ("linear", "relu", "leaky_relu")


@dataclass(frozen=True)
class Data:
    X: Array
    y: Array
    activation: Activation
    intercept: bool
    sample_weight: Array | None = None  # positive; row i's noise has the variance scale² / sample_weight[i]
    censoring: Array | None = None  # −1 where y is only an upper bound, 1 a lower bound, else 0

    @property
    def unknowns(self) -> int:
        return self.X.shape[1] + self.intercept


@dataclass(frozen=True)
class Answer:
    """A scheme's result in the data's units. The intercept is last in `estimate` and `covariance`."""

    estimate: Array
    scale: float | None
    covariance: Array | None
    fit: Fit


def run_scheme(scheme: NamedScheme, data: Data) -> Answer:
    if scheme.is_builtin and "intercept" not in scheme.parameters and data.unknowns > len(data.y):
        raise UserError(
            f"{len(data.y)} sample(s) cannot determine {data.unknowns} weights. "
            "Give more rows, or fewer columns."
        )
    offered: dict[str, Any] = {
        "activation": data.activation,
        "population_lambda_max": None,
        **_censoring(scheme, data),
    }
    # `roots` weights the rows for a scheme that cannot. Equal weights change only the scale's unit.
    roots, scale_unit = None, 1.0
    if (weights := data.sample_weight) is not None:
        if "sample_weight" in scheme.parameters:
            offered["sample_weight"] = weights
        else:
            scale_unit = float(np.sqrt(np.median(weights)))
            roots = np.sqrt(weights) / scale_unit if np.ptp(weights) else None
    if roots is not None and data.activation not in _HOMOGENEOUS:
        raise UserError(
            f"{scheme.name} cannot weight the rows of a {data.activation} neuron. "
            f"Leave out the weights, or use one of {', '.join(_HOMOGENEOUS)}."
        )
    if "intercept" in scheme.parameters and roots is None:
        fit = scheme.fit(data.X, data.y, intercept=data.intercept, **offered)
        if data.intercept and "intercept" not in fit.details:
            raise UserError(f"{scheme.name} takes `intercept`, so its Fit should give details['intercept'].")
        offset = [fit.details["intercept"]] if data.intercept else []
        estimate = np.append(_weights(fit.estimate, data.X.shape[1]), offset)
        covariance = _covariance(fit, data.unknowns)
    else:
        estimate, covariance, y_unit, fit = _run_on_ones(scheme, data, roots, offered)
        scale_unit *= y_unit
    if not np.isfinite(estimate).all():
        raise UserError(f"{scheme.name} returned NaN or infinity. Try the scheme robust.")
    scale = float(fit.details["scale"] * scale_unit) if "scale" in fit.details else None
    return Answer(estimate, scale, covariance, fit)


def _censoring(scheme: NamedScheme, data: Data) -> dict[str, Any]:
    # If the cells or an upper limit say what is censored, the default limit of 0 must not censor other rows.
    no_limit = {} if "limit" in scheme.options else {"limit": None}
    if data.censoring is None:
        return no_limit if scheme.name == "censored" and "upper_limit" in scheme.options else {}
    if "censoring" not in scheme.parameters:
        first = np.flatnonzero(data.censoring)[0]
        raise UserError(
            f"{np.count_nonzero(data.censoring):,} of {len(data.y):,} targets are censored, such as "
            f"{'<' if data.censoring[first] < 0 else '>'}{data.y[first]:g}, and {scheme.name} cannot use a "
            "bound. Fit them with --scheme censored. Leaving those rows out would bias the fit."
        )
    return {"censoring": data.censoring} | no_limit


def _run_on_ones(
    scheme: NamedScheme, data: Data, roots: Array | None, offered: dict[str, Any]
) -> tuple[Array, Array | None, float, Fit]:
    """Fit with a column of ones. Return the estimate, its covariance, y's unit and the `Fit`."""
    X, y, (N, d) = data.X, data.y, data.X.shape
    centre, unit, y_centre, y_unit = np.zeros(d), np.ones(d), 0.0, 1.0
    # The papers' step sizes and starts assume standard units. Other code sees the data as they are.
    standardise = scheme.is_builtin and "intercept" not in scheme.parameters
    if standardise:
        centre, unit = _standard_units(X, centred=data.intercept)
        if data.activation in _HOMOGENEOUS:
            centred = data.intercept and data.activation == "linear"
            y_centre, y_unit = map(float, _standard_units(y, centred=centred))
    Z = np.column_stack([(X - centre) / unit, np.ones((N, int(data.intercept)))])
    target = (y - y_centre) / y_unit
    if roots is not None:
        Z, target = Z * roots[:, None], target * roots
    if "intercept" in scheme.parameters:
        offered = offered | {"intercept": False}
    fit = scheme.fit(Z, target, **offered)
    estimate = _weights(fit.estimate, data.unknowns) * y_unit
    estimate[:d] /= unit
    if data.intercept:
        estimate[d] = estimate[d] + y_centre - estimate[:d] @ centre
    covariance = _covariance(fit, data.unknowns)
    if standardise and covariance is not None:
        jacobian = np.diag(y_unit / (np.append(unit, 1.0) if data.intercept else unit))
        jacobian[d:, :d] = -y_unit * centre / unit
        covariance = jacobian @ covariance @ jacobian.T
    return estimate, covariance, y_unit, fit


def _weights(estimate: Any, count: int) -> Array:
    shape = (count, 1) if getattr(estimate, "shape", None) == (count, 1) else (count,)
    return with_shape(estimate, shape, "the weights, one for each column that the scheme is given,").ravel()


def _covariance(fit: Fit, count: int) -> Array | None:
    if fit.covariance is None:
        return None
    if np.shape(fit.covariance) != (count, count):
        raise UserError(
            f"the scheme's covariance has the shape {np.shape(fit.covariance)}, but should have a row and "
            f"a column for each of the {count} weights, with any intercept last."
        )
    return np.array(fit.covariance, dtype=float)


def _standard_units(values: Array, *, centred: bool) -> tuple[Array, Array]:
    """Return each column's median and scaled MAD, or its root mean square if most entries are tied."""
    centre = np.median(values, axis=0) if centred else np.zeros(values.shape[1:])
    distance = np.abs(values - centre)
    spread = np.median(distance, axis=0) / ndtri(0.75)
    return centre, or_one(np.where(spread > 0, spread, np.hypot.reduce(distance) / np.sqrt(len(values))))
