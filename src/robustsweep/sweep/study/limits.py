"""What a trial is expected to cost, and the sizes past which a sweep is refused."""

from dataclasses import dataclass

from pydantic import ByteSize

from robustsweep.core.errors import UserError
from robustsweep.sweep.processes.memory import usable_memory

MAX_TRIALS = 10_000_000
MAX_CELLS = 100_000
PROCESS_BYTES = 300_000_000
BLOCK_BYTES = 250_000_000  # of samples, truths or estimates in one file


@dataclass(frozen=True)
class Size:
    """How large a cell's data sets are."""

    N: int
    d: int
    row_factor: float = 1.0  # for a model whose rows hold more than d + 1 numbers
    extra_truth_bytes: int = 0
    is_builtin: bool = True  # The truth of a built-in model may take the factorisation of a d × d matrix.

    @property
    def numbers(self) -> float:
        return self.N * (self.d + 1) * self.row_factor

    @property
    def truth_seconds(self) -> float:
        return 2e-4 + (1e-9 * self.d**3 if self.is_builtin else 0)

    def guessed_seconds(self, cost: float) -> float:
        """Guess the time to draw a data set, and to fit it at `cost` times that."""
        return (1 + cost) * (self.truth_seconds + 2e-8 * self.numbers)

    @property
    def truth_bytes(self) -> int:
        return 8 * self.d**2 + 100 + self.extra_truth_bytes

    @property
    def sample_bytes(self) -> float:
        return 8 * self.numbers + self.N + 1000

    @property
    def trial_bytes(self) -> float:
        """Estimate the memory for both samples, an estimator's copies and its d × d matrices."""
        return PROCESS_BYTES + 6 * self.sample_bytes + 160 * self.d**2

    @property
    def job_bytes(self) -> float:
        return self.trial_bytes + 2 * BLOCK_BYTES


def format_bytes(size: float) -> str:
    return ByteSize(size).human_readable(decimal=True, separator=" ")


def check_size(trials: int, cells: int) -> None:
    for count, limit, what in ((trials, MAX_TRIALS, "trials"), (cells, MAX_CELLS, "cells")):
        if count > limit:
            raise UserError(
                f"this sweep has {count:,} {what}, and the limit is {limit:,}. Use fewer seeds "
                "or grid values, or split it into configs with their own `results` folders."
            )


def check_cell_fits(size: Size, memory_limit: int | None) -> None:
    limit = memory_limit or usable_memory()
    if size.trial_bytes > limit:
        owner = "memory_limit is" if memory_limit else "this machine allows"
        raise UserError(
            f"a trial at N = {size.N:,}, d = {size.d:,} needs about {format_bytes(size.trial_bytes)} "
            f"of memory, and {owner} {format_bytes(limit)}. "
            "Lower N or d, or set `memory_limit` to what your cluster's nodes have."
        )
