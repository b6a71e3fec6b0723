"""Times a few trials of each scheme that has never run, so that its jobs are sized from a measurement.

Their results are dropped: this machine may be a cluster's login node, on which the scheme cannot run.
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
from robustsweep.sweep.processes.memory import usable_memory
from robustsweep.sweep.processes.settings import reuse_freed_memory
from robustsweep.sweep.processes.supervise import Stopped, Supervisor
from robustsweep.sweep.store.paths import write_json
from robustsweep.sweep.study.keys import Cell, Scheme, request_of
from robustsweep.sweep.study.sweep import Sweep

FEWEST_TRIALS = 16  # Fewer are not worth timing.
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


def measure_costs(sweep: Sweep, wanted: list[tuple[Scheme, Cell, int]]) -> None:
    """Store each scheme's cost in draws, as measured in that cell and on that seed."""
    tables = {str(each.cells[0].recipe.table): each.table for each in sweep.studies if each.table is not None}
    timer = partial(_Timer, list(map(str, sys.path)), sweep.codebase.sources.read, tables)
    by_estimator: dict[tuple[str, str], float | None] = {}
    start = time.monotonic()
    with closing(Supervisor(timer, _TIMEOUT)) as supervisor:
        for scheme, cell, seed in wanted:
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
