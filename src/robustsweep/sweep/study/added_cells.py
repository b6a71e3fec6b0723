"""Resolves a cell that a study adds to its grid, as a study of one cell and one scheme."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from robustsweep.core.contamination import FEWEST_OUTLIERS, budget
from robustsweep.core.errors import UserError
from robustsweep.core.expressions import is_formula
from robustsweep.core.shares import complement
from robustsweep.cube.added import AddedRun
from robustsweep.cube.cells import option_numbers
from robustsweep.cube.schema import option_coordinate, value_coordinate
from robustsweep.sweep.study.added_variants import attack_like, scheme_like
from robustsweep.sweep.study.grid import Grid
from robustsweep.sweep.study.keys import Cell, Scheme
from robustsweep.sweep.study.limits import check_cell_fits
from robustsweep.sweep.study.option_values import checked_formula
from robustsweep.sweep.study.search_cells import searched_cells
from robustsweep.sweep.study.signatures import attack_signature, scheme_signature
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.variants import NO_ATTACK, AttackVariant


def work_of(scheme: Scheme, cell: Cell) -> float:
    """Count a trial's work without a clock: the numbers in its data and in a d × d matrix, for each fit."""
    fits = 1 + cell.search.request.space.polish if cell.search else 1
    return fits * (1 + scheme.variant.cost) * (cell.size.numbers + cell.size.d**2)


def search_work(scheme: Scheme, cell: Cell) -> float:
    return work_of(scheme, replace(cell, search=None)) * cell.search.request.space.fits if cell.search else 0


def grid_work(study: Study) -> float:
    return sum(
        len(study.seeds) * work_of(scheme, cell) + search_work(scheme, cell)
        for scheme in study.schemes
        for cell in study.cells_of(scheme)
    )


class AddedCells:
    def __init__(self, study: Study, memory_limit: int | None) -> None:
        self._study, self._memory_limit = study, memory_limit
        self._resolved: dict[str, Study] = {}

    def completed(self, run: AddedRun) -> AddedRun:
        """Return the run with the numbers that the study's formulas give in its cell."""
        grid = self._study.grid.at(run.place)
        tied = {name: grid.numbers(name)[0] for name in self._study.grid.tied}
        if "p" in tied:
            tied["epsilon"] = complement(tied["p"])
        values = {value_coordinate(name): value for name, value in tied.items()}
        settings = run.settings | tied | values
        return run._replace(settings=settings | option_numbers(run.scheme, run.attack, settings))

    def study(self, run: AddedRun) -> Study:
        """Return the study of these trials, or raise a `UserError` that says why they may not be run."""
        if run.cell_name not in self._resolved:
            self._resolved[run.cell_name] = self._resolve(run)
        return replace(self._resolved[run.cell_name], seeds=range(run.start, run.stop))

    def _resolve(self, run: AddedRun) -> Study:
        study = self._study
        grid = study.grid.at(run.place)
        attack = attack_like(study.model, study.attacks, run.attack)
        variant = scheme_like(study.model, study.variants, run.scheme)
        for each, signature in ((variant, scheme_signature), (attack, attack_signature)):
            for option in (option for option, value in each.passed.items() if is_formula(value)):
                # A formula may leave its option's range here, although it does not on the grid.
                checked_formula(
                    option,
                    each.passed[option]["formula"],
                    signature(study.model, each.name, [*each.passed]),
                    grid,
                )
        cell = self._on_the_grid.get(_name(grid.cells[0], attack.label, grid.deltas[0]))
        if cell is None or variant not in study.variants:
            self._require_within_max(grid.cells[0], {"scheme": variant.given, "attack": attack.given})
        return replace(
            study,
            grid=grid,
            attacks=[attack],
            cells=[cell or self._new_cell(grid, attack)],
            deltas=grid.deltas,
            variants=[variant],
            schemes=[study.scheme_for(variant.at_delta(grid.deltas[0]))],
        )

    @cached_property
    def _on_the_grid(self) -> dict[str, Cell]:
        """The grid's own cells, in which further seeds must meet the attack that a search found there."""
        cells = zip(self._study.cells, self._study.deltas, strict=True)
        return {_name(cell.recipe.settings, cell.attack_label, delta): cell for cell, delta in cells}

    def _require_within_max(self, settings: dict[str, Any], options: dict[str, dict[str, Any]]) -> None:
        assert self._study.config.until_decided
        values = settings | {"epsilon": complement(settings["p"])}
        for owner, given in options.items():
            values |= {option_coordinate(owner, option): value for option, value in given.items()}
        for name, most in self._study.config.until_decided.max.items():
            if isinstance(values.get(name), int | float) and values[name] > most:
                raise UserError(f"{name} = {values[name]:,} is above its `max`.")

    def _new_cell(self, grid: Grid, attack: AttackVariant) -> Cell:
        study, settings = self._study, grid.cells[0]
        if settings["p"] <= 0.5 and all(cell["p"] > settings["p"] for cell in study.grid.cells):
            raise UserError("half of the rows would be outliers.")
        if settings["p"] < 1 and budget(1 - settings["p"], settings["N"]) < FEWEST_OUTLIERS:
            raise UserError(f"at N = {settings['N']:,}, so small an ε leaves hardly an outlier.")
        size = replace(study.cells[0].size, N=settings["N"], d=settings["d"])
        check_cell_fits(size, self._memory_limit)
        study.model.check([settings], None)
        if not attack.search:
            return study.keys.cell(settings, attack, None, size)
        unattacked = [study.keys.cell(settings, NO_ATTACK, None, size)]
        return searched_cells(study.keys, grid, unattacked, attack, study.attacks, study.held_roots)[0]


def _name(settings: dict[str, Any], attack: str, delta: float) -> str:
    return repr([sorted(settings.items()), attack, delta])
