"""The censored fit, leaving out the regions that hold more rows than the model predicts.

With nothing to leave out, the result is exactly `censored`'s. Rescaling a column changes no flag. A row is
flagged where the data are over twice as dense as the model, so outliers among the clean rows are not flagged,
and an excess of all-zero rows flags the clean ones too. Many small clusters near the clean rows can exhaust
the searches of step 3, and `converged` is then False.

Awkward data:

- A constant column has its value as the bias, and variance 0. One that is never zero has its mean and
  variance. Collinear columns may give a singular covariance.
- A column with few distinct values is fitted as censored, but left out of steps 2 and 3. In a 0/1 column,
  rare ones are kept and rare zeros are flagged.
- NaN, infinity, N ≤ d and a column that is zero in every trusted row are refused.
- If most rows are one point, that point is the answer.
"""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError
from robustsweep.core.fit import Fit
from robustsweep.models.relu_network.estimators.censored import checked_columns, column_units, in_units
from robustsweep.models.relu_network.robust.clusters import separated_cluster
from robustsweep.models.relu_network.robust.excess import ExcessSearch
from robustsweep.models.relu_network.robust.regions import Candidate
from robustsweep.models.relu_network.robust.screening import plausible_rows
from robustsweep.models.relu_network.robust.truncated import TruncatedFit
from robustsweep.models.relu_network.robust.whitening import Whitening

_MAX_CLUSTERS = 8
_MAX_SEARCHES = 5
_MAX_FAR_OUTLIER_PASSES = 2
_TRUSTED = "every row that can be trusted"


def robust(X: Array) -> Fit:
    """The censored fit without the outliers: not told p, deterministic, and with nothing to tune.

    1. Drop the rows with a negative entry or a univariate outlier.
    2. Set aside each small cluster found by a 2-means split.
    3. Simulate the fit, and set aside each region in which real rows outnumber simulated ones.

    A region that is set aside is imputed with simulated rows, so cutting off a tail adds no bias.
    At least half of the rows are always kept. `inliers` is False where outliers are the likelier
    source of a row, and `details["set_aside"]` is the share of rows that the fit did not use.
    """
    columns = checked_columns(X)
    d, N = columns.shape
    min_kept = max(N // 2, d) + 1
    inliers = plausible_rows(columns, min_kept)
    if inliers.sum() < min_kept:
        raise UserError(
            f"{N - inliers.sum()} of {N} rows have a negative or extreme entry (the first is row "
            f"{inliers.argmin() + 1}), which leaves too few. More than half of the rows must be sound, "
            f"and more than there are columns ({d})."
        )
    columns = columns.compress(inliers, axis=1)
    unit = column_units(columns, _TRUSTED)
    columns /= unit[:, None]

    fit = TruncatedFit(columns, min_kept)
    for _ in range(_MAX_CLUSTERS):
        cluster = separated_cluster(fit.kept, fit.kept_moments, fit.noise)
        if cluster is None or fit.set_aside(cluster) is None:
            break
    fit.start()
    fit, converged = _remove_excess_regions(fit)

    if fit.regions:
        column_units(fit.kept, _TRUSTED)  # refuses a column that only outliers made positive
    inliers[inliers] = fit.unflagged()
    return Fit(
        in_units(fit.latent, unit),
        iterations=fit.refits,
        converged=converged,
        inliers=inliers,
        details={"set_aside": 1 - fit.kept.shape[1] / N},
    )


def _remove_excess_regions(fit: TruncatedFit) -> tuple[TruncatedFit, bool]:
    """Set aside regions with an excess (step 3). Return the fit, and False if it reached the search limit.

    Clean data from another distribution also show excesses, and removing them all could flag half of the
    rows. So regions that overlap the model's own mass are kept only if the remaining rows then pass a
    goodness-of-fit test. If they fail, the fit from before the first such region is returned.
    """
    fallbacks: list[TruncatedFit] = []
    for _ in range(_MAX_SEARCHES):
        candidate = _next_candidate(fit)
        before = fit.snapshot()
        if candidate is None or (region := fit.set_aside(candidate)) is None:
            break
        # Outliers in a tail have inflated the fit there, so start EM with less imputed mass. An imprecise fit
        # (a margin above 1) might not recover from that.
        if candidate.in_tail and candidate.margin <= 1:
            fit.refit_half_imputed(region)
        fit.run_em()
        # If a column loses most of its positive entries, the fit can collapse and see excesses everywhere.
        lost_positives = candidate.in_tail and (5 * fit.positives() < before.positives()).any()
        if lost_positives or region not in fit.regions:
            fit = before
            break
        if candidate.in_tail or not fit.is_mostly_outliers(region):
            fallbacks.append(before)
            # After two overlapping regions, one for each tail, further ones cost much and gain little.
            if len(fallbacks) >= 2 and fit.fits_kept_rows():
                return fit, True
    else:
        if not fallbacks or fit.fits_kept_rows():
            return fit, False
    return (fallbacks[0] if fallbacks and not fit.fits_kept_rows() else fit), True


def _next_candidate(fit: TruncatedFit) -> Candidate | None:
    """Set aside the isolated far outliers, then return the region with the strongest excess."""
    for _ in range(_MAX_FAR_OUTLIER_PASSES):
        search = _excess_search(fit)
        far_outliers, share_of_variance = search.far_outliers(fit.latent.scale)
        for candidate in far_outliers:
            fit.set_aside(candidate, permanent=True)
        if far_outliers:
            fit.run_em()
        if share_of_variance < 0.01:
            break
    return search.strongest()


def _excess_search(fit: TruncatedFit) -> ExcessSearch:
    N = fit.kept.shape[1]
    # An error of 2/√N in a variance matters most along the direction of least variance, so measure it there.
    least_deviation = np.linalg.svd(fit.latent.root, compute_uv=False)[-1]
    fit_error = (np.sqrt(least_deviation**2 + 2 / np.sqrt(N)) - least_deviation) * fit.latent.scale
    whitening = Whitening(fit.kept, fit.moments)
    return ExcessSearch(fit.kept, fit.kept_simulated(), whitening, fit_error, max_share=1 - fit.min_kept / N)
