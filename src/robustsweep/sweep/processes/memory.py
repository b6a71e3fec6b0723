"""How much memory this process may use, and whether the kernel has killed one for want of it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def _cgroups(root: Path) -> Iterator[Path]:
    """Return the folders of this process's memory cgroup and of those above it, in cgroup v1 or v2."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "memory" in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (root / "sys/fs/cgroup" / controllers / each for each in (group, *group.parents))


def usable_memory(root: Path = Path("/")) -> int:
    """Return the machine's memory, or less in a container, in a cluster's job, or under `ulimit -v`."""
    limits = [psutil.virtual_memory().total]
    if hasattr(psutil, "RLIMIT_AS") and (address_space := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        limits.append(address_space)
    for folder in _cgroups(root):
        for name in ("memory.max", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):  # "max" means no limit
                limits.append(int((folder / name).read_text()))
    return min(limits)


def out_of_memory_kills() -> int:
    """Count the whole machine's kills. Taking another job's for one's own only costs a retry."""
    with suppress(OSError):
        if found := re.search(r"^oom_kill (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE):
            return int(found[1])
    return 0
