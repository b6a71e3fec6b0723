"""Starts a job from its saved plan, as `python -m robustsweep.sweep.jobs.RULE RESULTS JOB` does."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from robustsweep.core.errors import TrialError, UserError
from robustsweep.core.terminal import tolerate_any_encoding
from robustsweep.sweep.fingerprint.frozen import freeze, require_unchanged
from robustsweep.sweep.jobs.early_stop import SchemeStopped
from robustsweep.sweep.processes.supervise import MachineFault
from robustsweep.sweep.store.events import Event, announce
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import RunSettings, saved_job


def main(run: Callable[[RunSettings, Any], None], results: str, job: str, *, cores: int = 1) -> None:
    tolerate_any_encoding()
    store = Store(Path(results))
    try:
        settings, spec = saved_job(store, job)
        sys.path[:] = settings.search_path  # so that each module is the one that the planner found
        require_unchanged(spec.code, settings.sources)
        freeze(spec.code, settings.sources)
        run(replace(settings, cores=cores), spec)
    except (UserError, OSError, MemoryError) as error:
        cause = str(error)
        if isinstance(error, TrialError):
            cause += "\n`robustsweep replay` shows the traceback."
        if isinstance(error, MachineFault | MemoryError):
            cause = f"this machine could not run the job: {error}\nThat counts against no scheme."
        announce(store, Event("job_failed", job, text="" if isinstance(error, SchemeStopped) else cause))
        sys.exit(f"robustsweep: {job}: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)
    announce(store, Event("progress", job, 1.0))
