"""The `generate` job, which writes a block of data sets, and the reader of what it wrote."""

import itertools
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.errors import UserError
from robustsweep.handover import read_only
from robustsweep.model import DataSet
from robustsweep.sweep import archive
from robustsweep.sweep.draw import Sampler
from robustsweep.sweep.store import Store
from robustsweep.sweep.supervise import Stopped, supervise


class DataSets:
    """The data sets of a job's order: read as far as they are stored, and otherwise drawn again."""

    def __init__(self, store: Store, order: dict[str, Any]) -> None:
        self.store = store
        self.order = order
        # A job goes through one cell, and so one file, at a time.
        self.sampler = lru_cache(maxsize=1)(self._sampler)
        self.open = lru_cache(maxsize=1)(zipfile.ZipFile)
        self.truths = lru_cache(maxsize=1)(self._truths)

    def wanted(self) -> list[tuple[str, int]]:
        return [(cell, seed) for cell, start, stop in self.order["pieces"] for seed in range(start, stop)]

    def get(self, cell: str, seed: int) -> DataSet:
        truth = None
        for path, start, stop, samples in self.order["stored"].get(cell, ()):
            if start <= seed < stop:
                with suppress(*archive.DAMAGE):
                    parts = (read_only(stack[seed - start]) for stack in self.truths(path, cell, start))
                    truth = self.sampler(cell).source.Truth(*parts)
                    if samples:
                        return self._read(path, cell, seed, truth)
                break
        with self.blaming(cell, seed):
            return self.sampler(cell).draw(seed, truth)

    def place(self, cell: str, seed: int) -> str:
        recipe = self.order["cells"][cell]
        size = ", ".join(f"{name}={recipe['settings'][name]}" for name in ("p", "N", "d"))
        return f"cannot draw the data set {size}, seed={seed} under the attack {recipe['attack']}"

    @contextmanager
    def blaming(self, cell: str, seed: int) -> Iterator[None]:
        """A data set that cannot be drawn is no scheme's fault, so it fails the job and not a trial."""
        try:
            yield
        except Exception as error:
            kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            raise UserError(
                f"{self.place(cell, seed)}: {kind}{error}\n`robustsweep replay` shows the traceback."
            ) from None

    def _sampler(self, cell: str) -> Sampler:
        recipe = self.order["cells"][cell]
        return Sampler(recipe, np.load(self.store.table(recipe["table"])) if recipe["table"] else None)

    def _truths(self, path: str, cell: str, start: int) -> list[Any]:
        fields = self.sampler(cell).source.Truth._fields
        return [archive.read_array(self.open(path), f"{cell}/truth{start}/{name}") for name in fields]

    def _read(self, path: str, cell: str, seed: int, truth: Any) -> DataSet:
        names = ["clean", *self.order["cells"][cell]["arrays"]]
        clean, *arrays = (archive.read_array(self.open(path), f"{cell}/{seed}/{name}") for name in names)
        return DataSet(truth, tuple(map(read_only, arrays)), clean)


def generate(store: Store, order: dict[str, Any]) -> None:
    data_sets = DataSets(store, order)

    def draw(wanted: tuple[str, int]) -> tuple[Any, list[Any]]:
        if order["samples"]:
            data = data_sets.get(*wanted)
            return data.truth, [data.clean, *data.arrays]
        with data_sets.blaming(*wanted):
            return data_sets.sampler(wanted[0]).truth(wanted[1]), []

    # Only samples run an attack, which may be a user's and hang. Truths are too quick to be worth a pipe.
    wanted = data_sets.wanted()
    drawn = supervise(draw, wanted, order["timeout"]) if order["samples"] else (draw(one) for one in wanted)
    with closing(drawn), archive.writing(Path(order["output"])) as writer:
        writer.header |= {key: order[key] for key in ("pieces", "cells", "samples", "code")}
        for cell, start, stop in order["pieces"]:
            truths = []
            for seed, result in enumerate(itertools.islice(drawn, stop - start), start):
                if isinstance(result, Stopped):
                    raise UserError(f"{data_sets.place(cell, seed)}: it {result.message}")
                truths.append(result[0])
                for name, array in zip(["clean", *order["cells"][cell]["arrays"]], result[1], strict=False):
                    writer.add(f"{cell}/{seed}/{name}", array)
            for name, values in zip(truths[0]._fields, zip(*truths, strict=True), strict=True):
                writer.add(f"{cell}/truth{start}/{name}", np.stack(values))
