"""A named scheme, made ready to fit a user's data outside a sweep."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Share
from robustsweep.core.calling import asked_by
from robustsweep.core.errors import UserError, describe_with_line, error_context, resolve_name
from robustsweep.core.fit import Fit
from robustsweep.core.model import Model
from robustsweep.core.options import check_options, coerce, parse_number
from robustsweep.core.scheme import OFFERED_TO_ESTIMATORS, SchemeRunner

DEFAULT_CLEAN_FRACTION = 0.9


class TableScheme:
    """A built-in name, a `module:function` or a regressor's `module:Class`, with its options."""

    def __init__(
        self,
        model: Model,
        name: str,
        options: Mapping[str, Any] | None = None,
        *,
        clean_fraction: float | None = None,
        seed: Any = 0,
    ) -> None:
        self.is_builtin = ":" not in str(name)
        key = resolve_name("scheme", name, model.schemes.estimators) if self.is_builtin else name
        self.name, self.key, self.seed, self.model = name, key, seed, model
        estimator = model.schemes.estimators[key]
        self.options = {**estimator.fixed, **(options or {})}
        self.function = model.schemes.estimators[key].load()
        self.is_class = inspect.isclass(self.function)
        if self.is_class and model.adapter is None:
            raise UserError(f"{name} is a class, but this model's schemes are functions.")
        self.parameters = asked_by(
            model.schemes.adapter.load() if model.schemes.adapter and self.is_class else self.function
        )
        if self.is_builtin and "clean_test" in self.parameters:
            raise UserError(f"{name} needs a second, clean sample, which only a study can draw.")
        self.notes = []
        if estimator.oracle:
            self.notes.append(f"{name} expects clean rows only, so every row was taken to be clean.")
            clean_fraction = 1.0
        if clean_fraction is None:
            clean_fraction = DEFAULT_CLEAN_FRACTION
            if "clean_fraction" in self.parameters:
                self.notes.append(
                    f"{name} asks what share of the rows is clean, and was told {clean_fraction}. "
                    "Change that with --clean-fraction."
                )
        self.clean_fraction = coerce("the clean fraction", clean_fraction, Share)

    def fit(self, *arrays: Array, **offered: Any) -> Fit:
        """`offered` goes to the parameters of those names, if the scheme has them."""
        runner = self._runner(len(arrays), OFFERED_TO_ESTIMATORS | offered.keys())
        offered |= {"rng": np.random.default_rng(self.seed), "trace": False}
        try:
            fit = runner.fit(runner.inputs(arrays), clean_fraction=self.clean_fraction, **offered)
        except UserError:
            raise
        except Exception as error:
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

    def require_finite(self, *parts: Array) -> None:
        if not all(np.isfinite(part).all() for part in parts):
            raise UserError(f"{self.name} returned NaN or infinity. Try the scheme robust.")

    def _runner(self, arrays: int, offered: frozenset[str]) -> SchemeRunner:
        if self.is_class:  # its constructor checks the options
            options = {name: parse_number(value) for name, value in self.options.items()}
            return SchemeRunner(
                self.function,
                options,
                self.model.schemes.adapter.load() if self.model.schemes.adapter else None,
            )
        with error_context(f"scheme {self.name}"):
            options = check_options(self.function, self.options, arrays=arrays, offered=offered)
        return SchemeRunner(self.function, options, None)
