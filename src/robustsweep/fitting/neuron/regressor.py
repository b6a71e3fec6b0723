"""The neuron as a scikit-learn regressor."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.fitting.classes import column_names, scheme_of, warn_of
from robustsweep.fitting.neuron.doubts import doubts_of
from robustsweep.fitting.neuron.fit import fit_neuron
from robustsweep.fitting.neuron.inference import Inference
from robustsweep.fitting.neuron.units import OFFERED, Data
from robustsweep.fitting.scheme import trusted_rows
from robustsweep.models.neuron.activations import Activation
from robustsweep.models.neuron.model import model


class NeuronRegressor(RegressorMixin, BaseEstimator):
    """y = σ(x·coef + intercept) + noise, fitted so that outliers in X and y do little harm.

    Args:
        activation: σ: linear, sigmoid, tanh, leaky_relu, smooth_leaky_relu or relu.
        fit_intercept: If False, the intercept is 0.
        slope: γ of the two leaky activations.
        scheme: A name from `robustsweep list`, or `module:function`.
        options: The scheme's options, by name.
        clean_fraction: The share of clean rows, for schemes that ask. `robust` does not.
        random_state: The seed of schemes that draw at random.

    Attributes:
        coef_: Shape (d,).
        intercept_: Inside σ.
        scale_: The deviation of the noise.
        inlier_mask_: Shape (N,), False for the training rows that the scheme distrusts.
        row_weights_: Shape (N,), each training row's robustness weight, from 0 (ignored) to 1.
        stderr_: Shape (d,), the standard errors of `coef_`. NaN where the scheme or the data give none.
        p_values_: Shape (d,), two-sided, for the hypothesis that a coefficient is 0.
        covariance_: Of `coef_`, with a last row and column for the intercept if it is fitted.

    >>> X = np.arange(20.0).reshape(-1, 1)
    >>> y = np.where(X[:, 0] == 7, 100, 2 * X[:, 0] + 1)
    >>> NeuronRegressor().fit(X, y).predict([[7]]).round(6)
    array([15.])
    """

    __module__ = "robustsweep"  # so that pickles name no private module

    def __init__(
        self,
        activation: str = "linear",
        *,
        fit_intercept: bool = True,
        slope: float = 0.5,
        scheme: str = "robust",
        options: dict[str, Any] | None = None,
        clean_fraction: float = 0.9,
        random_state: Any = 0,
    ) -> None:
        self.activation = activation
        self.fit_intercept = fit_intercept
        self.slope = slope
        self.scheme = scheme
        self.options = options
        self.clean_fraction = clean_fraction
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the neuron. A row's `sample_weight` is inverse to its noise's variance, and 0 leaves it out."""
        rows, targets = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        activation = Activation(self.activation, self.slope)
        weights = None if sample_weight is None else _checked_weights(sample_weight, len(rows))
        used = slice(None) if weights is None else weights > 0
        data = Data(
            rows[used],
            targets[used].astype(np.float64),
            activation,
            bool(self.fit_intercept),
            None if weights is None else weights[used],
        )
        scheme = scheme_of(model, self, OFFERED)
        result = fit_neuron(scheme, data)
        warn_of(result.fit, doubts_of(result, data, scheme.name, column_names(self)))
        self.coef_, self.intercept_, self.scale_ = result.coef, result.intercept, result.scale
        self.inlier_mask_, self.row_weights_ = np.zeros(len(rows), dtype=bool), np.zeros(len(rows))
        self.inlier_mask_[used] = trusted_rows(result.fit, len(data.y))
        self.row_weights_[used] = result.row_weights
        inference, d = result.inference, len(self.coef_)
        self.stderr_, self.p_values_ = inference.stderr[:d], inference.p_values[:d]
        self.covariance_, self._degrees_of_freedom = inference.covariance, inference.degrees_of_freedom
        self._activation = str(activation), activation.slope
        return self

    def conf_int(self, level: float = 0.95) -> Array:
        """Return the lower and upper confidence limit for each entry of `coef_`, with shape (d, 2)."""
        check_is_fitted(self, "stderr_")  # a fit that was pickled by the first release has none
        if np.isnan(self.stderr_).all():
            warnings.warn("This fit has no standard errors, so its intervals are NaN.", stacklevel=2)
        d = len(self.coef_)
        return Inference(self.coef_, self.covariance_[:d, :d], self._degrees_of_freedom).interval(level)

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        return Activation(*self._activation)(rows @ self.coef_ + self.intercept_)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open the pickles of releases 0.1 and 0.2 too, which hold objects of private classes."""
        if isinstance(activation := state.get("_activation"), Activation):
            state["_activation"] = str(activation), activation.slope
        if inference := state.pop("_inference", None):
            state["_degrees_of_freedom"] = inference.degrees_of_freedom
        super().__setstate__(state)


def _checked_weights(sample_weight: ArrayLike, count: int) -> Array:
    given = np.full(count, sample_weight) if np.isscalar(sample_weight) else sample_weight
    weights = check_array(given, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (count,):
        raise UserError(f"sample_weight has the shape {weights.shape}, but should be ({count},).")
    if weights.min() < 0 or not weights.any():
        raise UserError("sample_weight should be 0 or more, with at least one weight above zero.")
    return weights
