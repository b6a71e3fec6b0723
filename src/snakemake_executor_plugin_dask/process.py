"""Runs a job's command on a dask worker, and ends the command if its task is cancelled or the worker dies."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO

from distributed import Reschedule, Worker, get_worker
from distributed.core import Status

# Runs $1 beside a watcher that kills their process group when standard input closes. The worker holds the
# other end of that pipe, so even a worker that dies by SIGKILL takes its jobs with it.
WITH_WATCHER = """
exec 3<&0 </dev/null
(trap '' TERM; read -r _ <&3; kill -s KILL 0) &
exec /bin/sh -c "$1" 3<&-
"""
POLL_SECONDS = 0.2
# A queue kills a worker and its jobs together. Wait this long before calling a job's death a failure.
SHUTDOWN_GRACE_SECONDS = 1
# Below the 10,000 characters at which dask cuts an exception's text.
SHOWN_BYTES = 8000


class CommandError(Exception):
    """The job's command failed. The text holds the end of its output."""


def run_command(command: str, folder: str, variables: Mapping[str, str]) -> None:
    """Run a job as a dask task. It returns nothing, so that success needs no transfer from the worker."""
    worker = get_worker()
    environment = {**os.environ, **variables}
    # Dask sets this for its own memory accounting. In a job it would slow every large allocation.
    environment.pop("MALLOC_TRIM_THRESHOLD_", None)
    with tempfile.TemporaryFile() as output:
        with subprocess.Popen(
            ["/bin/sh", "-c", WITH_WATCHER, "snakemake-job", command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            while process.returncode is None and _should_continue(worker):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
        if process.returncode == 0:
            return
        if _should_continue(worker):
            time.sleep(SHUTDOWN_GRACE_SECONDS)
        if not _should_continue(worker):
            raise Reschedule
        raise CommandError(f"it ended with status {process.returncode} after printing:\n{_end_of(output)}")


def _should_continue(worker: Worker) -> bool:
    """Say whether the worker is open and the task is still wanted. A dead client's tasks are not."""
    task = worker.state.tasks.get(worker.get_current_task())
    cancelled = task is None or task.state == "cancelled"
    return not cancelled and worker.status not in (Status.closing, Status.closed, Status.failed)


def _end_of(output: IO[bytes]) -> str:
    output.seek(max(0, output.seek(0, os.SEEK_END) - SHOWN_BYTES))
    return output.read().decode(errors="replace").strip()
