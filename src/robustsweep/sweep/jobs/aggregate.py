"""The `aggregate` job: a study's cube from its trial files, and beside it the trials that it added."""

import sys
from pathlib import Path

from robustsweep.cube.added import ROUNDS_FILE, History, write_rounds
from robustsweep.cube.schema import CUBE_FILE, RATE_FIGURE
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.trial_process import inherited_dependencies
from robustsweep.sweep.store.assembly import assemble_cube
from robustsweep.sweep.store.job_specs import AggregateSpec, OutsideSpec
from robustsweep.sweep.store.receipts import publishing
from robustsweep.sweep.store.saved_plan import RunSettings


def run(settings: RunSettings, spec: AggregateSpec | OutsideSpec) -> None:
    for kind in ("png", "pdf"):  # It was fitted to the cube that this job replaces.
        (settings.store.results / spec.folder / f"{RATE_FIGURE}.{kind}").unlink(missing_ok=True)
    if isinstance(spec, OutsideSpec):
        from robustsweep.sweep.jobs import outside  # pydantic is slow to import

        outside.run(settings, spec)
        return
    with publishing(settings.store, spec) as (out, receipt):
        receipt.dependencies = inherited_dependencies(settings, spec)
        receipt.facts["schemes"] = assemble_cube(out, spec, receipt.dependencies.files)
        if spec.history:
            history = History.from_text(spec.history)
            _write_added(out, history, spec)
            receipt.facts["added"] = {
                "rounds": history.rounds,
                "trials": history.trials,
                "work": history.work,
            }


def _write_added(out: Path, history: History, spec: AggregateSpec) -> None:
    # These load xarray, which a study with a fixed grid does without.
    from robustsweep.cube.added_trials import write_added
    from robustsweep.cube.reader import load_dataset
    from robustsweep.sweep.store.added_trials import gather_added

    added = gather_added(history, spec.added_runs, load_dataset(out / CUBE_FILE))
    write_added(out, added)
    write_rounds(out / ROUNDS_FILE, history)


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
