"""Describes a study to the writer of its cube."""

from typing import Any

import numpy as np

from robustsweep.core.floor import minimax_floor
from robustsweep.core.shares import complement
from robustsweep.cube.layout import CubeLayout
from robustsweep.cube.records import SearchedCell
from robustsweep.sweep.fingerprint.code import fingerprints
from robustsweep.sweep.study.keys import Cell, Scheme
from robustsweep.sweep.study.study import Study


def cube_layout(study: Study) -> CubeLayout:
    model, grid = study.model.model, study.grid
    ties_epsilon = grid.is_by_epsilon and "p" in grid.tied
    return CubeLayout(
        study=study.name,
        model=study.model.name,
        config=_resolved_config(study),
        fingerprints=_fingerprints(study),
        notes=study.notes,
        axes=study.axes,
        settings={name: grid.labels(name) for name in grid.values},
        tied={name: [cell[name] for cell in grid.cells] for name in grid.tied},
        epsilon_labels=dict(zip(grid.labels("p"), grid.epsilon_labels(), strict=True))
        if ties_epsilon
        else {},
        schemes=[scheme.variant.record for scheme in study.schemes],
        attacks=[attack.record for attack in study.attacks],
        seeds=(study.seeds.start, study.seeds.stop),
        sizes=[(cell.size.N, cell.size.d) for cell in study.cells],
        errors=list(model.scoring.errors),
        long_names=dict(model.presentation.labels),
        part_axes={part: list(axes) for part, axes in model.presentation.axes.items()},
        delta=study.config.delta,
        searched={
            number: _searched_cell(study, number) for number, cell in enumerate(study.cells) if cell.search
        },
    )


def _fingerprints(study: Study) -> dict[str, Any]:
    codes = {id(cell.code): cell.code for cell in study.cells}.values()
    declaring: list[Cell | Scheme] = [*study.cells, *study.schemes]
    declared = {path: found for each in declaring for path, found in each.depends.items()}
    used = fingerprints(
        [*codes, *(code for one in study.schemes for code in (one.fit_code, one.metrics_code))]
    )
    table = {"table": study.cells[0].recipe.table} if study.table is not None else {}
    return {**used, **table, **declared}


def _searched_cell(study: Study, number: int) -> SearchedCell:
    settings = study.cells[number].recipe.settings
    position = dict(zip(study.axes, map(int, np.unravel_index(number, study.shape)), strict=True))
    shown = {name: settings[name] for name in [*study.axes, *study.grid.tied] if name != "attack"}
    attack = study.labels("attack")[position.get("attack", 0)]
    coordinates = {"epsilon": complement(settings["p"]), **shown, "attack": attack}
    floor = None if study.model.on_table else minimax_floor(study.model.model, settings)
    return SearchedCell(coordinates, position, floor)


def _resolved_config(study: Study) -> dict[str, Any]:
    grid, seeds = study.grid, study.seeds
    shares = sorted({complement(cell["p"]) for cell in grid.cells})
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
