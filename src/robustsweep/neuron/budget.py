"""How many rows a share ε is, for the adversary and for the schemes alike."""

import math


def budget(epsilon: float, N: int) -> int:
    """⌊εN⌋, rounded first because (1 − 0.9) · 100 is 9.999… in floating point."""
    return math.floor(round(epsilon * N, 6))
