"""`robustsweep run --watch`: runs again after each edit, in a process that has its libraries loaded."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.files import stamp
from robustsweep.sweep.fingerprint.snapshot import loaded_libraries_changed
from robustsweep.sweep.plan.watched_files import WatchedFiles

_POLL_SECONDS = 0.05
_LOG_SECONDS = 0.2  # for `tee` to write a line


def watch(run_once: Callable[[], int], configs: list[Path]) -> NoReturn:
    """Run again after each edit.

    Only child processes import the user's modules, so each run reads them anew.
    """
    while True:
        started = time.time_ns()
        try:
            has_failed = bool(run_once())
        except (UserError, OSError) as error:
            has_failed = True
            print(f"robustsweep: {error}", file=sys.stderr)
        files = WatchedFiles(configs, has_failed=has_failed)
        stamps = {path: stamp(path) for path in files.all}
        if not any(found and found[-1] >= started for found in map(stamps.get, files.edited_by_hand)):
            print("\nWatching for edits. Ctrl-C ends this.", flush=True)
            if files.others:  # One of them may be a log of this very output.
                time.sleep(_LOG_SECONDS)
            changed = _wait_for_change(stamps | {path: stamp(path) for path in files.others})
            print(f"\n{os.path.relpath(changed)} changed.", flush=True)
        if loaded_libraries_changed():
            os.execv(sys.executable, sys.orig_argv)


def _wait_for_change(stamps: dict[Path, list[int] | None]) -> Path:
    while True:
        began = time.monotonic()
        for path, was in stamps.items():
            if (now := stamp(path)) != was:
                while now != (now := _stamp_soon(path)):  # An editor may save in several steps.
                    continue
                return path
        time.sleep(max(_POLL_SECONDS, 20 * (time.monotonic() - began)))


def _stamp_soon(path: Path) -> list[int] | None:
    time.sleep(_POLL_SECONDS / 2)
    return stamp(path)
