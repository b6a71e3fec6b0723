"""Remembers the states in which trials left the files that they both read and write, such as a cache.

When trials add to their cache, its digest changes, but the earlier trials are not out of date. When anyone
else edits it, they are. So two digests count as one if trials alone led from the first to the second.
"""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path


def note_state(journal: Path, run: str, name: str, found: str | None) -> None:
    with journal.open("ab", buffering=0) as file:
        file.write(json.dumps([run, name, found]).encode() + b"\n")


class OwnFiles:
    def __init__(self, journal: Path) -> None:
        self._states: dict[str, dict[str, set[str | None]]] = defaultdict(lambda: defaultdict(set))
        with suppress(FileNotFoundError):
            for line in journal.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # A network file system may garble an appended line.
                    run, name, found = json.loads(line)
                    self._states[name][run].add(found)

    def is_written_in(self, run: str, name: str) -> bool:
        return run in self._states.get(name, ())

    def leads_to(self, name: str, earlier: str | None, present: str | None) -> bool:
        """Say whether a chain of runs links the two digests. Deleting the file breaks the chain."""
        linked = {earlier}
        for states in self._states.get(name, {}).values():  # in the order of the runs
            if (linked & states) - {None}:
                linked |= states
        return present is not None and present in linked
