"""Digests of the files, other than imported modules, that a result depends on."""

import glob
import hashlib
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.digests import digest

# By path from the study folder. None stands for a file that was looked for and absent.
FileDigests = dict[str, str | None]


def file_digest(path: str | Path) -> str | None:
    """Of a file's contents, or of the names in a folder."""
    path = Path(path)
    try:
        if path.is_dir():
            return digest(sorted({each.name for each in path.iterdir()} - {"__pycache__"}))
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except PermissionError:
        return "unreadable"
    return None


class Files:
    """One view of the disk, in which each file is read once."""

    def __init__(self) -> None:
        self.digest = cache(file_digest)

    def changed(self, recorded: Mapping[str, str | None]) -> list[str]:
        return sorted(path for path, was in recorded.items() if self.digest(path) != was)

    def require_unchanged(self, recorded: Mapping[str, str | None]) -> None:
        if changed := self.changed(recorded):
            raise changed_during_run(", ".join(changed))

    def declared(self, patterns: Iterable[str]) -> FileDigests:
        """The files of a `depends` entry. A folder stands for all that is in it."""
        found: list[Path] = []
        for pattern in map(os.path.expanduser, patterns):
            matches = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
            if not matches:
                raise UserError(f"depends names {pattern!r}, but the study folder has no such file.")
            found += [each for match in map(Path, matches) for each in (match, *match.rglob("*"))]
        kept = (path for path in found if path.is_file() and "__pycache__" not in path.parts)
        return {path.as_posix(): self.digest(str(path)) for path in kept}


def changed_during_run(what: object) -> UserError:
    return UserError(
        f"{what} changed after this run began, so this job wrote nothing. Run the command again."
    )
