"""The keys `label` and `color` of a scheme or an attack. They change no trial."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.core.options import format_value
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.report.mathematics import check_label

_KEYS = {"label": "label", "color": "color", "colour": "color"}


@dataclass(frozen=True)
class Style:
    """How the config asks figures and tables to show one variant."""

    label: str | None = None
    colour: str | None = None
    # The options that tell it from the other variants that share its label, as text.
    swept: dict[str, str] = field(default_factory=dict)

    def with_swept(self, option: str, text: str) -> "Style":
        return replace(self, swept=self.swept | {option: text})

    def as_chosen(self, along: str | None = None) -> dict[str, str]:
        """Return the style as `report.json` holds it, for the variant or for its curve `along` an option."""
        chosen = {}
        if self.label is not None:
            options = [
                f"{key} = {' '.join(text.split())}" for key, text in self.swept.items() if key != along
            ]
            chosen["label"] = ", ".join([self.label, *(each.replace("$", r"\$") for each in options)])
        if self.colour:
            chosen["color"] = self.colour
        return chosen


def split_style(options: Mapping[Any, Any], taken: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Separate an entry's style from its options. A key stays an option if the function has `taken` it."""
    own = [key for key in options if str(key).lower() in _KEYS and key not in taken]
    style = {_KEYS[key.lower()]: options[key] for key in own}
    return style, {key: value for key, value in options.items() if key not in own}


def styles_of(entry: Mapping[str, Any], variants: Sequence[Mapping[str, Any]]) -> list[Style]:
    """Return a style for each variant of an entry, given the options that the config sets on each.

    A list gives each variant its own label or colour, and one value serves them all.
    """
    count = len(variants)
    checked: dict[str, list[str | None]] = {"label": [None] * count, "color": [None] * count}
    for key, given in entry.items():
        check = _colour if key == "color" else _label
        if not isinstance(given, list):
            checked[key] = [check(given)] * count
        elif len(given) == count:
            checked[key] = list(map(check, given))
        else:
            raise UserError(f"{key} lists {len(given)} values for {count} variants. Give one for each.")
    swept = []
    if "label" in entry and not isinstance(entry["label"], list):
        swept = [key for key in variants[0] if len({format_value(each[key]) for each in variants}) > 1]
    return [
        Style(label, colour, {key: format_value(options[key]) for key in swept})
        for label, colour, options in zip(checked["label"], checked["color"], variants, strict=True)
    ]


def chosen_styles(styled: Iterable[tuple[SchemeRecord | AttackRecord, Style]]) -> dict[str, dict[str, str]]:
    """Return the styles by each variant's label in the cube, and by that of its curve along each option."""
    chosen = {}
    for record, style in styled:
        if style.as_chosen():
            chosen[record.label] = style.as_chosen()
            chosen |= {record.label_without(option): style.as_chosen(option) for option in style.swept}
    return chosen


def _label(given: Any) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        raise UserError(f"YAML reads this label as {format_value(given)}. Put it in single quotes.")
    check_label(str(given))
    return str(given)


def _colour(given: Any) -> str:
    if isinstance(given, str) and re.fullmatch("#[0-9a-fA-F]{6}", given):
        return given.lower()
    from matplotlib.colors import is_color_like, to_hex  # slow to import

    from robustsweep.report.style import style

    for spelling in (given, given.lower().replace(" ", "")) if isinstance(given, str) else ():
        if is_color_like(spelling) and spelling.lower() != "none":
            with style():  # A name such as C1 would follow the user's matplotlibrc.
                return to_hex(spelling)
    raise UserError(
        f"color is {'empty' if given is None else repr(given)}, but should be a name such as teal, or a code "
        "such as '#1f77b4'. A code needs its quotes, since # starts a comment in YAML."
    )
