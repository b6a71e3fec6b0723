"""`robustsweep list`: all that a config can name, with its options."""

import argparse
import dataclasses
import inspect
import textwrap
from collections.abc import Callable, Collection
from typing import Any, Literal, get_args, get_origin

from robustsweep.errors import match
from robustsweep.options import OFFERED_TO_ATTACKS, OFFERED_TO_ESTIMATORS, parameters
from robustsweep.registry import Model, find_model, load, model_names
from robustsweep.sweep.studies import setting_fields
from robustsweep.sweep.variants import spell
from robustsweep.theory.claim import find_claims


def run(arguments: argparse.Namespace) -> None:
    for name in [match("model", arguments.model, model_names())] if arguments.model else model_names():
        model = find_model(name)
        print(f"{name}: {model.summary}\n\n  settings")
        for setting, (annotation, default) in setting_fields(model.synthetic.source).items():
            shown = "required" if default is dataclasses.MISSING else f"default {spell(default)}"
            choices = (
                f"; one of {', '.join(get_args(annotation))}" if get_origin(annotation) is Literal else ""
            )
            _entry(setting, shown + choices)
        print("\n  schemes")
        for scheme, estimator in model.estimators.items():
            fixed = [f"{key}={spell(value)}" for key, value in estimator.fixed.items()]
            remarks = ", ".join(fixed + ["on the clean rows only"] * estimator.oracle)
            _function(
                model, scheme, load(estimator.path), remarks, {*OFFERED_TO_ESTIMATORS, *estimator.fixed}
            )
        print("\n  attacks")
        for attack, path in model.attacks.items():
            _function(model, attack, load(path), "", OFFERED_TO_ATTACKS)
        print("\n  claims")
        for claim_name, claim in find_claims(name, None).items():
            _entry(claim_name, f"{claim.title}: {claim.statement}")
        print()
    print("Your own scheme, attack or claim is named as module:function.")


def _function(
    model: Model, name: str, function: Callable[..., Any], remarks: str, hidden: Collection[str]
) -> None:
    summary = (inspect.getdoc(function) or "").partition("\n")[0]
    _entry(name, summary + (f" ({remarks})" if remarks else ""))
    if options := parameters(function, len(model.arrays), hidden):
        _entry("", "options: " + ", ".join(f"{option.name}={spell(option.default)}" for option in options))


def _entry(name: str, text: str) -> None:
    print(textwrap.fill(text, 110, initial_indent=f"    {name:<25} ", subsequent_indent=" " * 30))
