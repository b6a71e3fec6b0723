"""Applies `general` to a model's samples."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import with_shape
from robustsweep.core.draw import ModelFunction
from robustsweep.core.errors import ModelError
from robustsweep.core.randomness import FIRST_SEARCH_SEED
from robustsweep.core.truth import Truth
from robustsweep.search.general.columns import Columns, as_matrix
from robustsweep.search.general.frame import Frame
from robustsweep.search.general.options import split_options
from robustsweep.search.general.placement import axes_of, place, rows_to_replace

if TYPE_CHECKING:
    from robustsweep.core.draw import Sampler

_TRUTHS, _ROWS_TO_LEARN, _MOST_DRAWS = 3, 6000, 100  # for the columns' kinds: the rows of each truth
_KEPT_FRAMES = 4


class Adversary:
    """Attacks the samples of one cell, with any options. A search tries many on each sample."""

    def __init__(self, sampler: "Sampler") -> None:
        self._sampler, data = sampler, sampler.model.data
        self._limits = ModelFunction("function", data.limits.load()) if data.limits else None
        self._chooses_rows = data.contamination != "huber"
        self._frames: list[tuple[Mapping[str, Array], Frame]] = []

    @cached_property
    def _columns(self) -> Columns:
        """Learn from several truths, since one may make a column positive by chance."""
        sampler, by_truth = self._sampler, []
        draws = min(-(-_ROWS_TO_LEARN // sampler.settings["N"]), _MOST_DRAWS)
        for seed in range(FIRST_SEARCH_SEED, FIRST_SEARCH_SEED + _TRUTHS * draws, draws):
            truth = sampler.truth(seed)
            samples = [
                [array[:_ROWS_TO_LEARN] for array in sampler.clean_sample(truth, own).values()]
                for own in range(seed, seed + draws)
            ]
            by_truth.append(np.vstack(list(map(as_matrix, samples))))
        return Columns(by_truth, [array[0].size for array in samples[0]])

    def frame(self, truth: Truth, sample: Mapping[str, Array]) -> Frame:
        for known, frame in self._frames:
            if known is sample:
                return frame
        # An adversary that cannot see the clean rows cannot aim along their error.
        known_truth = truth._asdict() if self._chooses_rows else {}
        frame = Frame(list(sample.values()), known_truth, self._columns)
        self._frames = [(sample, frame), *self._frames[: _KEPT_FRAMES - 1]]
        return frame

    def attack(
        self,
        given: Mapping[str, Any],
        truth: Truth,
        sample: Mapping[str, Array],
        rng: Generator,
        arrays: Sequence[Array],
        count: int,
    ) -> Any:
        """Answer as an attack does. In Huber's model, `arrays` holds only the rows to replace."""
        options, limits = split_options(given)
        frame = self.frame(truth, sample)
        if not len(frame.varying):
            raise ModelError("the attack general needs a sample in which some column varies.")
        # Streams of their own, so that no option changes the other draws or the shuffle that follows.
        for_axes, for_rows = np.random.default_rng(rng.integers(2**63)).spawn(2)
        axes = axes_of(frame, options, for_axes)
        chosen = rows_to_replace(frame, options, axes, count, for_rows) if self._chooses_rows else None
        rows = as_matrix(arrays) if chosen is None else frame.rows[chosen]
        moved = rows.copy()
        moved[:, frame.varying] = frame.unwhiten(
            place(frame, options, axes, frame.whiten(rows[:, frame.varying]))
        )
        moved = self._columns.nearest_valid(moved, frame.least, frame.deviations)
        parts = np.split(moved, np.cumsum([array[0].size for array in arrays])[:-1], axis=1)
        new = [part.reshape(count, *array.shape[1:]) for part, array in zip(parts, arrays, strict=True)]
        new = self._within_limits(new, truth, list(sample), limits)
        if chosen is not None:
            return chosen, *new
        return new if len(new) > 1 else new[0]

    def _within_limits(
        self, arrays: list[Array], truth: Truth, names: list[str], options: Mapping[str, Any]
    ) -> list[Array]:
        if self._limits is None:
            return arrays
        answer = self._limits(*arrays, **self._sampler.settings | self._sampler.known, **options, truth=truth)
        answer = answer if isinstance(answer, tuple) else (answer,)
        if len(answer) != len(arrays) or any(np.asarray(each).dtype == bool for each in answer[:1]):
            raise ModelError(
                f"{self._limits.title} should return ({', '.join(names)}), moved inside the limits."
            )
        return [
            with_shape(limited, array.shape, f"the {name} of {self._limits.title}")
            for limited, array, name in zip(answer, arrays, names, strict=True)
        ]
