"""The `search` job: the worst attack on one scheme in one cell."""

import math
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.core.shares import complement
from robustsweep.search.space import Candidate
from robustsweep.search.worst import NoWinner, Winner, find_worst
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.search_trials import SearchTrials
from robustsweep.sweep.jobs.trial_process import Watch, watched
from robustsweep.sweep.jobs.trials import are_close
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store.events import JobProgress
from robustsweep.sweep.store.job_specs import SearchSpec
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
        self._progress = JobProgress(watch.settings.store, spec.job, spec.space.fits)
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
            return math.nan if self._spec.within or error.is_out_of_memory else math.inf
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

    def save(self, path: Path, winner: dict[str, Any] | None, errors: Errors, **more: Any) -> None:
        settings = self._watch.settings
        header = SearchHeader(
            winner=winner,
            after=self.after["id"] if self.after else None,
            dependencies=Dependencies.union(
                [self._carried, self._watch.dependencies(Dependency("library", "cma"))]
            ),
            timeout=settings.timeout,
            memory=settings.memory,
            failed=self.counts["failed"],
            stopped=self.counts["stopped"],
            out_of_memory=self.counts["out_of_memory"],
        )
        write_search(path, replace(header, **more), errors)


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
    with closing(watch.supervisor(partial(SearchTrials, watch.settings.store, spec))) as supervisor:
        evaluate = _Evaluations(
            spec, watch, supervisor.run, earlier, read_errors(start_from) if start_from and earlier else {}
        )
        if earlier and earlier.winner and not earlier.has_all_errors:
            if earlier.after != (evaluate.after and evaluate.after["id"]) or not evaluate.earlier:
                raise _NotReproduced
            for _, seed in evaluate.earlier:
                evaluate.replay(Candidate(earlier.winner["attack"], earlier.winner["options"]), seed)
            evaluate.save(
                output, earlier.winner, evaluate.earlier, has_all_errors=False, failed=earlier.failed
            )
            return
        winner = _find(spec, evaluate)
        reused = [seed for key, seed in evaluate.earlier if key == winner.candidate.key]
        for seed in reused[-1:]:
            evaluate.replay(winner.candidate, seed)
        (described,) = supervisor.run([(winner.candidate, None)])
    if isinstance(described, Stopped):
        raise UserError(f"cannot draw data with {winner.candidate.entry}: it {described.message}")
    found = {
        "id": winner_id(output.parent, winner.candidate.key),
        "attack": winner.candidate.attack,
        "options": dict(winner.candidate.options),
        "entry": winner.candidate.entry,
        "epsilon": complement(cell.settings["p"]),
        "search_error": winner.error,
        "best_start": winner.best_start and winner.best_start.entry,
        "best_start_error": winner.best_start_error,
        "fits": winner.fits,
        "scheme_ever_finished": any(error < math.inf for error in evaluate.errors.values()),
        **described,
    }
    evaluate.save(output, found, evaluate.errors)


def _find(spec: SearchSpec, evaluate: _Evaluations) -> Winner:
    starts = list(spec.starts)
    if before := evaluate.after:
        (cell,) = spec.cells.values()
        found = Candidate(before["attack"], before["options"])
        starts += [found, found.carried(before["epsilon"], complement(cell.settings["p"]))]
    try:
        return find_worst(spec.space, evaluate, quantile=1 - spec.delta, starts=starts)
    except NoWinner:
        if not (spec.within or evaluate.counts["out_of_memory"]):
            raise
    # No attack meets the hypotheses here, or fits the memory. The judge then counts the cell for nothing.
    fixed, fits = next(iter(spec.space.attacks.values())).fixed, evaluate.counts["fits"]
    return Winner(fixed, math.nan, None, math.nan, fits, fits)


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
