"""Converts the trial files of release 0.2 (format 2), so that a replay can confirm them.

Their keys held digests of robustsweep's own code, so only the part that names the request is still the same.
A file is converted if the user's code behind its scheme is unchanged, and no built-in method that it uses has
been revised, as the search has. Its pickled fits are never read. Files of release 0.1 say too little.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustsweep.sweep.fingerprint.code import fingerprints
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.statements import Statement
from robustsweep.sweep.fingerprint.syntax import canonical
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.paths import unused_name
from robustsweep.sweep.store.seeds import Piece
from robustsweep.sweep.store.trial_files import TrialFile, TrialHeader, seeds_by_cell
from robustsweep.sweep.study.keys import Cell, Scheme, request_of
from robustsweep.sweep.study.sweep import Sweep

_UNCONFIRMED = {Dependency("robustsweep", "core"): "release 0.2"}


@dataclass(frozen=True)
class EarlierTrials:
    file: TrialFile
    stored_header: dict[str, Any]
    cells: dict[str, Cell]  # those that are wanted, by their keys in the file


def earlier_trials(sweep: Sweep, scheme: Scheme, cells: Iterable[Cell]) -> list[EarlierTrials]:
    """Find the files that hold trials of this scheme in these cells."""
    by_request = {request_of(cell.key): cell for cell in cells if not cell.is_revised}
    found = []
    for folder in () if scheme.is_revised else sweep.store.trials.glob(f"{request_of(scheme.key)}-*"):
        for path in sorted(folder.glob("*.npz")):
            stored = archive.read_any_header(path)
            if stored and stored["format_version"] != 2:
                break  # A folder holds files of one format.
            if stored and _has_same_code(stored, scheme) and archive.read_any_header(path, verify=True):
                file = TrialFile(path, _header(stored))
                keys = (piece.cell for piece in file.header.pieces)
                wanted = {key: by_request[request_of(key)] for key in keys if request_of(key) in by_request}
                if wanted and not sweep.snapshot.changes(file.header.dependencies).inputs:
                    found.append(EarlierTrials(file, stored, wanted))
    return found


def _has_same_code(stored: dict[str, Any], scheme: Scheme) -> bool:
    if stored["scheme"]["metrics"] != list(scheme.recipe.metrics) or not stored.get("is_repeatable", True):
        return False
    was = stored["fingerprints"].items()
    return scheme.fingerprints.items() <= was or _fingerprints_on_python_3_15(scheme).items() <= was


class _CodebaseOnPython315(Codebase):
    """Fingerprints as release 0.2 did on Python 3.15, where the field `is_lazy` entered the digest."""

    def statement_digest(self, statement: Statement) -> str:
        form = json.dumps(canonical(statement.node))
        for node in () if statement.is_import else ('["Import", ', '["ImportFrom", '):
            form = form.replace(node, f'{node}["is_lazy", 0], ')
        return digest(json.loads(form))


def _fingerprints_on_python_3_15(scheme: Scheme) -> dict[str, str | None]:
    codes = (_CodebaseOnPython315().code(code.roots) for code in (scheme.fit_code, scheme.metrics_code))
    return {**fingerprints(codes), **scheme.depends}


def _header(stored: Mapping[str, Any]) -> TrialHeader:
    inputs = {
        Dependency("listing" if Path(name).is_dir() else "file", name): was
        for name, was in stored["reads"].items()
    }
    return TrialHeader(
        pieces=[Piece(*piece) for piece in stored["pieces"]],
        dependencies=Dependencies(inputs, dict(_UNCONFIRMED)),
        stopped=[(cell, seed) for cell, seed in stored["stopped"]],
        **{name: stored[name] for name in ("variables", "errors", "metrics", "messages", "arrays")},
        **{name: stored[name] for name in ("fingerprints", "versions", "winner", "timeout")},
    )


def convert(sweep: Sweep, scheme: Scheme, cells: Iterable[Cell]) -> None:
    """Move these cells' trials to files under the present keys. The others stay for another config."""
    earlier = earlier_trials(sweep, scheme, cells)
    for each in earlier:
        stored, left = seeds_by_cell(each.file.header.pieces), each.file.path
        # A cell's code cannot be compared, so each version of it is replayed by itself.
        for version in set(map(_version, each.cells)):
            moved = {key: cell.key for key, cell in each.cells.items() if _version(key) == version}
            changes = {
                "id": digest([each.file.header.id, version]),
                "origin": digest([left.parent.name, version]),
                "fingerprints": scheme.fingerprints,
            }
            with archive.writing(
                unused_name(sweep.store.trials / scheme.key, [left.name, version])
            ) as writer:
                kept = {key: stored[key] for key in moved}
                writer.header |= each.file.copy(writer, kept, moved.__getitem__, **changes).as_json()
    for each in earlier:
        _drop_converted(each)


def _version(cell_key: str) -> str:
    return cell_key.partition("-")[2]


def _drop_converted(earlier: EarlierTrials) -> None:
    file = earlier.file
    left = {
        key: seeds for key, seeds in seeds_by_cell(file.header.pieces).items() if key not in earlier.cells
    }
    if not left:
        file.path.unlink()
        return
    with archive.writing(file.path) as writer:
        header = file.copy(writer, left)
        writer.header = earlier.stored_header | {
            name: getattr(header, name) for name in ("pieces", "arrays", "stopped")
        }
