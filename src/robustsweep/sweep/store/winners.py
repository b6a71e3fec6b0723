"""The files in which searches leave their winners, with every error that they saw on the way."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.store import archive

CHECKPOINT = "checkpoint.npz"

Errors = dict[tuple[str, int], float]  # by a candidate's key and a seed


@dataclass(frozen=True, kw_only=True)
class SearchHeader:
    """
    Attributes:
        winner: None in the checkpoint of a search that is under way.
        after: The id of the winner that it started from, at the next smaller ε.
        stopped: How many fits ran out of time or killed their process, under `timeout`.
        out_of_memory: How many ran out of memory, under the limits `memory`.
    """

    winner: dict[str, Any] | None
    after: str | None
    dependencies: Dependencies
    failed: int = 0
    timeout: float
    stopped: int = 0
    memory: list[Any]
    out_of_memory: int = 0

    @classmethod
    def read(cls, path: Path) -> Self | None:
        stored = archive.read_header(path, verify=True)
        if stored is None:
            return None
        stored["dependencies"] = Dependencies.from_json(stored["dependencies"])
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__})


def write_search(path: Path, header: SearchHeader, errors: Errors) -> None:
    with archive.writing(path) as writer:
        writer.header |= vars(header) | {"dependencies": header.dependencies.as_json()}
        listed = [[*key, error] for key, error in errors.items()]
        writer.file.writestr("errors.json", json.dumps(listed), zipfile.ZIP_DEFLATED)


def read_errors(path: Path) -> Errors:
    with zipfile.ZipFile(path) as file:
        return {(key, seed): float(error) for key, seed, error in json.loads(file.read("errors.json"))}


def read_winner(path: str) -> dict[str, Any]:
    return archive.required_header(path)["winner"]


def winner_id(folder: Path, winner: dict[str, Any]) -> str:
    """Digest all that decides the data on which a winner is scored."""
    return digest([folder.name, *(winner[name] for name in ("attack", "options", "adaptation"))])
