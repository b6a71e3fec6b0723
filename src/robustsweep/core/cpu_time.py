"""CPU time that includes child processes, whether they have ended or, like an R session, live on."""

import os
import sys
import time
from contextlib import suppress

import psutil

if sys.platform != "win32":
    import resource


class Stopwatch:
    """Measures CPU time from when it is made, without the time that it takes to look for children."""

    def __init__(self) -> None:
        self._children = _children_seconds()
        self._own = time.process_time()

    def seconds(self) -> float:
        own = time.process_time() - self._own
        return own + max(_children_seconds() - self._children, 0)


def _children_seconds() -> float:
    total = 0.0
    if sys.platform != "win32":
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        total = usage.ru_utime + usage.ru_stime
    for child in psutil.Process().children(recursive=True) if _may_have_children() else ():
        with suppress(psutil.Error, OSError):
            times = child.cpu_times()
            total += times.children_user + times.children_system
            # Linux's clock for that process. psutil counts in steps of 10 ms, which is longer than many fits.
            is_linux = sys.platform == "linux"
            total += time.clock_gettime(~child.pid << 3 | 2) if is_linux else times.user + times.system
    return total


def _may_have_children() -> bool:
    """Say whether this process may have children, a thousand times quicker than listing them."""
    try:
        if hasattr(os, "waitid"):
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True
