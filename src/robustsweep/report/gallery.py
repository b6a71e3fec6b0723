"""A folder of figures, with the index that gives the page their order and captions."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from robustsweep.report.labels import file_stem
from robustsweep.report.sheet import Plate
from robustsweep.report.style import save, style

INDEX = "captions.json"


@dataclass(frozen=True)
class Entry:
    stem: str
    title: str
    caption: str
    inches: float  # wide


def save_plates(plates: Iterable[Plate], folder: Path) -> None:
    """Give it a generator: the figures are then built in the style, and only one is in memory."""
    folder.mkdir(parents=True, exist_ok=True)
    entries = []
    with style():
        for plate in plates:
            entry = Entry(file_stem(plate.name), plate.title, plate.caption, plate.figure.get_figwidth())
            save(plate.figure, folder / entry.stem)
            entries.append(asdict(entry))
    (folder / INDEX).write_text(json.dumps(entries, indent=1))


def read_index(folder: Path) -> list[Entry]:
    return [Entry(**entry) for entry in json.loads((folder / INDEX).read_text())]
