"""Reasons to doubt a fit of any model. The command prints them as notes, and the classes warn of them."""

from collections.abc import Iterator

from robustsweep.core.fit import Fit

STOPPED_AT_CAP = "The scheme stopped at its iteration limit, so the estimate may be far from its best."
_MANY_FLAGGED = 0.2


def common_doubts(fit: Fit) -> Iterator[str]:
    if fit.inliers is not None and (share := (~fit.inliers).mean()) > _MANY_FLAGGED:
        yield f"{share:.0%} of the rows are flagged. Unless you expect that many outliers, doubt the model."
    if not fit.converged:
        yield STOPPED_AT_CAP
