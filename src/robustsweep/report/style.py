"""The style of every figure. Sizes are print sizes, so a figure goes into a paper without scaling."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib

FONT = "DejaVu Sans"  # It comes with Matplotlib, so every machine draws the same figure.
FONT_SIZE = 8.0  # points
SMALL_FONT_SIZE = 7.5
DPI = 170
INK = "#222222"

_SETTINGS: dict[Any, Any] = {
    "text.hinting": "no_hinting",
    "font.family": FONT,
    "font.size": FONT_SIZE,
    "axes.titlesize": SMALL_FONT_SIZE,
    "axes.titlepad": 5.5,
    "axes.labelsize": FONT_SIZE,
    "axes.labelpad": 3,
    "xtick.labelsize": SMALL_FONT_SIZE,
    "ytick.labelsize": SMALL_FONT_SIZE,
    "legend.fontsize": SMALL_FONT_SIZE,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.4,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 2.6,
    "legend.handletextpad": 0.6,
    "legend.columnspacing": 1.4,
    "axes.edgecolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
}
_is_active = ContextVar("is_active", default=False)


@contextmanager
def style() -> Iterator[None]:
    """Use Matplotlib's defaults with the settings above, in place of everything in a user's matplotlibrc.

    Measuring text and parsing mathematics depend on the settings too. Inside the style, entering it is free.
    """
    if _is_active.get():
        yield
        return
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    token = _is_active.set(True)
    try:
        with matplotlib.rc_context(defaults | _SETTINGS):
            yield
    finally:
        _is_active.reset(token)
