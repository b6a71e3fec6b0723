"""What a run's jobs tell the terminal, through a file that works from a cluster's nodes too.

No result depends on it, so a line that a network file system garbles is passed over.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from robustsweep.sweep.store.paths import Store

_SECONDS_BETWEEN_SHARES = 0.5


class Event(NamedTuple):
    """A piece of news from a run.

    `planned` starts a round, and says why it adds trials. `progress` has the share of its job that is done.
    `trial_failed` has a job's first traceback. `scheme_stopped` and `job_failed` have a message.
    """

    kind: Literal["planned", "progress", "trial_failed", "scheme_stopped", "job_failed"]
    subject: str  # a job's name, or a scheme's key
    share: float = 0.0
    text: str = ""


def announce(store: Store, event: Event) -> None:
    with suppress(OSError), store.events.open("ab", buffering=0) as file:
        file.write(json.dumps(event).encode() + b"\n")


class JobProgress:
    """Counts a job's steps, and now and then announces how far it is."""

    def __init__(self, store: Store, job: str, steps: int) -> None:
        self._store, self._job, self._steps = store, job, steps
        self._done, self._announced_at = 0, time.monotonic()

    def step(self) -> None:
        self._done += 1
        if time.monotonic() > self._announced_at + _SECONDS_BETWEEN_SHARES and self._done < self._steps:
            self._announced_at = time.monotonic()
            announce(self._store, Event("progress", self._job, self._done / self._steps))


class EventReader:
    def __init__(self, store: Store) -> None:
        self._path, self._position = store.events, 0

    def new(self) -> Iterator[Event]:
        """Return the events announced since the last call."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._position)
            whole = file.read().rpartition(b"\n")[0]
            self._position += len(whole)
            for line in whole.splitlines():
                with suppress(ValueError, TypeError):
                    yield Event(*json.loads(line))
