"""The `replay` job: runs some stored trials again, and records whether they give the same results."""

import math
import sys
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.core.scoring import TrialResult
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.trial_process import Watch, watched
from robustsweep.sweep.jobs.trials import TrialRecord, Trials, are_close
from robustsweep.sweep.processes.supervise import MachineFault
from robustsweep.sweep.store.job_specs import ReplaySpec
from robustsweep.sweep.store.replays import write_replay
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.sweep.store.trial_files import TrialFile, stacked


def run(settings: RunSettings, spec: ReplaySpec) -> None:
    watched(settings, spec, partial(_replay, spec))


def _replay(spec: ReplaySpec, watch: Watch) -> None:
    try:
        agreed = _all_agree(spec, watch)
    except MachineFault:
        raise
    except UserError:  # The job that runs these trials in earnest then says what is wrong.
        agreed = False
    write_replay(
        Path(spec.output), spec.batch, spec.batch_jobs, spec.covered, watch.dependencies(), agreed=agreed
    )


def _all_agree(spec: ReplaySpec, watch: Watch) -> bool:
    opened = cache(TrialFile.planned)
    with closing(
        watch.supervisor(partial(Trials, watch.settings, spec), fits=spec.fits_a_trial)
    ) as supervisor:
        answers = supervisor.run([trial for trial, _ in spec.expected])
        for (trial, path), record in zip(spec.expected, map(TrialRecord.of, answers), strict=True):
            if record.is_out_of_memory:
                raise MachineFault(
                    f"a stored trial of {spec.label} {record.result.failure} when it was replayed. "
                    "Run the study where there is more memory."
                )
            if not _agree(opened(path).result(*trial), record.result):
                return False
    return True


def _agree(stored: TrialResult, again: TrialResult) -> bool:
    """Compare all that a cube would hold of the two, except the time and the wording of a failure."""
    if stored.failure or again.failure:
        return bool(stored.failure and again.failure)
    # A file pads with NaN what only its other trials have.
    for name in (stored.values.keys() | again.values.keys()) - {"seconds"}:
        if not are_close(stored.values.get(name, math.nan), again.values.get(name, math.nan)):
            return False
    return all(
        are_close(
            *stacked([stored.arrays.get(name), again.arrays.get(name)], hold_last=name.startswith("trace/"))
        )
        for name in stored.arrays.keys() | again.arrays.keys()
    )


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
