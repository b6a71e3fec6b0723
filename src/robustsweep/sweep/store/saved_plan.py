"""A run's plan as its jobs find it in the store. They never read the config, which may be edited."""

import pickle
import shutil
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from robustsweep.sweep.fingerprint.sources import Source
from robustsweep.sweep.store.job_specs import BlockSpec
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.paths import Store, replacing, write_json, write_pickle

if TYPE_CHECKING:
    from robustsweep.sweep.plan.trials import Job
    from robustsweep.sweep.study.sweep import Sweep


def outline(sweep: "Sweep", jobs: Mapping[str, "Job"]) -> dict[str, Any]:
    """What a scheduler needs to know."""
    makers = {job.order.output: name for name, job in jobs.items() if isinstance(job.order, BlockSpec)}

    def described(job: "Job") -> dict[str, Any]:
        earlier_stages = [name for name in getattr(job.order, "after", ()) if jobs[name].due]
        return {
            key: getattr(job, key) for key in ("inputs", "summary", "seconds", "memory", "due", "trials")
        } | {
            "waits_for": [makers[path] for path in job.inputs] + earlier_stages,
            "key": getattr(job.order, "key", None),
        }

    return {
        "studies": [study.name for study in sweep.studies],
        "trial_timeout": sweep.config.trial_timeout,
        "jobs": {name: described(job) for name, job in jobs.items()},
    }


def save_plan(sweep: "Sweep", jobs: Mapping[str, "Job"]) -> None:
    """The caller holds the lock."""
    store = sweep.store
    if jobs["report"].due:
        mark_page_out_of_date(store)
    for folder in (store.orders, store.scratch):
        shutil.rmtree(folder, ignore_errors=True)
    store.events.unlink(missing_ok=True)
    save_tables(sweep)
    for key, shape in sweep.shapes.items():
        write_json(store.shape(key), shape)
    write_pickle(store.sources, (list(map(str, sys.path)), sweep.codebase.sources.read))
    for name, job in jobs.items():
        write_pickle(store.order(name), job.order)
    write_json(store.plan, outline(sweep, jobs))
    for study in sweep.studies:
        for note in study.notes:
            print(f"{study.name}: {note}", file=sys.stderr)


def save_tables(sweep: "Sweep") -> None:
    import numpy as np

    for study in sweep.studies:
        key = study.cells[0].recipe.table
        if key and study.table is not None:
            with replacing(sweep.store.table(key)) as partial, partial.open("wb") as file:
                np.save(file, study.table)


def saved_spec(store: Store, job: str) -> Any:
    return pickle.loads(store.order(job).read_bytes())


def restore_sources(store: Store) -> dict[str, Source]:
    """The modules that the planner read. Also sets its search path, so that each other module is its own."""
    sys.path[:], sources = pickle.loads(store.sources.read_bytes())
    return sources
