"""The `aggregate` job: a study's cube from its trial files, one scheme at a time."""

import itertools
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.core.status import CAPPED, FAILED
from robustsweep.cube.records import FoundAttack
from robustsweep.cube.schema import CUBE_FILE
from robustsweep.cube.searches import found_attack, write_attacks
from robustsweep.cube.writer import CubeWriter, writing_cube
from robustsweep.sweep.fingerprint.files import FileDigests, Files
from robustsweep.sweep.jobs.repeatability import unrepeatable_warning
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.job_specs import AggregateSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.receipts import publishing


class _Overlap(NamedTuple):
    """The trials of one piece of a trial file that this study wants."""

    piece: int
    cell: int
    in_cube: slice  # along its seeds
    in_piece: slice
    in_file: slice


def aggregate(store: Store, order: AggregateSpec) -> None:
    facts: dict[str, Any] = {}
    with publishing(store, order, facts) as out, writing_cube(out / CUBE_FILE, order.layout) as cube:
        assembly = _Assembly(cube, order)
        facts["schemes"] = [assembly.add_scheme(number) for number in range(len(order.schemes))]
        facts["versions"] = assembly.finish(out)
        facts |= {"reads": assembly.reads, "warnings": list(assembly.warnings)}


def _header(path: str) -> dict[str, Any]:
    header = archive.read_header(Path(path))
    if header is None:
        raise UserError(f"{path} was damaged or deleted during this run. Run the command again.")
    return header


class _Assembly:
    def __init__(self, cube: CubeWriter, order: AggregateSpec) -> None:
        self.order = order
        # Two formulas can give the same cell.
        self.places: dict[str, list[int]] = defaultdict(list)
        for number, key in enumerate(order.cells):
            self.places[key].append(number)
        self.messages: dict[str, int] = {}
        self.versions: dict[str, set[str]] = defaultdict(set)
        self.reads: FileDigests = {}
        self.warnings: dict[str, None] = {}
        self.found: list[FoundAttack] = []
        files = Files()
        errors: dict[str, None] = {}
        metrics: dict[str, None] = {}
        shapes = defaultdict(list)
        for header in map(_header, itertools.chain(*order.files)):
            files.require_unchanged(header["reads"])
            self.reads |= header["reads"]
            for overlap in self._overlaps(header):
                errors |= dict.fromkeys(header["errors"])
                metrics |= dict.fromkeys(header["metrics"])
                for name, shape in header["arrays"][overlap.piece].items():
                    shapes[name].append((overlap.cell, shape))
        self.errors, self.metrics = list(errors) or order.layout.errors, list(metrics)
        self.cube = cube
        cube.declare(self.errors, self.metrics, shapes)

    def _overlaps(self, header: dict[str, Any]) -> Iterator[_Overlap]:
        first, last = self.order.layout.seeds
        row = 0
        for number, (key, start, stop) in enumerate(header["pieces"]):
            low, high = max(start, first), min(stop, last)
            for cell in self.places.get(key, ()) if low < high else ():
                yield _Overlap(
                    number, cell, *(slice(low - at, high - at) for at in (first, start, start - row))
                )
            row += stop - start

    def add_scheme(self, scheme: int) -> dict[str, Any]:
        """Write one scheme's trials. Returns its counts, for the end of the run."""
        slabs: dict[str, Any] = defaultdict(lambda: np.full((len(self.order.cells), self.cube.seeds), np.nan))
        # A trial that was stopped, then run again under a longer timeout, is in two files. The later wins.
        headers = {path: _header(path) for path in self.order.files[scheme]}
        winners = {}
        for path, header in sorted(headers.items(), key=lambda item: item[1]["timeout"]):
            with zipfile.ZipFile(path) as trials:
                values, failures = archive.read_array(trials, "values"), archive.read_array(trials, "failure")
                for piece, cell, in_cube, in_piece, in_file in self._overlaps(header):
                    if header["winner"]:
                        winners[cell] = header["winner"]
                    for column, name in enumerate(header["variables"]):
                        slabs[name][cell, in_cube] = values[in_file, column]
                    slabs["failure"][cell, in_cube] = self._renumbered(failures[in_file], header["messages"])
                    for name in header["arrays"][piece]:
                        stack = archive.read_array(trials, f"{piece}/{name}")[in_piece]
                        self.cube.write_array(name, scheme, cell, in_cube, stack)
                    for library, version in header["versions"].items():
                        self.versions[library].add(version)
        if np.isnan(slabs["status"]).any():
            raise UserError("some trials have gone since this run began. Run the command again.")
        label = self.order.layout.schemes[scheme].label
        if not all(header["is_repeatable"] for header in headers.values()):
            self.warnings[unrepeatable_warning(label)] = None
        for name, slab in slabs.items():
            self.cube.write_values(name, scheme, slab)
        layout = self.order.layout
        for cell, winner in sorted(winners.items(), key=lambda item: (item[1]["epsilon"], item[0])):
            errors = np.where(slabs["status"][cell] == FAILED, np.inf, np.abs(slabs[self.errors[0]][cell]))
            self.found.append(found_attack(layout.searched[cell], label, winner, errors, layout.delta))
        failures = slabs["failure"][slabs["status"] == FAILED].astype(int)
        return {
            "label": label,
            "key": self.order.schemes[scheme],
            "trials": slabs["status"].size,
            "capped": int((slabs["status"] == CAPPED).sum()),
            "failed": failures.size,
            "finished_in_search": any(winner["scheme_ever_finished"] for winner in winners.values()),
            "message": list(self.messages)[np.bincount(failures).argmax()] if failures.size else None,
        }

    def _renumbered(self, failures: Any, messages: list[str]) -> Any:
        if not messages:
            return failures
        return [
            -1 if own < 0 else self.messages.setdefault(messages[own], len(self.messages)) for own in failures
        ]

    def read_files(self) -> dict[str, str]:
        return {path: found for path, found in self.reads.items() if found}

    def finish(self, out: Path) -> dict[str, list[str]]:
        versions = {library: sorted(found) for library, found in self.versions.items()}
        self.cube.finish(
            versions=versions,
            failure_messages=self.messages,
            warnings=self.warnings,
            reads=self.read_files(),
            searches=self.found,
        )
        if self.found:
            write_attacks(out / "attacks.csv", self.found, self.errors[0])
        return versions
