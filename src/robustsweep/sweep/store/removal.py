"""Removes chosen trials from a trial file, so that they are due again and the others are not."""

import pickle
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from robustsweep.sweep.jobs.data_sets import Wanted
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.kept_fits import write_fits
from robustsweep.sweep.store.seeds import NO_SEEDS, Seeds


def stored_trials(path: Path, wanted: Mapping[str, Seeds], *, only_failed: bool) -> set[Wanted]:
    """Those of a file's trials that are among the `wanted`."""
    header = archive.read_header(path, verify=True)
    if header is None:
        return set()
    with zipfile.ZipFile(path) as file:
        failures = archive.read_array(file, "failure")
    trials = ((cell, seed) for cell, start, stop in header["pieces"] for seed in range(start, stop))
    return {
        (cell, seed)
        for (cell, seed), failure in zip(trials, failures, strict=True)
        if seed in wanted.get(cell, NO_SEEDS) and (failure >= 0 or not only_failed)
    }


def remove_trials(path: Path, removed: Collection[Wanted]) -> None:
    header = archive.read_header(path)
    assert header is not None
    if len(removed) == sum(stop - start for _, start, stop in header["pieces"]):
        path.unlink()
        return
    with zipfile.ZipFile(path) as file, archive.writing(path) as writer:
        pieces: list[tuple[str, int, int]] = []
        rows: list[int] = []
        shapes, first_row = [], 0
        for number, (cell, start, stop) in enumerate(header["pieces"]):
            arrays = {name: archive.read_array(file, f"{number}/{name}") for name in header["arrays"][number]}
            fits = pickle.loads(file.read(f"{number}/fits")) if header["scheme"]["keep_estimates"] else None
            kept = Seeds((seed, seed + 1) for seed in range(start, stop) if (cell, seed) not in removed)
            for low, high in kept.runs:
                part = slice(low - start, high - start)
                for name, array in arrays.items():
                    writer.add(f"{len(pieces)}/{name}", array[part])
                if fits:
                    write_fits(writer, len(pieces), fits[part])
                pieces.append((cell, low, high))
                shapes.append(header["arrays"][number])
                rows += range(first_row + part.start, first_row + part.stop)
            first_row += stop - start
        for name in ("values", "failure"):
            writer.add(name, archive.read_array(file, name)[rows])
        stopped = [trial for trial in header["stopped"] if tuple(trial) not in removed]
        writer.header |= header | {"pieces": pieces, "arrays": shapes, "stopped": stopped}
