"""`robustsweep.simulate`: one study in this process, with objects in place of import paths.

It runs the same jobs as a sweep, in a temporary folder, so its numbers are the same and nothing can be stale.
"""

import random
import re
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from robustsweep.api.plain_values import as_plain_values
from robustsweep.core.calling import name_of
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError
from robustsweep.core.loading import allow_local_imports
from robustsweep.core.model import Model
from robustsweep.cube.reader import load_dataset
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.plan.stages import plan_jobs
from robustsweep.sweep.store.events import EventReader
from robustsweep.sweep.store.job_specs import AggregateSpec, BlockSpec
from robustsweep.sweep.store.paths import Store, read_json
from robustsweep.sweep.store.saved_plan import save_tables
from robustsweep.sweep.study.config import Config
from robustsweep.sweep.study.study import StudyReader
from robustsweep.sweep.study.sweep import Sweep

_MODULE = "_in_memory"
_PREFIX = f"{_MODULE}:"
_STUDY = "simulation"
_HOLD_OBJECTS = ("model", "schemes", "attack", "metrics", "claims")


class _NoFingerprints(Codebase):
    def code(self, roots: Iterable[str], folders: Iterable[str] = ()) -> Code:
        return Code((), (), {}, {}, ())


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
    with tempfile.TemporaryDirectory() as folder, _leaving_no_trace() as module:
        try:
            given = {
                key: _with_paths(key.lower(), value, module, Path(folder)) for key, value in study.items()
            }
            cube = _run(given, Store(Path(folder)))
        except UserError as error:
            message = str(error).replace(_PREFIX, "").replace("`robustsweep replay` shows the traceback.", "")
            raise UserError(message.strip()) from error.__cause__ or error.__context__
    return _without_prefixes(cube)


@contextmanager
def _leaving_no_trace() -> Iterator[ModuleType]:
    """A module to hold the objects. Trials seed the global generators, so the caller's are put back."""
    numpy_state, state = np.random.get_state(), random.getstate()
    search_path, no_bytecode = [*sys.path], sys.dont_write_bytecode
    sys.modules[_MODULE] = ModuleType(_MODULE)
    try:
        yield sys.modules[_MODULE]
    finally:
        del sys.modules[_MODULE]
        np.random.set_state(numpy_state)
        random.setstate(state)
        sys.path[:], sys.dont_write_bytecode = search_path, no_bytecode


def _with_paths(key: str, value: Any, module: ModuleType, folder: Path) -> Any:
    def as_path(each: Any) -> str:
        if key == "table" and isinstance(each, pd.DataFrame):
            each.rename(columns=str).to_parquet(folder / "table.parquet", index=False)
            return str(folder / "table.parquet")
        if key not in _HOLD_OBJECTS or not (callable(each) or isinstance(each, Model | Claim)):
            advice = " Give its class and options, as {'estimator': cls, 'alpha': 1}." * hasattr(each, "fit")
            raise UserError(f"{key} cannot hold this {type(each).__name__}.{advice}")
        return _PREFIX + _registered(each, module)

    for entry in value if isinstance(value, list | tuple) else [value]:
        for option, each in entry.items() if isinstance(entry, dict) and key in ("schemes", "attack") else ():
            if callable(each) and option not in ("estimator", "name"):
                raise UserError(f"the option {option} is a function. Bind it with functools.partial.")
    return as_plain_values(value, as_path, key)


def _registered(value: Any, module: ModuleType) -> str:
    """Under its own name, with a number if another object has that."""
    own = "model" if isinstance(value, Model) else value.name if isinstance(value, Claim) else name_of(value)
    stem = name = re.sub(r"\W+", "_", own.strip("<>"))
    number = 1
    while vars(module).setdefault(name, value) is not value:
        number += 1
        name = f"{stem}_{number}"
    return name


def _run(given: dict[str, Any], store: Store) -> xr.Dataset:
    allow_local_imports()
    config, codebase = Config.model_construct(studies={}, disk_budget=0), _NoFingerprints()
    with codebase.sources.importing_afresh():
        study = StudyReader(config, store, codebase).study(_STUDY, given)
        sweep = Sweep(config, store, codebase, [study])
        store.root.mkdir(exist_ok=True)
        save_tables(sweep)
        import_module("scipy.linalg")  # The limit on threads reaches only the libraries that are loaded.
        with threadpool_limits(1):
            for job in plan_jobs(sweep).values():
                if isinstance(job.order, BlockSpec):
                    replace(job.order, in_process=True).run(store)
                elif isinstance(job.order, AggregateSpec):
                    job.order.run(store)
    tracebacks = {
        event.subject: event.text for event in EventReader(store).new() if event.kind == "trial_failed"
    }
    for scheme in read_json(store.receipt(f"aggregate/{_STUDY}"))["schemes"]:
        if scheme["failed"]:
            text = "{label} failed {failed:,} of {trials:,} trials, whose errors are NaN.".format_map(scheme)
            warnings.warn(
                f"{text}\n{tracebacks.get(scheme['key'], '')}".replace(_PREFIX, ""),
                RuntimeWarning,
                stacklevel=3,
            )
    return load_dataset(store.results / _STUDY / "cube.nc").drop_encoding()


def _without_prefixes(cube: xr.Dataset) -> xr.Dataset:
    for name in ("scheme", "estimator", "attack", "attack_name"):
        names = np.char.replace(cube[name].values.astype(str), _PREFIX, "")
        if name in cube.dims and len(set(names)) < len(names):
            raise UserError(f"a function has the name of a built-in {name} in this study. Rename it.")
        cube = cube.assign_coords({name: (cube[name].dims, names)})
    texts = {key: value.replace(_PREFIX, "") for key, value in cube.attrs.items() if isinstance(value, str)}
    return cube.assign_attrs(texts)
