"""The one style of every figure. Sizes are those of print, so a figure needs no scaling."""

import atexit
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from fontTools.ttLib import TTFont
from matplotlib.figure import Figure
from matplotlib.font_manager import FontEntry, fontManager

COLUMN_WIDTH = 3.3  # inches
PAGE_WIDTH = 6.75
FONT_SIZE = 8.0  # points
SMALL_FONT_SIZE = 7.5
DPI = 170
INK = "#222222"


@cache
def font() -> FontEntry:
    """Matplotlib's DejaVu Sans without its ligature and layout tables.

    Matplotlib would parse them again for every PDF, which takes as long as drawing the figure.
    """
    folder = TemporaryDirectory()
    atexit.register(folder.cleanup)
    entry = FontEntry(
        fname=str(Path(folder.name) / "DejaVuSans.ttf"), name="DejaVu Sans Plain", size="scalable"
    )
    with TTFont(
        Path(matplotlib.get_data_path()) / "fonts/ttf/DejaVuSans.ttf", recalcTimestamp=False
    ) as whole:
        for table in ("GSUB", "GPOS", "GDEF", "MATH"):
            del whole[table]
        whole.save(entry.fname)
    fontManager.ttflist.append(entry)
    return entry


def style() -> AbstractContextManager[None]:
    """Matplotlib's settings for building and saving a figure, whatever the user's own are."""
    return matplotlib.rc_context(
        {
            "text.usetex": False,
            "text.hinting": "no_hinting",
            "font.family": font().name,
            "font.size": FONT_SIZE,
            "axes.titlesize": SMALL_FONT_SIZE,
            "axes.labelsize": FONT_SIZE,
            "xtick.labelsize": SMALL_FONT_SIZE,
            "ytick.labelsize": SMALL_FONT_SIZE,
            "legend.fontsize": SMALL_FONT_SIZE,
            "legend.frameon": False,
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
        figure.set_layout_engine(None)  # The PDF keeps the PNG's layout.
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
