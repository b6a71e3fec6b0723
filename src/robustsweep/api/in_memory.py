"""`robustsweep.simulate`: one study in this process, with objects in place of import paths.

It runs the same jobs as a sweep, in a temporary folder, so its numbers are the same and nothing can be stale.
"""

import re
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from robustsweep.api.isolation import isolated
from robustsweep.api.plain_values import as_plain_values
from robustsweep.core.calling import name_of
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError
from robustsweep.core.loading import allow_local_imports
from robustsweep.core.model import Model
from robustsweep.cube.added_trials import with_added
from robustsweep.cube.reader import load_dataset
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.jobs.finish import scheme_counts
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.costs import Costs
from robustsweep.sweep.plan.extension import Extension
from robustsweep.sweep.plan.rounds import run_settings, save_tables
from robustsweep.sweep.plan.stages import aggregate_spec
from robustsweep.sweep.plan.trials import TrialPlan
from robustsweep.sweep.store.events import EventReader
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.study.config import Config
from robustsweep.sweep.study.study import StudyReader
from robustsweep.sweep.study.sweep import Sweep

_MODULE = "_in_memory"
_PREFIX = f"{_MODULE}:"
_STUDY = "simulation"
_HOLD_OBJECTS = ("model", "schemes", "attack", "metrics", "claims")


class _NoFingerprints(Codebase):
    def code(self, roots: Iterable[str]) -> Code:
        return Code()


def simulate(**study: Any) -> xr.Dataset:
    """Run one study and return its cube. Nothing is stored.

    The keywords are a study's keys. The model, schemes, attacks and metrics may be objects, and a table may
    be a DataFrame. Trials run one at a time in this process, with no timeout.

    >>> def zero(X):
    ...     return 0 * X[0]
    >>> cube = simulate(model="mean", epsilon=0.1, N=50, d=2, seeds=3, schemes=[zero, "median"])
    >>> cube.scheme.values.tolist()
    ['zero', 'median']
    """
    if _MODULE in sys.modules:
        raise UserError(
            "a study imported a module that calls robustsweep.simulate. "
            'Put the call under `if __name__ == "__main__":`.'
        )
    with tempfile.TemporaryDirectory() as folder, _module_for_objects() as module:
        try:
            given = {
                key: _with_paths(key.lower(), value, module, Path(folder)) for key, value in study.items()
            }
            return _run(given, Store(Path(folder)))
        except UserError as error:
            raise UserError(str(error).replace(_PREFIX, "")) from error.__cause__ or error.__context__


@contextmanager
def _module_for_objects() -> Iterator[ModuleType]:
    sys.modules[_MODULE] = ModuleType(_MODULE)
    try:
        yield sys.modules[_MODULE]
    finally:
        del sys.modules[_MODULE]


def _with_paths(key: str, value: Any, module: ModuleType, folder: Path) -> Any:
    def as_path(each: Any) -> str:
        if key == "table" and isinstance(each, pd.DataFrame):
            each.rename(columns=str).to_parquet(folder / "table.parquet", index=False)
            return str(folder / "table.parquet")
        if key not in _HOLD_OBJECTS or not (callable(each) or isinstance(each, Model | Claim)):
            advice = (
                " Give its class and options, as {'estimator': cls, 'alpha': 1}."
                if hasattr(each, "fit")
                else ""
            )
            raise UserError(f"{key} cannot hold this {type(each).__name__}.{advice}")
        return _PREFIX + _registered(each, module)

    for entry in value if isinstance(value, list | tuple) else [value]:
        for option, each in entry.items() if isinstance(entry, dict) and key in ("schemes", "attack") else ():
            if callable(each) and option not in ("estimator", "name"):
                raise UserError(f"the option {option} is a function. Bind it with functools.partial.")
    return as_plain_values(value, as_path, key)


def _registered(value: Any, module: ModuleType) -> str:
    """Put an object in the module under its own name, with a number if another object has that."""
    own = "model" if isinstance(value, Model) else value.name if isinstance(value, Claim) else name_of(value)
    stem = name = re.sub(r"\W+", "_", own.strip("<>"))
    number = 1
    while vars(module).setdefault(name, value) is not value:
        number += 1
        name = f"{stem}_{number}"
    return name


def _run(given: dict[str, Any], store: Store) -> xr.Dataset:
    config, codebase = Config.model_construct(studies={}, disk_budget=0), _NoFingerprints()
    # Each job imports the user's modules anew, since an import can change settings too.
    with isolated(), codebase.sources.importing_afresh():
        allow_local_imports()
        study = StudyReader(config, store, codebase).study(_STUDY, given)
        sweep = Sweep(
            config=config, store=store, codebase=codebase, snapshot=Snapshot(store.own_files), studies=[study]
        )
    store.scratch.mkdir(parents=True)
    save_tables(sweep)
    extension = Extension(sweep)
    while True:
        with isolated(), codebase.sources.importing_afresh():
            backlog = extension.backlog(sweep)
            trials = TrialPlan(backlog, Costs(backlog), JobSizing(1), stop_early=False)
            specs = [job.spec for job in trials.jobs.values()]
            if extension.is_finished:
                specs.append(aggregate_spec(backlog, trials.runs, study))
        settings = run_settings(sweep, in_process=True)
        for spec in specs:
            run_job = import_module(f"robustsweep.sweep.jobs.{spec.rule}").run
            with isolated(), codebase.sources.importing_afresh():
                run_job(settings, spec)
        if extension.is_finished:
            break
    tracebacks = {
        event.subject: event.text for event in EventReader(store).new() if event.kind == "trial_failed"
    }
    for scheme in scheme_counts(store, _STUDY):
        if scheme["failed"]:
            text = "{label} failed {failed:,} of {trials:,} trials, whose errors are NaN.".format_map(scheme)
            warnings.warn(
                f"{text}\n{scheme['memory_note'] or tracebacks.get(scheme['key'], '')}".replace(_PREFIX, ""),
                RuntimeWarning,
                stacklevel=3,
            )
    path = store.results / _STUDY / "cube.nc"
    return with_added(_without_prefixes(load_dataset(path).drop_encoding()), path, _without_prefixes)


def _without_prefixes(cube: xr.Dataset) -> xr.Dataset:
    for name in cube.coords.keys() & {"scheme", "estimator", "attack", "attack_name"}:
        held = cube[name].values
        names = np.array([each.replace(_PREFIX, "") for each in held.flat], dtype=str).reshape(held.shape)
        if name in cube.dims and len(set(names)) < len(names):
            raise UserError(f"a function has the name of a built-in {name} in this study. Rename it.")
        cube = cube.assign_coords({name: (cube[name].dims, names)})
    texts = {key: value.replace(_PREFIX, "") for key, value in cube.attrs.items() if isinstance(value, str)}
    return cube.assign_attrs(texts)
