"""A trial file: one scheme's results on some runs of seeds, with a header that says what they rest on."""

import itertools
import json
import uuid
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.scoring import TrialResult
from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.seeds import Piece, Seeds, Trial, trials_of


@dataclass(frozen=True, kw_only=True)
class TrialHeader:
    """
    Attributes:
        id: Names these very results. A file's name can be used again after `clean`.
        arrays: For each piece, the shapes of its traces, estimates and truths.
        stopped: The trials that ran out of time or killed their process, under `timeout`.
        out_of_memory: The trials that ran out of memory, under the limits `memory`.
        timings: For each cell, the size of its data sets and the seconds of a trial, which size later jobs.
        origin: For trials of an earlier release, which version of the user's code gave them.
    """

    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    pieces: list[Piece]
    variables: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    arrays: list[dict[str, list[int]]] = field(default_factory=list)
    dependencies: Dependencies
    fingerprints: dict[str, str | None]
    versions: dict[str, str]
    winner: dict[str, Any] | None = None
    timeout: float
    stopped: list[Trial] = field(default_factory=list)
    memory: list[Any] = field(default_factory=list)
    out_of_memory: list[Trial] = field(default_factory=list)
    has_fits: bool = False
    timings: list[tuple[float, float]] = field(default_factory=list)
    origin: str = ""

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"dependencies": self.dependencies.as_json()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "pieces": [Piece(*each) for each in stored["pieces"]],
            "dependencies": Dependencies.from_json(stored["dependencies"]),
            **{name: [tuple(each) for each in stored[name]] for name in ("stopped", "out_of_memory")},
        }
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__} | typed)


class TrialFile:
    def __init__(self, path: Path, header: TrialHeader) -> None:
        self.path, self.header = path, header
        self._last_fits: tuple[int, list[str]] = (-1, [])

    @classmethod
    def checked(cls, path: Path) -> Self | None:
        """Open a file after checking its checksums. Returns None if it is damaged, or of an older format."""
        header = archive.read_header(path, verify=True)
        try:
            return cls(path, TrialHeader.from_json(header)) if header else None
        except (KeyError, TypeError, ValueError):
            return None

    @classmethod
    def planned(cls, path: str) -> Self:
        return cls(Path(path), TrialHeader.from_json(archive.required_header(path)))

    def read(self, *names: str) -> list[Any]:
        with zipfile.ZipFile(self.path) as file:
            return [archive.read_array(file, name) for name in names]

    @cached_property
    def table(self) -> tuple[Array, Any]:
        """Return the values, with a row for each trial, and each trial's index into `messages`, or −1."""
        values, failures = self.read("values", "failure")
        return values, failures

    @cached_property
    def _first_rows(self) -> dict[str, list[tuple[int, Piece, int]]]:
        found: dict[str, list[tuple[int, Piece, int]]] = {}
        row = 0
        for number, piece in enumerate(self.header.pieces):
            found.setdefault(piece.cell, []).append((number, piece, row))
            row += len(piece.seeds)
        return found

    def locate(self, cell: str, start: int, stop: int) -> Iterator[tuple[int, range, slice, slice]]:
        """For each piece with some of these seeds, yield its number, those seeds, and where it and the
        file have them.
        """
        for number, piece, row in self._first_rows.get(cell, ()):
            low, high = max(start, piece.start) - piece.start, min(stop, piece.stop) - piece.start
            if low < high:
                yield number, piece.seeds[low:high], slice(low, high), slice(row + low, row + high)

    def arrays(self, piece: int) -> dict[str, Array]:
        """Read a piece's traces, estimates and truths, stacked over its seeds."""
        names = self.header.arrays[piece]
        return (
            dict(zip(names, self.read(*(f"{piece}/{name}" for name in names)), strict=True)) if names else {}
        )

    def result(self, cell: str, seed: int) -> TrialResult:
        ((piece, _, place, rows),) = self.locate(cell, seed, seed + 1)
        values, failure = (each[rows.start] for each in self.table)
        return TrialResult(
            dict(zip(self.header.variables, values.tolist(), strict=True)),
            self.header.messages[failure] if failure >= 0 else None,
            tuple(self.header.errors),
            tuple(self.header.metrics),
            {name: stack[place.start] for name, stack in self.arrays(piece).items()},
        )

    def fit(self, cell: str, seed: int) -> str:
        ((piece, _, place, _),) = self.locate(cell, seed, seed + 1)
        return self.fits(piece)[place.start]

    def fits(self, piece: int) -> list[str]:
        if self._last_fits[0] != piece:
            with zipfile.ZipFile(self.path) as file:
                self._last_fits = piece, json.loads(file.read(f"{piece}/fits.json"))
        return self._last_fits[1]

    def failed_trials(self) -> set[Trial]:
        return {
            trial
            for trial, each in zip(trials_of(self.header.pieces), self.table[1], strict=True)
            if each >= 0
        }

    def memory_messages(self) -> set[str]:
        """Return the messages of the trials that ran out of memory."""
        rows = (
            each[3].start
            for cell, seed in self.header.out_of_memory
            for each in self.locate(cell, seed, seed + 1)
        )
        return {self.header.messages[self.table[1][row]] for row in rows}

    def copy(
        self,
        writer: archive.Writer,
        kept: Mapping[str, Seeds],
        renamed: Callable[[str], str] = str,
        **changes: Any,
    ) -> TrialHeader:
        """Write the `kept` seeds of each cell to another file. Returns that file's header, with `changes`."""
        pieces: list[Piece] = []
        shapes: list[dict[str, list[int]]] = []
        rows: list[int] = []
        for cell, seeds in kept.items():
            for number, own, place, in_file in (
                each for run in seeds.runs for each in self.locate(cell, *run)
            ):
                for name, stack in self.arrays(number).items():
                    writer.add(f"{len(pieces)}/{name}", stack[place])
                if self.header.has_fits:
                    _add_fits(writer, len(pieces), self.fits(number)[place])
                pieces.append(Piece(renamed(cell), own.start, own.stop))
                shapes.append(self.header.arrays[number])
                rows += range(in_file.start, in_file.stop)
        for name, column in zip(("values", "failure"), self.table, strict=True):
            writer.add(name, column[rows])
        lists: dict[str, Any] = {
            name: [
                (renamed(cell), seed)
                for cell, seed in getattr(self.header, name)
                if seed in kept.get(cell, ())
            ]
            for name in ("stopped", "out_of_memory")
        }
        return replace(self.header, pieces=pieces, arrays=shapes, **lists, **changes)

    def remove(self, removed: Mapping[str, Seeds]) -> None:
        """Remove these trials, so that they are due again and the file's others are not."""
        kept = {
            cell: seeds - removed.get(cell, Seeds())
            for cell, seeds in seeds_by_cell(self.header.pieces).items()
        }
        if any(kept.values()):
            with archive.writing(self.path) as writer:
                writer.header |= self.copy(writer, kept).as_json()
        else:
            self.path.unlink()


def seeds_by_cell(pieces: Sequence[tuple[str, int, int]]) -> dict[str, Seeds]:
    found: dict[str, Seeds] = {}
    for cell, start, stop in pieces:
        found[cell] = found.get(cell, Seeds()) | Seeds([(start, stop)])
    return found


def write_trials(path: Path, header: TrialHeader, results: list[TrialResult], fits: list[str | None]) -> None:
    """Write one result for each trial of the header's pieces. The fits are kept only if all are given."""
    names = list(dict.fromkeys(name for result in results for name in result.values))
    messages = list(dict.fromkeys(result.failure for result in results if result.failure is not None))
    numbers: dict[str | None, int] = {message: number for number, message in enumerate(messages)}
    shapes, first, has_fits = [], 0, all(fits)
    with archive.writing(path) as writer:
        writer.add("values", [[result.values.get(name, np.nan) for name in names] for result in results])
        writer.add("failure", [numbers.get(result.failure, -1) for result in results])
        for number, piece in enumerate(header.pieces):
            own = slice(first, first := first + len(piece.seeds))
            shapes.append(_add_arrays(writer, number, results[own]))
            if has_fits:
                _add_fits(writer, number, fits[own])
        writer.header |= replace(
            header,
            variables=names,
            errors=list(dict.fromkeys(name for result in results for name in result.errors)),
            metrics=list(dict.fromkeys(name for result in results for name in result.metrics)),
            messages=messages,
            arrays=shapes,
            has_fits=has_fits,
        ).as_json()


def _add_fits(writer: archive.Writer, piece: int, fits: Sequence[str | None]) -> None:
    writer.file.writestr(f"{piece}/fits.json", json.dumps(fits))


def _add_arrays(writer: archive.Writer, piece: int, results: list[TrialResult]) -> dict[str, list[int]]:
    """Write one piece's traces, estimates and truths, stacked over seeds. Returns their shapes."""
    shapes = {}
    for name in dict.fromkeys(name for result in results for name in result.arrays):
        stack = stacked([result.arrays.get(name) for result in results], hold_last=name.startswith("trace/"))
        writer.add(f"{piece}/{name}", stack)
        shapes[name] = list(stack.shape[1:])
    return shapes


def stacked(arrays: Sequence[Array | None], *, hold_last: bool) -> Array:
    """Stack arrays, and pad the smaller ones: a trace with its last value, and the others with NaN."""
    shapes = {array.shape for array in arrays if array is not None}
    largest = [max(sizes) for sizes in itertools.zip_longest(*shapes, fillvalue=1)]
    stack = np.full((len(arrays), *largest), np.nan)
    for row, array in enumerate(arrays):
        if array is not None:
            if hold_last:
                stack[row] = array[-1]
            shape = array.shape + (1,) * (len(largest) - array.ndim)
            stack[row, ...][tuple(map(slice, shape))] = array.reshape(shape)
    return stack
