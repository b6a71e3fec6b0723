"""Under `robustsweep run`, stops a scheme that fails wherever it is tried, and stores nothing for it.

A job's first trials have like settings, and a scheme may rightly fail at those. So when they all fail, the
job also tries trials from across the grid, and stops only if those fail too.
"""

from collections.abc import Callable, Iterable, Sequence

from robustsweep.core.errors import UserError
from robustsweep.sweep.store.events import Event, EventReader, announce
from robustsweep.sweep.store.paths import Store

FIRST_TRIALS = 3
PROBES = 7


class SchemeStopped(UserError):
    """It has been announced already."""


def evenly_chosen(count: int) -> list[int]:
    """A position among `count` for each probe, from the first to the last."""
    return [round(probe * (count - 1) / (PROBES - 1)) for probe in range(PROBES)]


def stop_if_hopeless(
    store: Store,
    key: str,
    label: str,
    failures: Sequence[str | None],
    probe: Callable[[], Iterable[str | None]],
) -> None:
    """`failures` are those of a job's first trials. `probe` runs those from across the grid, one by one."""
    if not all(failures):
        return
    if not any((each.kind, each.subject) == ("scheme_stopped", key) for each in EventReader(store).new()):
        if not all(probe()):
            return
        text = (
            f"{label} failed its first {len(failures) + PROBES} trials, from across the grid, so it was "
            f"stopped.\n{failures[0]}\n"
            "If it is meant to fail so often, add --keep-failing to record every trial."
        )
        announce(store, Event("scheme_stopped", key, text=text))
    raise SchemeStopped(f"{label} was stopped, since it failed its first trials.\n{failures[0]}")
