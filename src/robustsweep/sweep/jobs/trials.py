"""One scheme's trials, as the trial process of an `estimate` or a `replay` job runs them."""

import math
import time
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from robustsweep.core.errors import ModelError, TrialError, describe
from robustsweep.core.machine_faults import is_lack_of_memory
from robustsweep.core.scoring import Scorer, TrialResult, failed
from robustsweep.core.trial import Attempt, Fitter
from robustsweep.sweep.jobs.data_sets import DataSets
from robustsweep.sweep.processes.memory import out_of_memory_kills
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store import kept_fits
from robustsweep.sweep.store.job_specs import SchemeSpec
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.sweep.store.seeds import Trial
from robustsweep.sweep.store.trial_files import TrialFile

if TYPE_CHECKING:
    from robustsweep.search.cell_search import CellSearch

# Threads, processors and library versions round differently, and an iterative solver magnifies that.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-6, 1e-12


@dataclass
class TrialRecord:
    result: TrialResult
    fit: str | None = None  # with `keep_estimates`
    stopped: Stopped | None = None
    wall_seconds: float = math.nan
    traceback: str | None = None

    @classmethod
    def of(cls, answer: "TrialRecord | Stopped") -> "TrialRecord":
        if isinstance(answer, TrialRecord):
            return answer
        return cls(failed(answer.message), kept_fits.encoded(Attempt(None, math.nan, answer.message)), answer)

    @property
    def is_out_of_memory(self) -> bool:
        return bool(self.stopped and self.stopped.is_out_of_memory)

    @property
    def explanation(self) -> str | None:
        """Say why the scheme failed. A lack of memory is not its failure."""
        return None if self.is_out_of_memory else self.traceback or self.result.failure


class Trials:
    """Runs a job's trials in the trial process, which is the first to import the user's code."""

    def __init__(self, settings: RunSettings, spec: SchemeSpec) -> None:
        self._spec, self._can_restart = spec, not settings.in_process
        self._kills = out_of_memory_kills()
        self._has_sent_traceback = self._has_finished_one = False
        self._data_sets = DataSets(settings.store, spec)
        self._open = lru_cache(maxsize=8)(TrialFile.planned)
        self._search = lru_cache(maxsize=1)(self._search_in)
        model = self._data_sets.model(spec.scheme.model)
        self._fitter, self._scorer = Fitter(model, spec.scheme), Scorer(model, spec.scheme)

    def _search_in(self, cell: str) -> "CellSearch":
        from robustsweep.search.cell_search import (
            CellSearch,  # It loads pydantic, which other trials do not need.
        )

        recipe = self._spec.cells[cell]
        table = self._data_sets.table(recipe.table) if recipe.table else None
        return CellSearch(recipe, self._spec.scheme, self._spec.searches[cell], table)

    def __call__(self, trial: Trial) -> TrialRecord | Stopped:
        start = time.perf_counter()
        try:
            record = self._run(*trial)
        except Exception as error:
            # After other trials, the cause may be a leak of theirs, so the supervisor tries a fresh process.
            if not is_lack_of_memory(error) or (self._has_finished_one and self._can_restart):
                raise
            return Stopped(f"ran out of memory ({describe(error)})", is_out_of_memory=True)
        record.wall_seconds, self._has_finished_one = time.perf_counter() - start, True
        if record.result.failure and self._can_restart and out_of_memory_kills() > self._kills:
            raise MemoryError(f"the kernel killed a process, and then: {record.result.failure}")
        return record

    def _run(self, cell: str, seed: int) -> TrialRecord:
        recipe, sampler, winner = (
            self._spec.scheme,
            self._data_sets.sampler(cell),
            self._spec.winners.get(cell),
        )
        if winner:
            # Its data depend on fits, so a kept fit may belong to other data than these.
            (data, is_unbounded), (fit, stopped) = self._search(cell).scored_data(winner, seed), (None, None)
        else:
            data, is_unbounded, (fit, stopped) = (
                self._data_sets.get(cell, seed),
                False,
                self._kept(cell, seed),
            )
        attempt = kept_fits.decoded(fit) if fit else self._fitter.attempt(sampler, data, seed)
        if recipe.keep_estimates and not fit:
            fit = kept_fits.encoded(attempt)  # before a metric can change it
        try:
            result = self._scorer.result(sampler, data, attempt, seed)
        except ModelError as error:
            raise TrialError(
                f"cannot score {recipe.estimator} on {self._data_sets.place(cell, seed)}: {error}\n"
                "A metric should return NaN where it is undefined."
            ) from None
        if is_unbounded and not result.failure:
            result.values[self._spec.searches[cell].space.metric or result.errors[0]] = math.inf
        record = TrialRecord(result, fit, stopped)
        if attempt.traceback and not self._has_sent_traceback:
            record.traceback, self._has_sent_traceback = attempt.traceback, True
        return record

    def _kept(self, cell: str, seed: int) -> tuple[str | None, Stopped | None]:
        """Find a trial's kept fit, and whether that trial was stopped."""
        for path, start, stop in self._spec.fitted.get(cell, ()):
            if start <= seed < stop:
                file = self._open(path)
                lacked_memory = (cell, seed) in file.header.out_of_memory
                was_stopped = lacked_memory or (cell, seed) in file.header.stopped
                return file.fit(cell, seed), Stopped("", lacked_memory) if was_stopped else None
        return None, None


def are_close(first: Any, second: Any) -> bool:
    """Compare numbers or arrays up to rounding. NaN equals NaN."""
    return bool(np.allclose(first, second, _RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE, equal_nan=True))
