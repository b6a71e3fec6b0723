"""Each scheme's cost: the time of one trial, relative to a draw of its data set. It only sizes jobs.

A scheme that has never run is timed on a few trials. Their results are dropped, since this machine may be a
cluster's login node, on which the scheme cannot run.
"""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial

from threadpoolctl import threadpool_limits

from robustsweep.core.annotations import Array
from robustsweep.core.draw import Sampler
from robustsweep.core.model import load_model
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.core.scoring import Scorer
from robustsweep.core.trial import Fitter
from robustsweep.sweep.fingerprint.sources import Importer, Source
from robustsweep.sweep.plan.backlog import Backlog, SchemeBacklog
from robustsweep.sweep.processes.memory import usable_memory
from robustsweep.sweep.processes.settings import reuse_freed_memory
from robustsweep.sweep.processes.supervise import Plain, Stopped, Supervisor
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.trial_files import TrialFile
from robustsweep.sweep.store.writing import read_json, write_json
from robustsweep.sweep.study.keys import Cell, Scheme, request_of

_FEWEST_TRIALS = 16  # Fewer are not worth timing.
_TIMEOUT = 3.0
_SECONDS_IF_STOPPED = 10.0
_ENOUGH_SECONDS = 0.02
_MOST_TRIALS = 4
_SECONDS_FOR_VARIANTS = 3.0  # After this long, one variant of an estimator stands for the others.


class _Timer:
    """Lives in a child process, so that a hang or a crash does not stop the plan."""

    def __init__(
        self, search_path: list[str], sources: dict[str, Source], tables: Mapping[str, Array]
    ) -> None:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        sys.path[:] = search_path
        sys.meta_path.insert(0, Importer(sources))
        threadpool_limits(1)
        reuse_freed_memory()
        self.tables = tables

    def __call__(self, request: tuple[DataRecipe, SchemeRecipe, int]) -> float | None:
        """A trial's seconds, or None if it fails. The job that runs it in earnest then says why."""
        cell, scheme, seed = request
        with suppress(Exception):
            model = load_model(cell.model)
            sampler = Sampler(model, cell, self.tables.get(cell.table or ""))
            fitter, scorer = Fitter(model, scheme), Scorer(model, scheme)
            times: list[float] = []
            # The first trial also pays for imports and caches, so it counts only if it is too slow to repeat.
            while (
                len(times) < _MOST_TRIALS and sum(times[1:]) < _ENOUGH_SECONDS and sum(times) < _TIMEOUT / 3
            ):
                start = time.perf_counter()
                data = sampler.draw(seed)
                if scorer.result(sampler, data, fitter.attempt(sampler, data, seed), seed).failure:
                    return None
                times.append(time.perf_counter() - start)
            return min(times)
        return None


def scheme_costs(backlog: Backlog) -> dict[str, float]:
    """A cost is a guess only where nothing has been measured."""
    store = backlog.sweep.store
    return {
        key: (_known_cost(store, own) if own.missing or own.to_replay else None)
        or 1 + own.scheme.variant.cost
        for key, own in backlog.schemes.items()
    }


def _known_cost(store: Store, own: SchemeBacklog) -> float | None:
    """Take it from the scheme's stored trials, even those of other code, or else from `measure_costs`."""
    request, files = request_of(own.scheme.key), own.index.files
    folders = sorted(store.trials.glob(f"{request}-*"), key=lambda path: path.stat().st_mtime)
    while True:
        if timed := [file.header for file in files if file.header.wall_seconds and file.header.relative_cost]:
            return sum(each.wall_seconds for each in timed) / sum(each.relative_cost for each in timed)
        if not folders:
            stored = read_json(store.cost(request))
            return stored if isinstance(stored, float) and stored > 0 else None
        files = list(filter(None, map(TrialFile.checked, folders.pop().glob("*.npz"))))


def measure_costs(backlog: Backlog) -> None:
    """Time each scheme that has enough to do and no known cost in a typical cell, and store its cost."""
    sweep, untimed = backlog.sweep, []
    for own in backlog.schemes.values():
        cells = sorted((sweep.cells[cell] for cell in own.to_fit), key=lambda cell: cell.size.draw_seconds)
        is_worth_it = (
            any(cell.search for cell in cells) or sum(map(len, own.to_fit.values())) >= _FEWEST_TRIALS
        )
        if is_worth_it and not _known_cost(sweep.store, own):
            typical = cells[len(cells) // 2]
            untimed.append((own.scheme, typical, own.to_fit[typical.key].runs[0][0]))
    tables = {str(each.cells[0].recipe.table): each.table for each in sweep.studies if each.table is not None}
    timer = partial(_Timer, list(map(str, sys.path)), sweep.codebase.sources.read, tables)
    by_estimator: dict[tuple[str, str], float | None] = {}
    start = time.monotonic()
    with closing(Supervisor(Plain(timer), _TIMEOUT)) as supervisor:
        for scheme, cell, seed in untimed:
            estimator = scheme.recipe.model, scheme.recipe.estimator
            if estimator not in by_estimator or time.monotonic() < start + _SECONDS_FOR_VARIANTS:
                by_estimator[estimator] = _cost(supervisor, scheme, cell, seed)
            if cost := by_estimator[estimator]:
                write_json(sweep.store.cost(request_of(scheme.key)), cost)


def _cost(supervisor: Supervisor, scheme: Scheme, cell: Cell, seed: int) -> float | None:
    if cell.size.trial_bytes > usable_memory() / 2 or cell.size.draw_seconds > _TIMEOUT:
        return None
    # A searched cell has no attack yet.
    recipe = replace(cell.recipe, settings=cell.recipe.settings | {"p": 1.0}) if cell.search else cell.recipe
    (seconds,) = supervisor.run([(recipe, scheme.recipe, seed)])
    if isinstance(seconds, Stopped):
        return max(_SECONDS_IF_STOPPED / cell.size.draw_seconds, scheme.variant.cost)
    return seconds and seconds / cell.size.draw_seconds
