"""`robustsweep rate`: fits each scheme's rate to a study's stored errors, and offers it as a claim."""

import argparse
import json
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from robustsweep.core.errors import UserError, resolve_name
from robustsweep.core.yaml_text import format_yaml
from robustsweep.cube.cells import Trials, trials_of
from robustsweep.cube.reader import Cube, open_cube
from robustsweep.cube.schema import CUBE_FILE, RATE_FIGURE
from robustsweep.report.figures.fitted_rates import fitted_rate_figure
from robustsweep.report.figures.gallery import save
from robustsweep.report.study_view import StudyView
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.extension import Extension
from robustsweep.sweep.plan.rounds import plan_rest
from robustsweep.sweep.store.lock import lock_against_runs
from robustsweep.sweep.study.sweep import load_sweep
from robustsweep.theory.fitted_rates import FittedRate, as_formula, fitted_rates
from robustsweep.theory.rate_claims import claim_names, claim_source
from robustsweep.theory.wording import exponent_text, setting_text, symbol

_MODULE = "fitted_rates"


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    studies = {str(name): given for name, given in sweep.config.studies.items()}
    name = resolve_name("study", arguments.study, studies)
    folder = sweep.store.results / name
    if plan_rest(Extension(sweep).backlog(sweep), JobSizing())[f"aggregate/{name}"].due:
        raise UserError(f"{folder / CUBE_FILE} is missing or out of date. Run `robustsweep run` first.")
    with lock_against_runs(sweep.store), open_cube(folder / CUBE_FILE) as cube:
        trials = trials_of(cube)
        rates = [rate for rate in fitted_rates(trials) if rate.metric in cube.ranked_errors]
        if drawn := [rate for rate in rates if rate.law]:
            save(fitted_rate_figure(StudyView(cube), drawn), folder / RATE_FIGURE)
    if arguments.json:
        fields = ("scheme", "metric", "fixed", "terms", "notes")
        json.dump([{field: getattr(rate, field) for field in fields} for rate in rates], sys.stdout, indent=2)
        print()
        return
    for rate in rates:
        _print_rate(rate)
    if drawn:
        print(f"The fit is drawn in {folder / RATE_FIGURE}.png")
    if found := [rate for rate in rates if rate.terms]:
        _print_claims(found, cube, trials, studies[name])


def _print_rate(rate: FittedRate) -> None:
    print(
        f"{rate.subject}: {rate.metric} ≈ {as_formula(rate.terms)}"
        if rate.terms
        else f"{rate.subject}: {rate.metric}"
    )
    rows = [
        [f"term {number}", *(_exponent(term, name) for name in rate.settings)]
        for number, term in enumerate(rate.terms, 1)
    ]
    if rows:
        header = ["exponent [95% interval]", *map(symbol, rate.settings)]
        print(textwrap.indent(tabulate(rows, header, "plain", disable_numparse=True), "  "))
    for note in rate.notes:
        print(f"  {note}")
    print()


def _exponent(term: Mapping[str, Any], name: str) -> str:
    if name not in term["exponents"]:
        return "0"
    low, high = map(exponent_text, term["intervals"][name])
    return f"{exponent_text(term['exponents'][name])} [{low}, {high}]"


def _print_claims(rates: Sequence[FittedRate], cube: Cube, trials: Trials, given: Mapping[str, Any]) -> None:
    names = claim_names(rates)
    print(f"\nThese trials suggested the rates, so they cannot test them. Save this as {_MODULE}.py:\n")
    print("import math\n\nfrom robustsweep import claim")
    for rate, name in zip(rates, names, strict=True):
        scope = {
            setting: next(
                cell.settings[setting]
                for cell in trials.cells
                if setting_text(cell.settings[setting]) == text
            )
            for setting, text in rate.fixed.items()
            if text != "default"
        }
        print(f"\n\n{claim_source(rate, name, scope)}")
    study = {
        key: value
        for key, value in given.items()
        if str(key).lower() not in ("seeds", "claims", "until_decided")
    }
    study["claims"] = [f"{_MODULE}:{name}" for name in names]
    if "trials" in (str(key).lower() for key in study):
        print("\nThen run your simulation with other seeds, and judge the claims on that file:\n")
    else:
        study |= {
            "seeds": {"start": max(cube.coordinate("seed")) + 1, "count": cube.seeds},
            "until_decided": True,
        }
        print("\nThen judge them on other seeds, with this study:\n")
    print(f"studies:\n  {cube.study}_check:")
    for key, value in study.items():
        print(f"    {format_yaml({key: value})[1:-1]}")
