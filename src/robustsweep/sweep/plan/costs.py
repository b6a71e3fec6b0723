"""How long a trial is expected to take. That sizes jobs, and changes no result."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np

from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.store.trial_files import TrialFile
from robustsweep.sweep.store.writing import read_json
from robustsweep.sweep.study.keys import Cell, Scheme, request_of

Timing = tuple[float, float]  # how many numbers a data set holds, and the seconds measured at that size


class Curve:
    """Interpolates timings on a log scale. Beyond the largest, time grows in proportion to the size."""

    def __init__(self, timings: Iterable[Timing]) -> None:
        by_size = defaultdict(list)
        for size, seconds in timings:
            by_size[size].append(seconds)
        self._sizes = sorted(by_size)
        self._seconds = [max(float(np.mean(by_size[size])), 1e-6) for size in self._sizes]
        self.seconds = cache(self._at)

    def __bool__(self) -> bool:
        return bool(self._sizes)

    def _at(self, size: float) -> float:
        if size >= self._sizes[-1]:
            return self._seconds[-1] * size / self._sizes[-1]
        between = float(np.exp(np.interp(np.log(size), np.log(self._sizes), np.log(self._seconds))))
        return between if size >= self._sizes[0] else max(between * size / self._sizes[0], min(between, 1e-3))


def draws_name(cell: Cell) -> str:
    """Name the stored timings of drawing a data set, which cells of one model and attack share."""
    return digest([cell.recipe.model, cell.recipe.attack])


class Costs:
    """The expected times of draws and fits. A time is a guess only where nothing has been measured."""

    def __init__(self, backlog: Backlog) -> None:
        self._backlog, self._store = backlog, backlog.sweep.store
        self.of_trials, self.stored = cache(self._of_trials), cache(self._stored)
        self._draws_name: dict[tuple[str, str | None], str] = {}

    def trial(self, scheme: Scheme, cell: Cell) -> float:
        curve = self.of_trials(scheme.key)
        return curve.seconds(cell.size.numbers) if curve else cell.size.guessed_seconds(scheme.variant.cost)

    def scored_trial(self, scheme: Scheme, cell: Cell) -> float:
        """Include the fits that adapt a search's winner to the sample."""
        return self.trial(scheme, cell) * (1 + cell.search.request.space.polish if cell.search else 1)

    def draw(self, cell: Cell) -> float:
        kind = cell.recipe.model, cell.recipe.attack
        if kind not in self._draws_name:
            self._draws_name[kind] = draws_name(cell)
        curve = self.stored(self._draws_name[kind])
        return curve.seconds(cell.size.numbers) if curve else cell.size.guessed_seconds(0)

    def _of_trials(self, key: str) -> Curve:
        """Take the timings of a scheme's stored trials, even those of other code, or else of a trial run."""
        request, files = request_of(key), self._backlog.schemes[key].index.files
        folders = sorted(self._store.trials.glob(f"{request}-*"), key=lambda path: path.stat().st_mtime)
        while not (curve := Curve(each for file in files for each in file.header.timings)):
            if not folders:
                return self.stored(request)
            files = list(filter(None, map(TrialFile.checked, folders.pop().glob("*.npz"))))
        return curve

    def _stored(self, name: str) -> Curve:
        timings = read_json(self._store.cost(name))
        return Curve(timings if isinstance(timings, list) else ())
