"""A run's plan as its jobs find it in the store. They never read the config, which may be edited."""

import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.fingerprint.sources import Source
from robustsweep.sweep.store.job_specs import JobSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import read_json, replacing, write_json


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """How the jobs of one run are run, and what its planner saw."""

    store: Store
    run: str
    timeout: float
    memory: list[Any]  # the limits under which a trial that ran out of memory is not tried again
    in_process: bool = False  # for `simulate`: no child process, timeout or watching
    cores: int = 1  # that this job has to itself
    search_path: list[str]
    sources: dict[str, Source]
    environment: dict[str, str]

    def snapshot(self, began: int | None = None) -> Snapshot:
        return Snapshot(self.store.own_files, run=self.run, environment=self.environment, began=began)


class JobOutline(NamedTuple):
    """What a scheduler needs to know of a job."""

    inputs: list[str]  # only files that this run makes, so that file times never rerun a trial
    waits_for: list[str]
    summary: str
    seconds: float
    memory: float
    due: bool
    trials: int
    output: str | None = None  # of a job on a block
    key: str | None = None  # of a stage with fixed names, as is the receipt
    receipt: str | None = None


class Outline(NamedTuple):
    """One round of a run. Only the last has the stages, and the earlier ones decide what is due."""

    run: str
    round: int
    is_last: bool
    studies: list[str]
    timeout: float
    jobs: dict[str, JobOutline]
    config: str  # the name of its `ConfigRecord`


def read_outline(store: Store) -> Outline | None:
    """Read the last saved outline. Returns None if no run of this release has saved one."""
    try:
        outline = Outline(**read_json(store.plan))
        return outline._replace(jobs={name: JobOutline(*job) for name, job in outline.jobs.items()})
    except (TypeError, AttributeError):
        return None


def saved_outline(store: Store) -> Outline:
    outline = read_outline(store)
    assert outline is not None, f"{store.plan} was deleted during the run"
    return outline


def save(settings: RunSettings, outline: Outline, specs: list[JobSpec]) -> None:
    store = settings.store
    _write_pickle(store.scratch / "settings.pickle", settings)
    for spec in specs:
        _write_pickle(store.scratch / f"{spec.job}.pickle", spec)
    write_json(store.plan, outline._asdict())


def discard(store: Store) -> None:
    """Remove what only a run's jobs need. It holds pickles, and digests of the whole environment."""
    shutil.rmtree(store.scratch, ignore_errors=True)


def saved_job(store: Store, job: str) -> tuple[RunSettings, Any]:
    settings, spec = (
        pickle.loads((store.scratch / f"{name}.pickle").read_bytes()) for name in ("settings", job)
    )
    return settings, spec


def _write_pickle(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.touch(0o600)
        partial.write_bytes(pickle.dumps(value))
