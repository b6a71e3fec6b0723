"""The `estimate` and `score` jobs: one scheme on a block of data sets, written as one trial file."""

import itertools
import math
import os
import pickle
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.errors import ModelError, UserError
from robustsweep.core.scoring import Scorer, TrialResult, failed
from robustsweep.core.trial import Attempt, Fitter
from robustsweep.sweep.fingerprint.files import Files
from robustsweep.sweep.fingerprint.packages import RECORDED_LIBRARIES
from robustsweep.sweep.fingerprint.reads import ReadLog, new_read_log
from robustsweep.sweep.jobs.data_sets import DataSets, Wanted, in_running_order, trials_of
from robustsweep.sweep.jobs.early_stop import FIRST_TRIALS, stop_if_hopeless
from robustsweep.sweep.jobs.repeatability import agree
from robustsweep.sweep.jobs.trial_process import enter_trial_process, inherited_reads, supervisor_for
from robustsweep.sweep.processes.memory import out_of_memory_kills
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.events import Event, JobProgress, announce
from robustsweep.sweep.store.job_specs import EstimateSpec
from robustsweep.sweep.store.kept_fits import KeptFits, pickled, write_fits
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.winners import attacked_by, read_winner


@dataclass
class _Record:
    result: TrialResult
    fit: bytes | None  # with `keep_estimates`
    was_stopped: bool
    wall_seconds: float = math.nan
    traceback: str | None = None

    @property
    def explanation(self) -> str | None:
        return self.traceback or self.result.failure


class _Trials:
    """Lives in the trial process, which is also the first to import the user's code."""

    def __init__(self, store: Store, order: EstimateSpec, log: ReadLog) -> None:
        self.watcher = enter_trial_process(store, order, log)
        self.kills = out_of_memory_kills()
        self.recipe, self.has_sent_traceback = order.scheme, False
        self.data_sets = DataSets(store, order)
        self.kept = KeptFits(order.fitted)
        model = self.data_sets.model(self.recipe.model)
        self.fitter, self.scorer = Fitter(model, self.recipe), Scorer(model, self.recipe)

    def __call__(self, wanted: Wanted) -> _Record:
        start = time.perf_counter()
        with self.watcher.trial():
            record = self._run(wanted)
        record.wall_seconds = time.perf_counter() - start
        if record.result.failure and out_of_memory_kills() > self.kills:
            raise MemoryError(f"the kernel killed a process, and then: {record.result.failure}")
        return record

    def _run(self, wanted: Wanted) -> _Record:
        cell, seed = wanted
        data = self.data_sets.get(cell, seed)
        sampler = self.data_sets.sampler(cell)
        fit, was_stopped = self.kept.get(cell, seed)
        attempt = pickle.loads(fit) if fit else self.fitter.attempt(sampler, data, seed)
        if self.recipe.keep_estimates and not fit:
            fit = pickled(replace(attempt, traceback=None))  # before a metric can change it
        try:
            result = self.scorer.result(sampler, data, attempt, seed)
        except ModelError as error:
            raise UserError(
                f"cannot score {self.recipe.estimator} on {self.data_sets.place(cell, seed)}: {error}\n"
                "A metric should return NaN where it is undefined. `robustsweep replay` shows the traceback."
            ) from None
        is_first = attempt.traceback and not self.has_sent_traceback
        self.has_sent_traceback |= bool(is_first)
        return _Record(result, fit, was_stopped, traceback=attempt.traceback if is_first else None)


def _running(
    store: Store, order: EstimateSpec, log: ReadLog, wanted: list[Wanted]
) -> Generator[_Record, None, None]:
    with closing(supervisor_for(order, partial(_Trials, store, order, log))) as supervisor:
        for each in supervisor.run(wanted):
            yield _stopped(each.message) if isinstance(each, Stopped) else each


def _records(store: Store, order: EstimateSpec, log: ReadLog, wanted: list[Wanted]) -> list[_Record]:
    return list(_running(store, order, log, wanted))


def _probe(store: Store, order: EstimateSpec) -> Iterator[str | None]:
    elsewhere = replace(order, stored={}, cells={cell: recipe for cell, recipe, _ in order.probes})
    wanted = [(cell, seed) for cell, _, seed in order.probes]
    with new_read_log() as log, closing(_running(store, elsewhere, log, wanted)) as running:
        yield from (record.explanation for record in running)


def _announced_records(store: Store, order: EstimateSpec, log: ReadLog) -> dict[Wanted, _Record]:
    """All the block's trials as they ran, with word to the terminal of their progress and first failure."""
    wanted, key = in_running_order(order), Path(order.output).parent.name
    progress, has_failed = JobProgress(store, order.job, len(wanted)), False
    records: list[_Record] = []
    with closing(_running(store, order, log, wanted)) as running:
        for record in running:
            records.append(record)
            progress.step()
            if record.explanation and not has_failed:
                has_failed = True
                announce(store, Event("trial_failed", key, text=record.explanation))
            if order.probes and len(records) == min(FIRST_TRIALS, len(wanted)):
                failures = [each.explanation for each in records]
                stop_if_hopeless(store, key, order.label, failures, partial(_probe, store, order))
    return dict(zip(wanted, records, strict=True))


def _wall_seconds(records: list[_Record]) -> float:
    """For sizing later jobs. The first trial also pays for imports, and a failed one may end at once."""
    times = [each.wall_seconds for each in records[1:] or records if not each.result.failure]
    return len(records) * sum(times) / len(times) if times else 0.0


def _is_repeatable(store: Store, order: EstimateSpec, ran: dict[Wanted, _Record]) -> bool:
    """Draws and fits the last trial again, in a process where no other has run."""
    finished = [pair for pair in ran.items() if not pair[1].was_stopped]
    if not (order.checks_repeatability and finished):
        return True
    last, record = finished[-1]
    with new_read_log() as log:
        (again,) = _records(store, replace(order, stored={}), log, [last])
    return again.was_stopped or agree(record.result, again.result)


def estimate(store: Store, order: EstimateSpec) -> None:
    wanted, inherited = trials_of(order), inherited_reads(order)
    winner = read_winner(order.winner_file) if order.winner_file else None
    if winner:
        order = replace(order, cells={key: attacked_by(winner, cell) for key, cell in order.cells.items()})
    with new_read_log() as log:
        ran = _announced_records(store, order, log)
        records = [ran[trial] for trial in wanted]
        times = os.times()
        is_repeatable = _is_repeatable(store, order, ran)
        reads = log.inputs(partial(_records, store, order, log, wanted[-1:]))
    Files().require_unchanged(inherited)
    # The process times miss an estimator's own child that was still running at the end.
    in_fits = np.nansum([record.result.values["seconds"] for record in records])
    cpu_seconds = max(times.children_user + times.children_system, in_fits)
    with archive.writing(Path(order.output)) as writer:
        writer.header |= {
            "pieces": order.pieces,
            "scheme": vars(order.scheme),
            "fingerprints": order.fingerprints,
            "timeout": order.timeout,
            "draws": order.draws,
            "cpu_seconds": cpu_seconds if order.draws else 0,
            "wall_seconds": _wall_seconds([*ran.values()]) if order.draws else 0,
            "reads": reads | inherited,
            "winner": winner,
            "is_repeatable": is_repeatable,
            "stopped": [trial for trial, record in zip(wanted, records, strict=True) if record.was_stopped],
            "versions": {name: import_module(name).__version__ for name in RECORDED_LIBRARIES},
            "arrays": [],
        }
        _write_values(writer, [record.result for record in records])
        remaining = iter(records)
        for number, piece in enumerate(order.pieces):
            own = list(itertools.islice(remaining, len(piece.seeds)))
            writer.header["arrays"].append(_write_arrays(writer, number, [each.result for each in own]))
            if order.scheme.keep_estimates:
                write_fits(writer, number, [each.fit for each in own])


def _stopped(message: str) -> _Record:
    return _Record(failed(message), pickled(Attempt(None, math.nan, message)), was_stopped=True)


def _write_values(writer: archive.Writer, results: list[TrialResult]) -> None:
    names = list(dict.fromkeys(name for result in results for name in result.values))
    messages = list(dict.fromkeys(result.failure for result in results if result.failure is not None))
    numbers: dict[str | None, int] = {message: number for number, message in enumerate(messages)}
    writer.header |= {
        "variables": names,
        "errors": list(dict.fromkeys(name for result in results for name in result.errors)),
        "metrics": list(dict.fromkeys(name for result in results for name in result.metrics)),
        "messages": messages,
    }
    writer.add("values", [[result.values.get(name, np.nan) for name in names] for result in results])
    writer.add("failure", [numbers.get(result.failure, -1) for result in results])


def _write_arrays(writer: archive.Writer, number: int, results: list[TrialResult]) -> dict[str, list[int]]:
    """One piece's traces, estimates and truths, stacked over seeds. Returns their shapes."""
    shapes = {}
    for name in dict.fromkeys(name for result in results for name in result.arrays):
        stack = _stacked([result.arrays.get(name) for result in results], hold_last=name.startswith("trace/"))
        writer.add(f"{number}/{name}", stack)
        shapes[name] = list(stack.shape[1:])
    return shapes


def _stacked(arrays: list[Array | None], *, hold_last: bool) -> Array:
    """Smaller arrays are padded: a trace with its last value, and the others with NaN."""
    shapes = {array.shape for array in arrays if array is not None}
    largest = [max(sizes) for sizes in itertools.zip_longest(*shapes, fillvalue=1)]
    stack = np.full((len(arrays), *largest), np.nan)
    for row, array in enumerate(arrays):
        if array is not None:
            if hold_last:
                stack[row] = array[-1]
            shape = array.shape + (1,) * (len(largest) - array.ndim)
            stack[row, ...][tuple(map(slice, shape))] = array.reshape(shape)
    return stack
