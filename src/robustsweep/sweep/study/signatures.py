"""Checks how a study's schemes, attacks and metrics will be called, before any of them runs."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from robustsweep.core.annotations import Share, signature_of
from robustsweep.core.calling import (
    Function,
    named_parameters,
    positional_names,
    required_by,
    takes_arrays_first,
)
from robustsweep.core.contamination import BUDGET_SHARE
from robustsweep.core.draw import OFFERED_TO_ATTACKS
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.options import options_of
from robustsweep.core.scheme import OFFERED_IF_REQUIRED, OFFERED_TO_ESTIMATORS
from robustsweep.core.scoring import OFFERED_TO_METRICS, TAKEN_NAMES
from robustsweep.search.general.options import limit_options
from robustsweep.sweep.study.study_model import StudyModel


@dataclass(frozen=True)
class Signature:
    """How a scheme or an attack is called: after `arrays` arrays, each parameter is offered or an option."""

    function: Function
    arrays: int
    offered: Collection[str]
    more: Mapping[str, Any] | None = None  # options that the core handles, with their annotations
    is_given_delta: bool = False

    @property
    def options(self) -> dict[str, inspect.Parameter]:
        return options_of(self.function, self.arrays, self.offered)


def scheme_signature(model: StudyModel, name: str, given: Collection[str] = ()) -> Signature:
    function = model.model.schemes.estimators[name].load()
    if inspect.isclass(function):
        if not hasattr(function, "fit"):
            raise UserError(
                f"{name} is a class without a method fit. Name a function, or a scikit-learn class."
            )
        return Signature(function, 0, ())
    _require_visible_parameters(name, function)
    arrays = len(model.arrays)
    if not takes_arrays_first(function, arrays, ()):
        raise UserError(f"{name} should take ({', '.join(model.arrays)}) first.")
    needed = required_by(function, arrays).difference(given)
    offered = OFFERED_TO_ESTIMATORS | model.model.data.known.keys() | (needed & OFFERED_IF_REQUIRED)
    asked = needed | (set(positional_names(function)[:arrays]) - {*model.arrays})
    if secrets := asked & {"truth", "clean"}:
        raise UserError(
            f"{name} asks for {min(secrets)!r}, which no estimator may see. Remove that parameter."
        )
    if unknown := (needed & model.settings.keys()) - offered:
        setting = min(unknown)
        raise UserError(
            f"the option {setting!r} of {name} has no default, so it must be given. An estimator is told "
            f"a setting only if its model lists it, as in Model(..., known=[{setting!r}])."
        )
    if "delta" in needed - offered:
        return Signature(function, arrays, offered | {"delta"}, is_given_delta=True)
    return Signature(function, arrays, offered)


def check_class(model: StudyModel, cls: Function, options: Mapping[str, Any]) -> None:
    if check := model.model.schemes.check_class:
        try:
            check.load()(cls, dict(options))
        except ValueError as error:
            raise UserError(str(error)) from error


def attack_signature(model: StudyModel, name: str, given: Collection[str] = ()) -> Signature:
    """Find how to call an attack. It takes the arrays in order, or asks by name for those it needs."""
    function = model.model.data.attacks[name].load()
    _require_visible_parameters(name, function)
    in_order = takes_arrays_first(function, len(model.arrays), OFFERED_TO_ATTACKS)
    arrays = len(model.arrays) if in_order else 0
    settings = required_by(function, arrays).intersection([*model.settings, "epsilon"]).difference(given)
    offered = {
        *OFFERED_TO_ATTACKS,
        *model.model.data.known,
        *settings,
        *(() if in_order else model.arrays),
    }
    if not in_order and required_by(function).difference(offered, given):
        raise UserError(f"{name} should take ({', '.join(model.arrays)}) first.")
    more = {} if BUDGET_SHARE in named_parameters(function) else {BUDGET_SHARE: Share}
    more |= {
        key: each.annotation for key, each in limit_options(model.model.data, name, model.settings).items()
    }
    return Signature(function, arrays, offered, more)


def _require_visible_parameters(name: str, function: Function) -> None:
    try:
        kinds = {parameter.kind for parameter in signature_of(function).parameters.values()}
    except ValueError:
        raise UserError(f"{name} does not show its parameters. Wrap it in a function of your own.") from None
    if kinds == {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD}:
        raise UserError(f"{name} hides its parameters behind *args. Use functools.wraps in its decorator.")


def check_metrics(model: StudyModel, own: Collection[str]) -> None:
    """Check the names and parameters of the model's metrics, and of the study's `own`."""
    settings = [*model.settings, "epsilon", "settings", *(["table"] if model.on_table else [])]
    offered = [*sorted(OFFERED_TO_METRICS), *model.arrays, *settings, *model.model.data.known]
    scoring = model.model.scoring
    entries = [*scoring.errors.items(), *scoring.measures.items(), *scoring.metrics.items()]
    seen = {*TAKEN_NAMES, *settings}
    for path, entry in [*entries, *((path, scoring.metrics[path]) for path in own)]:
        function, name = entry.load(), path.rpartition(":")[2]
        _require_visible_parameters(name, function)
        if unknown := required_by(function).difference(offered):
            raise UserError(
                f"the metric {name} asks for an {unknown_name_error('value', min(unknown), offered)}"
            )
        if name in seen:
            raise UserError(f"the metric {name} has the name of a setting, or of another result. Rename it.")
        seen.add(name)
