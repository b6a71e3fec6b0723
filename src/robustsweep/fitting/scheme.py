"""Runs a named scheme once, outside a sweep."""

import inspect
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.annotations import Array, Share
from robustsweep.calling import bind
from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.options import OFFERED_TO_ESTIMATORS, check_options, coerce, spelled_number
from robustsweep.registry import find_estimator, find_model, load

DEFAULT_CLEAN_FRACTION = 0.9


class Scheme:
    """A built-in name, a `module:function` or a regressor's `module:Class`, with its options."""

    def __init__(
        self,
        model_name: str,
        name: str,
        options: Mapping[str, Any] | None = None,
        *,
        clean_fraction: float | None = None,
        seed: Any = 0,
    ) -> None:
        model = find_model(model_name)
        estimator = find_estimator(model, str(name))
        self.name, self.seed, self.is_builtin = name, seed, name in model.estimators
        self.options = dict(options or {})
        self.fixed = dict(estimator.fixed)
        self.function = load(estimator.path)
        if inspect.isclass(self.function):
            if model.adapter is None:
                raise UserError(f"{name} is a class, but a {model_name} scheme is a function.")
            # Its constructor checks the options.
            options = {name: spelled_number(value) for name, value in self.options.items()}
            self.function, self.options = partial(load(model.adapter), self.function, options), {}
        self.parameters = set(inspect.signature(self.function).parameters)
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
        offered |= {"rng": np.random.default_rng(self.seed), "clean_fraction": self.clean_fraction}
        options = self._checked_options(len(arrays), OFFERED_TO_ESTIMATORS | offered.keys())
        if not self.is_builtin:
            arrays = tuple(array.copy() for array in arrays)  # so that it may work in place
        try:
            result = bind(self.function, options)(*arrays, trace=False, **offered)
        except UserError:
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{Path(frame.filename).name}, line {frame.lineno}"
            raise UserError(f"{self.name} failed with {type(error).__name__}: {error} ({place})") from error
        fit = result if isinstance(result, Fit) else Fit(result)
        if fit.inliers is None:
            return fit
        inliers = np.asarray(fit.inliers)
        if inliers.shape != (len(arrays[0]),) or inliers.dtype != bool:
            raise UserError(f"the inliers of {self.name} should be one True or False for each row.")
        return replace(fit, inliers=inliers)

    def require_finite(self, *parts: Array) -> None:
        if not all(np.isfinite(part).all() for part in parts):
            raise UserError(f"{self.name} returned NaN or infinity. Try the scheme robust.")

    def _checked_options(self, arrays: int, offered: Any) -> dict[str, Any]:
        try:
            return check_options(self.function, self.fixed | self.options, arrays=arrays, offered=offered)
        except UserError as error:
            raise UserError(f"scheme {self.name}: {error}") from None
