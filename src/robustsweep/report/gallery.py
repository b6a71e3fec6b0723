"""A folder of figures, with the index that gives the page their order and captions."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from matplotlib.figure import Figure

from robustsweep.report.labels import file_stem
from robustsweep.report.mathematics import as_plain_text
from robustsweep.report.style import save, style

INDEX = "captions.json"


@dataclass(frozen=True)
class CaptionedFigure:
    """A figure, and what the page says about it. `name` becomes its file's name."""

    name: str
    title: str
    caption: str
    figure: Figure
    is_external: bool = False  # drawn by other code than the report's, such as a model's own


@dataclass(frozen=True)
class IndexEntry:
    stem: str
    title: str
    caption: str
    inches: float  # wide
    is_external: bool = False


def save_figures(figures: Iterable[CaptionedFigure], folder: Path, kept: Iterable[IndexEntry] = ()) -> None:
    """Give it a generator: the figures are then built in the style, and only one is in memory.

    `kept` are figures that the caller supplies as files.
    """
    folder.mkdir(parents=True, exist_ok=True)
    entries = list(kept)
    with style():
        for each in figures:
            stem = file_stem(each.name)
            # A user's metric may be called `error`, and some file systems ignore case.
            while stem.lower() in (entry.stem.lower() for entry in entries):
                stem += "_"
            save(each.figure, folder / stem)
            title, caption = as_plain_text(each.title), as_plain_text(each.caption)
            entries.append(IndexEntry(stem, title, caption, each.figure.get_figwidth(), each.is_external))
    (folder / INDEX).write_text(json.dumps([asdict(entry) for entry in entries], indent=1))


def read_index(folder: Path) -> list[IndexEntry]:
    entries = json.loads((folder / INDEX).read_text()) if (folder / INDEX).exists() else []
    return [IndexEntry(**entry) for entry in entries]
