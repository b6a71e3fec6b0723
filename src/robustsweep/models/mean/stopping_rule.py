"""Decides when a sample's covariance looks clean.

Both filters stop there, and the attack `shift` aims at it.
"""

import math


def largest_clean_deviation(N: int, d: int, slack: float) -> float:
    """Return 1 + √(d/N) + slack/√N, in units of σ, as Anderson and Phillips (2025) use it.

    Clean rows have a larger deviation in some direction with probability at most exp(−slack²/2).
    """
    return 1 + (math.sqrt(d) + slack) / math.sqrt(N)
