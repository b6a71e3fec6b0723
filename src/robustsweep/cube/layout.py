"""What the writer needs to know of a study."""

from dataclasses import dataclass, field
from typing import Any

from robustsweep.core.options import format_value
from robustsweep.core.shares import complement
from robustsweep.cube.records import AttackRecord, SchemeRecord, SearchedCell
from robustsweep.cube.schema import LEADING_DIMENSIONS, value_coordinate

# For each coordinate, its dimensions and its values in C order.
Coordinates = dict[str, tuple[list[str], list[Any]]]


def as_coordinate(values: list[Any]) -> list[Any]:
    """Return the values as a coordinate holds them. A mixture of numbers, bools and text becomes text."""
    kinds = {float if type(value) is int else type(value) for value in values}
    if kinds <= {float, type(None)} or kinds <= {str, type(None)} or kinds == {bool}:
        return values
    return list(map(format_value, values))


@dataclass(frozen=True, kw_only=True)
class CubeLayout:
    """All that a cube records of a study apart from its trials. JSON can hold every field."""

    study: str
    model: str
    config: dict[str, Any]
    fingerprints: dict[str, Any] = field(default_factory=dict)
    notes: list[str]
    axes: list[str]  # p, N, d, then whatever else the config gives as a list, which may include `attack`
    settings: dict[str, list[Any]]  # each setting's values; for a tied setting, its formulas as text
    # Each tied setting's number in each cell, in C order over the settings' axes.
    tied: dict[str, list[Any]] = field(default_factory=dict)
    # If the config ties `epsilon`, what it gave for each formula of p.
    epsilon_labels: dict[str, str | float] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)  # of p, N, d and attack, those that a table does not give
    schemes: list[SchemeRecord]
    attacks: list[AttackRecord]
    seeds: tuple[int, int]  # the start and the stop
    seed_labels: list[int] = field(default_factory=list)  # in place of that range
    sizes: list[tuple[int, int]] = field(default_factory=list)  # each cell's N and d
    errors: list[str]  # the error functions' names, for a cube in which no trial finished
    long_names: dict[str, str] = field(default_factory=dict)
    part_axes: dict[str, list[str]] = field(default_factory=dict)
    deltas: list[float] = field(default_factory=list)  # each cell's δ
    searched: dict[int, SearchedCell] = field(default_factory=dict)  # by the cell's number

    @property
    def dimensions(self) -> list[str]:
        return list(dict.fromkeys([*LEADING_DIMENSIONS, *self.axes]))

    def setting_coordinates(self) -> Coordinates:
        coordinates: Coordinates = {
            name: ([name] if name in self.axes else [], as_coordinate(values))
            for name, values in self.settings.items()
        }
        grid_axes = [axis for axis in self.axes if axis != "attack"]
        for name, numbers in self.tied.items():
            coordinates[value_coordinate(name)] = grid_axes, as_coordinate(numbers)
        if "p" in self.tied:
            coordinates[value_coordinate("epsilon")] = grid_axes, list(map(complement, self.tied["p"]))
        else:
            coordinates["epsilon"] = ["p"], list(map(complement, self.settings["p"]))
        return coordinates
