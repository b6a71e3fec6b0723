"""Under `robustsweep run`, stops a scheme that fails wherever it is tried, and stores nothing for it.

A job's first trials have like settings, and a scheme may rightly fail at those. So when they all fail, the
job also tries trials from across the grid, and stops only if those fail too.
"""

from collections.abc import Callable, Iterable, Sequence

from robustsweep.core.errors import UserError
from robustsweep.sweep.store.events import Event, EventReader, announce
from robustsweep.sweep.store.job_specs import PROBES
from robustsweep.sweep.store.paths import Store


class SchemeStopped(UserError):
    """A scheme was stopped, and the terminal has been told why."""


def stop_scheme(store: Store, key: str, text: str) -> SchemeStopped:
    """Tell the terminal, and return the error that ends the job."""
    announce(store, Event("scheme_stopped", key, text=text))
    return SchemeStopped(text)


def stop_if_hopeless(
    store: Store,
    key: str,
    label: str,
    failures: Sequence[str | None],
    probe: Callable[[], Iterable[str | None]],
) -> None:
    """Stop a scheme whose first trials all failed, unless `probe` finds one in the grid that succeeds."""
    if not all(failures):
        return
    if any((each.kind, each.subject) == ("scheme_stopped", key) for each in EventReader(store).new()):
        raise SchemeStopped(f"{label} was stopped, since it failed its first trials.\n{failures[0]}")
    if all(probe()):
        raise stop_scheme(
            store,
            key,
            f"{label} failed its first {len(failures) + PROBES} trials, from across the grid, so it was "
            f"stopped.\n{failures[0]}\n"
            "If it is meant to fail so often, --keep-failing (keep_failing=True) records every trial.",
        )
