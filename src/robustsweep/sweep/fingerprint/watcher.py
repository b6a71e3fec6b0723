"""Notes what Python can tell of the trial process: the files, variables and libraries that it uses."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import robustsweep
from robustsweep.core.origins import is_installed, is_users_file
from robustsweep.sweep.fingerprint.access_log import Recorder
from robustsweep.sweep.fingerprint.dependencies import UNSEEN, Dependency
from robustsweep.sweep.fingerprint.system_calls import action_of_open

_QUOTE_SOURCE = ("tokenize", "linecache")  # for a traceback or a warning
_PASS_ON_VARIABLES = ("os", "collections.abc", "_collections_abc", __name__)
_START_CHILDREN = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork")


class Watcher:
    """Records what a process reads. It cannot be turned off, so that process must do only a job's work."""

    def __init__(self, recorder: Recorder, *, has_kernel: bool) -> None:
        """Start watching.

        With `has_kernel`, the kernel reports what compiled code and child processes open.
        """
        self._recorder, self._has_kernel = recorder, has_kernel
        self._state = threading.local()
        self._handlers: dict[str, Callable[..., object]] = {
            "open": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.stat": lambda path: self._access("look", path),
            "os.rename": lambda _, target, *rest: self._access("write", target),
            "os.mkdir": lambda folder, *rest: self._access("write", folder),
            "ctypes.dlopen": self._loaded,
            "sqlite3.connect": lambda *_: self._opens_unseen(),
            **dict.fromkeys(_START_CHILDREN, lambda *_: self._runs_other_code()),
        }
        for name, module in [*sys.modules.items()]:
            if "." not in name and is_installed(Path(getattr(module, "__file__", None) or "")):
                self.find_spec(name)
        sys.meta_path.insert(0, self)
        self._watch_stat()
        self._watch_variables()
        sys.addaudithook(self._hook)

    def _hook(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in self._handlers and not getattr(self._state, "is_busy", False):
            self._state.is_busy = True  # The recorder's own calls do not count.
            try:
                self._handlers[event](*arguments)
            finally:
                self._state.is_busy = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """Note each top-level module that is looked for, and leave it to the other finders."""
        if (
            "." not in name
            and name not in sys.stdlib_module_names
            and name not in ("robustsweep", "__main__")
        ):
            self._recorder.dependency(Dependency("library", name))

    def _watch_stat(self) -> None:
        """Wrap `os.stat`, since asking whether a file exists raises no audit event."""
        stat = os.stat

        def watched_stat(path: Any, **options: Any) -> os.stat_result:
            if options.get("dir_fd") is None:
                self._hook("os.stat", (path,))
            return stat(path, **options)

        os.stat = watched_stat
        for supporting in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if stat in supporting:
                supporting.add(watched_stat)

    def _watch_variables(self) -> None:
        """Record reads of environment variables, which raise no audit event."""
        recorder = self._recorder

        class WatchedEnvironment(os._Environ):
            def __getitem__(self, name: Any) -> Any:
                reader, is_copy = _variable_reader()
                if not (is_copy or reader.is_relative_to(robustsweep.__path__[0])):
                    variable = Dependency("variable", os.fsdecode(name))
                    recorder.dependency(variable, is_input=is_users_file(reader))
                return super().__getitem__(name)

            def __iter__(self) -> Iterator[Any]:
                if not _is_for_an_import():
                    recorder.dependency(Dependency("environment"))
                return super().__iter__()

            def keys(self) -> Any:
                """Note that all variables were listed, as by `dict(os.environ)`, though few will matter."""
                _copied.frame = sys._getframe(1), sys._getframe(1).f_lasti
                return super().keys()

        os.environ.__class__ = WatchedEnvironment
        if os.supports_bytes_environ:
            os.environb.__class__ = WatchedEnvironment

    def _access(self, action: str, path: Any) -> None:
        if isinstance(path, str | bytes | os.PathLike) and "\0" not in (text := os.fsdecode(path)):
            self._recorder.access(action, str(Path(text).absolute()), "python")

    def _opened(self, path: Any, mode: Any, flags: int) -> None:
        if _caller() in _QUOTE_SOURCE:
            self._access("skim", path)
        elif mode is not None or not self._has_kernel:  # `os.open` may mean a path from another folder
            self._access(action_of_open(flags), path)
            if flags & os.O_RDWR:
                self._access("write", path)

    def _listed(self, folder: Any) -> None:
        finds_packages = _caller().startswith("importlib")
        self._access(
            "skim" if finds_packages or _is_for_an_import() else "list", "." if folder is None else folder
        )

    def _loaded(self, library: Any) -> None:
        if library and is_users_file(Path(os.fsdecode(library))) and os.sep in os.fsdecode(library):
            self._access("read", library)
            self._runs_other_code()

    def _runs_other_code(self) -> None:
        self._recorder.dependency(Dependency("environment"))
        self._opens_unseen()

    def _opens_unseen(self) -> None:
        if not self._has_kernel:
            self._recorder.dependency(UNSEEN)


_copied = threading.local()


def _variable_reader() -> tuple[Path, bool]:
    """Find the file whose code reads a variable, and whether it is only copying all of them."""
    frame: FrameType = sys._getframe(1)
    is_copy = False
    while frame.f_back and frame.f_globals.get("__name__") in _PASS_ON_VARIABLES:
        is_copy |= frame.f_code.co_name in ("copy", "__iter__", "__or__", "__ror__")
        frame = frame.f_back
    is_copy |= getattr(_copied, "frame", None) == (frame, frame.f_lasti)
    return Path(frame.f_code.co_filename), is_copy


def _is_for_an_import() -> bool:
    """Say whether Python is finding a module or starting a library, rather than running the user's code."""
    frame: FrameType | None = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        if is_users_file(Path(frame.f_code.co_filename)):
            return False
        frame = frame.f_back
    return frame is not None


def _caller() -> str:
    """Name the module whose call raised the event. It is above this function, the handler and the hook."""
    frame = sys._getframe(2).f_back
    return frame.f_globals.get("__name__", "") if frame else ""
