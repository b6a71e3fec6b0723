"""The first half of a trial: a scheme fitted to a data set. `scoring` is the second."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from robustsweep.core.cpu_time import Stopwatch
from robustsweep.core.draw import DataSet, Sampler
from robustsweep.core.errors import describe, users_traceback
from robustsweep.core.expressions import is_formula, with_formulas_evaluated
from robustsweep.core.fit import Fit
from robustsweep.core.machine_faults import is_machine_fault
from robustsweep.core.randomness import CLEAN_TEST
from robustsweep.core.recipes import SchemeRecipe
from robustsweep.core.scheme import SchemeRunner

if TYPE_CHECKING:
    from robustsweep.core.model import Model

_TRACE_POINTS_PER_DECADE = 16


@dataclass(frozen=True)
class Attempt:
    """A fit, or the reason that there is none. Its trace holds the estimates at `traced_iterations`."""

    fit: Fit | None
    seconds: float
    failure: str | None = None
    traceback: str | None = None


def traced_iterations() -> Iterator[int]:
    """Return 0, 1, 2, …, thinned geometrically. Every trace uses this grid, so they line up in a cube."""
    yield 0
    rounded = (round(10 ** (k / _TRACE_POINTS_PER_DECADE)) for k in itertools.count())
    yield from (iteration for iteration, _ in itertools.groupby(rounded))


class Fitter:
    """Fits one scheme. The estimator learns of the truth only through data."""

    def __init__(self, model: "Model", recipe: SchemeRecipe) -> None:
        self.recipe, self._schemes = recipe, model.schemes
        self._runners: dict[str, SchemeRunner] = {}
        self._has_formulas = any(map(is_formula, recipe.options.values()))
        self._fixed = SchemeRunner(model.schemes, recipe.estimator, recipe.options)

    def _runner_in(self, sampler: Sampler) -> SchemeRunner:
        """Return the estimator with the options that its formulas give in this cell."""
        if not self._has_formulas:
            return self._fixed
        options = with_formulas_evaluated(self.recipe.options, sampler.recipe.settings)
        if (key := repr(options)) not in self._runners:
            self._runners[key] = SchemeRunner(self._schemes, self.recipe.estimator, options)
        return self._runners[key]

    def attempt(self, sampler: Sampler, data: DataSet, seed: int) -> Attempt:
        """Fit, and record whatever the estimator raises as a failure, unless the machine is at fault."""
        stopwatch = Stopwatch()
        try:
            return self.fit(sampler, data, seed)
        except (Exception, SystemExit) as error:
            if is_machine_fault(error):
                raise
            return Attempt(None, stopwatch.seconds(), describe(error), users_traceback(error))

    def fit(self, sampler: Sampler, data: DataSet, seed: int) -> Attempt:
        oracle, runner = self.recipe.oracle, self._runner_in(sampler)
        offered: dict[str, Any] = sampler.known | {
            "clean_fraction": 1.0 if oracle else sampler.settings["p"],
            "trace": self.recipe.trace,
        }
        if runner.needs_truth_names:
            offered["truth_names"] = data.truth._fields
        if runner.needs_clean_test:
            offered["clean_test"] = tuple(sampler.clean_sample(data.truth, seed, CLEAN_TEST).values())
        arrays = [array[data.clean] for array in data.arrays] if oracle else data.arrays
        call = runner.prepare(arrays, seed, **offered)
        stopwatch = Stopwatch()
        fit = call()
        seconds = stopwatch.seconds()
        if fit.trace is not None:
            fit = replace(fit, trace=_thinned(fit.trace) if self.recipe.trace else None)
        return Attempt(fit, seconds)


def _thinned(trace: Sequence[Any]) -> list[Any]:
    estimates: list[Any] = []
    last = len(trace) - 1
    for iteration in traced_iterations() if len(trace) else ():
        estimates.append(trace[min(iteration, last)])
        if iteration >= last:
            break
    return estimates
