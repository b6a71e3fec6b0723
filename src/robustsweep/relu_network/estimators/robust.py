"""The censored fit, outside the regions where the data hold more rows than the model can explain."""

import numpy as np

from robustsweep.annotations import Array
from robustsweep.errors import UserError
from robustsweep.fit import Fit
from robustsweep.relu_network.estimators.censored import checked_columns, column_units, in_units
from robustsweep.relu_network.estimators.clusters import separated_cluster
from robustsweep.relu_network.estimators.excess import Comparison
from robustsweep.relu_network.estimators.frame import Frame
from robustsweep.relu_network.estimators.regions import Finding
from robustsweep.relu_network.estimators.screening import plausible_rows
from robustsweep.relu_network.estimators.truncated import TruncatedFit

_MOST_CLUSTERS = 8
_MOST_SEARCHES = 4
_TRUSTED = "every row that can be trusted"


def robust(X: Array) -> Fit:
    """The censored fit without the outliers: not told p, deterministic, and with nothing to tune.

    1. Drop the rows with an impossible or extreme entry.
    2. Set aside each minority that a valley parts from the rest.
    3. Simulate the fit, and set aside each region in which real rows outnumber simulated ones.

    Simulated rows stand in for a region that is set aside, so that cutting off a tail biases nothing.
    At least half of the rows are always kept. `inliers` is False where outliers are the likelier
    source of a row, and `details["set_aside"]` is the share of rows that the fit did not use.
    """
    columns = checked_columns(X)
    d, N = columns.shape
    least_kept = max(N // 2, d) + 1
    inliers = plausible_rows(columns, least_kept)
    if inliers.sum() < least_kept:
        raise UserError(
            f"{N - inliers.sum()} of {N} rows have a negative or extreme entry (the first is row "
            f"{inliers.argmin() + 1}), which leaves too few. More than half of the rows must be sound, "
            f"and more than there are columns ({d})."
        )
    columns = columns.compress(inliers, axis=1)
    unit = column_units(columns, _TRUSTED)
    columns /= unit[:, None]

    fit = TruncatedFit(columns, least_kept)
    for _ in range(_MOST_CLUSTERS):
        cluster = separated_cluster(fit.kept, fit.kept_moments, fit.noise)
        if cluster is None or fit.set_aside(cluster) is None:
            break
    fit.start()
    fit, converged = _without_excesses(fit)

    if fit.regions:
        column_units(fit.kept, _TRUSTED)  # refuses a column that only outliers made positive
    inliers[inliers] = fit.trusted()
    return Fit(
        in_units(fit.latent, unit),
        iterations=fit.refits,
        converged=converged,
        inliers=inliers,
        details={"set_aside": 1 - fit.kept.shape[1] / N},
    )


def _without_excesses(fit: TruncatedFit) -> tuple[TruncatedFit, bool]:
    """Step 3, and whether it ended for want of a further region.

    Data from another law have excesses too, and chasing those would flag half of a sound table. So
    regions that overlap the model's own rows stand only if the model then explains the rest.
    """
    cautious, converged = None, True
    for _ in range(_MOST_SEARCHES):
        finding = _next_finding(fit)
        before = fit.snapshot()
        if finding is None or (region := fit.set_aside(finding)) is None:
            break
        if finding.outer and finding.margin <= 1:
            fit.discount(region)
        fit.settle()
        if region not in fit.regions:
            fit = before
            break
        if cautious is None and (finding.outer or not fit.is_stark(region)):
            cautious = before
    else:
        converged = False
    if cautious is not None and not fit.explains_the_rest():
        return cautious, True
    return fit, converged


def _next_finding(fit: TruncatedFit) -> Finding | None:
    """The strongest excess, once the rows beyond the model's reach are out of the way."""
    comparison = _comparison(fit)
    if (stragglers := comparison.stragglers()) and fit.set_aside(stragglers, for_good=True):
        fit.settle()
        comparison = _comparison(fit)
    return comparison.strongest()


def _comparison(fit: TruncatedFit) -> Comparison:
    N = fit.kept.shape[1]
    # An error of 2/√N in a variance hardly changes a wide spread, but it blurs a flat direction.
    thinnest = np.linalg.svd(fit.latent.root, compute_uv=False)[-1]
    slack = (np.sqrt(thinnest**2 + 2 / np.sqrt(N)) - thinnest) * fit.latent.scale
    frame = Frame(fit.kept, fit.moments)
    return Comparison(fit.kept, fit.kept_simulated(), frame, slack, room=1 - fit.least_kept / N)
