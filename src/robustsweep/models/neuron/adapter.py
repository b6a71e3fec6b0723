"""Runs a scikit-learn regressor as a scheme."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.class_adapter import construct, fit_and_check
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.estimators.least_squares import least_squares


class Projected(np.ndarray):
    """Weights that only approximate a regressor. Held-out rows are scored by its own `predict`."""

    predict: Callable[[Array], Array]


def fit_regressor(
    cls: type,
    options: dict[str, Any],
    X: Array,
    y: Array,
    *,
    rng: Generator,
    activation: Activation = LINEAR,
    sample_weight: Array | None = None,
) -> Fit:
    """Fit `cls(**options)`, and return the weights of the neuron nearest to its predictions.

    Nearest is by least squares over the rows of X, so a linear regressor on linear data gives its `coef_`.
    A last column of ones stands for an intercept, which is left to the regressor. Without one,
    `fit_intercept` is off unless it is an option.
    """
    has_intercept = X.shape[1] > 1 and bool(np.all(X[:, -1] == 1))
    d = X.shape[1] - has_intercept
    defaults = {"random_state": int(rng.integers(2**32)), "fit_intercept": has_intercept}
    regressor = construct(cls, options, defaults)
    _require_regressor(cls, regressor)
    weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
    converged = fit_and_check(regressor, X[:, :d], y, **weighted)

    def predict(rows: Array) -> Array:
        return np.asarray(regressor.predict(rows[:, :d]), dtype=float).reshape(len(rows), *y.shape[1:])

    predicted = predict(X)
    if not np.isfinite(predicted).all():
        raise UserError(f"{cls.__name__} predicts NaN or infinity on the rows that it was fitted to.")
    weights = _own_weights(regressor, X, predicted, has_intercept) if activation == "linear" else None
    if weights is None:
        # An intercept that the regressor fitted unasked must not leak into the weights.
        design = X if has_intercept or activation != "linear" else np.column_stack([X, np.ones(len(X))])
        nearest = least_squares(design, predicted, activation=activation).estimate
        weights = nearest[: X.shape[1]].view(Projected)
        weights.predict = predict
    iterations = getattr(regressor, "n_iter_", None)
    return Fit(
        weights,
        iterations=0 if iterations is None else int(np.max(iterations)),
        converged=converged,
        inliers=_inliers(regressor),
    )


def check_regressor(cls: type, options: dict[str, Any]) -> None:
    """Refuse a wrong class when planning. Only scikit-learn's are constructed, since that does no work."""
    if not hasattr(cls, "__sklearn_tags__"):
        _require_regressor(cls, cls)
        return
    try:
        instance = construct(cls, options, {})
    except Exception:  # it may need the arguments that a trial adds; if not, each trial reports the error
        return
    _require_regressor(cls, instance)


def _require_regressor(cls: type, candidate: Any) -> None:
    is_regressor = _declared_as_regressor(candidate)
    if is_regressor is None:
        is_regressor = not (
            hasattr(candidate, "predict_proba") or cls.__name__.endswith(("Classifier", "SVC"))
        )
    if not (is_regressor and hasattr(candidate, "fit") and hasattr(candidate, "predict")):
        raise UserError(
            f"{cls.__name__} is no regressor. Name a class whose fit(X, y) and predict(X) model a numeric y."
        )


def _declared_as_regressor(candidate: Any) -> bool | None:
    """Return whether scikit-learn's tags call this a regressor, or None if it has no such tag.

    A pipeline's answer depends on its last step.
    """
    if not hasattr(candidate, "__sklearn_tags__"):
        return None
    from sklearn.base import is_regressor
    from sklearn.utils import get_tags

    try:
        return is_regressor(candidate) if get_tags(candidate).estimator_type else None
    except AttributeError:  # a mixin without BaseEstimator
        return None


def _own_weights(regressor: Any, X: Array, predicted: Array, has_intercept: bool) -> Array | None:
    """Return `coef_` and `intercept_` if they account for the predictions, unlike in a Poisson model."""
    linear = getattr(regressor, "estimator_", regressor)  # RANSAC's final fit
    d, shape = X.shape[1] - has_intercept, predicted.shape[1:]
    coef = np.asarray(getattr(linear, "coef_", ()), dtype=float)
    if coef.size != d * predicted[0].size:
        return None
    weights = coef.T.reshape(d, *shape)
    intercept = np.broadcast_to(getattr(linear, "intercept_", 0.0), (1, *shape))
    size = (np.abs(X[:, :d]) @ np.abs(weights) + np.abs(intercept)).max()
    if not np.allclose(X[:, :d] @ weights + intercept, predicted, rtol=0, atol=1e-9 * size):
        return None
    return np.concatenate([weights, intercept]) if has_intercept else weights


def _inliers(regressor: Any) -> Mask | None:
    if hasattr(regressor, "outliers_"):
        return ~regressor.outliers_
    return getattr(regressor, "inlier_mask_", None)
