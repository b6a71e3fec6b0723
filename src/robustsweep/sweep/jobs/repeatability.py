"""A trial should give the same errors whichever trials ran before it in its process."""

import math

from robustsweep.core.scoring import TrialResult


def agree(first: TrialResult, second: TrialResult) -> bool:
    """Up to rounding, which threads can change."""
    return first.errors == second.errors and all(
        math.isclose(first.values[name], second.values[name], rel_tol=1e-6, abs_tol=1e-12)
        for name in first.errors
    )


def unrepeatable_warning(label: str) -> str:
    return (
        f"Warning: {label} is not repeatable. A trial gave another error when it ran again in a fresh "
        "process, so its result depends on the trials before it, or on an unseeded generator. Take random "
        "numbers from the parameter `rng`, and keep no state between calls, in the scheme or in the model."
    )
