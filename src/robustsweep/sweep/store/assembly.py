"""Assembles a study's cube from its trial files, one scheme at a time."""

import importlib.metadata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from robustsweep.core.errors import UserError
from robustsweep.core.status import CAPPED, FAILED
from robustsweep.cube.records import FoundAttack
from robustsweep.cube.schema import CUBE_FILE
from robustsweep.cube.searches import found_attack, write_attacks
from robustsweep.cube.writer import CubeWriter, writing_cube
from robustsweep.sweep.store.job_specs import AggregateSpec
from robustsweep.sweep.store.trial_files import TrialFile

_MOST_PLACES = 3  # that a message names


class _Overlap(NamedTuple):
    """The trials of one piece of a trial file that this study takes from it."""

    piece: int
    cell: int
    in_cube: slice  # along its seeds
    in_piece: slice
    in_file: slice


def assemble_cube(out: Path, spec: AggregateSpec, read_files: dict[str, str]) -> list[dict[str, Any]]:
    """Write the cube into the folder `out`, and return each scheme's counts."""
    with writing_cube(out / CUBE_FILE, spec.layout) as cube:
        assembly = _Assembly(cube, spec)
        counts = [assembly.add_scheme(number) for number in range(len(spec.schemes))]
        assembly.finish(out, read_files)
    return counts


class _Assembly:
    def __init__(self, cube: CubeWriter, spec: AggregateSpec) -> None:
        self.cube, self.spec = cube, spec
        self.messages: dict[str, int] = {}
        self.memory_failures: set[int] = set()  # among those messages
        self.versions: dict[str, set[str]] = defaultdict(set)
        self.notes: list[str] = []
        self.found: list[FoundAttack] = []
        errors: dict[str, None] = {}
        metrics: dict[str, None] = {}
        shapes = defaultdict(list)
        for scheme in range(len(spec.schemes)):
            for trials, overlaps in self._files(scheme):
                errors |= dict.fromkeys(trials.header.errors)
                metrics |= dict.fromkeys(trials.header.metrics)
                for overlap in overlaps:
                    for name, shape in trials.header.arrays[overlap.piece].items():
                        shapes[name].append((overlap.cell, shape))
        self.errors, self.metrics = list(errors) or spec.layout.errors, list(metrics)
        cube.declare(self.errors, self.metrics, shapes)

    def _files(self, scheme: int) -> Iterator[tuple[TrialFile, list[_Overlap]]]:
        """Open each of a scheme's files in turn, and find the trials to take from it."""
        by_file, first = defaultdict(list), self.spec.layout.seeds[0]
        for cell, key in enumerate(self.spec.cells):  # Two formulas, or two δ, can give the same key.
            for path, start, stop in self.spec.runs[scheme][cell]:
                by_file[path].append((cell, key, start, stop))
        for path, runs in by_file.items():
            trials = TrialFile.planned(path)
            yield (
                trials,
                [
                    _Overlap(piece, cell, slice(seeds.start - first, seeds.stop - first), in_piece, in_file)
                    for cell, key, start, stop in runs
                    for piece, seeds, in_piece, in_file in trials.locate(key, start, stop)
                ],
            )

    def add_scheme(self, scheme: int) -> dict[str, Any]:
        """Write one scheme's trials. Returns its counts, for the end of the run."""
        slabs: dict[str, Any] = defaultdict(lambda: np.full((len(self.spec.cells), self.cube.seeds), np.nan))
        winners = {}
        for trials, overlaps in self._files(scheme):
            header, (values, failures) = trials.header, trials.table
            for piece, cell, in_cube, in_piece, in_file in overlaps:
                if header.winner:
                    winners[cell] = header.winner
                for column, name in enumerate(header.variables):
                    slabs[name][cell, in_cube] = values[in_file, column]
                slabs["failure"][cell, in_cube] = self._renumbered(failures[in_file], header.messages)
                for name, stack in trials.arrays(piece).items():
                    self.cube.write_array(name, scheme, cell, in_cube, stack[in_piece])
            for message in trials.memory_messages():
                if message in self.messages:
                    self.memory_failures.add(self.messages[message])
            for library, version in header.versions.items():
                self.versions[library].add(version)
        if np.isnan(slabs["status"]).any():
            raise UserError("some trials have gone since this run began. Run the command again.")
        layout = self.spec.layout
        label = layout.schemes[scheme].label
        for name, slab in slabs.items():
            self.cube.write_values(name, scheme, slab)
        for cell, winner in sorted(winners.items(), key=lambda item: (item[1]["epsilon"], item[0])):
            winner = winner | {"metric": winner["metric"] or self.errors[0]}
            errors, failed = slabs[winner["metric"]][cell], slabs["status"][cell] == FAILED
            found = found_attack(layout.searched[cell], label, winner, errors, failed, layout.deltas[cell])
            # A model's floor is that of its first error.
            self.found.append(found if found.metric == self.errors[0] else found._replace(floor=None))
        # A trial that the cube repeats in several cells counts once.
        sources = zip(self.spec.cells, map(repr, self.spec.runs[scheme]), strict=True)
        is_counted = np.zeros((len(self.spec.cells), 1), dtype=bool)
        is_counted[list({source: cell for cell, source in enumerate(sources)}.values())] = True
        has_failed = (slabs["status"] == FAILED) & is_counted
        lacked_memory = np.isin(slabs["failure"], [*self.memory_failures]) & is_counted
        failures = slabs["failure"][
            has_failed & ~lacked_memory if (has_failed & ~lacked_memory).any() else has_failed
        ]
        return {
            "label": label,
            "key": self.spec.schemes[scheme][0],
            "trials": int(is_counted.sum()) * self.cube.seeds,
            "capped": int(((slabs["status"] == CAPPED) & is_counted).sum()),
            "failed": int(has_failed.sum()),
            "out_of_memory": int(lacked_memory.sum()),
            "memory_note": self._note_lack_of_memory(label, lacked_memory) if lacked_memory.any() else None,
            "finished_in_search": any(winner["scheme_ever_finished"] for winner in winners.values()),
            "message": list(self.messages)[np.bincount(failures.astype(int)).argmax()]
            if failures.size
            else None,
        }

    def _note_lack_of_memory(self, label: str, lacked_memory: Any) -> str:
        places = [self.spec.places[cell] for cell in np.flatnonzero(lacked_memory.any(axis=1))]
        more = f"; and {len(places) - _MOST_PLACES} more cells" if len(places) > _MOST_PLACES else ""
        self.notes.append(
            f"{label} ran out of memory in {lacked_memory.sum():,} of {lacked_memory.size:,} trials, at "
            f"{'; '.join(places[:_MOST_PLACES])}{more}. Those cells count neither for nor against a claim."
        )
        return self.notes[-1]

    def _renumbered(self, failures: Any, messages: list[str]) -> Any:
        if not messages:
            return failures
        return [
            -1 if own < 0 else self.messages.setdefault(messages[own], len(self.messages)) for own in failures
        ]

    def finish(self, out: Path, read_files: dict[str, str]) -> None:
        self.cube.finish(
            versions={library: sorted(found) for library, found in self.versions.items()},
            failure_messages=self.messages,
            memory_failures=self.memory_failures,
            warnings=self.notes,
            reads=read_files | _package_versions(self.spec.libraries),
            searches=self.found,
        )
        if self.found:
            write_attacks(out / "attacks.csv", self.found)


def _package_versions(libraries: list[str]) -> dict[str, str]:
    """Find the versions of the outside packages that the user's code names."""
    versions = {}
    for library in sorted(set(libraries) - {"numpy", "scipy"}):
        try:
            versions[library] = importlib.metadata.version(library)
        except (
            importlib.metadata.PackageNotFoundError
        ):  # Its package has another name, which is slow to find.
            packages = importlib.metadata.packages_distributions().get(library, ())
            versions |= {name: importlib.metadata.version(name) for name in packages}
    return versions
