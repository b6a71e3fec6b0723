"""What values each column may take: labels stay labels, counts stay counts, and signs stay signs."""

from collections.abc import Sequence

import numpy as np

from robustsweep.core.annotations import Array

_MOST_LEVELS = 20
_RARE = 0.003  # A count's largest value is rarer than this, and a class is not.
_ROWS_A_PATTERN = 5


def as_matrix(arrays: Sequence[Array]) -> Array:
    """Join a sample's arrays into one row of numbers for each of its rows."""
    return np.column_stack([array.reshape(len(array), -1) for array in arrays]).astype(float, copy=False)


class Columns:
    """The kind of each column, learnt from many clean rows. `widths` are the arrays' numbers of columns."""

    def __init__(self, by_truth: Sequence[Array], widths: Sequence[int]) -> None:
        rows = np.vstack(by_truth)
        self._can_vary = np.any([np.ptp(each, axis=0) for each in by_truth], axis=0)
        self._least, self._largest = rows.min(axis=0), rows.max(axis=0)
        self._is_whole = (rows == np.round(rows)).all(axis=0)
        self._is_non_negative = self._least >= 0
        self._is_positive = self._least > 0
        self._levels = {
            column: levels
            for column, values in enumerate(rows.T)
            if (levels := _levels_of(values, self._is_whole[column])) is not None
        }
        # One label may be spread over several columns, of which exactly one is 1.
        self._one_hot = []
        for start, stop in zip(np.cumsum([0, *widths]), np.cumsum(widths), strict=False):
            own = [column for column in range(start, stop) if column in self._levels]
            if len(own) > 1 and np.ptp(rows[:, own].sum(axis=1)) == 0:
                patterns = np.unique(rows[:, own], axis=0)
                if len(patterns) * _ROWS_A_PATTERN <= len(rows):
                    self._one_hot.append((own, patterns))

    def with_rare_values(self, rows: Array) -> Array:
        """Add a row for each column that is constant only by chance, as a rare label's may be."""
        columns = np.flatnonzero(self._can_vary & (np.ptp(rows, axis=0) == 0))
        other_end = np.where(rows[0] == self._largest, self._least, self._largest)
        added = np.repeat(rows[:1], len(columns), axis=0)
        added[range(len(columns)), columns] = other_end[columns]
        return np.vstack([rows, added]) if len(columns) else rows

    def nearest_valid(self, rows: Array, least: Array, deviations: Array) -> Array:
        """Move each entry to the nearest value that its column may take.

        `least` and `deviations` are the smallest values and the scales of the clean sample's columns.
        """
        rows = rows.copy()
        for own, patterns in self._one_hot:
            closeness = rows[:, own] @ patterns.T - (patterns**2).sum(axis=1) / 2
            rows[:, own] = patterns[closeness.argmax(axis=1)]
        for column, levels in self._levels.items():
            rows[:, column] = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, rows[:, column])]
        floored = self._is_non_negative & (least >= 0)
        if (positive := self._is_positive & (least > 0)).any():
            # An estimator may take logarithms, so a value approaches 0 where it would have passed it.
            below = np.maximum(least - rows, 0)[:, positive] / deviations[positive]
            rows[:, positive] = np.where(below > 0, least[positive] / (1 + below), rows[:, positive])
        rows[:, floored] = np.maximum(rows[:, floored], np.where(positive & self._is_whole, 1, 0)[floored])
        rows[:, self._is_whole] = np.round(rows[:, self._is_whole])
        return rows


def _levels_of(values: Array, is_whole: bool) -> Array | None:
    """Return the values of a column of labels, or None if it holds measurements or counts."""
    if len(np.unique(values[: 20 * _MOST_LEVELS])) > _MOST_LEVELS:
        return None
    levels, counts = np.unique(values, return_counts=True)
    is_count = is_whole and len(levels) > 2 and counts[-1] < _RARE * len(values)
    return None if is_count or len(levels) > min(_MOST_LEVELS, len(values) / _ROWS_A_PATTERN) else levels
