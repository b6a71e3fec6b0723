"""The log of what a job's processes read and write, and the dependencies that follow from it."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.fingerprint.files import file_digest, size_and_time_digest, stamp
from robustsweep.sweep.fingerprint.own_files import note_state
from robustsweep.sweep.fingerprint.places import Places
from robustsweep.sweep.fingerprint.snapshot import Snapshot

# Who reports an access: Python's audit hook, or the kernel for the trial process or for a child of it.
Witness = Literal["python", "process", "child"]
_NEXT_TRIAL = b"[]\n"


class InputChanged(UserError):
    """A file changed after a trial had read it. The job is worth one more try."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(
            f"{', '.join(names)} changed while this job was reading it, so the job wrote nothing. "
            "Run the command again."
        )
        self.names = names


@dataclass(frozen=True)
class LogFiles:
    log: Path
    store: Path
    journal: Path
    run: str


class Recorder:
    """Logs one process's file accesses, each at once, since the trial may then hang or crash."""

    def __init__(self, files: LogFiles) -> None:
        self._files, self._places = files, Places(files.store)
        self._log = os.open(files.log, os.O_WRONLY | os.O_APPEND)
        self._logged: set[tuple[str, ...]] = set()
        self._read: set[str] = set()
        self._written: set[str] = set()

    def close(self) -> None:
        os.close(self._log)

    def next_trial(self) -> None:
        os.write(self._log, _NEXT_TRIAL)

    def dependency(self, dependency: Dependency, *, is_input: bool = False) -> None:
        entry = ("input" if is_input else "context", *dependency)
        if entry not in self._logged:
            self._logged.add(entry)
            self._append(*entry)

    def access(self, action: str, path: str, witness: Witness) -> None:
        """Log an action once. For a file that trials write, the order of all actions matters."""
        if (place := self._places.of(path)) is None:
            return
        entry = (action, place.name, place.kind, witness)
        if action == "write" and place.name not in self._written:
            self._written.add(place.name)
            if place.name in self._read and place.kind == "data":
                note_state(self._files.journal, self._files.run, place.name, file_digest(path))
        elif action in ("read", "look"):
            self._read.add(place.name)
        if entry not in self._logged or place.name in self._written:
            self._logged.add(entry)
            self._append(*entry, stamp(path))

    def _append(self, *entry: Any) -> None:
        os.write(self._log, json.dumps(entry).encode() + b"\n")


@dataclass
class _Use:
    """What a job's trials did with one path."""

    is_software: bool = False
    actions: set[tuple[str, Witness]] = field(default_factory=set)
    stamps: dict[str, list[int] | None] = field(default_factory=dict)  # at the first of each action
    before_writing: set[str] = field(default_factory=set)  # the actions of a trial that had not written it
    last_written_in: int = -1

    def add(self, action: str, witness: Witness, found: list[int] | None, trial: int) -> None:
        self.actions.add((action, witness))
        self.stamps.setdefault(action, found)
        if action == "write":
            self.last_written_in = trial
        elif self.last_written_in < trial:
            self.before_writing.add(action)

    def witnesses(self, action: str) -> set[Witness]:
        """Return who saw the access.

        The kernel alone also sees Python quote a source file, or look for a module.
        """
        found = {witness for each, witness in self.actions if each == action}
        return found - {"process"} if ("skim", "python") in self.actions else found

    def may_be_measured(self, name: str) -> bool:
        """Say whether a look may have been for a file's size or time, and not for a module's source."""
        is_for_python = ("skim", "python") in self.actions or (
            name.endswith(".py") and self.witnesses("look") == {"process"}
        )
        return Path(name).is_file() and not is_for_python


class LoggedUses:
    """Reads a log. `own` names files that trials write without the log showing it, as SQLite does."""

    def __init__(self, log: Path, snapshot: Snapshot, own: set[str]) -> None:
        self._snapshot, self._own = snapshot, own
        self._noted: dict[str, set[Dependency]] = {"input": set(), "context": set()}
        self._uses: dict[str, _Use] = defaultdict(_Use)
        for trial, lines in enumerate(log.read_bytes().split(b"\n" + _NEXT_TRIAL)):
            for action, *details in filter(None, map(json.loads, filter(None, lines.splitlines()))):
                if action in self._noted:
                    self._noted[action].add(Dependency(*details))
                else:
                    name, kind, witness, found = details
                    self._uses[name].is_software = kind == "software"
                    self._uses[name].add(action, witness, found, trial)
        self._written = {name for name, use in self._uses.items() if "write" in use.stamps}
        self._written_folders = {Path(name).parent.as_posix() for name in self._written}

    def dependencies(self) -> Dependencies:
        """Return what the log shows. Raises `InputChanged` if someone edited a file since a trial read it."""
        inputs, context = set(self._noted["input"]), set(self._noted["context"])
        edited, own, statuses = [], [], {}
        for name, use in self._uses.items():
            if self._is_temporary(name):
                continue
            changed = self._has_changed(name, use)
            if use.is_software:
                if use.witnesses("read") and name not in self._written:
                    context.add(Dependency("file" if "python" in use.witnesses("read") else "software", name))
            elif name in self._written or (changed and self._is_own(name)):
                # A file that each trial writes before it reads it is only scratch space.
                if use.witnesses("read") and use.before_writing:
                    own.append(name)
                    (inputs if "read" in use.before_writing else context).add(Dependency("file", name))
                elif use.witnesses("list") and use.stamps.get("write"):  # after a vain `mkdir`
                    context.add(Dependency("listing", name))
            elif found := self._dependency(name, use):
                dependency, is_input = found
                (inputs if is_input else context).add(dependency)
                if is_input and changed:
                    edited.append(name)
                if dependency.kind == "presence" and use.may_be_measured(name):
                    statuses[Dependency("status", name)] = size_and_time_digest(use.stamps["look"])
        if edited:
            raise InputChanged(sorted(edited))
        if any(each.kind in ("file", "listing") and Path(each.name).is_absolute() for each in inputs):
            context.add(Dependency("location"))
        recorded = self._snapshot.record(inputs, context - inputs)
        recorded.context |= statuses
        for name in own:
            left = self._snapshot.digest(Dependency("file", name))
            note_state(self._snapshot.journal, self._snapshot.run, name, left)
        return recorded

    def _dependency(self, name: str, use: _Use) -> tuple[Dependency, bool] | None:
        """Say what a path that no trial wrote stands for, and whether it is an input.

        Libraries look at and list much that does not matter, so that is an input only if Python reports it.
        """
        if use.witnesses("list") or (use.witnesses("read") and Path(name).is_dir()):
            is_busy = name == "." or name in self._written_folders
            return Dependency("listing", name), "python" in use.witnesses("list") and not is_busy
        if use.witnesses("read"):
            return Dependency("file", name), True
        # Resolving a path looks at each folder on the way.
        is_on_the_way = Path(name).is_dir() and (
            use.witnesses("look") == {"process"} or Path.cwd().is_relative_to(Path(name).absolute())
        )
        if use.witnesses("look") and not is_on_the_way:
            return Dependency("presence", name), "python" in use.witnesses("look")
        return None

    def _has_changed(self, name: str, use: _Use) -> bool:
        now = stamp(name)
        if use.witnesses("read") or use.witnesses("list"):
            return any(use.stamps.get(action, now) != now for action in ("read", "list"))
        return (use.stamps.get("look") is None) != (now is None)

    def _is_own(self, name: str) -> bool:
        return name in self._own or self._snapshot.own_files.is_written_in(self._snapshot.run, name)

    def _is_temporary(self, name: str) -> bool:
        """Say whether the trials made the path or a folder above it, and it is gone again."""
        made = (each.as_posix() for each in (Path(name), *Path(name).parents))
        return any(each in self._written and stamp(each) is None for each in made)
