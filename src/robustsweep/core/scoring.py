"""The second half of a trial: a fit's errors and other metrics."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import as_numbers, write_protected
from robustsweep.core.calling import Function, asked_by
from robustsweep.core.draw import DataSet, ModelFunction, Sampler
from robustsweep.core.errors import ModelError, UserError, describe_with_line
from robustsweep.core.fit import Fit
from robustsweep.core.machine_faults import is_machine_fault
from robustsweep.core.randomness import METRICS, stream
from robustsweep.core.recipes import SchemeRecipe
from robustsweep.core.status import CAPPED, DONE, FAILED, TRIAL_VARIABLES
from robustsweep.core.trial import Attempt

if TYPE_CHECKING:
    from robustsweep.core.model import Model

OFFERED_TO_METRICS = frozenset({"estimate", "fit", "truth", "clean", "rng"})
TAKEN_NAMES = frozenset({*TRIAL_VARIABLES, "scheme", "seed", "attack", "estimator", "oracle", "iteration"})


@dataclass
class TrialResult:
    values: dict[str, float]
    failure: str | None = None
    errors: tuple[str, ...] = ()  # which of the values are errors
    metrics: tuple[str, ...] = ()  # and which are further metrics
    arrays: dict[str, Array] = field(default_factory=dict)  # by "trace/…", "estimate/…" or "truth/…"


def failed(message: str, seconds: float = math.nan) -> TrialResult:
    return TrialResult({"status": FAILED, "seconds": seconds}, " ".join(message.split())[:500])


class UnusableEstimate(UserError):
    """The estimate has no error, which counts against its scheme."""


class _Metric:
    def __init__(self, name: str, function: Function) -> None:
        self.name = name.rpartition(":")[2]
        self.function = ModelFunction("metric", function)
        self.is_random = "rng" in asked_by(function)

    def __call__(self, offered: dict[str, Any], seed: int) -> dict[str, float]:
        result = self.function(**offered, rng=stream(seed, METRICS) if self.is_random else None)
        named = result if isinstance(result, Mapping) else {self.name: result}
        return {name: self._number(name, value) for name, value in named.items()}

    def _number(self, name: Any, value: Any) -> float:
        if not (isinstance(name, str) and name.isidentifier()):
            raise ModelError(f"{self.function.title} returned the key {name!r}. Use letters, digits and _.")
        if isinstance(value, float):
            return float(value)
        array = as_numbers(value)
        if array is None or array.size != 1:
            found = f"this {type(value).__name__}" if array is None else f"an array of shape {array.shape}"
            raise ModelError(
                f"{self.function.title} should return a number or a dict of numbers, not "
                f"{'nothing' if value is None else found}."
            )
        return float(array.item())


class Scorer:
    def __init__(self, model: "Model", recipe: SchemeRecipe) -> None:
        self.recipe = recipe
        scoring = model.scoring
        self.errors = [_Metric(name, each.load()) for name, each in scoring.errors.items()]
        self.measures = [_Metric(name, each.load()) for name, each in scoring.measures.items()]
        self.metrics = [
            _Metric(name, scoring.metrics[name].load()) for name in [*scoring.metrics, *recipe.metrics]
        ]
        self.all = [*self.errors, *self.measures, *self.metrics]
        self.parts = (
            ModelFunction("function", scoring.parts.load())
            if scoring.parts and recipe.keep_estimates
            else None
        )
        self.of_users = [each for each in self.all if not each.function.is_builtin]

    def result(self, sampler: Sampler, data: DataSet, attempt: Attempt, seed: int) -> TrialResult:
        """Score an attempt, and record an unusable estimate as a failed trial."""
        try:
            if attempt.fit is None:
                raise UnusableEstimate(attempt.failure)
            result = self.score(sampler, data, attempt.fit, attempt.seconds, seed)
        except UnusableEstimate as error:
            result = failed(str(error), attempt.seconds)
        if self.recipe.keep_estimates:
            result.arrays |= _numeric("truth", data.truth._asdict())
        return result

    def score(self, sampler: Sampler, data: DataSet, fit: Fit, seconds: float, seed: int) -> TrialResult:
        with write_protected(fit.estimate):  # or one metric could change what the next one sees
            return self._score(sampler, data, fit, seconds, seed)

    def _score(self, sampler: Sampler, data: DataSet, fit: Fit, seconds: float, seed: int) -> TrialResult:
        arrays = dict(zip(sampler.recipe.arrays, data.arrays, strict=True))
        trial = {"estimate": fit.estimate, "fit": fit, "truth": data.truth, "clean": data.clean}
        offered = sampler.settings | sampler.known | arrays | trial
        for metric in self.of_users:
            metric.function.seed_globals(seed, METRICS)
        values: dict[str, float] = {}

        def record(metric: _Metric, found: dict[str, float]) -> list[str]:
            for name in found:
                if name in values or name in TAKEN_NAMES or name in sampler.settings:
                    raise ModelError(
                        f"{metric.function.title} gives {name}, a name that is taken. Rename it."
                    )
            values.update(found)
            return list(found)

        errors = [name for each in self.errors for name in record(each, _error(each, offered, seed))]
        for name in errors:
            if not math.isfinite(values[name]):
                raise UnusableEstimate(f"its {name} is {values[name]}: the estimate holds NaN, or overflows")
        for each in self.measures:
            record(each, each(offered, seed))
        metrics = [name for each in self.metrics for name in record(each, each(offered, seed))]
        _add_own_report(values, fit, seconds)
        result = TrialResult(values, None, tuple(errors), tuple(metrics))
        if fit.trace:
            result.arrays |= self._traces(offered, fit, seed)
        if self.recipe.keep_estimates:
            parts = self.parts(**offered) if self.parts else _parts(fit.estimate)
            result.arrays |= _numeric("estimate", parts)
        return result

    def _traces(self, offered: dict[str, Any], fit: Fit, seed: int) -> dict[str, Array]:
        traces: dict[str, list[float]] = {}
        for estimate in fit.trace or ():
            for error in self.errors:
                for name, value in _error(error, offered | {"estimate": estimate}, seed).items():
                    traces.setdefault(name, []).append(value)
        return _numeric("trace", traces)


def _error(error: _Metric, offered: dict[str, Any], seed: int) -> dict[str, float]:
    """Compute an error. If its function raises, the likely cause is a misshapen estimate, or else a typo."""
    try:
        return error(offered, seed)
    except ModelError as mistake:
        cause = mistake.__cause__
        is_typo = isinstance(cause, ModelError | NameError | ImportError | OSError)
        if cause is None or is_typo or is_machine_fault(cause):
            raise
        message = str(cause) if isinstance(cause, UserError) else str(mistake)
        raise UnusableEstimate(message) from cause


def _add_own_report(values: dict[str, float], fit: Fit, seconds: float) -> None:
    """Add what the estimator reports of itself. A detail with a metric's name gets the prefix `fitted_`."""
    try:
        status = DONE if fit.converged else CAPPED
        values |= {"seconds": seconds, "iterations": float(fit.iterations), "status": float(status)}
        for name, value in fit.details.items():
            if not name.isidentifier():
                raise UserError(f"the detail {name!r} needs another name: use letters, digits and _")
            values[f"fitted_{name}" if name in values or name in TAKEN_NAMES else name] = float(value)
    except (TypeError, ValueError, AttributeError) as error:
        raise UnusableEstimate(f"its Fit is faulty: {describe_with_line(error)}") from error


def _parts(estimate: Any) -> Mapping[Any, Any]:
    if isinstance(estimate, Mapping):
        return estimate
    if isinstance(estimate, tuple):
        return dict(zip(getattr(estimate, "_fields", range(len(estimate))), estimate, strict=True))
    return {"": estimate}


def _numeric(kind: str, parts: Mapping[Any, Any]) -> dict[str, Array]:
    """Keep the parts that a cube can hold."""
    arrays = {name: as_numbers(value) for name, value in parts.items() if f"_{name}".isidentifier()}
    return {f"{kind}/{name}": array.astype(float) for name, array in arrays.items() if array is not None}
