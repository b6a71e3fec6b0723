"""Digests of files and folders."""

import glob
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.digests import digest


def file_digest(path: str | Path) -> str | None:
    """Digest a regular file's contents. Returns None for anything else."""
    try:
        if not Path(path).is_file():
            return None
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "unreadable"


def listing_digest(path: Path) -> str | None:
    """Digest the names in a folder, without those that Python and Snakemake leave there."""
    try:
        return digest(sorted({each.name for each in path.iterdir()} - {"__pycache__", ".snakemake"}))
    except OSError:
        return None


def stamp(path: str | Path) -> list[int] | None:
    """Return a file's size and times, which differ after any write, even one that is then undone."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def size_and_time_digest(found: list[int] | None) -> str | None:
    """Digest the part of a stamp on which the nodes of a cluster agree."""
    return digest(found[:2]) if found else None


def tree_stamps(paths: Iterable[str]) -> list[tuple[str, int, int, int]]:
    """List the name and the stamp of each of these files, and of each file in these folders."""
    found: list[tuple[str, int, int, int]] = []
    for path in paths:
        if Path(path).is_dir():
            found += sorted(_stamps_below(path))
        elif own := stamp(path):
            found.append((path, own[0], own[1], own[2]))
    return found


def _stamps_below(folder: str) -> Iterator[tuple[str, int, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                status = entry.stat(follow_symlinks=entry.is_file())
                yield entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            elif entry.name not in ("__pycache__", "tests") and os.access(entry, os.R_OK):
                yield from _stamps_below(entry.path)


def declared_files(patterns: Iterable[str]) -> dict[str, str | None]:
    """Digest the files of a `depends` entry. A folder stands for all that is in it."""
    found: list[Path] = []
    for pattern in map(os.path.expanduser, patterns):
        matches = [pattern] if Path(pattern).exists() else glob.glob(pattern, recursive=True)  # noqa: PTH207
        if not matches:
            raise UserError(f"depends names {pattern!r}, but the study folder has no such file.")
        found += [each for match in map(Path, matches) for each in (match, *match.rglob("*"))]
    kept = (path for path in found if path.is_file() and "__pycache__" not in path.parts)
    return {path.as_posix(): file_digest(path) for path in kept}
