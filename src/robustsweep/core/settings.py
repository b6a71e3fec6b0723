"""The settings of a model: p, N and d, and the keywords of the functions that draw its data."""

from dataclasses import dataclass
from inspect import Parameter
from typing import Any

from robustsweep.core.annotations import Count, Share, signature_of
from robustsweep.core.calling import Function, asked_by, name_of, named_parameters, required_by
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.model import Model
from robustsweep.core.options import annotations_of, is_plain

REQUIRED = Parameter.empty
_FILLED_IN = ("rng", "truth", "clean", "epsilon", "settings", "table")


@dataclass(frozen=True)
class Setting:
    annotation: Any
    default: Any
    declared_by: str = ""


def settings_of(model: Model) -> dict[str, Setting]:
    found = {"p": Setting(Share, 1.0), "N": Setting(Count, REQUIRED), "d": Setting(Count, 1)}
    data = model.data
    truth, sample = data.truth.load(), data.sample.load()
    if "truth" in asked_by(truth):
        raise UserError(
            f"{name_of(truth)} draws the truth, so it cannot ask for it. Write Model(truth, sample, ...)."
        )
    for function in (truth, sample):
        _check_signature(function)
        for name, fix in (("clean", "Rename it"), ("seed", "Ask for `rng`, a NumPy generator")):
            if name in asked_by(function):
                raise UserError(f"{name_of(function)} asks for {name!r}, which it cannot be given. {fix}.")
        _declare_parameters(found, function, asked_by(function))
    if asked_by(sample).isdisjoint({"N", "settings"}):
        raise UserError(f"{name_of(sample)} should have a parameter named N, and return arrays with N rows.")
    if data.after_attack:
        function = data.after_attack.load()
        _check_signature(function)
        # It starts with the arrays, so only a default marks a setting.
        _declare_parameters(found, function, asked_by(function) - required_by(function))
    for name in model.data.required:
        if name not in found:
            raise UserError(f"required: {unknown_name_error('setting', name, found)}")
        found[name] = Setting(found[name].annotation, REQUIRED, found[name].declared_by)
    for entry in model.data.known.values():
        if isinstance(entry, str) and entry not in [*found, "epsilon"]:
            raise UserError(f"known: {unknown_name_error('setting', entry, found)}")
    return found


def _check_signature(function: Function) -> None:
    name = name_of(function)
    if any(each.kind is each.POSITIONAL_ONLY for each in signature_of(function).parameters.values()):
        raise UserError(f"{name} has positional-only parameters, but is called by name. Remove the `/`.")
    if shares := asked_by(function).intersection({"p", "epsilon"}) - required_by(function):
        raise UserError(
            f"{name} has a default for {min(shares)!r}, but p is the share of clean rows, and epsilon is "
            "1 − p. Rename the parameter, or drop its default to be given that share."
        )


def _declare_parameters(found: dict[str, Setting], function: Function, names: set[str]) -> None:
    hints = annotations_of(function)
    for name, parameter in named_parameters(function).items():
        if name in names and name not in _FILLED_IN:
            _declare(found, name, Setting(hints.get(name, Any), parameter.default, name_of(function)))


def _declare(found: dict[str, Setting], name: str, new: Setting) -> None:
    default = new.default.item() if getattr(new.default, "ndim", None) == 0 else new.default
    if default is not REQUIRED and not is_plain(default):
        return  # such as a function or an array, which no config can hold
    old = found.get(name)
    if old is None:
        found[name] = Setting(new.annotation, default, new.declared_by)
        return
    if not old.declared_by:  # p, N or d, whose range is fixed
        found[name] = Setting(old.annotation, old.default if name == "p" else default, new.declared_by)
        return
    if REQUIRED not in (old.default, default) and old.default != default:
        raise UserError(
            f"{name} has the default {old.default!r} in {old.declared_by} and {default!r} in "
            f"{new.declared_by}. Give it one default."
        )
    found[name] = Setting(
        new.annotation if old.annotation is Any else old.annotation,
        default if old.default is REQUIRED else old.default,
        old.declared_by,
    )
