"""What a trial is expected to cost, and the sizes past which a sweep is refused."""

import psutil

from robustsweep.errors import UserError

MAX_TRIALS = 10_000_000
MAX_CELLS = 100_000
PROCESS_BYTES = 300_000_000


def draw_seconds(N: int, d: int) -> float:
    """The unit of cost. A scheme's cost in these units is a guess until its trial files have measured it."""
    return 6e-4 + 4e-8 * N * (d + 1) + 1e-9 * d**3


def sample_bytes(N: int, d: int) -> int:
    return 8 * N * (d + 1) + N + 1000


def trial_bytes(N: int, d: int) -> int:
    """The clean rows, the contaminated ones, an estimator's copies and its d × d matrices."""
    return PROCESS_BYTES + 6 * sample_bytes(N, d) + 160 * d**2


def spell_bytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def check_size(trials: int, cells: int) -> None:
    for count, limit, what in ((trials, MAX_TRIALS, "trials"), (cells, MAX_CELLS, "cells")):
        if count > limit:
            raise UserError(
                f"this sweep has {count:,} {what}, and the limit is {limit:,}. Use fewer seeds "
                "or grid values, or split it into configs with their own `results` folders."
            )


def check_cell_fits(N: int, d: int, memory_limit: int | None) -> None:
    limit = memory_limit or psutil.virtual_memory().total
    if trial_bytes(N, d) > limit:
        owner = "memory_limit is" if memory_limit else "this machine has"
        raise UserError(
            f"a trial at N = {N:,}, d = {d:,} needs about {spell_bytes(trial_bytes(N, d))} of memory, "
            f"and {owner} {spell_bytes(limit)}. "
            "Lower N or d, or set `memory_limit` to what your cluster's nodes have."
        )
