"""The `generate` job, which writes a block of data sets."""

import itertools
import json
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.array_checks import as_numbers
from robustsweep.core.errors import UserError
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.data_sets import DataSets
from robustsweep.sweep.jobs.trial_process import Watch, watched
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.events import JobProgress
from robustsweep.sweep.store.job_specs import GenerateSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.sweep.store.seeds import Trial, trials_of

StorableTruth = dict[str, Any] | None  # None if it holds more than numbers


class _Draws:
    """Draws a job's data sets in the trial process."""

    def __init__(self, store: Store, spec: GenerateSpec) -> None:
        self.with_samples = spec.with_samples
        self.data_sets = DataSets(store, spec)
        for recipe in spec.cells.values():  # so that imports count against no trial's timeout
            model = self.data_sets.model(recipe.model)
            if recipe.attack and self.with_samples:
                model.data.attacks[recipe.attack].load()

    def __call__(self, trial: Trial) -> tuple[StorableTruth, list[Any]]:
        if self.with_samples:
            data = self.data_sets.get(*trial)
            truth, arrays = data.truth, [data.clean, *data.arrays]
        else:
            with self.data_sets.blaming(*trial):
                truth, arrays = self.data_sets.sampler(trial[0]).truth(trial[1]), []
        parts = {name: as_numbers(value) for name, value in truth._asdict().items()}
        return None if any(part is None for part in parts.values()) else parts, arrays


def run(settings: RunSettings, spec: GenerateSpec) -> None:
    watched(settings, spec, partial(_generate, spec))


def _generate(spec: GenerateSpec, watch: Watch) -> None:
    store, trials = watch.settings.store, trials_of(spec.pieces)
    progress = JobProgress(store, spec.job, len(trials))
    with archive.writing(Path(spec.output)) as writer:
        with closing(watch.supervisor(partial(_Draws, store, spec))) as supervisor:
            drawn = supervisor.run(trials)
            for cell, start, stop in spec.pieces:
                truths = []
                for seed, result in enumerate(itertools.islice(drawn, stop - start), start):
                    if isinstance(result, Stopped):
                        raise UserError(
                            f"cannot draw {DataSets(store, spec).place(cell, seed)}: it {result.message}"
                        )
                    truths.append(result[0])
                    progress.step()
                    for name, array in zip(["clean", *spec.cells[cell].arrays], result[1], strict=False):
                        writer.add(f"{cell}/{seed}/{name}", array)
                _write_truths(writer, f"{cell}/truth{start}", truths)
        writer.header |= {
            "pieces": spec.pieces,
            "samples": spec.with_samples,
            "dependencies": watch.dependencies().as_json(),
        }


def _write_truths(writer: archive.Writer, folder: str, truths: list[Any]) -> None:
    """Write the truths stacked over seeds. Those that cannot be stacked are drawn again by each job."""
    if any(truth is None for truth in truths):
        return
    forms = {tuple((name, part.shape, part.dtype) for name, part in truth.items()) for truth in truths}
    if len(forms) == 1:
        writer.file.writestr(folder, json.dumps(list(truths[0])))
        for name in truths[0]:
            writer.add(f"{folder}/{name}", np.stack([truth[name] for truth in truths]))


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
