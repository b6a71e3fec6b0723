"""The entry point of every job: `python -m robustsweep.sweep.job RESULTS JOB` carries out its saved order."""

import sys
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.core.terminal import tolerate_any_encoding
from robustsweep.sweep.early_stop import SchemeStopped
from robustsweep.sweep.events import Event, announce
from robustsweep.sweep.fingerprint.frozen import freeze, require_unchanged
from robustsweep.sweep.fingerprint.reads import InputChanged
from robustsweep.sweep.orders import BlockOrder, Order
from robustsweep.sweep.process_settings import use_one_thread
from robustsweep.sweep.saved_plan import restore_sources, saved_order
from robustsweep.sweep.store import Store
from robustsweep.sweep.supervise import MachineFault


def main(results: str, job: str) -> None:
    use_one_thread()
    tolerate_any_encoding()
    store = Store(Path(results))
    try:
        _carry_out(store, saved_order(store, job))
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


def _carry_out(store: Store, order: Order) -> None:
    sources = restore_sources(store)
    require_unchanged(order.code, sources)
    freeze(order.code, sources)
    try:
        order.carry_out(store)
    except InputChanged:
        if not isinstance(order, BlockOrder):
            raise
        order.carry_out(store)  # the first trial may have built a library that the others then use


if __name__ == "__main__":
    main(*sys.argv[1:])
