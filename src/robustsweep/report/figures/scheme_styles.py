"""Each scheme's colour, marker and dash. They follow from its name, unless another scheme has them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, count
from math import dist
from typing import Any
from zlib import crc32

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb

from robustsweep.report.chosen_styles import ChosenStyles, colour_of, label_of

# Black, the ten colours that Petroff (2021) chose to stay apart under colour blindness, and a spare green.
COLOURS = (
    *("#000000", "#3f90da", "#a96b59", "#e76300", "#832db6", "#ffa90e"),
    *("#bd1f01", "#717581", "#94a4a2", "#b9ac70", "#92dadd", "#117733"),
)
# The strongest colours first. Black comes last, since readers take it for the oracle.
SPARE_ORDER = (1, 4, 3, 11, 6, 5, 2, 7, 9, 10, 8, 0)
STRONG_COLOURS = 5  # the first of those, which are dark enough for a curve that stands alone
MARKERS = ("o", "s", "<", "v", "^", "D", "P", "h", "p", ">", "d", "*")
# Smaller markers are drawn on top, so that two curves that coincide both show.
MARKER_SIZES = {"o": 5.2, "p": 5.8, "h": 5.2, "s": 3.3, "D": 3.2, "*": 6}
DASHES = ((), (), (4, 1.5), (4, 1.5), (), (), (), (1, 1.2), (5, 1.2, 1, 1.2), (2.5, 1.2), (4, 1.5), (7, 2))
MOST_SCHEMES = len(COLOURS)  # that one legend can tell apart

_ALIKE = 0.3  # A default colour within this RGB distance of a chosen one could be mistaken for it.


@dataclass(frozen=True)
class SchemeStyle:
    colour: str
    marker: str
    dashes: tuple[float, ...] = ()
    label: str | None = None  # in place of its name

    def line(self, *, joined: bool = True) -> dict[str, Any]:
        """Return the keywords for `Axes.plot`."""
        size = MARKER_SIZES.get(self.marker, 4.4)
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": size,
            "zorder": 3.5 - size / 10,
            "markeredgewidth": 0.4,
            "markeredgecolor": tuple(0.65 * part for part in to_rgb(self.colour)),  # for the pale colours
            "linestyle": "none" if not joined else (0, self.dashes) if self.dashes else "-",
        }


def scheme_styles(
    schemes: Iterable[str], study: Iterable[str] = (), chosen: ChosenStyles | None = None
) -> dict[str, SchemeStyle]:
    """Return the styles in one figure. Where names would share a colour, the first keeps it.

    `study` names all the schemes of the study. If there are colours enough, they choose first, so that each
    looks the same in all the study's figures.
    """
    shown, study, chosen = list(schemes), list(study), chosen or {}
    colours = [to_rgb(colour) for name in [*study, *shown] if (colour := colour_of(chosen, "scheme", name))]
    avoided = {
        slot for slot, own in enumerate(COLOURS) if any(dist(to_rgb(own), each) < _ALIKE for each in colours)
    }
    in_study = _slots(study, {}, avoided) if len(set(study)) <= MOST_SCHEMES else {}
    slots = _slots(shown, {name: slot for name, slot in in_study.items() if name in shown}, avoided)
    return {name: _as_chosen(_style(slots[name]), name, chosen) for name in shown}


def graded_styles(names: Iterable[str]) -> dict[str, SchemeStyle]:
    """Return styles from dark to light, for curves that stand for ascending values of a setting."""
    ordered = list(dict.fromkeys(names))
    shades = colormaps["viridis"](np.linspace(0, 0.82, len(ordered)))
    return {
        name: SchemeStyle(to_hex(shade), MARKERS[place % len(MARKERS)])
        for place, (name, shade) in enumerate(zip(ordered, shades, strict=True))
    }


def _as_chosen(style: SchemeStyle, name: str, chosen: ChosenStyles) -> SchemeStyle:
    label, colour = label_of(chosen, "scheme", name), colour_of(chosen, "scheme", name)
    return replace(style, colour=colour or style.colour, label=None if label == name else label)


def _slots(names: list[str], settled: dict[str, int], avoided: set[int]) -> dict[str, int]:
    """Give each name a place of its own in the list of styles. The `avoided` places are taken last."""
    slots = dict(settled)
    for name in names:
        if name not in slots and _own_slot(name) not in {*slots.values(), *avoided}:
            slots[name] = _own_slot(name)
    for name in names:
        if name not in slots:
            spare = chain(sorted(SPARE_ORDER, key=avoided.__contains__), count(MOST_SCHEMES))
            slots[name] = next(slot for slot in spare if slot not in slots.values())
    return slots


def _own_slot(scheme: str) -> int:
    """Return a name's own place: black for the oracle, or else one of the strong colours."""
    return 0 if scheme == "oracle" else SPARE_ORDER[crc32(scheme.encode()) % STRONG_COLOURS]


def _style(slot: int) -> SchemeStyle:
    """Return the style at a place in the list. Past its end, the colours repeat with other markers."""
    repeat, place = divmod(slot, MOST_SCHEMES)
    return SchemeStyle(COLOURS[place], MARKERS[(place + repeat) % MOST_SCHEMES], DASHES[place])
