"""Has Linux report each path that a process, or any child of it, opens or looks at.

Python cannot see what netCDF, Parquet, SQLite or R open. The trial process therefore installs a seccomp
filter that holds each such system call until its parent has noted the path; see seccomp_unotify(2). The
filter forbids nothing, and needs no privilege. It needs Linux 5.5, on x86-64 or ARM64.
"""

import ctypes
import os
import platform
import re
import select
import stat
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

Action = Literal["read", "write", "list", "look", "execute"]


class _Call(NamedTuple):
    """The positions of a system call's arguments. A call with `flags` is one that opens a file."""

    on_x86: int
    on_arm: int | None
    action: Action
    path: int
    folder: int | None = None
    flags: int | None = None


_CALLS = {
    "open": _Call(2, None, "read", 0, flags=1),
    "openat": _Call(257, 56, "read", 1, 0, flags=2),
    "openat2": _Call(437, 437, "read", 1, 0),
    "creat": _Call(85, None, "write", 0),
    "rename": _Call(82, None, "write", 1),
    "renameat": _Call(264, 38, "write", 3, 2),
    "renameat2": _Call(316, 276, "write", 3, 2),
    "mkdir": _Call(83, None, "write", 0),
    "mkdirat": _Call(258, 34, "write", 1, 0),
    "stat": _Call(4, None, "look", 0),
    "lstat": _Call(6, None, "look", 0),
    "newfstatat": _Call(262, 79, "look", 1, 0),
    "statx": _Call(332, 291, "look", 1, 0),
    "access": _Call(21, None, "look", 0),
    "faccessat": _Call(269, 48, "look", 1, 0),
    "faccessat2": _Call(439, 439, "look", 1, 0),
    "execve": _Call(59, 221, "execute", 0),
}
# Each processor's code in the kernel's audit system, and its number for the call `seccomp`.
_PROCESSORS = {"x86_64": (0xC000003E, 317), "aarch64": (0xC00000B7, 277)}

# From linux/seccomp.h, linux/bpf_common.h and linux/prctl.h.
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_NO_NEW_PRIVILEGES, _SET_FILTER = 38, 1
_SPEC_ALLOW, _NEW_LISTENER, _WAIT_KILLABLE = 4, 8, 32
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
_WORKING_FOLDER = -100


class NeedsPrivileges(Exception):
    """A trial starts a setuid program, such as Singularity, which cannot run under the filter."""


def _numbered_calls() -> dict[int, _Call]:
    numbered = {
        (call.on_x86 if platform.machine() == "x86_64" else call.on_arm): call for call in _CALLS.values()
    }
    return {number: call for number, call in numbered.items() if number is not None}


def install_filter() -> int | None:
    """Filter this thread, and all that it starts. Returns the listener, or None if the system has none."""
    if sys.platform != "linux" or platform.machine() not in _PROCESSORS or ctypes.sizeof(ctypes.c_void_p) < 8:
        return None
    if [int(part) for part in re.findall(r"\d+", platform.release())[:2]] < [5, 5]:
        return None
    (processor, seccomp), numbers = _PROCESSORS[platform.machine()], list(_numbered_calls())
    instructions = [
        (_LOAD, 0, 0, 4),
        (_JUMP_IF_EQUAL, 0, len(numbers) + 1, processor),
        (_LOAD, 0, 0, 0),
        *((_JUMP_IF_EQUAL, len(numbers) - place, 0, number) for place, number in enumerate(numbers)),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    libc.prctl(*map(ctypes.c_ulong, (_NO_NEW_PRIVILEGES, 1, 0, 0, 0)))
    for newer_flag in (_WAIT_KILLABLE, 0):  # Linux 5.19 added it, so that fewer calls are interrupted.
        arguments = map(ctypes.c_long, (seccomp, _SET_FILTER, _SPEC_ALLOW | _NEW_LISTENER | newer_flag))
        if (listener := libc.syscall(*arguments, program)) >= 0:
            return listener
    return None


def action_of_open(flags: int) -> Action:
    """Name what an `open` does. SQLite and HDF5 open for writing even to read, so that counts as reading."""
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        return "write"
    return "list" if flags & getattr(os, "O_DIRECTORY", 0) else "read"


class Listener:
    """The parent's end of the filter."""

    def __init__(self, descriptor: int, note: Callable[[Action, str | None, int], None]) -> None:
        """Pass each action to `note`, with the path, or None if that cannot be read, and the thread's id."""
        self._descriptor, self._note, self._calls = descriptor, note, _numbered_calls()
        self._waiting = select.poll()
        self._waiting.register(descriptor, select.POLLIN)
        self._programs: dict[int, psutil.Process] = {}

    def fileno(self) -> int:
        return self._descriptor

    def serve(self) -> None:
        """Note the call that is waiting, if there is one, and let it go on."""
        import fcntl  # Windows has none

        if not any(events & select.POLLIN for _, events in self._waiting.poll(0)):
            return
        notification = bytearray(_NOTIFICATION.size)
        with suppress(FileNotFoundError, InterruptedError):  # The caller got a signal, or has died.
            fcntl.ioctl(self._descriptor, _RECEIVE, notification)
            identifier, thread, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
            self._report(self._calls[number], thread, arguments)
            fcntl.ioctl(self._descriptor, _SEND, _RESPONSE.pack(identifier, 0, 0, _CONTINUE))

    def _report(self, call: _Call, thread: int, arguments: list[int]) -> None:
        action = call.action if call.flags is None else action_of_open(arguments[call.flags])
        folder = _WORKING_FOLDER if call.folder is None else ctypes.c_int(arguments[call.folder]).value
        try:
            path = _path_at(thread, arguments[call.path], folder)
        except PermissionError:  # The system forbids looking into other processes.
            self._note(action, None, thread)
            return
        except (OSError, OverflowError):  # The call itself is about to fail.
            return
        if action == "execute":
            self._started(path, thread)
        if path:
            self._note(action, path, thread)

    def _started(self, path: str, thread: int) -> None:
        with suppress(OSError, psutil.Error):
            if Path(path).stat().st_mode & (stat.S_ISUID | stat.S_ISGID):
                raise NeedsPrivileges(path)
            self._programs[thread] = psutil.Process(thread)
        if len(self._programs) > 1000:
            self._programs = {pid: each for pid, each in self._programs.items() if each.is_running()}

    def close(self) -> None:
        """Stop listening, and end any detached programs, since they could open no further file."""
        for program in self._programs.values():
            with suppress(psutil.Error):
                program.kill()
        os.close(self._descriptor)


def _path_at(thread: int, address: int, folder: int) -> str:
    """Read a call's path from the caller's memory. It is empty for a call on a file that is open already."""
    memory = os.open(f"/proc/{thread}/mem", os.O_RDONLY)
    try:
        path = os.fsdecode(os.pread(memory, 4096, address).partition(b"\0")[0])
    finally:
        os.close(memory)
    if not path or path.startswith("/"):
        return path
    start = "cwd" if folder == _WORKING_FOLDER else f"fd/{folder}"
    return f"{Path(f'/proc/{thread}/{start}').readlink()}/{path}"
