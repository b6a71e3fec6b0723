"""Where a results folder keeps things. No name that is read from the folder may lead outside it."""

import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.digests import digest

RESERVED_NAMES = ("store", "figures", "report.html", "report.json")


@dataclass(frozen=True)
class Store:
    results: Path

    @property
    def root(self) -> Path:
        return self.results / "store"

    @property
    def page(self) -> Path:
        return self.results / "report.html"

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
    def replays(self) -> Path:
        return self.root / "replays"

    @property
    def tables(self) -> Path:
        return self.root / "tables"

    @property
    def shapes(self) -> Path:
        return self.root / "shapes"

    @property
    def configs(self) -> Path:
        return self.root / "configs"

    @property
    def receipts(self) -> Path:
        return self.root / "receipts"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def scratch(self) -> Path:
        """Return the folder of what only the present run needs.

        A run empties it first, so it reads no old pickle.
        """
        return self.root / "scratch"

    @property
    def retries(self) -> Path:
        return self.scratch / "retries.json"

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
    def own_files(self) -> Path:
        return self.root / "own_files.jsonl"

    @property
    def run_marker(self) -> Path:
        return self.root / "run"

    def log(self, job: str) -> Path:
        return self.logs / f"{job}.log"

    def shape(self, key: str) -> Path:
        return self.shapes / f"{key}.json"

    def judged(self, study: str) -> Path:
        return self.root / "judged" / study

    def cost(self, request: str) -> Path:
        return self.root / "costs" / f"{request}.json"

    def receipt(self, name: str) -> Path:
        return self.receipts / f"{name}.json"

    def table(self, key: str) -> Path:
        return self.tables / f"{key}.npy"

    def holds(self, path: Path) -> bool:
        """Say whether a path leads into the results folder, with its links and `..` followed."""
        results = os.path.realpath(self.results)
        return all(Path(os.path.realpath(each)).is_relative_to(results) for each in (path, path.parent))

    def require_no_link_out(self, studies: Iterable[str]) -> None:
        """Refuse a link to outside the results folder, wherever robustsweep reads or writes."""
        names = dict.fromkeys([*RESERVED_NAMES, "tables", *studies])
        for path in itertools.chain.from_iterable(_links(self.results / name) for name in names):
            if not self.holds(path):
                raise UserError(
                    f"{path} is a link to outside {self.results}, and nothing is read or written through "
                    "one. Remove it. To use another disk, set `results`, or link the whole folder."
                )


def _links(path: Path) -> Iterator[Path]:
    if path.is_symlink():
        yield path
    for folder, folders, files in os.walk(path):
        named = (os.path.join(folder, name) for name in (*folders, *files))  # noqa: PTH118
        yield from map(Path, filter(os.path.islink, named))


def unused_name(folder: Path, content: Any) -> Path:
    """Return a name that no file has. Files never change, so a damaged or outdated one is redone under it."""
    paths = (folder / f"{digest([content, redo])}.npz" for redo in itertools.count())
    return next(path for path in paths if not path.exists())
