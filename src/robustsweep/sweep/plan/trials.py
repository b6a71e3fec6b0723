"""Plans the trials: what is wanted, less what is finished, in blocks."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.core.recipes import DataRecipe
from robustsweep.sweep.jobs.early_stop import FIRST_TRIALS, PROBES, evenly_chosen
from robustsweep.sweep.plan.blocks import MOST_SHARING, JobSizing, pack, pack_groups, sharing_groups
from robustsweep.sweep.plan.searches import SearchPlan
from robustsweep.sweep.plan.timing import FEWEST_TRIALS, measure_costs
from robustsweep.sweep.store.index import Finished, TrialRun, finished_trials, stored_data_sets
from robustsweep.sweep.store.job_specs import EstimateSpec, GenerateSpec, JobSpec, StoredData
from robustsweep.sweep.store.paths import read_json, unused_name
from robustsweep.sweep.store.seeds import NO_SEEDS, Piece, Seeds
from robustsweep.sweep.study.keys import Cell, Scheme, fit_of, request_of
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.sweep import Sweep

_BLOCK_BYTES = 250_000_000  # of samples, truths or estimates in one file
_TRIAL_RECORD_BYTES = 2_000  # in a job's memory; about a twentieth of that on disk
_TRACE_POINTS = 70
_SEARCH_BYTES = 10_000
_MAX_JOBS = 20_000
_SCORING_COST = 2.0  # in draws
_MOST_SHARED_JOB = 0.01  # of a job, for one trial
_SHARED_BYTES = _BLOCK_BYTES // MOST_SHARING  # A group's sample and stored truths stay in memory.

ByCell = dict[str, Seeds]


@dataclass(frozen=True)
class Job:
    order: JobSpec
    inputs: list[str]  # only files that this run makes, so that file times never rerun a trial
    summary: str
    seconds: float
    memory: float
    disk: float = 0.0
    due: bool = True
    trials: int = 0


class TrialPlan:
    def __init__(
        self,
        sweep: Sweep,
        sizing: JobSizing | None = None,
        *,
        measure: bool = False,
        stop_early: bool = False,
    ) -> None:
        """With `measure`, schemes that have never run are timed first, and their costs are stored."""
        self.sweep, self.measure, self.stop_early = sweep, measure, stop_early
        self.sizing = sizing or JobSizing()
        self.jobs: dict[str, Job] = {}  # by "<rule>/<name>"
        self.cells = {cell.key: cell for study in sweep.studies for cell in study.cells}
        self.schemes = {scheme.key: scheme for study in sweep.studies for scheme in study.schemes}
        self.searches = SearchPlan(sweep)
        self.finished = {key: self._finished([sweep.store.trials / key]) for key in self.schemes}
        self.missing: dict[str, ByCell] = {key: defaultdict(Seeds) for key in self.schemes}
        for study in sweep.studies:
            for scheme in study.schemes:
                for cell, seeds in self.missing_in(study, scheme).items():
                    self.missing[scheme.key][cell] |= seeds
        # Trials whose fits are kept, and that lack only the present metrics.
        self.fitted = {key: self._fitted(self.schemes[key]) for key in self.schemes if self.missing[key]}
        self.planned: dict[str, dict[str, list[TrialRun]]] = {key: defaultdict(list) for key in self.schemes}
        if self.fitted:
            self._plan_jobs()

    def missing_in(self, study: Study, scheme: Scheme) -> ByCell:
        wanted, have = study.seed_set, self.finished[scheme.key].seeds
        return {cell.key: seeds for cell in study.cells if (seeds := wanted - have.get(cell.key, NO_SEEDS))}

    def files_of(self, study: Study, scheme: Scheme) -> tuple[list[str], list[str]]:
        """The finished and the planned trial files that hold a study's trials."""
        keys = [cell.key for cell in study.cells]
        finished, planned = self.finished[scheme.key].runs, self.planned[scheme.key]
        return _gather(finished, keys, study.seeds), _gather(planned, keys, study.seeds)

    def _finished(self, folders: Iterable[Path]) -> Finished:
        timeout, files = self.sweep.config.trial_timeout, self.sweep.codebase.files
        return finished_trials(folders, timeout, files, self.searches.winners)

    def _fitted(self, scheme: Scheme) -> Finished:
        folders = self.sweep.store.trials.glob(f"{fit_of(scheme.key)}-*")
        return self._finished(folders if scheme.recipe.keep_estimates else ())

    def _plan_jobs(self) -> None:
        self.costs = self._costs()
        work = []
        for key, fitted in self.fitted.items():
            to_fit, scheme = self._to_fit(key), self.schemes[key]
            to_score = {
                cell: seeds & fitted.seeds.get(cell, NO_SEEDS) for cell, seeds in self.missing[key].items()
            }
            work += [
                (scheme, "estimate", to_fit, self.costs[key]),
                (scheme, "score", to_score, _SCORING_COST),
            ]
        self.job_seconds = self.sizing.job_seconds(
            sum(
                cost * self.cells[cell].size.draw_seconds * len(seeds)
                for _, _, wanted, cost in work
                for cell, seeds in wanted.items()
            )
        )
        self.stored = stored_data_sets(self.sweep.store, self.sweep.codebase.files)
        self.new_data: set[str] = set()
        self._plan_searches()
        self._plan_data_sets()
        for scheme, rule, wanted, cost in work:
            self._plan_scheme(scheme, rule, wanted, cost)

    def _to_fit(self, key: str) -> ByCell:
        fitted = self.fitted[key].seeds
        return {
            cell: due
            for cell, seeds in self.missing[key].items()
            if (due := seeds - fitted.get(cell, NO_SEEDS))
        }

    def _costs(self) -> dict[str, float]:
        """By scheme, a trial's time in draws. It is a guess only where nothing could be measured."""
        costs = {key: self._measured_cost(key) for key in self.fitted}
        untimed = []
        for key in (key for key in costs if self.measure and not costs[key]):
            due = self._to_fit(key)
            is_searched = any(self.cells[cell].search for cell in due)
            if is_searched or sum(map(len, due.values())) >= FEWEST_TRIALS:
                by_size = sorted(due, key=lambda cell: self.cells[cell].size.draw_seconds)
                typical = by_size[len(by_size) // 2]
                untimed.append((self.schemes[key], self.cells[typical], due[typical].runs[0][0]))
        if untimed:
            measure_costs(self.sweep, untimed)
            costs |= {scheme.key: self._measured_cost(scheme.key) for scheme, _, _ in untimed}
        return {key: cost or 1 + self.schemes[key].variant.cost for key, cost in costs.items()}

    def _measured_cost(self, key: str) -> float | None:
        """From its stored trials, even those of other code, or else from `measure_costs`."""
        measured, store = self.finished[key], self.sweep.store
        folders = sorted(store.trials.glob(f"{request_of(key)}-*"), key=lambda path: path.stat().st_mtime)
        while folders and not measured.draws:
            measured = self._finished([folders.pop()])
        if measured.draws:
            return measured.wall_seconds / measured.draws
        with suppress(FileNotFoundError, ValueError):
            return read_json(store.cost(request_of(key)))
        return None

    def _plan_searches(self) -> None:
        for search in self.searches.searches.values():
            if search.winner is None:
                order, size = self.searches.order(search), search.cell.size
                self.jobs[order.job] = Job(
                    order,
                    [str(search.before.path)] if search.before and search.before.winner is None else [],
                    f"search of up to {order.space.fits:,} fits against {search.scheme.variant.label}",
                    order.space.fits
                    * self.costs.get(search.scheme.key, 1 + search.scheme.variant.cost)
                    * size.draw_seconds,
                    size.trial_bytes + 2 * _BLOCK_BYTES,
                    _SEARCH_BYTES,
                )

    def _plan_data_sets(self) -> None:
        """Studies keep their samples, in the config's order, while each fits what is left of the budget."""
        needed: ByCell = defaultdict(Seeds)
        readers = Counter(cell for missing in self.missing.values() for cell in missing)
        for missing in self.missing.values():
            for cell, seeds in missing.items():
                if not self.cells[cell].search:  # those data sets differ between schemes
                    needed[cell] |= seeds
        for cell in needed:
            needed[cell] -= Seeds((each.start, each.stop) for each in self.stored.get(cell, ()))
        used = sum(path.stat().st_size for path in self.sweep.store.data.glob("*.npz"))
        room: float = self.sweep.config.disk_budget - used
        kinds: dict[tuple[str, bool], ByCell] = defaultdict(dict)
        for study in self.sweep.studies:
            new = {cell.key: seeds for cell in study.cells if (seeds := needed.pop(cell.key, NO_SEEDS))}
            size = sum(self._data_bytes(cell, True) * len(seeds) for cell, seeds in new.items())
            if size > room:  # then only truths are stored, which saves nothing for a single scheme
                new = {cell: seeds for cell, seeds in new.items() if readers[cell] > 1}
            # A job imports one user's model at most, so that another's import cannot change its data.
            kinds[study.model.path * (":" in study.model.name), size <= room] |= new
            room -= size if size <= room else 0
        for (_, with_samples), new in kinds.items():
            self._plan_generate(new, with_samples)

    def _data_bytes(self, cell: str, with_samples: bool) -> float:
        size = self.cells[cell].size
        return size.truth_bytes + with_samples * size.sample_bytes

    def _plan_generate(self, new: ByCell, with_samples: bool) -> None:
        def seconds(cell: str) -> float:
            size = self.cells[cell].size
            return size.draw_seconds if with_samples else size.truth_seconds

        def share(cell: str) -> float:
            return max(seconds(cell) / self.job_seconds, self._data_bytes(cell, with_samples) / _BLOCK_BYTES)

        for pieces in pack(new, share):
            path = unused_name(self.sweep.store.data, "", [pieces, with_samples])
            for cell, start, stop in pieces:
                self.stored.setdefault(cell, []).append(StoredData(str(path), start, stop, with_samples))
            self.new_data.add(str(path))
            self.jobs[f"generate/{path.stem}"] = Job(
                GenerateSpec(
                    job=f"generate/{path.stem}", **self._block(path, pieces), with_samples=with_samples
                ),
                [],
                f"{_count(pieces):,} data sets" + ("" if with_samples else ", without their samples"),
                sum(seconds(piece.cell) * len(piece.seeds) for piece in pieces),
                self._memory(pieces),
                sum(self._data_bytes(piece.cell, with_samples) * len(piece.seeds) for piece in pieces),
            )

    def _record_bytes(self, scheme: Scheme, cell: str) -> int:
        """Beyond a trial's numbers: its trace, and with `keep_estimates` its truth, estimates and flags."""
        recipe, size = scheme.recipe, self.cells[cell].size
        kept = (3 + _TRACE_POINTS * recipe.trace) * size.truth_bytes + size.N
        return recipe.keep_estimates * kept + recipe.trace * 2_000

    def _plan_scheme(self, scheme: Scheme, rule: str, wanted: ByCell, cost: float) -> None:
        block_size, is_scoring = self.sweep.config.block_size, rule == "score"

        def share(cell: str) -> float:
            seconds = cost * self.cells[cell].size.draw_seconds
            time = 1 / block_size if block_size else seconds / self.job_seconds
            return max(time, (_TRIAL_RECORD_BYTES + self._record_bytes(scheme, cell)) / _BLOCK_BYTES)

        if block_size and len(self.jobs) + sum(map(len, wanted.values())) / block_size > _MAX_JOBS:
            raise UserError(
                f"block_size {block_size} would make over {_MAX_JOBS:,} jobs. Raise it, or leave it out."
            )

        def kind(cell: str) -> str:
            """Quick trials that draw their own data save most by sharing a clean sample."""
            recipe, size = self.cells[cell].recipe, self.cells[cell].size
            is_stored = any(each.has_samples for each in self.stored.get(cell, ()))
            is_large = max(size.sample_bytes, size.truth_bytes * len(wanted[cell])) > _SHARED_BYTES
            if block_size or is_stored or is_large or share(cell) > _MOST_SHARED_JOB:
                return cell
            return repr([recipe.table, recipe.settings | {"p": None}])

        # A trial file is valid only with the winner that it scored, so it holds one searched cell.
        fixed = {cell: seeds for cell, seeds in wanted.items() if not self.cells[cell].search}
        groups = sharing_groups(fixed, kind)
        firsts = {cell: first for first, cells in groups.items() if len(cells) > 1 for cell in cells}
        blocks = pack_groups(fixed, share, groups)
        for cell in (cell for cell in wanted if cell not in fixed):
            blocks += pack({cell: wanted[cell]}, share)
        largest, probes = (
            max(blocks, key=_count, default=None),
            () if is_scoring else self._probes(scheme, wanted),
        )
        for pieces in blocks:
            path = unused_name(self.sweep.store.trials / scheme.key, "scored-" * is_scoring, pieces)
            stored: dict[str, list[StoredData]] = defaultdict(list)
            for cell, start, stop in pieces:
                self.planned[scheme.key][cell].append(TrialRun(str(path), start, stop))
                stored[cell] += [
                    each for each in self.stored.get(cell, ()) if each.start < stop and start < each.stop
                ]
            draws = sum(self.cells[piece.cell].size.draw_seconds * len(piece.seeds) for piece in pieces)
            block, kept = self._block(path, pieces, scheme), self.fitted[scheme.key].runs
            first = self.cells[pieces[0].cell]
            search = self.searches.of(scheme, first) if first.search else None
            order = EstimateSpec(
                **block,
                job=f"{rule}/{scheme.key}/{path.stem}",
                label=scheme.variant.label,
                probes=probes,
                winner_file=str(search.path) if search else None,
                stored=dict(stored),
                shares_with={cell: firsts[cell] for cell in stored if cell in firsts},
                scheme=scheme.recipe,
                fingerprints=scheme.fingerprints,
                draws=0 if is_scoring else draws,
                fitted={cell: sorted({run.path for run in kept[cell]}) for cell in stored if is_scoring},
                checks_repeatability=pieces is largest and block["code"].may_keep_state and not is_scoring,
            )
            self.jobs[order.job] = Job(
                order,
                [str(search.path)]
                if search and search.winner is None
                else sorted({each.path for files in stored.values() for each in files} & self.new_data),
                f"{_count(pieces):,} {'kept fits' if is_scoring else 'trials'} of {scheme.variant.label}",
                cost * draws,
                self._memory(pieces),
                sum((100 + self._record_bytes(scheme, piece.cell)) * len(piece.seeds) for piece in pieces),
                trials=_count(pieces),
            )

    def _probes(self, scheme: Scheme, wanted: ByCell) -> tuple[tuple[str, DataRecipe, int], ...]:
        """None for a scheme that has run as it is, or that has too few trials to stop early."""
        cells = [cell for cell in wanted if not self.cells[cell].search]
        count = sum(len(wanted[cell]) for cell in cells)
        if not self.stop_early or self.finished[scheme.key].seeds or count <= FIRST_TRIALS + PROBES:
            return ()
        chosen = [cells[position] for position in evenly_chosen(len(cells))]
        seeds = [max(wanted[cell].runs[-1][1] - 1 - number, 0) for number, cell in enumerate(chosen)]
        return tuple((cell, self.cells[cell].recipe, seed) for cell, seed in zip(chosen, seeds, strict=True))

    def _block(self, output: Path, pieces: list[Piece], scheme: Scheme | None = None) -> dict[str, Any]:
        """The fields of a `BlockOrder`."""
        cells = [self.cells[piece.cell] for piece in pieces]
        codes = [scheme.fit_code, scheme.metrics_code] if scheme else []
        declaring: list[Cell | Scheme] = [*cells, *filter(None, [scheme])]
        roots = {root for code in (*codes, *(cell.code for cell in cells)) for root in code.roots}
        return {
            "code": self.sweep.codebase.code(roots),
            "output": str(output),
            "pieces": pieces,
            "cells": {cell.key: cell.recipe for cell in cells},
            "timeout": self.sweep.config.trial_timeout,
            "depends": {path: was for each in declaring for path, was in each.depends.items()},
        }

    def _memory(self, pieces: list[Piece]) -> float:
        return max(self.cells[piece.cell].size.trial_bytes for piece in pieces) + 2 * _BLOCK_BYTES


def _gather(runs: dict[str, list[TrialRun]], cells: Iterable[str], seeds: range) -> list[str]:
    found = (run for cell in cells for run in runs.get(cell, ()))
    return sorted({run.path for run in found if run.start < seeds.stop and seeds.start < run.stop})


def _count(pieces: list[Piece]) -> int:
    return sum(len(piece.seeds) for piece in pieces)
