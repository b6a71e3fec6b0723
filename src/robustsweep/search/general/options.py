"""The options of `general`, and how a search goes through them.

Distances are in standard deviations of the clean rows, and responses in those of their residuals.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from inspect import Parameter
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from robustsweep.core.annotations import Searched
from robustsweep.core.calling import named_parameters
from robustsweep.core.model_parts import DataPart
from robustsweep.core.options import annotations_of
from robustsweep.search.general.frame import Direction
from robustsweep.search.ranges import Habit

Replaced = Literal[
    "random", "opposite", "low_entries", "central", "outer", "shortest", "longest", "pulling", "fitting",
    "block", "spaced",
]  # fmt: skip
Fraction = Annotated[float, Ge(0), Le(1)]
IN_ORDER = ("block", "spaced")  # Among independent rows, these are the same as `random`.
_CHOSEN = ("opposite", "low_entries", "central", "outer", "pulling", "fitting")


@dataclass(frozen=True, kw_only=True)
class General:
    """Outliers anywhere, for any model. With its defaults, they are one point.

    Attributes:
        distance: How far the outliers lie from the centre, along `direction`. Its default is the way in
            which the sample's mean or least-squares fit misses the truth, where that is known.
        column: Which column the direction `column` means, from 0 for the first to 1 for the last.
        turn: Degrees by which the direction is turned toward a second, `toward`.
        reverse: Whether the outliers lie on the other side. `reflect` negates the turn and the responses.
        slope: The responses' distance from the clean fit, for each unit of distance along the direction.
        offset: A further distance of the responses from the clean fit.
        mirrored: The share of the outliers that lie opposite the others.
        fan: How far the outliers spread along their ray, in powers of ten each way.
        length: Each outlier copies a clean row. This multiplies the row's part along the direction,
            `width` its part across it, and `noise` its residual.
        groups: Equal groups, each on an axis of its own and `growth` times as far off as the one before.
        decoy: The share of the outliers that lie elsewhere: at `decoy_distance`, `decoy_angle` degrees from
            the direction toward the response or the second direction, and on the second direction in place
            of the first if `decoy_across`.
        replace: Which rows go. The options that start with `cut_` shift and turn the rule.
        stretch: Multiplies all distances, and `stretch_response` only those of the responses.
    """

    distance: Annotated[float, Ge(0), Searched(0, 1e4, usual=(1, 10)), Habit(1, 6, niches=4)] = 3.0
    direction: Annotated[Direction, Habit(0.7, 0.7)] = "sampling_error"
    column: Annotated[Fraction, Habit(1, 0.7, needs={"direction": ("column",)})] = 0.0
    turn: Annotated[float, Ge(0), Le(90), Habit(0.3, 1.5)] = 0.0
    toward: Annotated[Direction, Habit(0.8, 0.5, needs={"turn": None})] = "random"
    reverse: Annotated[bool, Habit(1, 0.4, is_symmetry=True)] = False
    reflect: Annotated[bool, Habit(1, 0.4, is_symmetry=True)] = False
    slope: Annotated[float, Ge(0), Searched(0, 1e3, usual=(0.2, 5)), Habit(0.9, 5)] = 0.0
    offset: Annotated[float, Ge(0), Searched(0, 1e4, usual=(0.5, 10)), Habit(0.25, 1.5)] = 0.0
    mirrored: Annotated[float, Ge(0), Le(0.5), Habit(0.3)] = 0.0
    fan: Annotated[float, Ge(0), Searched(0, 4, usual=(0.03, 1)), Habit(0.22)] = 0.0
    length: Annotated[float, Ge(0), Searched(0, 1e3, usual=(0.3, 3)), Habit(0.25)] = 0.0
    width: Annotated[float, Ge(0), Searched(0, 1e3, usual=(0.1, 1.5)), Habit(0.35)] = 0.0
    noise: Annotated[float, Ge(0), Searched(0, 1e3, usual=(0.1, 1.5)), Habit(0.25)] = 0.0
    groups: Annotated[int, Ge(1), Searched(1, 40), Habit(0.2, niches=2)] = 1
    growth: Annotated[float, Ge(1), Searched(1, 30), Habit(0.6, needs={"groups": None})] = 1.0
    decoy: Annotated[float, Ge(0), Le(0.6), Habit(0.12, 0.7)] = 0.0
    decoy_distance: Annotated[
        float, Ge(0), Searched(0, 1e4, usual=(1, 30)), Habit(1, 1.5, needs={"decoy": None})
    ] = 10.0
    decoy_angle: Annotated[float, Ge(-180), Le(180), Habit(0.7, needs={"decoy": None})] = 180.0
    decoy_across: Annotated[bool, Habit(0.7, 0.4, needs={"decoy": None})] = False
    replace: Annotated[Replaced, Habit(0.9, 2, niches=2)] = "random"
    cut_turn: Annotated[float, Ge(-90), Le(90), Habit(0.2, needs={"replace": _CHOSEN})] = 0.0
    cut_centre: Annotated[float, Ge(-3), Le(3), Habit(0.3, needs={"replace": (*_CHOSEN, "block")})] = 0.0
    cut_scale: Annotated[
        float, Ge(0.1), Le(10), Habit(0.4, needs={"replace": ("low_entries", "pulling", "fitting")})
    ] = 1.5
    cut_by_angle: Annotated[Fraction, Habit(0.3, needs={"replace": ("opposite", "pulling")})] = 0.0
    stretch: Annotated[float, Ge(0)] = 1.0
    stretch_response: Annotated[float, Ge(0)] = 1.0

    def column_number(self, covariates: int) -> int:
        return min(int(self.column * covariates), covariates - 1)


def limit_options(data: DataPart, attack: str, settings: Collection[str]) -> dict[str, Parameter]:
    """Return the options that an attack has from the model's `limits`. Only `general` has any."""
    if not data.limits or not data.attacks.is_general(attack):
        return {}
    function = data.limits.load()
    taken = {*settings, *data.known, "epsilon", "truth", *General.__dataclass_fields__}
    hints = annotations_of(function)
    return {
        name: each.replace(annotation=hints.get(name, Any))
        for name, each in named_parameters(function).items()
        if each.default is not each.empty and name not in taken
    }


def split_options(given: Mapping[str, Any]) -> tuple[General, dict[str, Any]]:
    """Return the attack, and the other options, such as those of the model's `limits`."""
    own = {name: value for name, value in given.items() if name in General.__dataclass_fields__}
    return General(**own), {name: value for name, value in given.items() if name not in own}


def idle_options(covariates: int, has_response: bool, chooses_rows: bool) -> set[str]:
    """Return the options that change nothing in a sample of this shape."""
    idle = set()
    if not has_response:
        idle |= {"slope", "offset", "noise"}
    if covariates == 1:
        idle |= {"direction", "column", "turn", "toward", "width", "decoy_across"}
    if covariates == 1 and not has_response:
        idle |= {"reflect", "cut_turn", "cut_by_angle"}
    if not chooses_rows:
        idle |= {"replace", "cut_turn", "cut_centre", "cut_scale", "cut_by_angle"}
    return idle
