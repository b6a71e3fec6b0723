"""Plans the replays that confirm stored trials after their context has changed."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.plan.backlog import Backlog, SchemeBacklog
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.costs import Costs
from robustsweep.sweep.plan.job import Job, Jobs
from robustsweep.sweep.plan.searches import search_task
from robustsweep.sweep.store.index import Unconfirmed
from robustsweep.sweep.store.job_specs import ReplaySpec
from robustsweep.sweep.store.seeds import Seeds, Trial
from robustsweep.sweep.store.trial_files import TrialFile

_SEEDS_A_REPLAY = 25

Expected = tuple[Trial, str]  # a trial, and the file that holds it
Outcomes = dict[int, tuple[TrialFile, float]]  # by seed: its file, and its first error, or NaN if it failed


def plan_replays(backlog: Backlog, costs: Costs, sizing: JobSizing, round: int) -> Jobs:
    jobs = (
        job for each in backlog.schemes.values() for job in _of_scheme(backlog, each, costs, sizing, round)
    )
    return {job.spec.job: job for job in jobs}


def _of_scheme(
    backlog: Backlog, own: SchemeBacklog, costs: Costs, sizing: JobSizing, round: int
) -> Iterator[Job]:
    sweep, scheme = backlog.sweep, own.scheme
    groups: dict[str, dict[str, list[Unconfirmed]]] = defaultdict(lambda: defaultdict(list))
    for each in own.to_replay:
        groups[each.group][each.cell].append(each)
    # Trials that were made in different contexts are sampled apart.
    outcomes: dict[str, dict[tuple[str, str], Outcomes]] = defaultdict(lambda: defaultdict(dict))
    for each in own.to_replay:
        outcomes[each.cell][each.group, each.version] |= _outcomes(each, own.wanted[each.cell])
    for group, cells in groups.items():
        chosen = {cell: list(_chosen(cell, group, outcomes[cell])) for cell in cells}
        seconds = {cell: costs.scored_trial(scheme, sweep.cells[cell]) * len(chosen[cell]) for cell in cells}
        blocks = _packed(seconds, sizing.job_seconds(sum(seconds.values())))
        batch = digest([sweep.snapshot.run, round, group])
        for number, block in enumerate(blocks):
            stored = [each for cell in block for each in cells[cell]]
            in_block = [sweep.cells[cell] for cell in block]
            expected = [each for cell in block for each in chosen[cell]]
            path = sweep.store.replays / scheme.key / f"{digest([batch, number])}.json"
            winners = {
                each.cell: each.file.header.winner
                and backlog.searches.of(scheme, sweep.cells[each.cell]).winner
                for each in stored
            }
            spec = ReplaySpec(
                job=f"replay/{scheme.key}/{path.stem}",
                code=sweep.code_of(in_block, scheme),
                inherited=sweep.inherited([*in_block, scheme], [each.dependencies for each in stored]),
                output=str(path),
                pieces=[],
                cells={cell.key: cell.recipe for cell in in_block},
                searches={cell.key: search_task(scheme, cell) for cell in in_block if cell.search},
                winners={cell: winner for cell, winner in winners.items() if winner},
                scheme=scheme.recipe,
                label=scheme.variant.label,
                expected=expected,
                covered=[(each.file.header.id, each.cell) for each in stored],
                batch=batch,
                batch_jobs=len(blocks),
            )
            yield Job(
                spec,
                f"replay of {len(expected):,} stored trials of {scheme.variant.label}",
                sum(seconds[cell] for cell in block),
                max(cell.size.job_bytes for cell in in_block),
                trials=len(expected),
            )


def _outcomes(stored: Unconfirmed, wanted: Seeds) -> Outcomes:
    file, header = stored.file, stored.file.header
    values = file.table[0]
    errors = (
        values[:, header.variables.index(header.errors[0])] if header.errors else np.full(len(values), np.nan)
    )
    found: Outcomes = {}
    for run in (stored.seeds & wanted).runs:
        for _, seeds, _, rows in file.locate(stored.cell, *run):
            found |= {
                seed: (file, abs(error)) for seed, error in zip(seeds, errors[rows].tolist(), strict=True)
            }
    lacked_memory = {seed for cell, seed in header.out_of_memory if cell == stored.cell}
    return {seed: each for seed, each in found.items() if seed not in lacked_memory}


def _chosen(cell: str, group: str, versions: dict[tuple[str, str], Outcomes]) -> Iterator[Expected]:
    """Choose of each version the trial with the largest error, one that failed, and others evenly spread.

    Where the store has several versions of the same trials, add one on which they differ.
    """
    for outcomes in (each for (own, _), each in versions.items() if own == group):
        seeds = sorted(outcomes)
        errors = {seed: error for seed, (_, error) in outcomes.items() if not math.isnan(error)}
        chosen = [
            *sorted(errors, key=errors.__getitem__)[-1:],
            *[seed for seed in seeds if seed not in errors][:1],
            *seeds[_SEEDS_A_REPLAY::_SEEDS_A_REPLAY],
        ]
        for other in versions.values():
            chosen += [seed for seed in errors if seed in other and other[seed][1] != errors[seed]][:1]
        yield from (((cell, seed), str(outcomes[seed][0].path)) for seed in dict.fromkeys(chosen))


def _packed(seconds: dict[str, float], job_seconds: float) -> list[list[str]]:
    blocks: list[list[str]] = []
    room = 0.0
    for cell in seconds:
        if room <= 0:
            blocks.append([])
            room = job_seconds
        blocks[-1].append(cell)
        room -= seconds[cell]
    return blocks
