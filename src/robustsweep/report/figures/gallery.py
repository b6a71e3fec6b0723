"""A folder of figures, with the index that gives the page their order and captions."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from robustsweep.core.errors import UserError
from robustsweep.core.file_names import require_plain_name
from robustsweep.report.labels import file_stem
from robustsweep.report.mathematics import as_plain_text
from robustsweep.report.style import DPI, style

INDEX = "captions.json"
SaveRunner = Callable[[Iterable[Callable[[], None]]], None]  # makes each call, perhaps in other processes


@dataclass(frozen=True)
class CaptionedFigure:
    """A figure, and what the page says about it. `name` becomes its file's name."""

    name: str
    title: str
    caption: str
    figure: Figure
    is_external: bool = False  # drawn by other code than the report's, such as a model's own
    shows_errors: bool = False  # against a setting or by scheme, so that it can open the page


@dataclass(frozen=True)
class IndexEntry:
    stem: str
    title: str
    caption: str
    inches: float  # wide
    is_external: bool = False
    shows_errors: bool = False


def _one_by_one(saves: Iterable[Callable[[], None]]) -> None:
    for each in saves:
        each()


def save_figures(
    figures: Iterable[CaptionedFigure],
    folder: Path,
    kept: Iterable[IndexEntry] = (),
    run_saves: SaveRunner | None = None,
) -> None:
    """Save the figures, and write their index, which also lists the `kept` files that the caller supplies.

    Pass a generator, so that the figures are built in the style and only one is in memory.
    """
    folder.mkdir(parents=True, exist_ok=True)
    entries = list(kept)

    def saves() -> Iterator[Callable[[], None]]:
        for each in figures:
            stem = file_stem(each.name)
            # A user's metric may be called `error`, and some file systems ignore case.
            while stem.lower() in (entry.stem.lower() for entry in entries):
                stem += "_"
            title, caption = as_plain_text(each.title), as_plain_text(each.caption)
            inches = each.figure.get_figwidth()
            entries.append(IndexEntry(stem, title, caption, inches, each.is_external, each.shows_errors))
            yield partial(save, each.figure, folder / stem)

    with style():
        (run_saves or _one_by_one)(saves())
    (folder / INDEX).write_text(json.dumps([asdict(entry) for entry in entries], indent=1))


def save(figure: Figure, stem: Path) -> None:
    """Write `<stem>.png` and `<stem>.pdf`. The same figure gives the same bytes."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    with style(), matplotlib.rc_context({"figure.constrained_layout.use": False}):
        figure.savefig(f"{stem}.png", dpi=DPI, pil_kwargs={"compress_level": 3})  # quicker, and hardly larger
        figure.set_layout_engine(None)  # A model's own figure keeps the PNG's layout in the PDF.
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def read_index(folder: Path) -> list[IndexEntry]:
    """Read and check a folder's index, which someone else may have written."""
    path = folder / INDEX
    if not path.exists():
        return []
    try:
        entries = [IndexEntry(**entry) for entry in json.loads(path.read_bytes())]
        for entry in entries:
            require_plain_name("figure", entry.stem)
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it, or delete it.") from None
    return entries
