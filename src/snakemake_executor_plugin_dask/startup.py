"""Notices queue workers that die before they connect, which the scheduler never hears of.

Each worker's script writes a file when it starts and another when it ends. That works on any queue, but not
for a job that is removed before its script runs, so Slurm is also asked which jobs it still holds.
"""

import shlex
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

SQUEUE_SECONDS = 10
MAX_PAUSE_SECONDS = 60


class StartupWatch:
    """Finds the workers that have started, and have not connected within `patience` seconds."""

    def __init__(self, kind: str, folder: Path, patience: float) -> None:
        self.kind = kind
        self.folder = folder
        self.patience = patience
        self.started: dict[str, float] = {}
        self.last_query = time.monotonic()
        self.pause = 0.0
        self.paused_until = 0.0

    def prologue(self, name: str) -> list[str]:
        """Return the first lines of a worker's script."""
        started, ended = (shlex.quote(str(self.folder / f"{name}.{event}")) for event in ("started", "ended"))
        return [f"touch {started}", f"trap {shlex.quote(f'touch {ended} 2>/dev/null')} EXIT"]

    def dead(self, awaited: Mapping[str, str]) -> set[str]:
        """Return the dead among the workers that have yet to connect, given their queue jobs' ids by name."""
        if not awaited:
            return set()
        now = time.monotonic()
        events = {path.name for path in self.folder.iterdir()}
        dead = self._gone_from_slurm(awaited)
        for name in awaited:
            overdue = f"{name}.started" in events and now - self.started.setdefault(name, now) > self.patience
            if overdue or f"{name}.ended" in events:
                dead.add(name)
        if dead:
            # A broken environment kills every worker, and must not flood the queue with replacements.
            self.paused_until = now + self.pause
            self.pause = min(max(2 * self.pause, 2), MAX_PAUSE_SECONDS)
        return dead

    def may_submit(self) -> bool:
        return time.monotonic() >= self.paused_until

    def note_arrival(self) -> None:
        self.pause = self.paused_until = 0.0

    def _gone_from_slurm(self, awaited: Mapping[str, str]) -> set[str]:
        if self.kind != "slurm" or time.monotonic() - self.last_query < SQUEUE_SECONDS:
            return set()
        # Jobs that have ended are named, rather than inferred from their absence: a job that was sent to
        # another cluster with --clusters is absent too.
        ended = "BOOT_FAIL,CANCELLED,COMPLETED,DEADLINE,FAILED,NODE_FAIL,OUT_OF_MEMORY,PREEMPTED,TIMEOUT"
        command = ["squeue", "--noheader", "--format=%i", f"--states={ended}"]
        try:
            answer = subprocess.run(
                [*command, f"--jobs={','.join(awaited.values())}"], capture_output=True, text=True, timeout=30
            ).stdout.split()
        except (OSError, subprocess.TimeoutExpired):
            answer = []
        self.last_query = time.monotonic()
        return {name for name, job in awaited.items() if job in answer}
