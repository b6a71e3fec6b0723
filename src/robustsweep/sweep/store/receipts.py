"""Keeps the outputs with fixed names fresh.

Each stage that writes such files leaves a receipt: the key of its job, a digest of the results that it
started from, its dependencies, and a digest of each file that came out. A stage is due unless all of them
still match, whatever the file times and `.snakemake/` say.
"""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.files import file_digest
from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.store.archive import read_header
from robustsweep.sweep.store.job_specs import AggregateSpec, StageSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import read_json, write_json


@dataclass
class Receipt:
    key: str
    source: str = ""
    files: dict[str, str | None] = field(default_factory=dict)  # by their names in the results folder
    dependencies: Dependencies = field(default_factory=Dependencies)  # with no run, in an earlier release's
    facts: dict[str, Any] = field(default_factory=dict)  # for the end of the run

    def outputs_are_unchanged(self, store: Store) -> bool:
        return all(file_digest(store.results / name) == was for name, was in self.files.items())


def read_receipt(store: Store, name: str) -> Receipt | None:
    """Read a receipt. Returns None if it is damaged, or names a file outside the results folder."""
    stored: Any = read_json(store.receipt(name)) if store.holds(store.receipt(name)) else None
    try:
        receipt = Receipt(stored["key"], stored.get("source", ""), dict(stored["files"]))
        if "dependencies" in stored:
            receipt.dependencies, receipt.facts = (
                Dependencies.from_json(stored["dependencies"]),
                stored["facts"],
            )
        return receipt if all(store.holds(store.results / file) for file in receipt.files) else None
    except (TypeError, KeyError, ValueError):
        return None


def all_receipts(store: Store) -> dict[str, Receipt]:
    names = (
        path.relative_to(store.receipts).with_suffix("").as_posix() for path in store.receipts.rglob("*.json")
    )
    return {name: receipt for name in sorted(names) if (receipt := read_receipt(store, name))}


def _source(store: Store, spec: StageSpec) -> str:
    """Digest what a stage starts from: the trial files, or the earlier stages' outputs."""
    if isinstance(spec, AggregateSpec):
        groups = [*spec.runs, *([each.runs] for each in spec.added_runs)]
        paths = [sorted({run.path for runs in group for run in runs}) for group in groups]
        return digest([[(read_header(Path(path)) or {}).get("id") for path in own] for own in paths])
    return digest([receipt and receipt.files for receipt in (read_receipt(store, job) for job in spec.after)])


def intact_receipt(store: Store, name: str, key: str | None) -> Receipt | None:
    receipt = read_receipt(store, name)
    return receipt if receipt and receipt.key == key and receipt.outputs_are_unchanged(store) else None


def is_fresh(store: Store, spec: StageSpec, snapshot: Snapshot) -> bool:
    receipt = intact_receipt(store, spec.receipt, spec.key)
    if receipt is None or any(snapshot.changes(receipt.dependencies)):
        return False
    return receipt.source == _source(store, spec)


@contextmanager
def publishing(store: Store, spec: StageSpec, spared: Collection[str] = ()) -> Iterator[tuple[Path, Receipt]]:
    """Yield an empty folder and a receipt to fill in. Once whole, the folder's files replace the stage's.

    The stage's earlier files that it did not make again are deleted, unless they are among the `spared`.
    """
    for job, key in spec.after.items():
        if not intact_receipt(store, job, key):
            raise UserError(f"{job} is not what this run planned, so nothing was made from it. Run it again.")
    receipt = Receipt(spec.key, _source(store, spec))
    store.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=store.scratch) as scratch:
        yield Path(scratch), receipt
        for path in sorted(path for path in Path(scratch).rglob("*") if path.is_file()):
            name = Path(spec.folder, path.relative_to(scratch))
            (store.results / name).parent.mkdir(parents=True, exist_ok=True)
            receipt.files[name.as_posix()] = file_digest(path)
            path.replace(store.results / name)
    if earlier := read_receipt(store, spec.receipt):
        for dropped in earlier.files.keys() - receipt.files.keys() - set(spared):
            (store.results / dropped).unlink(missing_ok=True)
    write_json(store.receipt(spec.receipt), vars(receipt) | {"dependencies": receipt.dependencies.as_json()})
