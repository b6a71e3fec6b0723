"""The `search` job: the worst attack on one scheme in one cell."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.core.shares import complement
from robustsweep.search.cell_search import CellSearch
from robustsweep.search.space import Candidate, SearchSpace
from robustsweep.search.worst import NoWinner, Winner, find_worst
from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.trial_process import Watch, watched
from robustsweep.sweep.jobs.trials import are_close
from robustsweep.sweep.processes.memory import out_of_memory_kills
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store.events import JobProgress
from robustsweep.sweep.store.job_specs import SearchSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.sweep.store.winners import (
    CHECKPOINT,
    Errors,
    SearchHeader,
    read_errors,
    read_winner,
    winner_id,
    write_search,
)

_CHECKPOINT_SECONDS = 2.0
_FITS_A_REPLAY = 40  # Of so many errors that an earlier search saw, one is computed again.


class _NotReproduced(Exception):
    pass


class _SearchTrials:
    """Answers the search in the trial process."""

    def __init__(self, store: Store, spec: SearchSpec) -> None:
        (cell,), (task,) = spec.cells.values(), spec.searches.values()
        self._search = CellSearch(
            cell, spec.scheme, task, np.load(store.table(cell.table)) if cell.table else None
        )
        self._kills = out_of_memory_kills()

    def __call__(self, request: SearchSpace | Winner | tuple[Candidate, int]) -> Any:
        if isinstance(request, SearchSpace):
            return self._search.evaluator.fitted_to_the_sample(request)
        if isinstance(request, Winner):
            return self._search.record(request)
        error = self._search.error(*request)
        if error == math.inf and out_of_memory_kills() > self._kills:
            raise MemoryError("the kernel killed a process, and then the scheme failed")
        return error


class _Evaluations:
    """Answers the search from the errors of an earlier one as far as it can, and replays a sample of those.

    So a search that was killed goes on where it stopped, and one whose context has changed is confirmed.
    """

    def __init__(
        self,
        spec: SearchSpec,
        watch: Watch,
        run: Callable[[list[Any]], Iterator[Any]],
        earlier: SearchHeader | None,
        errors: Errors,
    ) -> None:
        self._spec, self._watch, self._run = spec, watch, run
        (self.task,) = spec.searches.values()
        self._progress = JobProgress(watch.settings.store, spec.job, self.task.space.fits)
        self._saved_at, self._reused = time.monotonic(), 0
        self.earlier = errors
        self._carried = watch.settings.snapshot().carried_over(
            earlier.dependencies if earlier else Dependencies()
        )
        self.after = read_winner(spec.winner_file) if spec.winner_file else None
        self.errors: Errors = {}  # of the fits that were not cut short
        self.counts = Counter[str]()

    def __call__(self, candidate: Candidate, seed: int) -> float:
        self._progress.step()
        self.counts["fits"] += 1
        if (candidate.key, seed) in self.earlier:
            if self._reused % _FITS_A_REPLAY == 0:
                self.replay(candidate, seed)
            self._reused += 1
            error = self.earlier[candidate.key, seed]
        else:
            (error,) = self._run([(candidate, seed)])
        if isinstance(error, Stopped):
            self.counts.update(["failed", "out_of_memory" if error.is_out_of_memory else "stopped"])
            # It wins, unless the machine is the cause, or its data must be shown to meet hypotheses.
            return math.nan if self.task.within or error.is_out_of_memory else math.inf
        self.errors[candidate.key, seed] = error
        self.counts["failed"] += error == math.inf
        if time.monotonic() > self._saved_at + _CHECKPOINT_SECONDS:
            self.save(Path(self._spec.output).with_name(CHECKPOINT), None, self.earlier | self.errors)
            self._saved_at = time.monotonic()
        return error

    def replay(self, candidate: Candidate, seed: int) -> None:
        (error,) = self._run([(candidate, seed)])
        if isinstance(error, Stopped) or not are_close(error, self.earlier[candidate.key, seed]):
            raise _NotReproduced

    def save(self, path: Path, winner: dict[str, Any] | None, errors: Errors) -> None:
        settings = self._watch.settings
        header = SearchHeader(
            winner=winner,
            after=self.after["id"] if self.after else None,
            dependencies=Dependencies.union([self._carried, self._watch.dependencies()]),
            timeout=settings.timeout,
            memory=settings.memory,
            failed=self.counts["failed"],
            stopped=self.counts["stopped"],
            out_of_memory=self.counts["out_of_memory"],
        )
        write_search(path, header, errors)


def run(settings: RunSettings, spec: SearchSpec) -> None:
    untried = list(spec.earlier)

    def search(watch: Watch) -> None:
        # If an input changes under this attempt, the next must not use errors that it may have affected.
        paths, untried[:] = list(untried), []
        for path in paths:
            with suppress(_NotReproduced):
                return _search(spec, watch, Path(path))
        return _search(spec, watch, None)

    watched(settings, spec, search)
    Path(spec.output).with_name(CHECKPOINT).unlink(missing_ok=True)


def _search(spec: SearchSpec, watch: Watch, start_from: Path | None) -> None:
    earlier = SearchHeader.read(start_from) if start_from else None
    output, (cell,) = Path(spec.output), spec.cells.values()
    with closing(watch.supervisor(partial(_SearchTrials, watch.settings.store, spec))) as supervisor:
        evaluate = _Evaluations(
            spec, watch, supervisor.run, earlier, read_errors(start_from) if start_from and earlier else {}
        )
        space = _answer(supervisor.run, evaluate.task.space)
        winner = _find(spec, space, evaluate)
        reused = [seed for key, seed in evaluate.earlier if key == winner.candidate.key]
        for seed in reused[-1:]:
            evaluate.replay(winner.candidate, seed)
        found = _answer(supervisor.run, winner)
    found |= {
        "id": winner_id(output.parent, found),
        "metric": space.metric,
        "epsilon": complement(cell.settings["p"]),
        "scheme_ever_finished": any(error < math.inf for error in evaluate.errors.values()),
    }
    evaluate.save(output, found, evaluate.errors)


def _answer(run: Callable[[list[Any]], Iterator[Any]], request: SearchSpace | Winner) -> Any:
    (answer,) = run([request])
    if isinstance(answer, Stopped):
        raise UserError(f"cannot draw the search's data: it {answer.message}")
    return answer


def _find(spec: SearchSpec, space: SearchSpace, evaluate: _Evaluations) -> Winner:
    starts = list(spec.starts)
    if before := evaluate.after:
        (cell,) = spec.cells.values()
        found = Candidate(before["attack"], before["options"])
        starts += [found, found.carried(before["epsilon"], complement(cell.settings["p"]))]
    try:
        return find_worst(space, evaluate, quantile=1 - spec.delta, starts=starts)
    except NoWinner:
        if not (evaluate.task.within or evaluate.counts["out_of_memory"]):
            raise
    # No attack meets the hypotheses here, or fits the memory. The judge then counts the cell for nothing.
    fixed, fits = next(iter(space.attacks.values())).fixed, evaluate.counts["fits"]
    return Winner(fixed, math.nan, fits=fits)


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
