"""The `generate` job, which writes a block of data sets."""

import itertools
import json
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.array_checks import as_numbers
from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.reads import ReadLog, new_read_log
from robustsweep.sweep.jobs.data_sets import DataSets, Wanted, trials_of
from robustsweep.sweep.jobs.trial_process import enter_trial_process, inherited_reads, supervisor_for
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.events import JobProgress
from robustsweep.sweep.store.job_specs import GenerateSpec
from robustsweep.sweep.store.paths import Store

StorableTruth = dict[str, Any] | None  # None if it holds more than numbers


class _Draws:
    """Lives in the trial process."""

    def __init__(self, store: Store, order: GenerateSpec, log: ReadLog) -> None:
        self.watcher = enter_trial_process(store, order, log)
        self.with_samples = order.with_samples
        self.data_sets = DataSets(store, order)
        for recipe in order.cells.values():  # imports count against no trial's timeout
            model = self.data_sets.model(recipe.model)
            if recipe.attack and self.with_samples:
                model.data.attacks[recipe.attack].load()

    def __call__(self, wanted: Wanted) -> tuple[StorableTruth, list[Any]]:
        with self.watcher.trial():
            if self.with_samples:
                data = self.data_sets.get(*wanted)
                truth, arrays = data.truth, [data.clean, *data.arrays]
            else:
                with self.data_sets.blaming(*wanted):
                    truth, arrays = self.data_sets.sampler(wanted[0]).truth(wanted[1]), []
        parts = {name: as_numbers(value) for name, value in truth._asdict().items()}
        return None if any(part is None for part in parts.values()) else parts, arrays


def generate(store: Store, order: GenerateSpec) -> None:
    wanted = trials_of(order)
    progress = JobProgress(store, order.job, len(wanted))

    def draws(items: list[Wanted]) -> Generator[Any, None, None]:
        with closing(supervisor_for(order, partial(_Draws, store, order, log))) as supervisor:
            yield from supervisor.run(items)

    with (
        new_read_log() as log,
        closing(draws(wanted)) as drawn,
        archive.writing(Path(order.output)) as writer,
    ):
        writer.header |= {
            "pieces": order.pieces,
            "cells": {key: vars(recipe) for key, recipe in order.cells.items()},
            "samples": order.with_samples,
        }
        for cell, start, stop in order.pieces:
            truths = []
            for seed, result in enumerate(itertools.islice(drawn, stop - start), start):
                if isinstance(result, Stopped):
                    raise UserError(
                        f"cannot draw {DataSets(store, order).place(cell, seed)}: it {result.message}"
                    )
                truths.append(result[0])
                progress.step()
                for name, array in zip(["clean", *order.cells[cell].arrays], result[1], strict=False):
                    writer.add(f"{cell}/{seed}/{name}", array)
            _write_truths(writer, f"{cell}/truth{start}", truths)
        drawn.close()
        writer.header["reads"] = log.inputs(lambda: list(draws(wanted[-1:]))) | inherited_reads(order)


def _write_truths(writer: archive.Writer, folder: str, truths: list[Any]) -> None:
    """Stacked over seeds. Truths that cannot be stacked are drawn again by each job."""
    if any(truth is None for truth in truths):
        return
    forms = {tuple((name, part.shape, part.dtype) for name, part in truth.items()) for truth in truths}
    if len(forms) == 1:
        writer.file.writestr(folder, json.dumps(list(truths[0])))
        for name in truths[0]:
            writer.add(f"{folder}/{name}", np.stack([truth[name] for truth in truths]))
