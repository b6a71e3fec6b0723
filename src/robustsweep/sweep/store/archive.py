"""The .npz files that hold data sets, trials and searches: arrays, and a JSON header."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.sweep.store.writing import replacing

FORMAT_VERSION = 3  # Only `older_formats` reads the files of versions 1 and 2.
# What reading a deleted, truncated or corrupt archive raises.
DAMAGE = (FileNotFoundError, zipfile.BadZipFile, zlib.error, KeyError, EOFError, ValueError)


class Writer:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self.file = file
        self.header: dict[str, Any] = {"format_version": FORMAT_VERSION}

    def add(self, name: str, array: Any) -> None:
        with self.file.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as file:
        writer = Writer(file)
        yield writer
        file.writestr("header.json", json.dumps(writer.header))


def read_array(file: zipfile.ZipFile, name: str) -> Any:
    with file.open(f"{name}.npy") as member:
        return np.lib.format.read_array(member, allow_pickle=False)


def read_any_header(path: Path, *, verify: bool = False) -> dict[str, Any] | None:
    """Read a header, or return None if the file is damaged. `verify` also checks every array's checksum."""
    try:
        with zipfile.ZipFile(path) as file:
            header = json.loads(file.read("header.json"))
            is_newer = header["format_version"] > FORMAT_VERSION
            if verify and file.testzip():
                return None
    except DAMAGE:
        return None
    if is_newer:
        raise UserError(
            f"{path} was written by a newer robustsweep. Upgrade, or set another `results` folder."
        )
    return header


def read_header(path: Path, *, verify: bool = False) -> dict[str, Any] | None:
    """Read a header, or return None if the file is damaged or of an older format."""
    header = read_any_header(path, verify=verify)
    return header if header and header["format_version"] == FORMAT_VERSION else None


def required_header(path: str) -> dict[str, Any]:
    """Read the header of a file that this run has planned with."""
    header = read_header(Path(path))
    if header is None:
        raise UserError(f"{path} was damaged or deleted during this run. Run the command again.")
    return header
