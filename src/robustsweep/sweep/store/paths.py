"""Where a results folder keeps things, and how they are written so that a crash leaves no half file."""

import itertools
import json
import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustsweep.sweep.fingerprint.digests import digest

RESERVED_NAMES = ("store", "figures", "report.html", "report.json")


@dataclass(frozen=True)
class Store:
    results: Path

    @property
    def root(self) -> Path:
        return self.results / "store"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def trials(self) -> Path:
        return self.root / "trials"

    @property
    def searches(self) -> Path:
        return self.root / "searches"

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    @property
    def shapes(self) -> Path:
        return self.root / "shapes"

    @property
    def receipts(self) -> Path:
        return self.root / "receipts"

    @property
    def orders(self) -> Path:
        return self.root / "orders"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def scratch(self) -> Path:
        return self.root / "scratch"

    @property
    def plan(self) -> Path:
        return self.root / "plan.json"

    @property
    def lock(self) -> Path:
        return self.root / "lock"

    @property
    def events(self) -> Path:
        return self.root / "events.jsonl"

    @property
    def run_marker(self) -> Path:
        return self.root / "run"

    @property
    def sources(self) -> Path:
        return self.orders / "sources.pickle"

    def order(self, job: str) -> Path:
        return self.orders / f"{job}.pickle"

    def log(self, job: str) -> Path:
        return self.logs / f"{job.replace('score/', 'estimate/', job.startswith('score/'))}.log"

    def shape(self, key: str) -> Path:
        return self.shapes / f"{key}.json"

    def config(self, key: str) -> Path:
        return self.root / "configs" / f"{key}.yaml"

    def judged(self, study: str) -> Path:
        return self.root / "judged" / study

    def cost(self, request: str) -> Path:
        return self.root / "costs" / f"{request}.json"

    def receipt(self, job: str) -> Path:
        return self.receipts / f"{job}.json"

    def table(self, key: str) -> Path:
        return self.tables / f"{key}.npy"


def unused_name(folder: Path, prefix: str, content: Any) -> Path:
    """Files never change, so the redo of a damaged one gets a new name."""
    paths = (folder / f"{prefix}{digest([content, redo])}.npz" for redo in itertools.count())
    return next(path for path in paths if not path.exists())


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A name to write under. It becomes `path` only when whole, and readers of the old file are unharmed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(value))


def write_pickle(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_bytes(pickle.dumps(value))


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
