"""What replays have shown of one scheme's stored trials.

Trials whose context has changed are replayed in a batch, which has one job or more. If every replayed trial
agrees with the stored one, all the batch's trials hold in the new context. Otherwise none of them does.
"""

import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.store.writing import read_json, write_json

Covered = tuple[str, str]  # a trial file's id, and a cell


@dataclass(frozen=True)
class Batch:
    name: str
    agreed: bool
    dependencies: Dependencies  # as the replays found them
    paths: list[Path]


def write_replay(
    path: Path, batch: str, jobs: int, covered: list[Covered], dependencies: Dependencies, *, agreed: bool
) -> None:
    record = {"batch": batch, "jobs": jobs, "covered": covered, "agreed": agreed, "time": time.time()}
    write_json(path, record | {"dependencies": dependencies.as_json()})


def read_batches(folder: Path) -> dict[Covered, list[Batch]]:
    """Find the batches that were decided, oldest first. One that was cut short has shown nothing."""
    by_batch: dict[str, dict[Path, dict[str, Any]]] = defaultdict(dict)
    for path in folder.glob("*.json"):
        if record := read_json(path):
            by_batch[record["batch"]][path] = record
    found = defaultdict(list)
    for name in sorted(by_batch, key=lambda name: max(each["time"] for each in by_batch[name].values())):
        records = list(by_batch[name].values())
        if len(records) == records[0]["jobs"]:
            dependencies = Dependencies.union(
                Dependencies.from_json(each["dependencies"]) for each in records
            )
            batch = Batch(name, all(each["agreed"] for each in records), dependencies, list(by_batch[name]))
            for file, cell in (pair for each in records for pair in each["covered"]):
                found[file, cell].append(batch)
    return found
