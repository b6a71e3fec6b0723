"""Fits a neuron by any scheme, and adds what a report needs: residuals, a scale and standard errors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.fit import Fit
from robustsweep.fitting.neuron.inference import Inference
from robustsweep.fitting.neuron.sandwich import sandwich
from robustsweep.fitting.neuron.span import span_of
from robustsweep.fitting.neuron.units import Data, run_scheme
from robustsweep.fitting.scheme import NamedScheme, trusted_rows

_LEAST_SQUARES = ("least_squares", "oracle")
_ROUNDING = 1e-15  # a scale below this share of the largest target means an exact fit


@dataclass(frozen=True)
class NeuronFit:
    coef: Array
    intercept: float
    scale: float  # the deviation of the noise, in a row whose sample weight is 1
    fitted: Array
    row_weights: Array  # from 0 for a row that the scheme ignored, to 1
    undetermined: Mask  # the coefficients that the trusted rows do not determine
    has_covariance: bool
    inference: Inference
    fit: Fit


@np.errstate(over="ignore", invalid="ignore")
def fit_neuron(scheme: NamedScheme, data: Data) -> NeuronFit:
    answer = run_scheme(scheme, data)
    fit, (N, d) = answer.fit, data.X.shape
    coef, offset = answer.estimate[:d], float(answer.estimate[d:].sum())
    index = data.X @ coef + offset
    fitted = data.activation(index)
    roots = np.ones(N) if data.sample_weight is None else np.sqrt(data.sample_weight)
    residuals = roots * (data.y - fitted)
    trusted = trusted_rows(fit, N)

    covariance = answer.covariance
    # For other schemes this sandwich would be wrong: the 95% intervals of lts would cover 90%.
    sandwiched = covariance is None and scheme.name in _LEAST_SQUARES
    if scheme.is_builtin and covariance is not None and np.isfinite(covariance).all():
        undetermined, rank = np.zeros(data.unknowns, dtype=bool), data.unknowns
        unknown = undetermined
    else:
        span = span_of(data.X, roots, trusted, intercept=data.intercept)
        undetermined = span.undetermined
        if sandwiched and data.activation != "linear":
            slopes = roots * data.activation.derivative(index)
            span = span_of(data.X, slopes, trusted, intercept=data.intercept)
        unknown, rank = span.undetermined, span.basis.shape[1]
    freedom = int(trusted.sum() if sandwiched else N) - rank

    if answer.scale is not None:
        scale = answer.scale
    elif scheme.name in _LEAST_SQUARES:
        scale = float(np.hypot.reduce(residuals) / np.sqrt(max(freedom, 1)))
        if scale <= _ROUNDING * np.abs(roots * data.y).max():
            scale = 0.0
    else:
        scale = float(np.median(np.abs(residuals)) / ndtri(0.75))
    if sandwiched:
        covariance = sandwich(span, residuals if scale else np.zeros(N), scale, fit.inliers)
    known = _known(covariance, unknown | (freedom < 1), exact=scale == 0)
    inference = Inference(answer.estimate, known, freedom)
    row_weights = trusted.astype(float) if fit.weights is None else fit.weights
    return NeuronFit(
        coef, offset, scale, fitted, row_weights, undetermined[:d], covariance is not None, inference, fit
    )


def _known(covariance: Array | None, unknown: Mask, *, exact: bool) -> Array:
    """Return the covariance, with NaN for the weights whose variance is unknown, overflows or underflows."""
    if covariance is None:
        return np.full((len(unknown), len(unknown)), np.nan)
    variances = np.diag(covariance)
    unknown = unknown | ~np.isfinite(variances) | (variances < 0 if exact else variances <= 0)
    return np.where(unknown | unknown[:, None], np.nan, covariance)
