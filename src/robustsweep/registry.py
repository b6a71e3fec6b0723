"""Finds models, estimators, attacks and claims by name. Nothing is imported until it is used."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from robustsweep.errors import UserError, match, unknown


@dataclass(frozen=True)
class Estimator:
    """A named scheme: a function with some options fixed.

    `cost` is a fit's time in draws of its data set. It only sizes jobs, until a run has measured it.
    """

    path: str
    fixed: Mapping[str, object] = field(default_factory=dict)
    oracle: bool = False
    cost: float = 10.0


@dataclass(frozen=True)
class Data:
    """Where a study's rows come from: a `Source` module, its `Metrics` module, and what they give."""

    source: str
    metrics: str
    errors: Mapping[str, str]  # name → axis label, in the order of `Metrics.errors`
    axes: Mapping[str, tuple[str, ...]]  # part of an estimate → names of its dimensions


@dataclass(frozen=True)
class Model:
    """A model's table of contents: `MODEL` in `robustsweep/<name>/catalog.py`."""

    summary: str
    synthetic: Data
    table: Data
    estimators: Mapping[str, Estimator]
    attacks: Mapping[str, str]  # the first is the default
    claims: str  # a module; each claim in it is named after its function
    arrays: tuple[str, ...] = ("X",)  # what estimators and attacks take first
    figures: tuple[str, ...] = ()  # functions from a cube to a Figure, or None where they do not apply
    adapter: str | None = None  # runs an estimator that is a class, such as scikit-learn's


def model_names() -> list[str]:
    return sorted(path.parent.name for path in Path(__file__).parent.glob("*/catalog.py"))


def find_model(name: str) -> Model:
    return import_module(f"robustsweep.{match('model', name, model_names())}.catalog").MODEL


def find_estimator(model: Model, name: str) -> Estimator:
    if ":" in name:
        return Estimator(name)
    return model.estimators[match("scheme", name, model.estimators)]


def allow_local_imports() -> None:
    """Let `module:function` name a module of the working folder, as `python -m` does."""
    sys.dont_write_bytecode = True  # a dry run changes nothing
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))


def load(path: str) -> Any:
    """The object at `module:name`."""
    module_name, _, name = path.partition(":")
    if not module_name.startswith("robustsweep."):
        allow_local_imports()
    try:
        module = import_module(module_name)
    except Exception as error:
        raise UserError(
            f"cannot import {module_name!r} for {path!r} ({type(error).__name__}: {error}). "
            "Write module:function, with the module in the working folder or installed."
        ) from error
    if not callable(getattr(module, name, None)):
        functions = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise UserError(f"{path}: {unknown('function', name, functions)}")
    return getattr(module, name)
