"""`robustsweep replay`: one trial from its coordinates, in this process, with nothing caught."""

import argparse
import math
import sys
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from robustsweep.core.draw import DataSet, Sampler
from robustsweep.core.errors import UserError, resolve_name
from robustsweep.core.model import load_model
from robustsweep.core.options import coerce, format_value, parse_number, with_known_keys
from robustsweep.core.scoring import Scorer
from robustsweep.core.shares import complement
from robustsweep.core.trial import Fitter
from robustsweep.core.yaml_text import format_yaml
from robustsweep.search.cell_search import CellSearch
from robustsweep.sweep.plan.extension import Extension
from robustsweep.sweep.plan.searches import SearchPlan, search_task
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.sweep import load_sweep


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    studies = {study.name: study for study in sweep.all_studies}
    study = studies[resolve_name("study", arguments.study, studies)]
    if not isinstance(study, Study):
        raise UserError(f"the trials of {study.name} were run elsewhere, so they cannot be replayed.")
    added = Extension(sweep).of_last_run.get(study.name)
    parts = [study, *(added.studies if added else ())]
    label = resolve_name(
        "scheme", arguments.scheme, {one.label: None for part in parts for one in part.variants}
    )
    having = [part for part in parts if any(variant.label == label for variant in part.variants)]
    study, number, seed = _find_among(having, arguments.coordinates)
    scheme = next(
        each for each in study.schemes if each.variant.label == label and study.runs_in(each, number)
    )
    if arguments.save and arguments.save.exists():
        raise UserError(f"{arguments.save} exists. Choose another name.")

    values = _coordinates(study, number)
    shown = " ".join(
        f"{name}={format_value(values[name][0])}" for name in dict.fromkeys(study.axes + study.grid.tied)
    )
    print(f"{study.name} {scheme.variant.label} {shown} seed={seed}", flush=True)
    cell = study.cells[number]
    winner = None
    if cell.search:
        if (winner := SearchPlan(sweep).of(scheme, cell).winner) is None:
            raise UserError("this cell's search is due, so its attack is not known yet. Run the sweep first.")
        print(f"The search found: {format_yaml(winner['entry'])}", flush=True)
    try:
        with sweep.codebase.sources.importing_afresh():
            model = load_model(study.model.path)
            sampler = Sampler(model, cell.recipe, study.table)
            fitter, scorer = Fitter(model, scheme.recipe), Scorer(model, scheme.recipe)
            with threadpool_limits(1):  # as in a job, so that the sums round alike
                if winner:
                    search = CellSearch(cell.recipe, scheme.recipe, search_task(scheme, cell), study.table)
                    data, is_unbounded = search.scored_data(winner, seed)
                    if is_unbounded:
                        print("The error grows without limit as these outliers move away: the cube has inf.")
                else:
                    data = sampler.draw(seed)
                if arguments.save:
                    _save(arguments.save, study, data)
                attempt = fitter.fit(sampler, data, seed)
                assert attempt.fit is not None
                result = scorer.score(sampler, data, attempt.fit, attempt.seconds, seed)
    except (UserError, OSError):  # the command line would show only the message
        traceback.print_exc()
        sys.exit(1)
    for name, value in result.values.items():
        print(f"{name}: {format_value(value)}")


def _save(path: Path, study: Study, data: DataSet) -> None:
    truth = {f"true_{name}": np.asarray(value) for name, value in data.truth._asdict().items()}
    arrays: dict[str, Any] = dict(zip(study.model.arrays, data.arrays, strict=True)) | {"clean": data.clean}
    arrays |= {name: part for name, part in truth.items() if part.dtype != object}
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    print(f"Saved {', '.join(arrays)} to {path}", flush=True)


def _coordinates(study: Study, number: int) -> dict[str, list[Any]]:
    """Return the ways to name a cell: each setting's value, and for a tied one also its formula."""
    settings = study.cells[number].recipe.settings
    place = dict(zip(study.axes, map(int, np.unravel_index(number, study.shape)), strict=True))
    values = {name: [value] for name, value in settings.items()} | {"delta": [study.deltas[number]]}
    for name in study.grid.tied:
        values[name].append(study.labels(name)[place.get(name, 0)])
    attack = study.attacks[place.get("attack", 0)]
    return values | {"epsilon": [complement(settings["p"])], "attack": [attack.label, attack.base_name]}


def _find_among(parts: list[Study], coordinates: list[str]) -> tuple[Study, int, int]:
    """Look on the study's grid, and then among the cells and seeds that it added."""
    refusals = []
    for part in parts:
        try:
            return part, *_find(part, coordinates)
        except UserError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _find(study: Study, coordinates: list[str]) -> tuple[int, int]:
    """Return the number of the first cell that has these coordinates, and the seed."""
    pairs = [coordinate.partition("=") for coordinate in coordinates]
    if not all(equals for _, equals, _ in pairs):
        raise UserError("write each coordinate as NAME=VALUE, such as p=0.9 seed=3.")
    names = [*study.model.settings, "epsilon", "delta", "attack", "seed"]
    given = with_known_keys("coordinate", {name: text for name, _, text in pairs}, names)
    seed = coerce("seed", given.pop("seed", study.seeds[0]), int)
    if seed not in study.seeds:
        raise UserError(f"{study.name} has the seeds {study.seeds[0]} to {study.seeds[-1]}.")
    cells = {number: _coordinates(study, number) for number in range(len(study.cells))}
    for name, text in given.items():
        # Of two cells that both have the typed value, the one for which it is the first spelling wins.
        gaps = {
            number: min(_gap(text, value) + 1e-12 * rank for rank, value in enumerate(cell[name]))
            for number, cell in cells.items()
        }
        # Figures and tables round a generated value.
        if (least := min(gaps.values())) > 1e-5:
            choices = dict.fromkeys(format_value(cell[name][0]) for cell in cells.values())
            raise UserError(f"{study.name} has no {name}={text}. Choose from: {', '.join(choices)}.")
        cells = {number: cell for number, cell in cells.items() if gaps[number] == least}
    return min(cells), seed


def _gap(text: str, value: Any) -> float:
    """Return the relative distance from the typed text to a value, which is 0 if it spells the value."""
    typed = parse_number(text)
    if text == format_value(value) or (typed == value and not isinstance(value, bool)):
        return 0
    if type(value) is float and value and not isinstance(typed, str):
        return abs(typed / value - 1)
    return 1e-9 if text.lower() in (format_value(value).lower(), str(value).lower()) else math.inf
