"""Checks a scheme that the user named, and runs it on their data as a sweep's trial would."""

import inspect
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Mask, Share
from robustsweep.core.calling import Function, takes_arrays_first
from robustsweep.core.errors import UserError, describe_with_line, error_context, resolve_name
from robustsweep.core.fit import Fit
from robustsweep.core.global_generators import restoring_global_generators
from robustsweep.core.model import Model
from robustsweep.core.options import check_options, coerce, parse_number
from robustsweep.core.scheme import SchemeRunner, offered_to

DEFAULT_CLEAN_FRACTION = 0.9


class NamedScheme:
    """A built-in name, a `module:function` or a regressor's `module:Class`, with its options and seed.

    `offered` names the parameters that the caller fills in, beyond those that a sweep would.
    """

    def __init__(
        self,
        model: Model,
        name: str,
        options: Mapping[str, Any] | None = None,
        *,
        clean_fraction: float | None = None,
        seed: int = 0,
        offered: Collection[str] = (),
    ) -> None:
        if seed < 0:
            raise UserError(f"the seed is {seed}, but should be 0 or more.")
        if ":" not in str(name):
            name = resolve_name("scheme", name, model.schemes.estimators)
        self.name, self.seed = name, seed
        estimator = model.schemes.estimators[name]
        function, given = estimator.load(), {**estimator.fixed, **(options or {})}
        with error_context(f"scheme {name}"):
            if fixed := estimator.fixed.keys() & map(str.lower, options or {}):
                raise UserError(f"its name already fixes {min(fixed)!r}. Choose another scheme.")
            if inspect.isclass(function):
                self.options = _class_options(model, function, given)
            else:
                self.options = _function_options(model, function, given, offered)
        self._runner = runner = SchemeRunner(model.schemes, name, self.options)
        if runner.needs_clean_test:
            raise UserError(f"{name} needs a second, clean sample, which only a study can draw.")
        self.is_builtin = runner.is_builtin
        self.parameters: Collection[str] = runner.asked
        self.notes = []
        if estimator.oracle:
            self.notes.append(f"{name} expects clean rows only, so every row was taken to be clean.")
            clean_fraction = 1.0
        if clean_fraction is None:
            clean_fraction = DEFAULT_CLEAN_FRACTION
            if "clean_fraction" in runner.asked or runner.needs_epsilon:
                self.notes.append(
                    f"{name} asks what share of the rows is clean, and was told {clean_fraction}. "
                    "Change that with --clean-fraction."
                )
        self.clean_fraction = coerce("the clean fraction", clean_fraction, Share)

    def fit(self, *arrays: Array, **offered: Any) -> Fit:
        """Run the scheme. Each of `offered` goes to the parameter of that name, if the scheme has one."""
        try:
            with nullcontext() if self.is_builtin else restoring_global_generators():
                call = self._runner.prepare(
                    arrays, self.seed, clean_fraction=self.clean_fraction, trace=False, **offered
                )
                fit = call()
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            raise UserError(f"{self.name} failed with {describe_with_line(error)}") from error
        if fit.weights is not None:
            if np.shape(fit.weights) != (len(arrays[0]),):
                raise UserError(f"the weights of {self.name} should be one number for each row.")
            fit = replace(fit, weights=np.asarray(fit.weights, dtype=float))
        if fit.inliers is None:
            return fit
        inliers = np.asarray(fit.inliers)
        if inliers.shape != (len(arrays[0]),) or inliers.dtype != bool:
            raise UserError(f"the inliers of {self.name} should be one True or False for each row.")
        return replace(fit, inliers=inliers)


def trusted_rows(fit: Fit, count: int) -> Mask:
    """Return the fit's inliers, or all rows if its scheme flags none."""
    return np.ones(count, dtype=bool) if fit.inliers is None else fit.inliers


def _function_options(
    model: Model, function: Function, given: Mapping[str, Any], offered: Collection[str]
) -> dict[str, Any]:
    arrays = model.data.arrays
    if not takes_arrays_first(function, len(arrays), ()):
        raise UserError(f"it should take ({', '.join(arrays)}) first.")
    offered = {*offered, *offered_to(function, len(arrays), given), *model.data.known}
    return check_options(function, given, arrays=len(arrays), offered=offered)


def _class_options(model: Model, cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    if model.schemes.adapter is None:
        raise UserError("it is a class, but this model's schemes are functions.")
    options = {name: parse_number(value) for name, value in given.items()}  # its constructor checks them
    if model.schemes.check_class:
        model.schemes.check_class.load()(cls, options)
    return options
