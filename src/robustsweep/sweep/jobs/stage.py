"""What the `judge` and `plot` jobs share: they may run the user's code, which may read files."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.jobs.trial_process import Watch, watched
from robustsweep.sweep.processes.supervise import Stopped
from robustsweep.sweep.store.job_specs import StageSpec
from robustsweep.sweep.store.receipts import publishing
from robustsweep.sweep.store.saved_plan import RunSettings

_NO_TIMEOUT = 1e6


def publish(settings: RunSettings, spec: StageSpec, write: Callable[[Path], None]) -> None:
    """Have `write` fill a folder, whose files then become the stage's. It must be picklable."""

    def attempt(watch: Watch) -> None:
        with publishing(settings.store, spec) as (out, receipt):
            if spec.code.is_builtin:
                write(out)
                receipt.dependencies = Dependencies(run=settings.run)
                return
            with closing(watch.supervisor(partial(_itself, write), _NO_TIMEOUT)) as supervisor:
                (answer,) = supervisor.run([out])
            if isinstance(answer, Stopped):
                raise UserError(f"a claim or a figure {answer.message}")
            receipt.dependencies = watch.dependencies()

    watched(settings, spec, attempt)


def _itself(work: Any) -> Any:
    return work
