"""Keeps the outputs with fixed names fresh.

Each stage that writes such files leaves a receipt: the key of its order, digests of the files that it started
from and read, and a digest of each file that came out. A stage is due unless all of them still match,
whatever the file times and `.snakemake/` say.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.files import Files, file_digest
from robustsweep.sweep.store.archive import checksum
from robustsweep.sweep.store.job_specs import AggregateSpec, StageSpec
from robustsweep.sweep.store.paths import Store, read_json, write_json


def read_receipt(path: Path) -> dict[str, Any] | None:
    try:
        return read_json(path)
    except (FileNotFoundError, ValueError):
        return None


def _source(store: Store, order: StageSpec) -> str:
    """A digest of the contents that a stage starts from: trial files, or the earlier stages' outputs."""
    if isinstance(order, AggregateSpec):
        return digest([sorted(str(checksum(path)) for path in paths) for paths in order.files])
    return digest([(read_receipt(store.receipt(job)) or {}).get("files") for job in order.after])


def _matching_receipt(store: Store, job: str, key: str, files: Files) -> dict[str, Any] | None:
    receipt = read_receipt(store.receipt(job))
    if receipt is None or receipt["key"] != key:
        return None
    outputs = {str(store.results / name): was for name, was in receipt["files"].items()}
    return None if files.changed(outputs | receipt["reads"]) else receipt


def is_fresh(store: Store, order: StageSpec, files: Files) -> bool:
    receipt = _matching_receipt(store, order.job, order.key, files)
    return receipt is not None and receipt["source"] == _source(store, order)


@contextmanager
def publishing(store: Store, order: StageSpec, facts: dict[str, Any] | None = None) -> Iterator[Path]:
    """An empty folder. What is written there replaces the stage's earlier files, once all of it is whole.

    `facts` go into the receipt. Under "reads" they may hold the digests of further files that it rests on.
    """
    for job, key in order.after.items():
        if not _matching_receipt(store, job, key, Files()):
            raise UserError(f"{job} is not what this run planned, so nothing was made from it. Run it again.")
    source = _source(store, order)
    folder = store.results / order.folder
    store.scratch.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=store.scratch))
    try:
        yield scratch
        made = sorted(path for path in scratch.rglob("*") if path.is_file())
        files = {}
        for path in made:
            target = folder / path.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            files[target.relative_to(store.results).as_posix()] = file_digest(path)
            path.replace(target)
        earlier = read_receipt(store.receipt(order.job))
        for name in earlier["files"].keys() - files.keys() if earlier else ():
            (store.results / name).unlink(missing_ok=True)
        receipt = {"key": order.key, "source": source, "files": files, "reads": {}}
        write_json(store.receipt(order.job), receipt | (facts or {}))
    finally:
        shutil.rmtree(scratch)
