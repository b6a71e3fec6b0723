"""`claims.json`: a study's claims, their places in their papers, their lines, and which cube was judged."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from robustsweep.core.claim import Claim
from robustsweep.core.model import Model
from robustsweep.theory.verdict import Measure, Slice

INDEX = "claims.json"
# With the index, all that only the claims' own code can give.
CLAIM_TABLES = ("conclusions.csv", "verdicts.csv", "curves.csv")


class Listing(NamedTuple):
    """A claim's title and its place on the page. A claim of no paper keeps the order in which it came."""

    title: str
    paper: str = ""
    place: int = 0


class LineRecords(NamedTuple):
    """What `verdicts.csv` holds of one claim's lines only as text, or not at all."""

    measures: dict[str, Measure]  # by metric
    slices: dict[str, Slice]  # by their text


def listings(claims: Mapping[str, Claim], model: Model | None) -> dict[str, Listing]:
    in_papers = [
        (name, paper) for paper, names in (model.theory.papers if model else {}).items() for name in names
    ]
    places = {name: (paper, place) for place, (name, paper) in enumerate(in_papers)}
    return {
        name: Listing(claim.title, *places.get(name, ("", place)))
        for place, (name, claim) in enumerate(claims.items())
    }


def _digest(cube: Path) -> str:
    with cube.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_index(
    folder: Path, cube: Path, listed: Mapping[str, Listing], lines: Mapping[str, LineRecords]
) -> None:
    (folder / INDEX).write_text(json.dumps({"cube": _digest(cube), "claims": listed, "lines": lines}))


def _read(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / INDEX).read_text())
    except FileNotFoundError:  # as in a folder of release 0.1
        return {"cube": None, "claims": {}}


def read_index(folder: Path) -> dict[str, Listing]:
    return {name: Listing(*listing) for name, listing in _read(folder)["claims"].items()}


def read_lines(folder: Path) -> dict[str, LineRecords]:
    """Return the records of each claim's lines. A folder that release 0.2 or earlier judged has none."""
    return {
        name: LineRecords(
            measures,
            {text: Slice(tuple(map(tuple, settings)), rival) for text, (settings, rival) in slices.items()},
        )
        for name, (measures, slices) in _read(folder).get("lines", {}).items()
    }


def judges(folder: Path, cube: Path) -> bool:
    """Return whether the folder holds the verdicts on this very cube."""
    return all((folder / name).exists() for name in CLAIM_TABLES) and _read(folder)["cube"] == _digest(cube)
