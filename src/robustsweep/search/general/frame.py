"""A clean sample in whitened coordinates, in which a distance means the same for every model.

The columns are whitened in their order, so the last array, the response, becomes its residual on the others.
A sample of one array has no response.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.array_checks import as_numbers
from robustsweep.search.general.columns import Columns, as_matrix

Direction = Literal[
    "random", "diagonal", "alternating", "column", "widest", "second_widest", "oblique", "narrowest",
    "response", "sampling_error",
]  # fmt: skip

_PRINCIPAL = {"widest": 0, "second_widest": 1, "narrowest": -1}
_TRIMMING_ROUNDS = 8
_MOST_STANDARD_ERRORS = 5.0  # by which an estimate may miss a part of the truth, and be taken to estimate it
_BULK_MARGIN = 3.0  # standard deviations beyond a normal row's typical length
_MOST_CORRELATED = 1000  # More columns than this are only scaled.


class Frame:
    """
    Attributes:
        rows: The sample as one matrix. Only its `varying` columns are whitened, or ever changed.
        whitened: Those columns in whitened coordinates. The first `covariates` come before the response.
    """

    def __init__(self, arrays: Sequence[Array], truth: Mapping[str, Any], columns: Columns) -> None:
        self.rows, self._truth = as_matrix(arrays), truth
        possible = columns.with_rare_values(self.rows)
        self.least, self.varying = possible.min(axis=0), np.flatnonzero(np.ptp(possible, axis=0))
        before_response = self.rows.shape[1] - (arrays[-1][0].size if len(arrays) > 1 else 0)
        self.covariates = int((self.varying < before_response).sum()) or len(self.varying)
        self.has_response = self.covariates < len(self.varying)
        values, self._bulk = self.rows[:, self.varying], possible[:, self.varying]
        # With two values, a response's distance from a fit means little.
        self.has_labels = self.has_response and len(np.unique(self._bulk[:, -1])) == 2
        for _ in range(_TRIMMING_ROUNDS):  # Heavy tails would inflate the scales.
            self._fit()
            self.whitened = self.whiten(values)
            self.lengths = np.linalg.norm(self.whitened, axis=1)
            inside = values[self.lengths < np.sqrt(values.shape[1]) + _BULK_MARGIN]
            if len(inside) >= 0.998 * len(self._bulk) or not np.ptp(inside, axis=0).all():
                break
            self._bulk = inside
        self.deviations = np.ones(self.rows.shape[1])
        self.deviations[self.varying] = self._scales

    def _fit(self) -> None:
        self._centre, self._scales = self._bulk.mean(axis=0), self._bulk.std(axis=0)
        standard = (self._bulk - self._centre) / self._scales
        count, width = standard.shape
        self._root: Array | None = None  # of the correlations, if there are enough rows to estimate them
        if 1 < width <= min(count / 2, _MOST_CORRELATED):
            root = np.linalg.cholesky(standard.T @ standard / count + 1e-12 * np.eye(width))
            exact = [column for column in range(self.covariates, width) if root[column, column] < 1e-4]
            root[exact, exact] = 0.1  # A response without noise has no scale of its own.
            self._root, self._inverse = root, np.linalg.inv(root)

    def whiten(self, values: Array) -> Array:
        standard = (values - self._centre) / self._scales
        return standard if self._root is None else standard @ self._inverse.T

    def unwhiten(self, points: Array) -> Array:
        return self._centre + self._scales * (points if self._root is None else points @ self._root.T)

    @cached_property
    def centred(self) -> Array:
        return self.rows[:, self.varying] - self._centre

    def direction(self, name: Direction, column: int, at_random: Array) -> Array:
        """Return a unit vector among the whitened covariates. One that does not exist is `at_random`."""
        size = self.covariates
        original: Array | None = None
        if name == "diagonal":
            original = self._scales[:size]
        elif name == "alternating":
            original = self._scales[:size] * (-1) ** np.arange(size)
        elif name == "column":
            original = np.eye(1, size, column % size)[0]
        elif name in _PRINCIPAL and size > 1:
            original = self.principal_axes[_PRINCIPAL[name]]
        elif name == "response" and self.has_response:
            centred = self._bulk - self._centre
            original = centred[:, :size].T @ centred[:, -1]
        elif name == "sampling_error":
            original = self._sampling_error
        return (
            unit(at_random) if original is None or not original.any() else self.whitened_direction(original)
        )

    def whitened_direction(self, original: Array) -> Array:
        size = self.covariates
        standard = original / self._scales[:size]
        return unit(standard if self._root is None else self._inverse[:size, :size] @ standard)

    @cached_property
    def principal_axes(self) -> Array:
        """Return the principal axes of the covariates, unwhitened, as rows with the widest first."""
        axes = np.linalg.svd((self._bulk - self._centre)[:, : self.covariates], full_matrices=False)[2]
        return axes * np.sign(axes.sum(axis=1, keepdims=True))

    @cached_property
    def _sampling_error(self) -> Array | None:
        """Return how the sample's mean or least-squares fit misses the truth, if that is its target."""
        values, size = self.rows[:, self.varying], self.covariates
        estimate, scales = values.mean(axis=0), values.std(axis=0)
        if self.has_response:
            X, y = values[:, :size] - estimate[:size], values[:, -1] - estimate[-1]
            estimate = np.linalg.lstsq(X, y)[0]
            scales = np.std(y - X @ estimate) * np.sqrt(np.diag(np.linalg.pinv(X.T @ X / len(X))))
        for part in map(as_numbers, self._truth.values()):
            if part is not None and part.size == size and scales.all():
                error = estimate - part.ravel()
                if np.mean((error / scales) ** 2) * len(values) < _MOST_STANDARD_ERRORS**2:
                    return error
        return None

    def available(self, name: Direction) -> Direction:
        """Return the direction itself if this sample has it, or else the one that stands in for it."""
        if name == "sampling_error" and self._sampling_error is None:
            # Where the truth is no centre or slope, it is likely a scatter, whose axes this direction turns.
            return "oblique" if self._truth and not self.has_response else "random"
        return "random" if name == "response" and not self.has_response else name


def unit(vector: Array) -> Array:
    return vector / (np.linalg.norm(vector) or 1.0)
