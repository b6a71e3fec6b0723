"""Times a few trials of each scheme that has never run, so that its jobs are sized from a measurement.

Their results are dropped, since this machine may be a cluster's login node, on which the scheme cannot run.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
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
from robustsweep.sweep.plan.costs import Costs, Timing, draws_name
from robustsweep.sweep.processes.memory import usable_memory
from robustsweep.sweep.processes.settings import reuse_freed_memory
from robustsweep.sweep.processes.supervise import Plain, Stopped, Supervisor
from robustsweep.sweep.store.writing import write_json
from robustsweep.sweep.study.keys import Cell, request_of

_FEWEST_TRIALS = 16  # Fewer are not worth timing.
_TIMEOUT = 3.0
_QUICK_SECONDS = 0.3
_SECONDS_IF_STOPPED = 10.0
_MOST_TRIALS = 2
_SECONDS_FOR_VARIANTS = 3.0  # After this long, one variant of an estimator stands for the others.


class _Timer:
    """Times trials in a child process, so that a hang or a crash does not stop the plan."""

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

    def __call__(self, request: tuple[DataRecipe, SchemeRecipe, int]) -> tuple[float, float] | None:
        """Return the seconds of a draw and of a whole trial, or None if it fails. Its job then says why."""
        cell, scheme, seed = request
        with suppress(Exception):
            model = load_model(cell.model)
            sampler = Sampler(model, cell, self.tables.get(cell.table or ""))
            fitter, scorer = Fitter(model, scheme), Scorer(model, scheme)
            draws: list[float] = []
            trials: list[float] = []
            # The first trial also pays for imports and caches, so it counts only if it is too slow to repeat.
            while len(trials) < _MOST_TRIALS and sum(trials) < _TIMEOUT / 3:
                start = time.perf_counter()
                data = sampler.draw(seed)
                draws.append(time.perf_counter() - start)
                if scorer.result(sampler, data, fitter.attempt(sampler, data, seed), seed).failure:
                    return None
                trials.append(time.perf_counter() - start)
            return min(draws), min(trials)
        return None


def measure_costs(backlog: Backlog) -> None:
    """Time each scheme that has enough to do and no timings, and store those."""
    sweep, costs = backlog.sweep, Costs(backlog)
    tables = {str(each.cells[0].recipe.table): each.table for each in sweep.studies if each.table is not None}
    timer = partial(_Timer, list(map(str, sys.path)), sweep.codebase.sources.read, tables)
    by_estimator: dict[tuple[str, str, float], list[Timing]] = {}  # and by its largest cell
    by_request: dict[str, list[Timing]] = defaultdict(list)  # Studies with other metrics share a request.
    draws: dict[str, list[Timing]] = defaultdict(list)
    start = time.monotonic()
    with closing(Supervisor(Plain(timer), _TIMEOUT)) as supervisor:
        for key, own in backlog.schemes.items():
            cells = sorted((sweep.cells[cell] for cell in own.to_fit), key=lambda cell: cell.size.numbers)
            is_worth_it = (
                any(cell.search for cell in cells) or sum(map(len, own.to_fit.values())) >= _FEWEST_TRIALS
            )
            if not is_worth_it or costs.of_trials(key):
                continue
            estimator = own.scheme.recipe.model, own.scheme.recipe.estimator, cells[-1].size.numbers
            if estimator not in by_estimator or time.monotonic() < start + _SECONDS_FOR_VARIANTS:
                by_estimator[estimator] = list(_timings(supervisor, own, cells, draws))
            by_request[request_of(key)] += by_estimator[estimator]
    for name, timings in (by_request | draws).items():
        write_json(sweep.store.cost(name), timings)


def _timings(
    supervisor: Supervisor, own: SchemeBacklog, cells: list[Cell], draws: dict[str, list[Timing]]
) -> Iterator[Timing]:
    """Time the cell of the median size, and then the largest that would be quick, until none is left.

    A small cell's time is mostly overhead, so it overstates what a large one takes.
    """
    quick = [cells[len(cells) // 2]]
    while quick:
        cell = quick[-1]
        if cell.size.trial_bytes > usable_memory() / 2 or cell.size.guessed_seconds(0) > _TIMEOUT:
            return
        # A searched cell has no attack yet.
        recipe = (
            replace(cell.recipe, settings=cell.recipe.settings | {"p": 1.0}) if cell.search else cell.recipe
        )
        (found,) = supervisor.run([(recipe, own.scheme.recipe, own.to_fit[cell.key].runs[0][0])])
        if isinstance(found, Stopped):
            yield (
                cell.size.numbers,
                max(_SECONDS_IF_STOPPED, cell.size.guessed_seconds(own.scheme.variant.cost)),
            )
        if not isinstance(found, tuple):
            return
        draws[draws_name(cell)].append((cell.size.numbers, found[0]))
        yield cell.size.numbers, found[1]
        size = cell.size.numbers
        quick = [each for each in cells if size < each.size.numbers <= size * _QUICK_SECONDS / found[1]]
