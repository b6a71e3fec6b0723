"""The `search` job: the worst attack on one scheme in one cell."""

import math
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from robustsweep.core.errors import ModelError, UserError
from robustsweep.core.randomness import FIRST_SEARCH_SEED
from robustsweep.search.picture import picture_of
from robustsweep.search.space import Candidate
from robustsweep.search.worst import NoWinner, Winner, find_worst
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.reads import InputChanged, ReadLog, new_read_log
from robustsweep.sweep.jobs.search_trials import SearchTrials
from robustsweep.sweep.jobs.trial_process import enter_trial_process, inherited_reads, supervisor_for
from robustsweep.sweep.processes.memory import out_of_memory_kills
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.events import JobProgress
from robustsweep.sweep.store.job_specs import SearchSpec
from robustsweep.sweep.store.paths import Store, write_pickle
from robustsweep.sweep.store.winners import checkpoint_of, read_winner

_CHECKPOINT_SECONDS = 2.0


class _Requests:
    """Lives in the trial process. Without a seed, a request asks for what the report says of a winner."""

    def __init__(self, store: Store, order: SearchSpec, log: ReadLog) -> None:
        self.watcher = enter_trial_process(store, order, log)
        self.kills = out_of_memory_kills()
        (cell,) = order.cells.values()
        table = str(store.table(cell.table)) if cell.table else None
        self.trials = SearchTrials(cell, order.scheme, table, order.within, order.view)

    def __call__(self, request: tuple[Candidate, int | None]) -> Any:
        candidate, seed = request
        try:
            with self.watcher.trial():
                if seed is None:
                    sampler = self.trials.sampler(candidate)
                    picture = picture_of(sampler.draw(FIRST_SEARCH_SEED), sampler.recipe.arrays)
                    return {"all_options": self.trials.options(candidate), "picture": picture}
                error = self.trials.error(candidate, seed)
        except ModelError as mistake:
            raise UserError(f"with the attack {candidate.entry}: {mistake}") from None
        if error == math.inf and out_of_memory_kills() > self.kills:
            raise MemoryError("the kernel killed a process, and then the scheme failed")
        return error


class _Evaluations:
    """Remembers each error, so that a job that was killed goes on where it stopped."""

    def __init__(
        self,
        order: SearchSpec,
        log: ReadLog,
        run: Callable[[list[Any]], Iterator[Any]],
        progress: JobProgress,
    ) -> None:
        self.order, self.log, self.run, self.progress = order, log, run, progress
        self.checkpoint, self.saved_at = checkpoint_of(order), time.monotonic()
        self.errors: dict[tuple[str, int], float | Stopped] = {}
        self.used: list[float | Stopped] = []
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
            errors, reads = pickle.loads(self.checkpoint.read_bytes())
            log.path.write_bytes(reads)
            try:
                log.inputs()
                self.errors = errors
            except InputChanged:
                log.path.write_bytes(b"")

    def __call__(self, candidate: Candidate, seed: int) -> float:
        if (candidate.key, seed) not in self.errors:
            (self.errors[candidate.key, seed],) = self.run([(candidate, seed)])
            if time.monotonic() > self.saved_at + _CHECKPOINT_SECONDS:
                write_pickle(self.checkpoint, (self.errors, self.log.path.read_bytes()))
                self.saved_at = time.monotonic()
        error = self.errors[candidate.key, seed]
        self.used.append(error)
        self.progress.step()
        if isinstance(error, Stopped):  # a win, unless its data must be shown to meet hypotheses
            return math.nan if self.order.within else math.inf
        return error


def search(store: Store, order: SearchSpec) -> None:
    inherited = inherited_reads(order)
    before = read_winner(order.winner_file) if order.winner_file else None
    with (
        new_read_log() as log,
        closing(supervisor_for(order, partial(_Requests, store, order, log))) as supervisor,
    ):
        evaluate = _Evaluations(order, log, supervisor.run, JobProgress(store, order.job, order.space.fits))
        winner = _find(order, evaluate, before)
        (described,) = supervisor.run([(winner.candidate, None)])
        if isinstance(described, Stopped):
            raise UserError(f"cannot draw data with {winner.candidate.entry}: it {described.message}")
        supervisor.close()
        reads = log.inputs(lambda: list(supervisor.run([(winner.candidate, FIRST_SEARCH_SEED)])))
    (cell,) = order.cells.values()
    output = Path(order.output)
    with archive.writing(output) as writer:
        writer.header |= {
            "reads": reads | inherited,
            "timeout": order.timeout,
            "stopped": sum(isinstance(error, Stopped) for error in evaluate.used),
            "failed": sum(isinstance(error, Stopped) or error == math.inf for error in evaluate.used),
            "after": before and before["id"],
            "winner": {
                "id": digest([output.parent.name, winner.candidate.key]),
                "attack": winner.candidate.attack,
                "options": dict(winner.candidate.options),
                "entry": winner.candidate.entry,
                "epsilon": round(1 - cell.settings["p"], 12),
                "search_error": winner.error,
                "best_start": winner.best_start and winner.best_start.entry,
                "best_start_error": winner.best_start_error,
                "fits": winner.fits,
                "scheme_ever_finished": any(
                    type(each) is float and each < math.inf for each in evaluate.used
                ),
                **described,
            },
        }
    evaluate.checkpoint.unlink(missing_ok=True)


def _find(order: SearchSpec, evaluate: _Evaluations, before: dict[str, Any] | None) -> Winner:
    starts = list(order.starts)
    if before:
        (cell,) = order.cells.values()
        found = Candidate(before["attack"], before["options"])
        starts += [found, found.carried(before["epsilon"], round(1 - cell.settings["p"], 12))]
    try:
        return find_worst(order.space, evaluate, quantile=1 - order.delta, starts=starts)
    except NoWinner:
        if not order.within:
            raise
    # No attack meets the hypotheses here. The judge sees that too, and counts the cell for nothing.
    fixed = next(iter(order.space.attacks.values())).fixed
    return Winner(fixed, math.nan, None, math.nan, len(evaluate.used), len(evaluate.used))
