"""The style of every figure. Sizes are print sizes, so a figure goes into a paper without scaling."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib.figure import Figure

FONT = "DejaVu Sans"  # It comes with Matplotlib, so every machine draws the same figure.
FONT_SIZE = 8.0  # points
SMALL_FONT_SIZE = 7.5
DPI = 170
INK = "#222222"


def style() -> AbstractContextManager[None]:
    """Matplotlib's settings for building and saving a figure, whatever the user's own are."""
    return matplotlib.rc_context(
        {
            "text.usetex": False,
            "text.parse_math": True,  # so that an escaped dollar sign is drawn without its backslash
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
            "figure.autolayout": False,
            "savefig.bbox": "standard",
            "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
        }
    )


def save(figure: Figure, stem: Path) -> None:
    """Write `<stem>.png` and `<stem>.pdf`. The same figure gives the same bytes."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    with style(), matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.savefig(f"{stem}.png", dpi=DPI)
        figure.set_layout_engine(None)  # A model's own figure keeps the PNG's layout in the PDF.
        with _without_font_layout_tables():
            figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


@contextmanager
def _without_font_layout_tables() -> Iterator[None]:
    """A PDF places each glyph itself, and subsetting those tables would take half of the time to save it."""
    load_font = subset.load_font

    def load_smaller_font(*arguments: Any, **options: Any) -> Any:
        font = load_font(*arguments, **options)
        unused = {"GDEF", "GPOS", "GSUB", "MATH", "kern"}
        if "glyf" in font:  # TrueType needs no glyph names either
            font.setGlyphOrder([".notdef", *map(str, range(1, font["maxp"].numGlyphs))])
            unused.add("post")
        for table in unused.intersection(font.keys()):
            del font[table]
        return font

    subset.load_font = load_smaller_font
    try:
        yield
    finally:
        subset.load_font = load_font
