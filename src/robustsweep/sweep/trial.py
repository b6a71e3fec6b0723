"""One trial: a scheme fitted to a data set, and scored."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any, TypedDict

import numpy as np

from robustsweep.annotations import Array
from robustsweep.calling import bind
from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.handover import read_only
from robustsweep.model import DataSet
from robustsweep.sweep.draw import (
    ESTIMATOR,
    Sampler,
    imported,
    is_builtin,
    seed_global_state,
    stream,
)

DONE, CAPPED, FAILED = range(3)
_TRACE_POINTS_PER_DECADE = 16


class SchemeRecipe(TypedDict):
    path: str
    adapter: str | None  # runs `path` when that is a class
    options: dict[str, Any]
    oracle: bool
    metrics: str
    trace: bool
    keep_estimates: bool


@dataclass
class Outcome:
    values: dict[str, float]
    message: str | None = None
    trace: list[list[float]] = field(default_factory=list)  # the errors at `traced_iterations`
    estimate: dict[str, Array] = field(default_factory=dict)


def failure(message: str, seconds: float = np.nan) -> Outcome:
    return Outcome({"status": FAILED, "seconds": seconds}, " ".join(message.split())[:500])


def traced_iterations() -> Iterator[int]:
    """0, 1, 2, …, thinned geometrically. Every trace uses this grid, so they line up in a cube."""
    yield 0
    rounded = (round(10 ** (k / _TRACE_POINTS_PER_DECADE)) for k in itertools.count())
    yield from (iteration for iteration, _ in itertools.groupby(rounded))


class Runner:
    """Runs the trials of one scheme."""

    def __init__(self, recipe: SchemeRecipe) -> None:
        self.recipe = recipe
        self.metrics: Any = import_module(recipe["metrics"])
        function, options = imported(recipe["path"]), recipe["options"]
        if recipe["adapter"]:
            function, options = partial(imported(recipe["adapter"]), function, options), {}
        self.estimator = bind(function, options)

    def attempt(self, sampler: Sampler, data: DataSet, seed: int) -> Outcome:
        """`run`, with whatever it raises kept as a failed trial."""
        start = time.process_time()
        try:
            return self.run(sampler, data, seed)
        except (Exception, SystemExit) as error:
            kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            return failure(f"{kind}{error}", time.process_time() - start)

    def run(self, sampler: Sampler, data: DataSet, seed: int) -> Outcome:
        settings = sampler.settings
        fit, seconds = self._fit(sampler, data, seed)
        parts = self.metrics.unpack(settings, fit.estimate)
        for name, part in parts.items():
            if not np.isfinite(part).all():
                raise UserError(f"the estimator returned NaN or infinity in its {name}")
        errors = self.metrics.errors(settings, data, parts)
        if not np.isfinite(list(errors.values())).all():
            raise UserError("the estimate is so large that its error overflows")
        values = errors | self.metrics.measures(settings, data, parts)
        values |= {
            "seconds": seconds,
            "iterations": fit.iterations,
            "status": DONE if fit.converged else CAPPED,
        }
        for name, value in fit.details.items():
            if not name.isidentifier() or name in values:
                raise UserError(f"the detail {name!r} needs another name: an identifier that is no metric")
            values[name] = value
        return Outcome(
            {name: float(value) for name, value in values.items()},
            trace=self._trace(settings, data, fit) if self.recipe["trace"] else [],
            estimate=parts if self.recipe["keep_estimates"] else {},
        )

    def _fit(self, sampler: Sampler, data: DataSet, seed: int) -> tuple[Fit, float]:
        oracle = self.recipe["oracle"]
        arrays = [read_only(array[data.clean]) for array in data.arrays] if oracle else data.arrays
        if not is_builtin(self.recipe["path"]):
            arrays = [array.copy() for array in arrays]  # so that it may work in place
            seed_global_state(seed, ESTIMATOR)
        offered = sampler.source.told(sampler.settings) | {
            "rng": stream(seed, ESTIMATOR),
            "clean_fraction": 1.0 if oracle else sampler.settings.p,
            "trace": self.recipe["trace"],
        }
        start = time.process_time()
        result = self.estimator(*arrays, **offered)
        seconds = time.process_time() - start
        return result if isinstance(result, Fit) else Fit(result), seconds

    def _trace(self, settings: Any, data: DataSet, fit: Fit) -> list[list[float]]:
        rows: list[list[float]] = []
        if fit.trace is None or len(fit.trace) == 0:
            return rows
        last = len(fit.trace) - 1
        for iteration in traced_iterations():
            parts = self.metrics.unpack(settings, fit.trace[min(iteration, last)])
            rows.append(list(self.metrics.errors(settings, data, parts).values()))
            if iteration >= last:
                break
        return rows
