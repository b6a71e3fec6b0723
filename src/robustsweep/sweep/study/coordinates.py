"""The coordinates and attributes of a study's cube, as plain values."""

import json
from typing import Any

import numpy as np

from robustsweep.core.floor import minimax_floor
from robustsweep.core.options import format_value
from robustsweep.sweep.fingerprint.code import fingerprints
from robustsweep.sweep.store.job_specs import CubeLayout, SearchedCell
from robustsweep.sweep.study.grid import LEADING_AXES
from robustsweep.sweep.study.keys import Cell, Scheme
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.variants import Variant

Coordinates = dict[str, tuple[list[str], list[Any]]]


def cube_layout(study: Study) -> CubeLayout:
    model = study.model.model
    schemes = [scheme.variant for scheme in study.schemes]
    along_scheme = {
        **_option_columns("scheme", schemes),
        "scheme": [scheme.label for scheme in schemes],
        "estimator": [scheme.name for scheme in schemes],
        "oracle": [scheme.oracle for scheme in schemes],
        "told_clean_fraction": [scheme.told_clean_fraction for scheme in schemes],
    }
    along_attack = {
        **_option_columns("attack", study.attacks),
        "attack": [attack.label for attack in study.attacks],
        "attack_name": [attack.name for attack in study.attacks],
    }
    attack_axis = ["attack"] * ("attack" in study.axes)
    codes = {id(cell.code): cell.code for cell in study.cells}.values()
    declaring: list[Cell | Scheme] = [*study.cells, *study.schemes]
    declared = {path: found for each in declaring for path, found in each.depends.items()}
    used = fingerprints(
        [*codes, *(code for one in study.schemes for code in (one.fit_code, one.metrics_code))]
    )
    table = {"table": study.cells[0].recipe.table} if study.table is not None else {}
    return CubeLayout(
        dimensions=[*LEADING_AXES, "scheme", "seed", *study.axes[len(LEADING_AXES) :]],
        coordinates={
            **setting_coordinates(study),
            **{name: (["scheme"], values) for name, values in along_scheme.items()},
            **{name: (attack_axis, values) for name, values in along_attack.items()},
        },
        seeds=(study.seeds.start, study.seeds.stop),
        sizes=[(cell.size.N, cell.size.d) for cell in study.cells],
        errors=list(model.scoring.errors),
        labels=dict(model.presentation.labels),
        part_axes={part: list(axes) for part, axes in model.presentation.axes.items()},
        attributes={
            "study": study.name,
            "model": study.model.name,
            "config": json.dumps(_resolved_config(study), sort_keys=True),
            "fingerprints": json.dumps(used | table | declared, sort_keys=True),
            "notes": json.dumps(study.notes),
        },
        delta=study.config.delta,
        searched={
            number: _searched_cell(study, number) for number, cell in enumerate(study.cells) if cell.search
        },
    )


def _searched_cell(study: Study, number: int) -> SearchedCell:
    settings = study.cells[number].recipe.settings
    position = dict(zip(study.axes, map(int, np.unravel_index(number, study.shape)), strict=True))
    shown = {name: settings[name] for name in [*study.axes, *study.grid.tied] if name != "attack"}
    attack = study.labels("attack")[position.get("attack", 0)]
    coordinates = {"epsilon": round(1 - settings["p"], 12), **shown, "attack": attack}
    floor = None if study.model.on_table else minimax_floor(study.model.model, settings)
    return SearchedCell(coordinates, position, floor)


def setting_coordinates(study: Study) -> Coordinates:
    """A tied setting's coordinate holds its formula, and `<name>_value` its value in each cell."""
    grid = study.grid
    coordinates = {
        name: ([name] * (name in grid.axes), _of_one_kind(grid.labels(name))) for name in grid.values
    }
    for name in grid.tied:
        coordinates[f"{name}_value"] = grid.axes, _of_one_kind([cell[name] for cell in grid.cells])
    shares, suffix = coordinates.get("p_value", coordinates["p"]), "_value" * ("p" in grid.tied)
    return coordinates | {f"epsilon{suffix}": (shares[0], [round(1 - p, 12) for p in shares[1]])}


def _of_one_kind(values: list[Any]) -> list[Any]:
    """A coordinate holds numbers, bools or text, so a mixture becomes text."""
    kinds = {float if type(value) is int else type(value) for value in values}
    if kinds <= {float, type(None)} or kinds <= {str, type(None)} or kinds == {bool}:
        return values
    return list(map(format_value, values))


def _resolved_config(study: Study) -> dict[str, Any]:
    grid, seeds = study.grid, study.seeds
    shares = sorted({round(1 - cell["p"], 12) for cell in grid.cells})
    return study.config.model_dump() | {
        **({"epsilon": shares} if grid.is_by_epsilon else {}),
        **{name: grid.labels(name) if name in grid.axes else grid.labels(name)[0] for name in grid.values},
        "seeds": {"start": seeds.start, "count": len(seeds)} if seeds.start else len(seeds),
        "schemes": [
            {"name": one.label, "estimator": one.name, "oracle": one.oracle, **one.resolved}
            for one in (scheme.variant for scheme in study.schemes)
        ],
        "attack": [{"name": attack.name, **attack.resolved} for attack in study.attacks],
    }


def _option_columns(prefix: str, variants: list[Variant]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for option in sorted({option for variant in variants for option in variant.given}):
        values = [variant.given.get(option) for variant in variants]
        if all(value is None or type(value) in (int, float) for value in values):
            columns[f"{prefix}_{option}"] = [None if value is None else float(value) for value in values]
        else:
            columns[f"{prefix}_{option}"] = ["" if value is None else format_value(value) for value in values]
    return columns | {
        f"{prefix}_options": [json.dumps(variant.resolved, sort_keys=True) for variant in variants]
    }
