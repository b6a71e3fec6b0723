"""The data sets of a job: read as far as they are stored, and otherwise drawn again."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from typing import Any

import numpy as np

from robustsweep.core.array_checks import read_only
from robustsweep.core.draw import DataSet, LastSample, Sampler
from robustsweep.core.errors import TrialError, describe
from robustsweep.core.model import load_model
from robustsweep.core.truth import Truth
from robustsweep.sweep.store import archive
from robustsweep.sweep.store.job_specs import MOST_SHARING, BlockSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.seeds import Trial, trials_of


def in_running_order(spec: BlockSpec) -> list[Trial]:
    """Order a block's trials so that cells that share their clean samples take turns on each seed."""
    return sorted(
        trials_of(spec.pieces), key=lambda trial: (spec.shares_with.get(trial[0], trial[0]), trial[1])
    )


class DataSets:
    def __init__(self, store: Store, spec: BlockSpec) -> None:
        self.store = store
        self.spec = spec
        self.model = cache(load_model)
        # A job goes through one group of cells, and one file of samples, at a time.
        self.sampler = lru_cache(maxsize=MOST_SHARING)(self._sampler)
        self.truths = lru_cache(maxsize=MOST_SHARING)(self._truths)
        self.open = lru_cache(maxsize=1)(zipfile.ZipFile)
        self.table = lru_cache(maxsize=1)(lambda digest: np.load(store.table(digest)))
        self.group, self.last_sample = "", LastSample()

    def get(self, cell: str, seed: int) -> DataSet:
        if (group := self.spec.shares_with.get(cell, cell)) != self.group:
            self.group, self.last_sample = group, LastSample()
            self.truths.cache_clear()  # One cell's truths can be large enough to fill a file.
        truth, sample = None, None
        for stored in self.spec.stored.get(cell, ()):
            if stored.start <= seed < stored.stop:
                with suppress(*archive.DAMAGE):
                    sample = self._sample(stored.path, cell, seed) if stored.has_samples else None
                with suppress(*archive.DAMAGE):
                    stacks = self.truths(stored.path, cell, stored.start)
                    truth = Truth({name: stack[seed - stored.start] for name, stack in stacks.items()})
                break
        with self.blaming(cell, seed):
            truth = self.sampler(cell).truth(seed) if truth is None else truth
            if sample is not None:
                return DataSet(truth, sample[1:], sample[0])
            return self.sampler(cell).draw(
                seed, truth, self.last_sample if cell in self.spec.shares_with else None
            )

    def place(self, cell: str, seed: int) -> str:
        recipe = self.spec.cells[cell]
        size = ", ".join(f"{name}={recipe.settings[name]}" for name in ("p", "N", "d"))
        return f"the data set {size}, seed={seed}" + (
            f" under the attack {recipe.attack}" if recipe.attack else ""
        )

    @contextmanager
    def blaming(self, cell: str, seed: int) -> Iterator[None]:
        """Fail the job, and not a trial, if a data set cannot be drawn, since that is no scheme's fault."""
        try:
            yield
        except Exception as error:
            raise TrialError(f"cannot draw {self.place(cell, seed)}: {describe(error)}") from None

    def _sampler(self, cell: str) -> Sampler:
        recipe = self.spec.cells[cell]
        table = self.table(recipe.table) if recipe.table else None
        return Sampler(self.model(recipe.model), recipe, table)

    def _truths(self, path: str, cell: str, start: int) -> dict[str, Any]:
        """Read a file's truths. Raises `KeyError` if they were not stored."""
        file, folder = self.open(path), f"{cell}/truth{start}"
        return {name: archive.read_array(file, f"{folder}/{name}") for name in json.loads(file.read(folder))}

    def _sample(self, path: str, cell: str, seed: int) -> tuple[Any, ...]:
        names = ["clean", *self.spec.cells[cell].arrays]
        return tuple(
            read_only(archive.read_array(self.open(path), f"{cell}/{seed}/{name}")) for name in names
        )
