"""The `aggregate` job of a study whose trials were run elsewhere: its cube, from its table."""

from robustsweep.cube.schema import CUBE_FILE
from robustsweep.sweep.jobs.trial_process import inherited_dependencies
from robustsweep.sweep.store.job_specs import OutsideSpec
from robustsweep.sweep.store.receipts import publishing
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.sweep.study.outside import read_cube


def run(settings: RunSettings, spec: OutsideSpec) -> None:
    with publishing(settings.store, spec) as (out, receipt):
        cube = spec.cube or read_cube(spec.folder, spec.config)
        # This refuses a file that has been edited since the plan, and so must follow the reading.
        receipt.dependencies = inherited_dependencies(settings, spec)
        cube.write(out / CUBE_FILE, spec.files)
        receipt.facts["schemes"] = [
            {
                "label": scheme.label,
                "key": None,  # of its stored trials
                "trials": trials,
                "failed": failed,
                "message": message,
                "capped": 0,
                "out_of_memory": 0,
                "finished_in_search": False,
            }
            for scheme, trials, failed, message in cube.counts()
        ]
