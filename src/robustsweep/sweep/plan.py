"""Plans the trials: what is wanted, less what is finished, in blocks. Writes nothing."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from robustsweep.errors import UserError
from robustsweep.sweep import limits
from robustsweep.sweep.blocks import job_seconds, pack
from robustsweep.sweep.coverage import Finished, Held, finished_trials, held_data_sets, request_of, seed_range
from robustsweep.sweep.fingerprint import digest, merged
from robustsweep.sweep.store import Piece
from robustsweep.sweep.studies import Scheme, Study, Sweep

_BLOCK_BYTES = 250_000_000  # of samples, truths or estimates in one file
_TRIAL_RECORD_BYTES = 2_000  # in a job's memory; about a twentieth of that on disk
_MAX_JOBS = 20_000


@dataclass(frozen=True)
class Job:
    order: dict[str, Any]  # all that the job reads, apart from data
    inputs: list[str]  # only files that this run makes, so that file times never rerun a trial
    summary: str
    seconds: float
    memory: float
    disk: float = 0.0
    due: bool = True


@dataclass
class TrialPlan:
    sweep: Sweep
    jobs: dict[str, Job] = field(default_factory=dict)  # by "<rule>/<name>"

    def __post_init__(self) -> None:
        sweep = self.sweep
        self.cells = {cell.key: cell for cells in sweep.cells.values() for cell in cells}
        self.schemes = {scheme.key: scheme for study in sweep.studies for scheme in study.schemes}
        self.sizes = {
            key: (cell.recipe["settings"]["N"], cell.recipe["settings"]["d"])
            for key, cell in self.cells.items()
        }
        self.finished = {
            key: finished_trials(sweep.store.trials / key, sweep.config.trial_timeout) for key in self.schemes
        }
        self.missing: dict[str, dict[str, int]] = {key: defaultdict(int) for key in self.schemes}
        for study in sweep.studies:
            for scheme in study.schemes:
                for cell, seeds in self.missing_in(study, scheme).items():
                    self.missing[scheme.key][cell] |= seeds
        self.planned: dict[str, dict[str, list[str]]] = {key: defaultdict(list) for key in self.schemes}
        if any(self.missing.values()):
            self._plan_jobs()

    def missing_in(self, study: Study, scheme: Scheme) -> dict[str, int]:
        wanted, have = seed_range(0, study.config.seeds), self.finished[scheme.key].seeds
        cells = self.sweep.cells[study.name]
        return {cell.key: seeds for cell in cells if (seeds := wanted & ~have.get(cell.key, 0))}

    def files_of(self, study: Study, scheme: Scheme) -> tuple[list[str], list[str]]:
        """The finished and the planned trial files that touch a study's cells."""
        keys = [cell.key for cell in self.sweep.cells[study.name]]
        finished, planned = self.finished[scheme.key].files, self.planned[scheme.key]
        return _gather(finished, keys), _gather(planned, keys)

    def _plan_jobs(self) -> None:
        costs = {key: self._cost(key) for key, missing in self.missing.items() if missing}
        total = sum(
            costs[key] * self._draw_seconds(cell) * seeds.bit_count()
            for key in costs
            for cell, seeds in self.missing[key].items()
        )
        self.job_seconds = job_seconds(total)
        self.held = held_data_sets(self.sweep.store)
        self.new_data: set[str] = set()
        self._plan_data_sets()
        for key, cost in costs.items():
            self._plan_scheme(self.schemes[key], cost)

    def _draw_seconds(self, cell: str) -> float:
        return limits.draw_seconds(*self.sizes[cell])

    def _cost(self, key: str) -> float:
        """A trial's time in draws: measured if this scheme has run, even with other code."""
        measured = self.finished[key]
        if not measured.draws:
            folders = sorted(
                self.sweep.store.trials.glob(f"{request_of(key)}-*"), key=lambda path: path.stat().st_mtime
            )
            measured = finished_trials(folders[-1], 0) if folders else Finished()
        return (
            measured.cpu_seconds / measured.draws
            if measured.cpu_seconds > 0.2
            else 1 + self.schemes[key].variant.cost
        )

    def _truth_bytes(self, cell: str) -> int:
        return 8 * self.sizes[cell][1] ** 2 + 100

    def _plan_data_sets(self) -> None:
        """Studies keep their samples, in the config's order, while each fits what is left of the budget."""
        needed: dict[str, int] = defaultdict(int)
        for missing in self.missing.values():
            for cell, seeds in missing.items():
                needed[cell] |= seeds
        for cell in needed:
            for held in self.held.get(cell, ()):
                needed[cell] &= ~seed_range(held.start, held.stop)
        used = sum(path.stat().st_size for path in self.sweep.store.data.glob("*.npz"))
        room = self.sweep.config.disk_budget - used
        kinds: dict[bool, dict[str, int]] = {True: {}, False: {}}
        for cells in self.sweep.cells.values():
            new = {cell.key: seeds for cell in cells if (seeds := needed.pop(cell.key, 0))}
            size = sum(self._data_bytes(cell, True) * seeds.bit_count() for cell, seeds in new.items())
            kinds[size <= room] |= new
            room -= size if size <= room else 0
        for samples, new in kinds.items():
            self._plan_generate(new, samples)

    def _data_bytes(self, cell: str, samples: bool) -> int:
        return self._truth_bytes(cell) + samples * limits.sample_bytes(*self.sizes[cell])

    def _plan_generate(self, new: dict[str, int], samples: bool) -> None:
        def seconds(cell: str) -> float:
            N, d = self.sizes[cell]
            return limits.draw_seconds(N if samples else 0, d)

        def share(cell: str) -> float:
            return max(seconds(cell) / self.job_seconds, self._data_bytes(cell, samples) / _BLOCK_BYTES)

        for pieces in pack(new, share):
            path = _unused(self.sweep.store.data, [pieces, samples])
            order = self._order("robustsweep.sweep.generate:generate", path, pieces, []) | {
                "samples": samples,
                "stored": {},
            }
            for cell, start, stop in pieces:
                self.held.setdefault(cell, []).append(Held(str(path), start, stop, samples))
            self.new_data.add(str(path))
            self.jobs[f"generate/{path.stem}"] = Job(
                order,
                [],
                f"{_count(pieces):,} data sets" + ("" if samples else ", without their samples"),
                sum(seconds(cell) * (stop - start) for cell, start, stop in pieces),
                self._memory(pieces) + 2 * _BLOCK_BYTES,
                sum(self._data_bytes(cell, samples) * (stop - start) for cell, start, stop in pieces),
            )

    def _plan_scheme(self, scheme: Scheme, cost: float) -> None:
        block_size = self.sweep.config.block_size

        def record_bytes(cell: str) -> int:
            recipe = scheme.recipe
            return recipe["keep_estimates"] * self._truth_bytes(cell) + recipe["trace"] * 2_000

        def share(cell: str) -> float:
            time = 1 / block_size if block_size else cost * self._draw_seconds(cell) / self.job_seconds
            return max(time, (_TRIAL_RECORD_BYTES + record_bytes(cell)) / _BLOCK_BYTES)

        missing = self.missing[scheme.key]
        if block_size and len(self.jobs) + sum(map(int.bit_count, missing.values())) / block_size > _MAX_JOBS:
            raise UserError(
                f"block_size {block_size} would make over {_MAX_JOBS:,} jobs. Raise it, or leave it out."
            )
        for pieces in pack(missing, share):
            path = _unused(self.sweep.store.trials / scheme.key, pieces)
            stored, inputs = defaultdict(list), set()
            for cell, start, stop in pieces:
                self.planned[scheme.key][cell].append(str(path))
                for held in self.held[cell]:
                    if held.start < stop and start < held.stop:
                        inputs.add(held.path)
                        stored[cell].append((held.path, held.start, held.stop, held.samples))
            draws = sum(self._draw_seconds(cell) * (stop - start) for cell, start, stop in pieces)
            order = self._order("robustsweep.sweep.estimate:estimate", path, pieces, [scheme])
            self.jobs[f"estimate/{scheme.key}/{path.stem}"] = Job(
                order | {"scheme": scheme.recipe, "stored": stored, "draws": draws},
                sorted(inputs & self.new_data),
                f"{_count(pieces):,} trials of {scheme.variant.label}",
                cost * draws,
                self._memory(pieces) + 2 * _BLOCK_BYTES,
                sum((100 + record_bytes(cell)) * (stop - start) for cell, start, stop in pieces),
            )

    def _order(
        self, function: str, output: Path, pieces: list[Piece], schemes: list[Scheme]
    ) -> dict[str, Any]:
        cells = [self.cells[cell] for cell, _, _ in pieces]
        return {
            "function": function,
            "output": str(output),
            "pieces": pieces,
            "cells": {cell.key: cell.recipe for cell in cells},
            "code": merged([*(cell.code for cell in cells), *(scheme.code for scheme in schemes)]),
            "timeout": self.sweep.config.trial_timeout,
        }

    def _memory(self, pieces: list[Piece]) -> int:
        return max(limits.trial_bytes(*self.sizes[cell]) for cell, _, _ in pieces)


def _gather(files: dict[str, list[str]], cells: Iterable[str]) -> list[str]:
    return sorted({path for cell in cells for path in files.get(cell, ())})


def _count(pieces: list[Piece]) -> int:
    return sum(stop - start for _, start, stop in pieces)


def _unused(folder: Path, content: Any) -> Path:
    """Files never change, so the redo of a damaged one gets a new name."""
    paths = (folder / f"{digest([content, redo])}.npz" for redo in itertools.count())
    return next(path for path in paths if not path.exists())
