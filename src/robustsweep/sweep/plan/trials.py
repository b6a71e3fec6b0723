"""Turns the trials that are missing into jobs."""

from collections import defaultdict
from dataclasses import replace

from robustsweep.core.errors import UserError
from robustsweep.core.recipes import DataRecipe
from robustsweep.sweep.plan.backlog import Backlog, SchemeBacklog
from robustsweep.sweep.plan.blocks import JobSizing, pack, pack_groups, sharing_groups
from robustsweep.sweep.plan.costs import Costs
from robustsweep.sweep.plan.data_sets import DataPlan
from robustsweep.sweep.plan.job import Job, Jobs
from robustsweep.sweep.plan.searches import search_task
from robustsweep.sweep.store.index import ByCell, StoredData, TrialRun, runs_within
from robustsweep.sweep.store.job_specs import FIRST_TRIALS, MOST_SHARING, PROBES, EstimateSpec
from robustsweep.sweep.store.paths import unused_name
from robustsweep.sweep.store.seeds import Piece, count_trials
from robustsweep.sweep.study.keys import Scheme
from robustsweep.sweep.study.limits import BLOCK_BYTES

_TRIAL_RECORD_BYTES = 2_000  # in a job's memory; about a twentieth of that on disk
_TRACE_POINTS = 70
_SEARCH_BYTES = 100_000
_MAX_JOBS = 20_000
_MOST_SHARED_JOB = 0.01  # of a job, for one trial
_SHARED_BYTES = BLOCK_BYTES // MOST_SHARING  # A group's sample and stored truths stay in memory.


def plan_searches(backlog: Backlog, costs: Costs) -> Jobs:
    jobs = {}
    for search in backlog.searches.searches.values():
        if search.winner is None:
            spec, size = backlog.searches.spec(search), search.cell.size
            fits = spec.searches[search.cell.key].space.fits
            summary = f"search of up to {fits:,} fits against {spec.label}"
            seconds = fits * costs.trial(search.scheme, search.cell)
            jobs[spec.job] = Job(spec, summary, seconds, size.job_bytes, _SEARCH_BYTES)
    return jobs


class TrialPlan:
    def __init__(self, backlog: Backlog, costs: Costs, sizing: JobSizing, *, stop_early: bool) -> None:
        self._backlog, self._sweep, self._stop_early = backlog, backlog.sweep, stop_early
        self._cells = backlog.sweep.cells
        self.runs: dict[str, dict[str, list[TrialRun]]] = defaultdict(
            lambda: defaultdict(list)
        )  # by scheme and cell
        self.jobs = plan_searches(backlog, costs)
        self._costs = costs
        work = [
            (own, wanted, is_scoring)
            for own in backlog.schemes.values()
            for wanted, is_scoring in ((own.to_fit, False), (own.to_score, True))
            if wanted
        ]
        if not work:
            return
        self._job_seconds = sizing.job_seconds(
            sum(
                self._seconds(own.scheme, cell, is_scoring) * len(seeds)
                for own, wanted, is_scoring in work
                for cell, seeds in wanted.items()
            )
        )
        self._data = DataPlan(backlog, costs, self._job_seconds)
        self.jobs |= self._data.jobs
        for each in work:
            self._add_jobs(*each)

    def _seconds(self, scheme: Scheme, cell: str, is_scoring: bool) -> float:
        found = self._cells[cell]
        if is_scoring and not found.search:
            return 2 * self._costs.draw(found)
        return self._costs.scored_trial(scheme, found)

    def _record_bytes(self, scheme: Scheme, cell: str) -> int:
        """Estimate what a trial stores beyond its numbers: its trace, truth, estimates and flags."""
        recipe, size = scheme.recipe, self._cells[cell].size
        estimates = 3 + (_TRACE_POINTS if recipe.trace else 0)
        kept = estimates * size.truth_bytes + size.N if recipe.keep_estimates else 0
        return kept + (2_000 if recipe.trace else 0)

    def _blocks(
        self, scheme: Scheme, wanted: ByCell, is_scoring: bool
    ) -> tuple[list[list[Piece]], dict[str, str]]:
        """Cut the trials into blocks. Also returns the first cell of each group that shares clean samples."""
        block_size = self._sweep.config.block_size
        if block_size and len(self.jobs) + sum(map(len, wanted.values())) / block_size > _MAX_JOBS:
            raise UserError(
                f"block_size {block_size} would make over {_MAX_JOBS:,} jobs. Raise it, or leave it out."
            )

        def share(cell: str) -> float:
            seconds = self._seconds(scheme, cell, is_scoring)
            time = 1 / block_size if block_size else seconds / self._job_seconds
            return max(time, (_TRIAL_RECORD_BYTES + self._record_bytes(scheme, cell)) / BLOCK_BYTES)

        def kind(cell: str) -> str:
            """Return what cells must have in common to be packed together.

            Quick trials gain by sharing a clean sample.
            """
            recipe, size = self._cells[cell].recipe, self._cells[cell].size
            is_stored = any(each.has_samples for each in self._data.index.runs.get(cell, ()))
            is_large = max(size.sample_bytes, size.truth_bytes * len(wanted[cell])) > _SHARED_BYTES
            if block_size or is_stored or is_large or share(cell) > _MOST_SHARED_JOB:
                return cell
            return repr([recipe.table, recipe.settings | {"p": None}])

        # A trial file is valid only with the winner that it scored, so it holds one searched cell.
        fixed = {cell: seeds for cell, seeds in wanted.items() if not self._cells[cell].search}
        groups = sharing_groups(fixed, kind)
        blocks = pack_groups(fixed, share, groups)
        for cell in (cell for cell in wanted if cell not in fixed):
            blocks += pack({cell: wanted[cell]}, share)
        return blocks, {cell: first for first, cells in groups.items() if len(cells) > 1 for cell in cells}

    def _add_jobs(self, own: SchemeBacklog, wanted: ByCell, is_scoring: bool) -> None:
        scheme = own.scheme
        blocks, firsts = self._blocks(scheme, wanted, is_scoring)
        largest, probes = max(blocks, key=count_trials), () if is_scoring else self._probes(own, wanted)
        for pieces in blocks:
            spec = self._spec(own, pieces, firsts, is_scoring)
            repeats = pieces is largest and spec.code.may_keep_state and not is_scoring
            self.jobs[spec.job] = Job(
                replace(
                    spec,
                    probes=probes,
                    checks_repeatability=repeats,
                ),
                f"{count_trials(pieces):,} {'kept fits' if is_scoring else 'trials'} of {spec.label}",
                sum(self._seconds(scheme, piece.cell, is_scoring) * len(piece.seeds) for piece in pieces),
                max(self._cells[piece.cell].size.job_bytes for piece in pieces),
                sum((100 + self._record_bytes(scheme, piece.cell)) * len(piece.seeds) for piece in pieces),
                trials=count_trials(pieces),
            )
            for cell, start, stop in pieces:
                self.runs[scheme.key][cell].append(TrialRun(spec.output, start, stop))

    def _spec(
        self, own: SchemeBacklog, pieces: list[Piece], firsts: dict[str, str], is_scoring: bool
    ) -> EstimateSpec:
        sweep, scheme, data = self._sweep, own.scheme, self._data.index
        path = unused_name(sweep.store.trials / scheme.key, pieces)
        cells = [self._cells[cell] for cell in dict.fromkeys(piece.cell for piece in pieces)]
        stored: dict[str, list[StoredData]] = defaultdict(list)
        fitted: dict[str, list[TrialRun]] = defaultdict(list)
        for cell, start, stop in pieces:
            stored[cell] += [
                each for each in data.runs.get(cell, ()) if each.start < stop and start < each.stop
            ]
            if is_scoring:
                fitted[cell] += runs_within(own.kept.runs, [cell], range(start, stop))[cell]
        data_files = sorted({each.path for runs in stored.values() for each in runs})
        sources = [data.dependencies[file] for file in data_files if file in data.dependencies]
        awaited = [file for file in data_files if file not in data.dependencies]
        search = self._backlog.searches.of(scheme, cells[0]) if cells[0].search else None
        if search:
            sources.append(search.dependencies)
            awaited += search.awaited
        return EstimateSpec(
            job=f"estimate/{scheme.key}/{path.stem}",
            code=sweep.code_of(cells, scheme),
            inherited=sweep.inherited([*cells, scheme], [*sources, *own.kept.dependencies_of(fitted)]),
            awaited=awaited,
            output=str(path),
            pieces=pieces,
            cells={cell.key: cell.recipe for cell in cells},
            places={cell.key: cell.in_words for cell in cells},
            sizes={cell.key: cell.size.numbers for cell in cells},
            stored=dict(stored),
            shares_with={cell.key: firsts[cell.key] for cell in cells if cell.key in firsts},
            scheme=scheme.recipe,
            label=scheme.variant.label,
            fitted=dict(fitted),
            winner_file=str(search.path) if search else None,
            searches={cells[0].key: search_task(scheme, cells[0])} if search else {},
            fingerprints=scheme.fingerprints,
        )

    def _probes(self, own: SchemeBacklog, wanted: ByCell) -> tuple[tuple[str, DataRecipe, int], ...]:
        """Choose trials from across the grid, unless the scheme has run as it is, or has few trials."""
        cells = [cell for cell in wanted if not self._cells[cell].search]
        count = sum(len(wanted[cell]) for cell in cells)
        if not self._stop_early or own.index.seeds or count <= FIRST_TRIALS + PROBES:
            return ()
        chosen = [cells[round(probe * (len(cells) - 1) / (PROBES - 1))] for probe in range(PROBES)]
        seeds = [max(wanted[cell].runs[-1][1] - 1 - number, 0) for number, cell in enumerate(chosen)]
        return tuple((cell, self._cells[cell].recipe, seed) for cell, seed in zip(chosen, seeds, strict=True))
