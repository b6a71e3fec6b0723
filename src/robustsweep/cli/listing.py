"""`robustsweep list`: all that a config can name, with its options."""

import argparse
import inspect
import textwrap
from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from robustsweep.core.calling import Function, named_parameters, unwrapped
from robustsweep.core.draw import OFFERED_TO_ATTACKS
from robustsweep.core.errors import UserError
from robustsweep.core.loading import allow_local_imports
from robustsweep.core.model import builtin_models
from robustsweep.core.model_parts import GENERAL
from robustsweep.core.options import format_value, is_plain
from robustsweep.core.scheme import OFFERED_TO_ESTIMATORS
from robustsweep.core.settings import REQUIRED
from robustsweep.search.space import DEFAULT_FITS, DEFAULT_POLISH, WORST
from robustsweep.sweep.fingerprint.sources import Sources
from robustsweep.sweep.study.config import DEFAULT_CONFIG, load_config
from robustsweep.sweep.study.study_model import StudyModel


def run(arguments: argparse.Namespace) -> None:
    allow_local_imports()
    names = [arguments.model] if arguments.model else [*_own_models(arguments.configfile), *builtin_models()]
    with Sources().importing_afresh():
        for name in names:
            _print_model(StudyModel(name))
    print("Your own model, scheme, attack, metric or claim is named as module:name.")


def _own_models(paths: list[Path]) -> list[str]:
    """Return the user's models that the config names. The default config need not exist, or be valid yet."""
    try:
        studies = load_config(paths or [DEFAULT_CONFIG]).studies.values()
    except UserError:
        if paths:
            raise
        return []
    pairs = (pair for study in studies if isinstance(study, dict) for pair in study.items())
    names = (str(name) for key, name in pairs if str(key).lower() == "model")
    return list(dict.fromkeys(name for name in names if ":" in name))


def _print_model(found: StudyModel) -> None:
    model, known = found.model, found.model.data.known.keys()
    description = model.presentation.description
    print(f"{found.name}: {description}" if description else found.name)
    print("\n  settings")
    for name, setting in found.settings.items():
        shown = "required" if setting.default is REQUIRED else f"default {format_value(setting.default)}"
        if get_origin(setting.annotation) is Literal:
            shown += f"; one of {', '.join(map(format_value, get_args(setting.annotation)))}"
        _entry(name, shown)
    print("\n  metrics")
    for name, metric in (model.scoring.errors | model.scoring.metrics).items():
        _entry(name, _summary(metric.load()))
    print("\n  schemes")
    for name, estimator in model.schemes.estimators.items():
        remarks = [f"{key}={format_value(value)}" for key, value in estimator.fixed.items()]
        if estimator.oracle:
            remarks.append("on the clean rows only")
        hidden = {*OFFERED_TO_ESTIMATORS, "clean_test", *known, *estimator.fixed}
        _function(name, estimator.load(), ", ".join(remarks), hidden)
    print("\n  attacks")
    for name in model.data.attacks:
        _function(name, model.data.attacks[name].load(), "", {*OFFERED_TO_ATTACKS, *known})
    if GENERAL not in model.data.attacks:
        _function(GENERAL, model.data.attacks[GENERAL].load(), "", ())
    if WORST not in model.data.attacks:
        _entry(WORST, "The attack that a search finds for each scheme and cell.")
        _entry("", f"options: fits={DEFAULT_FITS}, polish={DEFAULT_POLISH}, metric, within")
    print("\n  claims")
    for name, claim in model.theory.claims().items():
        _entry(name, ": ".join(dict.fromkeys([claim.title, claim.statement.removesuffix(".")])) + ".")
    print()


def _function(name: str, function: Function, remarks: str, hidden: Collection[str]) -> None:
    _entry(name, _summary(function) + (f" ({remarks})" if remarks else ""))
    defaults = {key: each.default for key, each in named_parameters(function).items() if key not in hidden}
    if options := [
        f"{key}={_format_default(value)}" for key, value in defaults.items() if value is not REQUIRED
    ]:
        _entry("", "options: " + ", ".join(options))


def _format_default(value: Any) -> str:
    return format_value(value) if is_plain(value) else repr(value)


def _summary(function: Function) -> str:
    return (inspect.getdoc(unwrapped(function)) or "").partition("\n")[0]


def _entry(name: str, text: str) -> None:
    print(
        textwrap.fill(text, 110, initial_indent=f"    {name:<25} ", subsequent_indent=" " * 30)
        or f"    {name}"
    )
