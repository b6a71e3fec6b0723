"""Runs a class in the manner of scikit-learn as a scheme, for a model that has no adapter of its own."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, signature_of
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.fit import Fit

ATTRIBUTE = "attribute"  # the option that says where a fitted object holds its estimate
# scikit-learn's attributes, by the usual names of what they estimate
_ATTRIBUTES = {
    "location_": ("mean", "mu", "location", "centre", "center"),
    "covariance_": ("covariance", "cov", "sigma", "scatter"),
    "coef_": ("coef", "coefficients", "weights", "beta", "w", "theta"),
}


def fit_class(
    cls: type, options: dict[str, Any], *arrays: Array, rng: Generator, truth_names: Iterable[str] = ()
) -> Fit:
    """Fit `cls(**options)`. The estimate is its attribute that is named like a part of the truth."""
    options = dict(options)
    attribute = None if ATTRIBUTE in signature_of(cls).parameters else options.pop(ATTRIBUTE, None)
    fitted = construct(cls, options, {"random_state": int(rng.integers(2**32))})
    first, *others = arrays
    converged = fit_and_check(fitted, first[:, None] if first.ndim == 1 else first, *others)
    found = [name for name in dir(fitted) if name.endswith("_") and name[0] != "_"]
    if attribute is None:
        names = [name.lower() for name in truth_names]
        matches = [own for own in found if own[:-1].lower() in names]
        matches = matches or [own for own in found if {*names} & {*_ATTRIBUTES.get(own, ())}]
        if len(matches) != 1:
            raise UserError(
                f"say which attribute of {cls.__name__} is its estimate, as in `{ATTRIBUTE}: "
                f"{(matches or found or ['coef_'])[0]}`. It has: {', '.join(found)}."
            )
        (attribute,) = matches
    if not hasattr(fitted, attribute):
        raise unknown_name_error(f"attribute of {cls.__name__}", attribute, found)
    estimate = getattr(fitted, attribute)
    if isinstance(estimate, np.ndarray) and estimate.size == 1 and first.ndim == 1:
        estimate = estimate.item()
    return Fit(estimate, converged=converged)


def construct(cls: type, options: dict[str, Any], defaults: dict[str, Any]) -> Any:
    """Make an instance with these options, and with those of the `defaults` that the class takes."""
    parameters = signature_of(cls).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        unknown = [name for name in options if name not in parameters]
        if unknown:
            raise unknown_name_error(f"option of {cls.__name__}", unknown[0], parameters)
    return cls(**{name: value for name, value in defaults.items() if name in parameters} | options)


def fit_and_check(instance: Any, *arrays: Array, **keywords: Any) -> bool:
    """Fit an instance, and return whether it converged, which scikit-learn tells only by a warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        instance.fit(*arrays, **keywords)
    others = [warning for warning in caught if warning.category.__name__ != "ConvergenceWarning"]
    for warning in others:
        warnings.warn(warning.message, stacklevel=2)
    return len(others) == len(caught)
