"""Signs that a slope has not settled, so that it may yet turn into the claimed one."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from robustsweep.core.annotations import Array, Indices
from robustsweep.cube.statistics import quantile
from robustsweep.theory.curve import DELTA_AXES, SEEDS_IN_TAIL, Curve, Summary
from robustsweep.theory.exponents import span
from robustsweep.theory.trend import WITHHOLDING, RatioTrend

BENDS = "but the curve bends toward the claim"


def why_unsettled(
    curve: Curve,
    used: Indices,
    trend: RatioTrend,
    whole: RatioTrend,
    trend_of: Callable[[Summary], RatioTrend],
    *,
    has_floor: bool,
) -> str | None:
    """Return a clause that says why a wrong slope refutes nothing yet, or None if it has settled.

    `whole` also has the early points that the fit leaves out. Their bend counts while it seems to go on.
    """
    last = trend.last_excess()
    if trend.bends_toward_claim() or last.centre <= trend.tolerance:
        return BENDS
    if whole.bends_toward_claim() and trend.seems_to_bend():
        return BENDS
    if last.at_least(2 * WITHHOLDING) <= 0:
        return "but its end may already have the claimed slope"
    if trend.may_be_leaving_a_ceiling():
        return "but it may only be starting to fall"
    # A law that has settled keeps its shape. Along δ, the shape itself is what is measured.
    if curve.measurements.statistic != "quantile" or curve.line.axis in DELTA_AXES:
        return None
    if curve.claim.bound == "lower":
        return (
            None if _is_clearly_wrong(trend_of("claimed")) else "but the largest errors may keep to the rate"
        )
    samples = _samples(curve, used)
    if _large_errors_grow_rarer(samples, trend):
        return "but large errors are growing rarer"
    # Toward a sampling floor, every error's law spreads out.
    if not has_floor and _small_errors_fall_faster(samples, trend):
        return "but the smaller errors fall faster"
    # A higher quantile bounds a lower one. Under heavy tails, it is the first to show a true rate.
    if _growth_is_within_the_tail(samples, trend) or not _is_clearly_wrong(trend_of("tail")):
        return "but the largest errors may keep to the rate"
    return None


def tails_may_explain(curve: Curve, used: Indices, trend: RatioTrend) -> bool:
    """Return whether a slow growth of a quantile may only be a law that is still changing its shape."""
    if curve.measurements.statistic != "quantile":
        return False
    samples = _samples(curve, used)
    return _large_errors_grow_rarer(samples, trend) or _growth_is_within_the_tail(samples, trend)


def _samples(curve: Curve, used: Indices) -> list[tuple[Array, float]]:
    return [
        (np.abs(curve.points[place].cells[0].values(curve.metric)), curve.deltas[place]) for place in used
    ]


def _is_clearly_wrong(trend: RatioTrend) -> bool:
    excess = replace(trend.excess(), freedom=2 * SEEDS_IN_TAIL)
    return excess.at_least(WITHHOLDING) > trend.tolerance / 2


def _closeness(samples: list[tuple[Array, float]]) -> tuple[Array, Array]:
    """Return how near each point's errors are to their quantile, on a log scale, and the variance of that.

    Errors below half the quantile all count alike, so that a fixed share of bad seeds shows no change.
    """
    logs = [np.log(np.clip(sizes / quantile(sizes, 1 - delta), 0.5, 1)) for sizes, delta in samples]
    return np.array([each.mean() for each in logs]), np.array([each.var() / len(each) for each in logs])


def _small_errors_fall_faster(samples: list[tuple[Array, float]], trend: RatioTrend) -> bool:
    """Return whether the errors' law spreads out steadily. A faster rate then reaches the quantile later."""
    means, variances = _closeness(samples)
    centred = np.log(trend.x) - np.log(trend.x).mean()
    weights = centred / (centred @ centred)
    by_chance = -ndtri(WITHHOLDING) * math.sqrt(weights**2 @ variances)
    return bool(-weights @ means > max(by_chance, trend.tolerance / 20))


def _large_errors_grow_rarer(samples: list[tuple[Array, float]], trend: RatioTrend) -> bool:
    """Return whether the other seeds are falling away from the quantile, as on leaving a ceiling."""
    means, variances = _closeness(samples)
    fall, slight = means[:-1] - means[-1], trend.slight() * np.log(trend.x[-1] / trend.x[:-1])
    is_clear = fall > np.maximum(slight, 2.5 * np.sqrt(variances[:-1] + variances[-1]))
    # The fall must go on over the last full span, but may be clear only over a longer one.
    late = trend.start_of_last_span
    return bool(fall[late] > slight[late] / 4 and is_clear[: late + 1].any())


def _growth_is_within_the_tail(samples: list[tuple[Array, float]], trend: RatioTrend) -> bool:
    """Return whether the ratio grows by less than the factor from the 1 − δ to the 1 − δ/5 quantile."""
    finished = [(sizes[np.isfinite(sizes)], delta) for sizes, delta in samples]
    factors = [quantile(sizes, 1 - delta / 5) / quantile(sizes, 1 - delta) for sizes, delta in finished]
    return bool(trend.excess().at_least(WITHHOLDING) * math.log(span(trend.x)) <= np.log(factors).mean())
