"""Shows each round of a run as one progress bar, with the jobs' failures above it as they happen."""

import sys
import time
from typing import Any

from tqdm import tqdm

from robustsweep.core.terminal import failure
from robustsweep.report.labels import counted
from robustsweep.sweep.store.events import EventReader
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import JobOutline, saved_outline

UNFINISHED = "The run did not finish. Its finished trials are kept, and the next run goes on from them."
_SECONDS_BETWEEN_DRAWS = 10
_MOST_FAILURES = 3  # One mistake often fails every job.

tqdm.monitor_interval = 0  # Its thread would be forked along with each job.


class Progress:
    """A progress bar that weighs each job by its expected time, so that quick ones do not mislead it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.explained: set[str] = set()  # the failed jobs whose cause is known
        self._events = EventReader(store)
        self._shares: dict[str, float] = {}
        self._shown: set[str] = set()
        self._jobs: dict[str, JobOutline] = {}
        self._round, self._drawn_at = 0, time.monotonic()
        self._bar: Any = None

    def _start_round(self, news: str) -> None:
        if news:
            self.close()
            print(news, file=sys.stderr)
        outline = saved_outline(self.store)
        if outline.round == self._round:
            return
        self.close()
        self._round, self._jobs = outline.round, {name: job for name, job in outline.jobs.items() if job.due}
        trials = sum(job.trials for job in self._jobs.values())
        if any(name.startswith("replay/") for name in self._jobs):
            title = f"Replaying {trials:,} of the stored trials"
        else:
            title = counted(trials, "trial") if trials else "Report" if outline.is_last else "Searches"
        self._bar = tqdm(
            desc=title,
            total=sum(job.seconds for job in self._jobs.values()),
            bar_format="{desc} {percentage:3.0f}%|{bar:30}| {elapsed}, {remaining} left",
            mininterval=float("inf"),
            smoothing=0,
            disable=not self._jobs,
        )

    def update(self) -> None:
        for event in self._events.new():
            if event.kind == "planned":
                self._start_round(event.text)
            elif event.kind == "progress":
                self._shares[event.subject] = event.share
            elif event.kind in ("job_failed", "scheme_stopped"):
                self.explained.add(event.subject)
                self._show_failure(event.text, event.subject if event.kind == "scheme_stopped" else None)
        self._advance()

    def _advance(self) -> None:
        if self._jobs:
            done = sum(job.seconds * self._shares.get(name, 0) for name, job in self._jobs.items())
            # A log file or a notebook keeps each state of the bar, so it gets few.
            has_moved = int(10 * done / self._bar.total) > int(10 * self._bar.n / self._bar.total)
            self._bar.n = done
            if has_moved or sys.stderr.isatty() or time.monotonic() > self._drawn_at + _SECONDS_BETWEEN_DRAWS:
                self._drawn_at = time.monotonic()
                self._bar.refresh()

    def explain(self, failed: list[str]) -> None:
        """Show the end of the log of each failed job that has not said why."""
        self.update()
        for job in (job for job in failed if job not in self.explained):
            log = self.store.log(job)
            self._show_failure(f"{job} failed. From {log}:\n{log.read_text(errors='replace')[-3000:]}")

    def _show_failure(self, text: str, key: str | None = None) -> None:
        """Show a failure once for each `key`, which by default is its text."""
        if text and (key or text) not in self._shown and (key or len(self._shown) < _MOST_FAILURES):
            self._shown.add(key or text)
            tqdm.write(failure(text), sys.stderr)

    def mention_printed_output(self) -> None:
        logs = (self.store.log(job) for job in self._jobs)
        if printed := next((log for log in logs if log.exists() and log.stat().st_size), None):
            print(f"Some jobs printed messages or warnings. The first is in {printed}")

    def close(self) -> None:
        self._advance()
        if self._bar is not None:
            self._bar.close()
