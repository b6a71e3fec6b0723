"""The share of clean rows, p, and the share of outliers, ε = 1 − p."""


def complement(share: float) -> float:
    """Return 1 − `share`, rounded so that `epsilon: 0.07` and `p: 0.93` name the same cell.

    >>> complement(0.93), complement(0.07)
    (0.07, 0.93)
    """
    return round(1 - share, 12)
