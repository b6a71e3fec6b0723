"""From a measured exponent to a verdict."""

import math
from dataclasses import dataclass

from robustsweep.core.claim import Rate
from robustsweep.theory import remedies
from robustsweep.theory.exponents import Exponent
from robustsweep.theory.lines import Line
from robustsweep.theory.verdict import Decision, Doubt, Remedy

# A claim with a wider tolerance is harder to refute, but no easier to call tight.
LOOSEST_TIGHT = 0.1


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a line shows of its exponent.

    Attributes:
        excess: The exponent's distance from the claimed one, positive where it speaks against the claim.
        last_step: The same distance, between the two points nearest the limit.
        widening: The factor on an interval that allows for the number of lines.
    """

    measured: Exponent
    predicted: float
    excess: Exponent
    last_step: Exponent
    widening: float
    floor_may_explain: bool


def decide(claim: Rate, line: Line, evidence: Evidence) -> Decision:
    excess, tolerance = evidence.excess, claim.tolerance
    style = "z.2f" if tolerance >= 0.05 else "z.3f"
    found = (
        f"the exponent in {line.symbol} is {evidence.measured:{style}} "
        f"against a claimed {evidence.predicted:{style}}"
    )
    limit = f"{line.symbol} → {'∞' if claim.axes[line.axis] else '0'}"
    cube, wider = line.cells[0].cube, remedies.wider(claim, line)

    def undecided(inference: str, doubt: Doubt, remedy: Remedy) -> Decision:
        return Decision("inconclusive", found, doubt, remedy, inference=inference)

    if excess.low > tolerance:
        if evidence.floor_may_explain:
            inference = "but that may be the sampling floor, which only p = 1 measures"
            return undecided(inference, "hidden", remedies.no_outliers(cube))
        if evidence.last_step.high < tolerance:
            return undecided("but the last step keeps to the rate", "adverse", wider)
        if not excess.stays_positive(evidence.widening):
            inference = "which could be chance among this many lines"
            return undecided(inference, "adverse", remedies.seeds(cube, 4 * cube.seeds))
        return Decision("violated", found, inference=f"so its ratio to the rate keeps growing as {limit}")
    if excess.high > tolerance:
        return undecided(*_too_wide(excess, claim, line))
    if evidence.last_step.low > tolerance:
        remedy = remedies.no_outliers(cube) if evidence.floor_may_explain else wider
        return undecided("but the last step leaves the rate", "noisy", remedy)
    equal = min(tolerance, LOOSEST_TIGHT)
    if -equal <= excess.low and excess.high <= equal:
        return Decision("tight", f"{found}, equal to within {equal:g}")
    if excess.high < 0:
        return Decision("holds", found, inference=f"so the bound has room to spare as {limit}")
    inference = f"so at most {tolerance:g} on the wrong side, but not shown to be equal"
    return Decision("holds", found, inference=inference)


def _too_wide(excess: Exponent, claim: Rate, line: Line) -> tuple[str, Doubt, Remedy]:
    """Say what would settle an interval that spans the tolerance. More seeds narrow it as 1/√n."""
    cube, gap = line.cells[0].cube, excess.value - claim.tolerance
    reach = excess.value - excess.low if gap > 0 else excess.high - excess.value
    doubt: Doubt = "adverse" if gap > 0 and excess.low > 0 else "noisy"
    if math.isinf(reach):
        return "and failed trials leave the interval open", doubt, remedies.seeds(cube, 4 * cube.seeds)
    if reach >= 10 * abs(gap):
        remedy = remedies.wider(claim, line) | remedies.seeds(cube, 2 * cube.seeds)
        return f"too near the tolerance of {claim.tolerance:g} to call over this range", doubt, remedy
    count = math.ceil(1.5 * cube.seeds * (reach / gap) ** 2 / 10) * 10
    return f"and about {count} seeds would settle it", doubt, remedies.seeds(cube, count)
