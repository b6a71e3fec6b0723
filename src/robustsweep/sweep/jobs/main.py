"""The entry point of every job."""

import sys
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.core.terminal import tolerate_any_encoding
from robustsweep.sweep.fingerprint.frozen import freeze, require_unchanged
from robustsweep.sweep.fingerprint.reads import InputChanged
from robustsweep.sweep.jobs.early_stop import SchemeStopped
from robustsweep.sweep.processes.settings import use_one_thread
from robustsweep.sweep.processes.supervise import MachineFault
from robustsweep.sweep.store.events import Event, announce
from robustsweep.sweep.store.job_specs import BlockSpec, JobSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import restore_sources, saved_spec


def main(results: str, job: str) -> None:
    use_one_thread()
    tolerate_any_encoding()
    store = Store(Path(results))
    try:
        _run(store, saved_spec(store, job))
    except (UserError, OSError, MemoryError) as error:
        cause = str(error)
        if isinstance(error, MachineFault | MemoryError):
            cause = (
                f"this machine could not run a trial, even in a fresh process: {error}\n"
                "That does not count against the scheme, and nothing was stored. On a cluster each retry "
                "asks for more memory, and `--set-resources estimate:mem_mb=8000` sets it. Here, use fewer "
                "cores."
            )
        announce(store, Event("job_failed", job, text="" if isinstance(error, SchemeStopped) else cause))
        sys.exit(f"robustsweep: {job}: {cause}")
    except KeyboardInterrupt:
        sys.exit(130)
    announce(store, Event("progress", job, 1.0))


def _run(store: Store, order: JobSpec) -> None:
    sources = restore_sources(store)
    require_unchanged(order.code, sources)
    freeze(order.code, sources)
    try:
        order.run(store)
    except InputChanged:
        if not isinstance(order, BlockSpec):
            raise
        order.run(store)  # the first trial may have built a library that the others then use


if __name__ == "__main__":
    main(*sys.argv[1:])
