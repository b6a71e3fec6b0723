"""One view of the files, variables and libraries that results depend on. Each is looked at once."""

import os
import sys
import time
import uuid
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import robustsweep
from robustsweep.core.origins import is_installed
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.dependencies import ON_DISK, Dependencies, Dependency, Digests, in_words
from robustsweep.sweep.fingerprint.digests import digest, digest_bytes
from robustsweep.sweep.fingerprint.files import (
    file_digest,
    listing_digest,
    size_and_time_digest,
    stamp,
    tree_stamps,
)
from robustsweep.sweep.fingerprint.frozen import changed_during_run
from robustsweep.sweep.fingerprint.own_files import OwnFiles
from robustsweep.sweep.fingerprint.sources import Sources, locations

_PACKAGE = Path(robustsweep.__file__).parent
# Every trial rests on these. Python imports `sitecustomize` at its start, and it can alter any library.
_ALWAYS_USED = ("numpy", "scipy", "sitecustomize", "usercustomize")
_TRIAL_FOLDERS = ("core", "models", "search", "fitting", "datafile")
# The shell keeps the first four for itself, and robustsweep sets the others for every job.
_UNCOUNTED_VARIABLES = ("_", "PWD", "OLDPWD", "SHLVL", "HDF5_USE_FILE_LOCKING")
_UNCOUNTED_ENDINGS = ("OMP_NUM_THREADS", "BLAS_NUM_THREADS", "MKL_NUM_THREADS", "_MAXIMUM_THREADS")
_SOURCES = (".py", ".html", ".css")
_LARGE_BYTES = 1_000_000
_IMPORTED_AT = time.time_ns()  # A fork has its parent's modules, as they were at about this time.


class Changes(NamedTuple):
    inputs: list[Dependency]
    context: list[Dependency]


def environment_digests() -> dict[str, str]:
    return {
        name: digest([name, value])
        for name, value in os.environ.items()
        if not (name in _UNCOUNTED_VARIABLES or name.endswith(_UNCOUNTED_ENDINGS))
        if not name.startswith("ROBUSTSWEEP_")
    }


def loaded_libraries_changed() -> bool:
    """Say whether robustsweep, or a library that this process has imported, has changed on disk since."""
    specs = (getattr(module, "__spec__", None) for name, module in [*sys.modules.items()] if "." not in name)
    folders = [
        place for spec in filter(None, specs) for place in locations(spec) if is_installed(Path(place))
    ]
    return any(changed_at > _IMPORTED_AT for *_, changed_at in tree_stamps({*folders, str(_PACKAGE)}))


def usual_context(code: Code) -> list[Dependency]:
    """List what trials of this code rest on, before any of them is watched."""
    return [
        Dependency("python"),
        *(Dependency("robustsweep", folder) for folder in _TRIAL_FOLDERS),
        *(Dependency("library", name) for name in (*_ALWAYS_USED, *code.libraries)),
    ]


class Snapshot:
    def __init__(
        self,
        journal: Path,
        *,
        run: str | None = None,
        environment: Mapping[str, str] | None = None,
        began: int | None = None,
        folder: Path = Path(),
    ) -> None:
        """
        Args:
            journal: Where trials note the files that they write.
            environment: The digests of the variables; by default this process's. A job takes the planner's,
                since a cluster's node has variables of its own, which no later plan could compare.
            began: When the job that is to be recorded began, in nanoseconds.
            folder: The study folder.
        """
        self.journal, self.folder = journal, folder
        self.run = run or uuid.uuid4().hex
        self.environment = environment_digests() if environment is None else dict(environment)
        self._digests: Digests = {}
        self._began = began

    def renewed(self) -> "Snapshot":
        """Return a view for the same run that looks at the files again."""
        return Snapshot(self.journal, run=self.run, environment=self.environment)

    @cached_property
    def own_files(self) -> OwnFiles:
        return OwnFiles(self.journal)

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.folder)

    def digest(self, dependency: Dependency) -> str | None:
        if dependency not in self._digests:
            self._digests[dependency] = self._take(*dependency)
        return self._digests[dependency]

    def _take(self, kind: str, name: str) -> str | None:
        path = self.folder / name
        match kind:
            case "file":
                return file_digest(path)
            case "listing":
                return listing_digest(path)
            case "presence":
                return stamp(path) and ("folder" if path.is_dir() else "file")  # type: ignore[return-value]
            case "software" | "status":
                return size_and_time_digest(stamp(path))
            case "library":
                return self._library(name)
            case "robustsweep" if name.isidentifier():
                files = [each for each in tree_stamps([str(_PACKAGE / name)]) if each[0].endswith(_SOURCES)]
                return self._mark_if_newer(files, "robustsweep") or _source_digest(files)
            case "python":
                return sys.version
            case "variable":
                return self.environment.get(name)
            case "environment":
                return digest(self.environment)
            case "location":
                return digest(str(self.folder.absolute()))
        return self.run

    def _library(self, name: str) -> str | None:
        spec = self._sources.installed_spec(name)
        if spec is None:
            return None
        # The user's modules have fingerprints, but nothing names those that Python imports at its start.
        is_users = self._sources.is_users(name) and name not in _ALWAYS_USED
        if is_users:
            return "the user's"
        files = tree_stamps(locations(spec))
        return self._mark_if_newer(files, name) or digest(files)

    def _mark_if_newer(self, files: list[tuple[str, int, int, int]], module: str) -> str | None:
        """Return a value that matches no other if the job may have imported an older state of the module."""
        if self._began is None:
            return None
        imported_at = _IMPORTED_AT if module in sys.modules else self._began
        return uuid.uuid4().hex if any(changed_at > imported_at for *_, changed_at in files) else None

    def record(self, inputs: Iterable[Dependency] = (), context: Iterable[Dependency] = ()) -> Dependencies:
        """Return these dependencies as they are now."""
        inputs, context = list(inputs), list(context)
        files = {each.name for each in (*inputs, *context) if each.kind == "file"}
        stamps = {name: found for name in files if (found := stamp(self.folder / name))}
        return Dependencies(
            {each: self.digest(each) for each in inputs},
            {each: self.digest(each) for each in context},
            {name: found for name, found in stamps.items() if found[0] > _LARGE_BYTES},
            self.run,
        )

    def changes(self, recorded: Dependencies) -> Changes:
        """Find what differs now. The context of a result that this very run made or confirmed counts as same.

        A file outside the study folder that is gone is a change of context: the study may have moved along
        with it, or only a cluster's nodes may have it.
        """
        inputs = self._changed(recorded.inputs, recorded.stamps)
        gone = [each for each in inputs if self._is_gone_outside(each)]
        is_of_this_run = recorded.run == self.run
        context = [] if is_of_this_run else gone + self._changed(recorded.context, recorded.stamps)
        return Changes([each for each in inputs if each not in gone], context)

    def carried_over(self, recorded: Dependencies) -> Dependencies:
        """Return the dependencies of a result that holds in the present context."""
        inputs = {
            each: was for each, was in recorded.inputs.items() if not self._is_gone_outside(each) or not was
        }
        context = {each: self.digest(each) for each in recorded.context}
        stamps = {name: was for name, was in recorded.stamps.items() if Dependency("file", name) in inputs}
        return Dependencies(inputs, context, stamps, self.run)

    def require_unchanged(self, recorded: Dependencies) -> None:
        """Refuse to build on a result whose files were edited after the plan had accepted it."""
        files = {each: was for each, was in recorded.inputs.items() if each.kind in ON_DISK}
        changed = self.changes(Dependencies(files, {}, recorded.stamps)).inputs
        if edited := [each for each in changed if not self.own_files.is_written_in(self.run, each.name)]:
            raise changed_during_run(in_words(edited))

    def _changed(self, recorded: Digests, stamps: Mapping[str, list[int]]) -> list[Dependency]:
        return [each for each, was in recorded.items() if not self._is_same(each, was, stamps)]

    def _is_same(self, dependency: Dependency, was: str | None, stamps: Mapping[str, list[int]]) -> bool:
        if dependency.kind != "file":
            return self.digest(dependency) == was
        name = dependency.name
        if name in stamps and stamp(self.folder / name) == stamps[name]:
            return True
        return self.digest(dependency) == was or self.own_files.leads_to(name, was, self.digest(dependency))

    def _is_gone_outside(self, dependency: Dependency) -> bool:
        is_outside = dependency.kind in ON_DISK and Path(dependency.name).is_absolute()
        return is_outside and stamp(dependency.name) is None


def _source_digest(files: list[tuple[str, int, int, int]]) -> str:
    """Digest our source files' contents, so that installing the same release again changes nothing."""
    return digest_bytes(b"\0".join(Path(path).read_bytes() for path, *_ in files))
