"""The `estimate` job: one scheme on a block of data sets, written as one trial file."""

import sys
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import fmean

from robustsweep.core.errors import UserError
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.data_sets import in_running_order
from robustsweep.sweep.jobs.early_stop import stop_if_hopeless, stop_scheme
from robustsweep.sweep.jobs.trial_process import Watch, watched
from robustsweep.sweep.jobs.trials import TrialRecord, Trials, are_close
from robustsweep.sweep.store.events import Event, JobProgress, announce
from robustsweep.sweep.store.job_specs import FIRST_TRIALS, EstimateSpec
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.sweep.store.seeds import Trial, trials_of
from robustsweep.sweep.store.trial_files import TrialHeader, write_trials
from robustsweep.sweep.store.winners import read_winner
from robustsweep.sweep.store.writing import read_json


def run(settings: RunSettings, spec: EstimateSpec) -> None:
    watched(settings, spec, partial(_estimate, spec))


def _estimate(spec: EstimateSpec, watch: Watch) -> None:
    settings = watch.settings
    winner = read_winner(spec.winner_file) if spec.winner_file else None
    if winner:
        spec = replace(spec, winners=dict.fromkeys(spec.cells, winner))
    ran = _announced_records(watch, spec)
    if spec.checks_repeatability:
        _require_repeatable(watch, spec, ran)
    out_of_memory = [trial for trial, record in ran.items() if record.is_out_of_memory]
    if out_of_memory and _will_be_retried(settings, spec):
        cell, seed = out_of_memory[0]
        raise UserError(
            f"{spec.label} {ran[cell, seed].result.failure} at {spec.places[cell]}. "
            "The retry asks for twice as much."
        )
    header = TrialHeader(
        pieces=spec.pieces,
        dependencies=watch.dependencies(),
        fingerprints=spec.fingerprints,
        versions={name: import_module(name).__version__ for name in ("numpy", "scipy")},
        winner=winner,
        timeout=settings.timeout,
        stopped=[trial for trial, record in ran.items() if record.stopped and not record.is_out_of_memory],
        memory=settings.memory,
        out_of_memory=out_of_memory,
        timings=[] if spec.fitted or winner else _timings(spec, ran),
    )
    records = [ran[trial] for trial in trials_of(spec.pieces)]
    write_trials(Path(spec.output), header, [each.result for each in records], [each.fit for each in records])


def _records(watch: Watch, spec: EstimateSpec, trials: list[Trial]) -> Generator[TrialRecord, None, None]:
    with closing(
        watch.supervisor(partial(Trials, watch.settings, spec), fits=spec.fits_a_trial)
    ) as supervisor:
        yield from map(TrialRecord.of, supervisor.run(trials))


def _announced_records(watch: Watch, spec: EstimateSpec) -> dict[Trial, TrialRecord]:
    """Run the block's trials, and tell the terminal of their progress and of the first failure."""
    store, trials, key = watch.settings.store, in_running_order(spec), Path(spec.output).parent.name
    progress, has_failed = JobProgress(store, spec.job, len(trials)), False
    records: list[TrialRecord] = []
    with closing(_records(watch, spec, trials)) as running:
        for record in running:
            records.append(record)
            progress.step()
            if record.explanation and not has_failed:
                has_failed = True
                announce(store, Event("trial_failed", key, text=record.explanation))
            if spec.probes and len(records) == min(FIRST_TRIALS, len(trials)):
                failures = [each.explanation for each in records]
                stop_if_hopeless(store, key, spec.label, failures, partial(_probe, watch, spec))
    return dict(zip(trials, records, strict=True))


def _probe(watch: Watch, spec: EstimateSpec) -> Iterator[str | None]:
    elsewhere = replace(spec, stored={}, cells={cell: recipe for cell, recipe, _ in spec.probes})
    with closing(_records(watch, elsewhere, [(cell, seed) for cell, _, seed in spec.probes])) as running:
        yield from (record.explanation for record in running)


def _require_repeatable(watch: Watch, spec: EstimateSpec, ran: dict[Trial, TrialRecord]) -> None:
    """Draw and fit the last trial again in a fresh process. If no other ran before it, do so twice."""
    finished = [trial for trial, record in ran.items() if not record.result.failure]
    if not finished:
        return
    first = ran[finished[-1]].result
    for again in list(_records(watch, replace(spec, stored={}), finished[-1:] * (1 if finished[1:] else 2))):
        values = again.result.values
        if not again.stopped and not all(
            are_close(first.values[name], values.get(name, float("nan"))) for name in first.errors
        ):
            cell, seed = finished[-1]
            raise stop_scheme(
                watch.settings.store,
                Path(spec.output).parent.name,
                f"{spec.label} is not repeatable, so it was stopped. At {spec.places[cell]}, seed {seed} "
                "gave another error when it ran again. Its result depends on the trials before it, or on an "
                "unseeded generator. Take random numbers from the parameter `rng`, and keep no state between "
                "calls, in the scheme or in the model.",
            )


def _will_be_retried(settings: RunSettings, spec: EstimateSpec) -> bool:
    """Count this attempt at the job, and say whether Snakemake would follow a failure with another."""
    with (settings.store.scratch / f"{Path(spec.output).parent.name}.{Path(spec.output).stem}").open(
        "a"
    ) as file:
        file.write("x")
        return file.tell() <= (read_json(settings.store.retries) or 0)


def _timings(spec: EstimateSpec, ran: dict[Trial, TrialRecord]) -> list[tuple[float, float]]:
    """Return the trials' times, without the first, which pays for imports, and those that failed."""
    records, by_size = list(ran.items()), defaultdict(list)
    for (cell, _), record in records[1:] or records:
        if not record.result.failure:
            by_size[spec.sizes[cell]].append(record.wall_seconds)
    return [(size, fmean(seconds)) for size, seconds in by_size.items()]


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
