"""Runs an estimator on arrays. Sweeps, `robustsweep fit` and the scikit-learn classes all go through here."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import read_only
from robustsweep.core.calling import Function, asked_by, bind, is_builtin, required_by
from robustsweep.core.class_adapter import fit_class
from robustsweep.core.fit import Fit
from robustsweep.core.global_generators import GlobalGenerators
from robustsweep.core.model_parts import SchemesPart
from robustsweep.core.randomness import ESTIMATOR, stream
from robustsweep.core.shares import complement

OFFERED_TO_ESTIMATORS = frozenset({"rng", "clean_fraction", "trace"})
OFFERED_IF_REQUIRED = frozenset({"epsilon", "clean_test"})


def offered_to(function: Function, arrays: int, given: Collection[str]) -> frozenset[str]:
    """Return the names that robustsweep fills in for an estimator whose options `given` are set."""
    return OFFERED_TO_ESTIMATORS | (OFFERED_IF_REQUIRED & required_by(function, arrays).difference(given))


class SchemeRunner:
    """An estimator with its options. A class runs through the model's `adapter`, or else `fit_class`."""

    def __init__(self, schemes: SchemesPart, estimator: str, options: Mapping[str, Any]) -> None:
        function = schemes.estimators[estimator].load()
        self.is_builtin = is_builtin(function)
        self._generators = GlobalGenerators(function)
        if inspect.isclass(function):
            adapter = schemes.adapter.load() if schemes.adapter else fit_class
            function, options = partial(adapter, function, dict(options)), {}
        self.needs_truth_names = getattr(function, "func", None) is fit_class
        self.asked = asked_by(function) - options.keys()
        offered = offered_to(function, 0, options)
        # With a default, `epsilon` is the estimator's own option.
        self.needs_epsilon, self.needs_clean_test = "epsilon" in offered, "clean_test" in offered
        self._call = bind(function, options)

    def prepare(
        self, arrays: Sequence[Array], seed: int, *, clean_fraction: float, **offered: Any
    ) -> Callable[[], Fit]:
        """Return the estimator's call, so that it can be timed apart from copying and seeding.

        A user's function gets its own copies of the arrays, and seeded global generators.
        """
        if self.is_builtin:
            inputs = [read_only(array) for array in arrays]
        else:
            inputs = [array.copy() for array in arrays]
            self._generators.seed(seed, ESTIMATOR)
        if "rng" in self.asked:
            offered["rng"] = stream(seed, ESTIMATOR)
        if self.needs_epsilon:
            offered["epsilon"] = complement(clean_fraction)

        def call() -> Fit:
            result = self._call(*inputs, clean_fraction=clean_fraction, **offered)
            return result if isinstance(result, Fit) else Fit(result)

        return call
