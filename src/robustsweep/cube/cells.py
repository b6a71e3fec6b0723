"""A study's trials as a list of cells, each of which is one scheme at one point of the grid.

The list need not fill a grid, and its cells may have different seeds.
"""

import json
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

from robustsweep.core.annotations import Array, Indices
from robustsweep.core.expressions import with_formulas_evaluated
from robustsweep.cube.added import cell_name
from robustsweep.cube.reader import Cube
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.cube.schema import option_coordinate, option_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Cell:
    """One scheme at one point of the grid, with its trials.

    Attributes:
        place: Its value of each setting that the study may vary, as the config gave it: `epsilon` or `p`,
            and a formula for a tied setting.
        settings: All that a claim may read, with `p`, `epsilon`, `delta` and each tied setting as numbers.
        seeds: The numbers of its seeds. Two cells are paired on those that they share.
        values: Returns a metric's value for each seed, with infinity for a failed trial.
        lacked_memory: Whether a trial ran out of memory, so that the cell is no evidence.
        added: How many of its trials the study added to its grid.
    """

    scheme: SchemeRecord
    attack: AttackRecord
    place: Mapping[str, Any]
    settings: Mapping[str, Any]
    seeds: Indices
    values: Callable[[str], Array]
    lacked_memory: bool = False
    added: int = 0

    @cached_property
    def name(self) -> str:
        return cell_name(self.scheme, self.attack, self.settings, self.place)

    @property
    def size(self) -> int:
        """About how many numbers one of its data sets holds."""
        return self.settings.get("N", 1) * self.settings.get("d", 1)


@dataclass(frozen=True)
class Trials:
    """A study's cells, and what their metrics are.

    Attributes:
        further_metrics: Those that are no errors, and so may be signed, or 0 and 1.
        long_name: Returns a metric's or a setting's name for a figure.
        model_schemes: The names of the model's own estimators, for `SchemeRecord.is_named`.
    """

    cells: Sequence[Cell]
    errors: Sequence[str]
    further_metrics: Collection[str] = ()
    long_name: Callable[[str], str] = field(default=str)
    model_schemes: Collection[str] = ()


def trials_of(cube: Cube) -> Trials:
    """Return the cells that were run, in an order that does not depend on the order of the config's lists."""
    unknown = {"N", "d"}.intersection(cube.absent)
    settings: dict[str, list[Any]] = {name: cube.setting_column(name) for name in cube.settings - unknown}
    settings["delta"] = cube.deltas
    places = {dim: cube.column(dim) for dim in dict.fromkeys([*cube.sizes, *cube.tied]) if dim != "epsilon"}
    if cube.is_by_epsilon:
        places = {"epsilon": list(map(cube.epsilon_of, places.pop("p"))), **places}
    places = {dim: column for dim, column in places.items() if dim not in ("scheme", "attack", *unknown)}
    unset = {option: None for attack in cube.attacks.values() for option in attack.options}

    def cell(number: int) -> Cell:
        own = {name: column[number] for name, column in settings.items()}
        attack = cube.attacks[own["attack"]]
        own |= _option_settings(unset | attack.options)
        own |= option_numbers(cube.schemes[own["scheme"]], attack, own)
        if found := cube.found_attacks.get(number):
            own = with_winner(own, found.attack, found.all_options)
        return Cell(
            scheme=cube.schemes[own["scheme"]],
            attack=attack,
            place={dim: column[number] for dim, column in places.items()},
            settings=own,
            seeds=cube.seeds_of(number),
            values=partial(cube.values_of, number),
            lacked_memory=number in cube.lacked_memory,
        )

    cells = list(map(cell, cube.sorted_numbers()))
    return Trials(cells, cube.errors, cube.further_metrics, cube.long_name, cube.model_schemes)


def with_winner(settings: Mapping[str, Any], attack: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Return a searched cell's settings, with the attack that won."""
    unset = {option[1]: None for option in map(option_of, settings) if option and option[0] == "attack"}
    won = {"attack_name": attack, "attack_options": json.dumps(options)}
    return {**settings, **won, **_option_settings({**unset, **options})}


def _option_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    return {
        option_coordinate("attack", option): math.nan if value is None else value
        for option, value in options.items()
    }


def option_numbers(scheme: SchemeRecord, attack: AttackRecord, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the value of each formula among the options, and of each number, by its coordinate.

    Where one scheme has a formula, the cube holds the others' numbers as text too.
    """
    return {
        option_coordinate(owner, option): float(value) if owner == "scheme" else value
        for owner, record in (("scheme", scheme), ("attack", attack))
        for option, value in with_formulas_evaluated(record.given, settings).items()
        if type(value) in (int, float)
    }
