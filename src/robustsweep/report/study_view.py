"""A study as figures and tables show it: its cube, with the config's own names for its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from robustsweep.cube.reader import Cube, is_unset
from robustsweep.cube.schema import value_coordinate
from robustsweep.report.chosen_styles import ChosenStyles, label_of
from robustsweep.report.labels import setting

_NOT_SETTINGS = ("scheme", "seed", "metric", "iteration")


@dataclass(frozen=True)
class StudyView:
    cube: Cube
    styles: ChosenStyles = field(default_factory=dict)

    def __post_init__(self) -> None:
        """Name the error in a search's label, since its attack is not the worst for any other."""
        labels = {
            label: {"label": f"{label} for {metric}"} | dict(self.styles.get("attack", {}).get(label, {}))
            for label, metric in self.cube.searched_metrics.items()
            if len(self.cube.errors) > 1 and "metric" not in self.cube.attacks[label].given
        }
        if labels:
            attacks = {**self.styles.get("attack", {}), **labels}
            object.__setattr__(self, "styles", {**self.styles, "attack": attacks})

    def select(self, positions: Mapping[str, Sequence[int] | slice]) -> "StudyView":
        return replace(self, cube=self.cube.select(positions))

    def label(self, owner: str, name: str) -> str:
        """Return the config's label for a scheme or an attack, or else its label in the cube."""
        return label_of(self.styles, owner, name)

    def shows_as_epsilon(self, dim: str) -> bool:
        """Return whether this is the dimension p of a study that set `epsilon`."""
        return dim == "p" and self.cube.is_by_epsilon

    def shown_name(self, dim: str) -> str:
        return "ε" if self.shows_as_epsilon(dim) else {"epsilon": "ε", "delta": "δ"}.get(dim, dim)

    def shown_values(self, dim: str, data: xr.Dataset | None = None) -> list[Any]:
        """Return a coordinate of the cube, or of a summary of it, as the config gave its values."""
        values = (self.cube.dataset if data is None else data).variables[dim].values.ravel().tolist()
        if self.shows_as_epsilon(dim):
            return list(map(self.cube.epsilon_of, values))
        return [self.label(dim, value) for value in values] if dim in self.styles else values

    def ascending(self, dim: str, values: list[Any]) -> list[Any]:
        """Put values along a dimension in the order to show. The cube's p ascends, and so its ε descends."""
        return values[::-1] if self.shows_as_epsilon(dim) else values

    def fixed_settings(self, *, chief: bool = False) -> dict[str, object]:
        """Return the settings that have one value or one formula in the whole study, unless they are unset.

        `chief` keeps only those that head a figure: p, N, d, the attack and the tied settings.
        """
        return {self.shown_name(name): value for name, value in self.fixed_values(chief=chief).items()}

    def fixed_values(self, *, chief: bool = False) -> dict[str, object]:
        """Return `fixed_settings` under the cube's own names."""
        cube, variables = self.cube, self.cube.dataset.variables
        of_attacks = {"attack_name", "attack_options", *cube.option_coordinates("attack")}
        others = {"attack", *cube.tied} if chief else cube.settings - of_attacks - {"scheme"}
        fixed = {}
        for name in dict.fromkeys(["p", "N", "d", *sorted(others)]):
            if name not in variables or variables[name].size > 1 or variables[name].dims not in ((), (name,)):
                continue
            [value] = self.shown_values(name)
            if name in cube.tied:
                numbers = set(
                    cube.coordinate(value_coordinate("epsilon" if self.shows_as_epsilon(name) else name))
                )
                value = f"{value} = {setting(*numbers)}" if len(numbers) == 1 else value
            is_unused = (name, value) == ("d", 1) and "d" not in cube.config
            if not (is_unset(value) or is_unused or name in cube.absent):
                fixed[name] = value
        return fixed


def swept(sizes: Mapping[Any, int]) -> list[str]:
    """Return the settings that have several values, given the sizes of a cube or of a summary."""
    return [str(name) for name, size in sizes.items() if size > 1 and name not in _NOT_SETTINGS]


def is_numeric(data: xr.Dataset, name: str) -> bool:
    """Return whether a coordinate holds only finite numbers."""
    values = data.variables[name].values
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())
