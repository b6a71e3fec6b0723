"""The keys `label` and `color` of a scheme or an attack. They change no trial."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from robustsweep.core.errors import UserError
from robustsweep.core.options import format_value
from robustsweep.report.labels import family_of
from robustsweep.report.mathematics import check_label

if TYPE_CHECKING:
    from robustsweep.sweep.study.variants import Variant

_KEYS = {"label": "label", "color": "color", "colour": "color"}


def split_style(options: Mapping[Any, Any], taken: Collection[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """An entry's style apart from its options. A function keeps an option of its own by such a name."""
    own = [key for key in options if str(key).lower() in _KEYS and key not in taken]
    style = {_KEYS[key.lower()]: options[key] for key in own}
    return style, {key: value for key, value in options.items() if key not in own}


def styled(variants: Iterable["Variant"], style: Mapping[str, Any]) -> list["Variant"]:
    """The variants of one entry. A list gives each its own label or colour, and one value serves them all."""
    variants = list(variants)
    styles: list[dict[str, Any]] = [{} for _ in variants]
    for key, given in style.items():
        if isinstance(given, list) and len(given) != len(variants):
            raise UserError(
                f"{key} lists {len(given)} values for {len(variants)} variants. Give one for each."
            )
        checked = [*map(_colour if key == "color" else _label, given if isinstance(given, list) else [given])]
        for number, own in enumerate(styles):
            own[key] = checked[number % len(checked)]
    if "label" in style and not isinstance(style["label"], list):
        swept = [
            key for key in variants[0].given if len({format_value(each.given[key]) for each in variants}) > 1
        ]
        for variant, own in zip(variants, styles, strict=True):
            own["swept"] = {key: format_value(variant.given[key]) for key in swept}
    return [replace(variant, style=own) for variant, own in zip(variants, styles, strict=True)]


def chosen_styles(variants: Iterable["Variant"]) -> dict[str, dict[str, str]]:
    """By the name in the cube, and by the name of each family that a figure draws along an option."""
    return dict(named for variant in variants if variant.style for named in _named_styles(variant))


def _named_styles(variant: "Variant") -> Iterator[tuple[str, dict[str, str]]]:
    style = {key: value for key, value in variant.style.items() if key != "swept"}
    swept = variant.style.get("swept", {})
    for along in [None, *swept]:
        shown = "".join(f", {key} = {value}" for key, value in swept.items() if key != along)
        label = {"label": style["label"] + shown.replace("$", r"\$")} if "label" in style else {}
        yield family_of(variant.label, along) if along else variant.label, style | label


def _label(given: Any) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        raise UserError(f"YAML reads this label as {format_value(given)}. Put it in single quotes.")
    check_label(str(given))
    return str(given)


def _colour(given: Any) -> str:
    if isinstance(given, str) and re.fullmatch("#[0-9a-fA-F]{6}", given):
        return given.lower()
    from matplotlib.colors import is_color_like, to_hex  # slow to import

    for spelling in (given, given.lower().replace(" ", "")) if isinstance(given, str) else ():
        if is_color_like(spelling) and spelling.lower() != "none":
            return to_hex(spelling)
    raise UserError(
        f"color is {'empty' if given is None else repr(given)}, but should be a name such as teal, or a code "
        "such as '#1f77b4'. A code needs its quotes, since # starts a comment in YAML."
    )
