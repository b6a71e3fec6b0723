"""The .npz files that hold data sets and trials: arrays, and a JSON header that says what they cover."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.store.paths import replacing

# Version 1 has other keys, so none of its files is ever wanted. `plan` and `clean` still read their headers.
FORMAT_VERSION = 2

# What reading a deleted, truncated or corrupt archive raises.
DAMAGE = (FileNotFoundError, zipfile.BadZipFile, KeyError, EOFError)


class Writer:
    def __init__(self, file: zipfile.ZipFile) -> None:
        self.file = file
        self.header: dict[str, Any] = {"format_version": FORMAT_VERSION}

    def add(self, name: str, array: Any) -> None:
        with self.file.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, np.asarray(array), (1, 0), allow_pickle=False)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as file:
        writer = Writer(file)
        yield writer
        file.writestr("header.json", json.dumps(writer.header))


def read_array(file: zipfile.ZipFile, name: str) -> Any:
    """Read-only. NumPy's own reader parses each header anew, which costs more than a quick scheme's fit."""
    content = file.read(f"{name}.npy")
    start = content.index(b"\n", 10) + 1
    shape, is_fortran, dtype = _layout(content[8:start])
    return np.frombuffer(content, dtype, offset=start).reshape(shape, order="F" if is_fortran else "C")


@lru_cache
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, Any]:
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))


def checksum(path: str) -> str | None:
    """Of a file's contents, from the checksums in its index. None if it is damaged."""
    try:
        with zipfile.ZipFile(path) as file:
            return digest([(member.filename, member.CRC) for member in file.infolist()])
    except DAMAGE:
        return None


def read_header(path: Path, *, verify: bool = False) -> dict[str, Any] | None:
    """None if the file is damaged. `verify` also checks every array's checksum."""
    try:
        with zipfile.ZipFile(path) as file:
            header = json.loads(file.read("header.json"))
            if verify and file.testzip():
                return None
    except DAMAGE:
        return None
    if header["format_version"] > FORMAT_VERSION:
        raise UserError(
            f"{path} was written by a newer robustsweep. Upgrade, or set another `results` folder."
        )
    return {"reads": {}, "winner": None} | header
