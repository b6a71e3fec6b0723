"""Shows a run as one progress bar, with the jobs' failures above it as they happen."""

import sys
import time

from tqdm import tqdm

from robustsweep.report.labels import counted
from robustsweep.sweep.store.events import EventReader
from robustsweep.sweep.store.paths import Store, read_json

_SECONDS_BETWEEN_DRAWS = 10
_MOST_FAILURES = 3  # One mistake often fails every job.

tqdm.monitor_interval = 0  # Its thread would be forked along with each job.


class Progress:
    """Each job counts by its expected time, so that the time left does not follow the quickest scheme."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.jobs = {name: job for name, job in read_json(store.plan)["jobs"].items() if job["due"]}
        self.explained: set[str] = set()  # the failed jobs whose cause is known
        self._events = EventReader(store)
        self._shares: dict[str, float] = {}
        self._shown: set[str] = set()
        self._drawn_at = time.monotonic()
        trials = sum(job["trials"] for job in self.jobs.values())
        self._bar = tqdm(
            desc=counted(trials, "trial") if trials else "Report",
            total=sum(job["seconds"] for job in self.jobs.values()),
            bar_format="{desc} {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left",
            mininterval=float("inf"),
            smoothing=0,
            disable=not self.jobs,
        )

    def update(self) -> None:
        for event in self._events.new():
            if event.kind == "progress" and event.subject in self.jobs:
                self._shares[event.subject] = event.share
            elif event.kind in ("job_failed", "scheme_stopped"):
                self.explained.add(event.subject)
                self.show_failure(event.text, event.subject if event.kind == "scheme_stopped" else None)
        if self.jobs:
            done = sum(job["seconds"] * self._shares.get(name, 0) for name, job in self.jobs.items())
            # A log file or a notebook keeps each state of the bar, so it gets few.
            has_moved = int(10 * done / self._bar.total) > int(10 * self._bar.n / self._bar.total)
            self._bar.n = done
            if has_moved or sys.stderr.isatty() or time.monotonic() > self._drawn_at + _SECONDS_BETWEEN_DRAWS:
                self._drawn_at = time.monotonic()
                self._bar.refresh()

    def show_failure(self, text: str, key: str | None = None) -> None:
        """Once for each `key`, which by default is the text."""
        if text and (key or text) not in self._shown and (key or len(self._shown) < _MOST_FAILURES):
            self._shown.add(key or text)
            self._bar.write(f"robustsweep: {text}", sys.stderr)

    def mention_printed_output(self) -> None:
        logs = (self.store.log(job) for job in self.jobs)
        if printed := next((log for log in logs if log.exists() and log.stat().st_size), None):
            print(f"Some jobs printed messages or warnings. The first is in {printed}")

    def close(self) -> None:
        self.update()
        self._bar.close()
