"""What a result read while it was computed, each with a digest of what it found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from robustsweep.sweep.fingerprint.digests import digest

Kind = Literal[
    "file",  # its contents
    "listing",  # the names in a folder
    "presence",  # whether a path is a file, a folder or absent
    "status",  # the size and time of a file that was looked at but not opened, as by `make`
    "software",  # the size and time of an installed file, such as one of R's
    "library",  # the files of an installed top-level module
    "robustsweep",  # the source of one of its own folders
    "python",
    "variable",  # of the environment
    "environment",  # all variables at once, as a child process gets them
    "location",  # of the study folder, from which paths outside it may have been built
    "unseen",  # reads that this machine cannot report. They count as changed in every run
]
ON_DISK = ("file", "listing", "presence", "status")


class Dependency(NamedTuple):
    """One thing that trials read.

    A path is named from the study folder if it lies inside, else from the root.
    """

    kind: Kind
    name: str = ""

    def __str__(self) -> str:
        return {
            "variable": f"${self.name}",
            "robustsweep": "robustsweep",
            "python": "Python",
            "environment": "the environment",
            "location": "the study folder's place",
            "unseen": "what this system cannot watch",
        }.get(self.kind, self.name)


Digests = dict[Dependency, str | None]  # None stands for something that was absent
UNSEEN = Dependency("unseen")


@dataclass
class Dependencies:
    """
    Attributes:
        inputs: What the user's code is known to have read. If one changes, the result is computed again.
        context: What may matter or not, such as a library. If one changes, a replay decides.
        stamps: The stamps of large files among them, which spare a plan from reading those again.
        run: The run that made or confirmed the result.
    """

    inputs: Digests = field(default_factory=dict)
    context: Digests = field(default_factory=dict)
    stamps: dict[str, list[int]] = field(default_factory=dict)
    run: str = ""

    @classmethod
    def union(cls, parts: Iterable["Dependencies"]) -> Self:
        """Combine dependencies. The last part gives the run, and wins any other conflict but two.

        Two versions of a library give a value that matches neither. For installed files the first part wins,
        which is the planner's view: a cluster's nodes may differ from it for good.
        """
        merged = cls()
        for part in parts:
            merged.inputs |= part.inputs
            for each, found in part.context.items():
                earlier = merged.context.setdefault(each, found)
                if earlier != found and each.kind != "software":
                    is_library = each.kind in ("library", "robustsweep")
                    merged.context[each] = digest([earlier, found]) if is_library else found
            merged.stamps |= part.stamps
            merged.run = part.run
        return merged

    @property
    def files(self) -> dict[str, str]:
        """Return the digest of each input that is a file."""
        return {each.name: found for each, found in self.inputs.items() if each.kind == "file" and found}

    def as_json(self) -> dict[str, Any]:
        return {
            "inputs": [[*each, found] for each, found in sorted(self.inputs.items())],
            "context": [[*each, found] for each, found in sorted(self.context.items())],
            "stamps": self.stamps,
            "run": self.run,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        inputs, context = (
            {Dependency(kind, name): found for kind, name, found in stored[part]}
            for part in ("inputs", "context")
        )
        return cls(inputs, context, stored["stamps"], stored["run"])


def in_words(dependencies: Iterable[Dependency]) -> str:
    """Name the first few, for a message that goes on with "changed"."""
    names = sorted({str(each) for each in dependencies})
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
