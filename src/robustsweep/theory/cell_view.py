"""A cell as a claim's own functions see it, and cells that were not run."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.claim import Claim, Conditions
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.expressions import Expression, with_formulas_evaluated
from robustsweep.core.options import format_value
from robustsweep.core.shares import complement
from robustsweep.core.status import CAPPED
from robustsweep.cube.cells import Cell
from robustsweep.cube.reader import Missing
from robustsweep.cube.schema import option_of
from robustsweep.cube.statistics import quantile

# New values for some of a cell's settings.
Changes = Mapping[str, float]
OTHER_SHARE = {"p": "epsilon", "epsilon": "p"}


class CellView:
    """A cell with each setting as an attribute. A new method would hide any setting of the same name."""

    __slots__ = ("_cell",)

    def __init__(self, cell: Cell) -> None:
        self._cell = cell

    def __getattr__(self, name: str) -> Any:
        settings = self._cell.settings
        if name in settings:
            return settings[name]
        if name.startswith("attack_") and self.is_searched:
            return math.nan  # an option that the winner of this search lacks
        raise Missing(str(unknown_name_error("setting", name, settings)))

    @property
    def options(self) -> dict[str, Any]:
        """The scheme's options, defaults included."""
        return with_formulas_evaluated(self._cell.scheme.options, self._cell.settings)

    @property
    def is_searched(self) -> bool:
        """Whether the attack is the winner of a search among all attacks."""
        return self._cell.attack.base_name == "worst"

    @property
    def capped(self) -> float:
        """The share of trials that stopped at the iteration limit."""
        return float(np.mean(self._cell.values("status") == CAPPED))

    def values(self, metric: str) -> Array:
        """Return a cube variable's values in the trials that did not fail."""
        return self._cell.values(metric)[np.isfinite(self._cell.values("status"))]

    def median(self, metric: str) -> float:
        """Return the median of a cube variable's finite values, or NaN if it has none."""
        values = self.values(metric)
        values = values[np.isfinite(values)]
        return float(quantile(values, 0.5)) if len(values) else math.nan


def meets(claim: Claim, cell: Cell) -> bool:
    return not cell.lacked_memory and not unmet(claim.hypotheses, [cell])


def unmet(conditions: Conditions, cells: Iterable[Cell]) -> list[str]:
    """Return the conditions that some of these cells miss."""
    views = [CellView(cell) for cell in cells if not cell.lacked_memory]
    return [wording for wording, met in conditions.items() if not all(map(met, views))]


def moved(cell: Cell, changes: Changes) -> Cell:
    """Return the cell with other settings, and its own trials. A whole number stays whole."""
    settings, options = dict(cell.settings), dict(cell.scheme.options)
    for name, value in changes.items():
        settings[name] = max(round(value), 1) if type(settings.get(name)) is int else value
        if name in OTHER_SHARE:
            settings[name], settings[OTHER_SHARE[name]] = value, complement(value)
        owner, option = option_of(name) or ("", "")
        if owner == "scheme":
            options[option] = value
    return replace(cell, settings=settings, scheme=cell.scheme._replace(options=options))


def with_formulas(cell: Cell, changes: Changes) -> Changes:
    """Return the changes, with the numbers that the study's formulas then give to the tied settings."""
    formulas = {
        name: text
        for name, text in cell.place.items()
        if isinstance(text, str) and isinstance(cell.settings[name], int | float)
    }
    completed = dict(changes)
    for name in [*formulas] * len(formulas):  # as often as one formula can rest on another
        settings = moved(cell, completed).settings
        with suppress(UserError):
            completed[name] = Expression(formulas[name], settings)(settings)
    return completed


def relocated(cell: Cell, changes: Changes) -> Cell:
    """Return the cell that the config would describe with these settings. It has no trials yet."""
    settings = dict(moved(cell, changes).settings)
    place, records = dict(cell.place), dict[str, Any](scheme=cell.scheme, attack=cell.attack)
    for name in changes:
        if found := option_of(name):
            owner, option = found
            record = records[owner]
            value = type(record.options[option])(settings[name])
            records[owner] = record._replace(
                shown=record.shown | {option: format_value(value)},
                given=record.given | {option: value},
                options=record.options | {option: value},
            )
            settings[owner] = records[owner].label
        else:
            coordinate = OTHER_SHARE[name] if OTHER_SHARE.get(name) in place else name
            place[coordinate] = settings[coordinate]
    return replace(cell, **records, place=place, settings=settings, seeds=cell.seeds[:0])


class _NotRun(Exception):
    """A hypothesis asked for the trials of a cell that was not run."""


def _no_trials(metric: str) -> Array:
    raise _NotRun


def would_miss(claim: Claim, cell: Cell, changes: Changes) -> list[str]:
    """Return the hypotheses that the cell would miss with other settings. Measured ones count as met."""
    view = CellView(replace(moved(cell, changes), values=_no_trials))
    missed = []
    for wording, met in claim.hypotheses.items():
        try:
            is_met = met(view)
        except _NotRun:
            is_met = True
        except (ArithmeticError, ValueError, LookupError):
            is_met = False
        if not is_met:
            missed.append(wording)
    return missed
