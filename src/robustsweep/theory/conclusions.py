"""One verdict for a claim and a scheme, from the verdicts on its lines."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robustsweep.core.claim import Claim, Comparison, Rate
from robustsweep.theory.needs import Need
from robustsweep.theory.verdict import Outcome, Verdict
from robustsweep.theory.wording import listed, sentence, setting_text, symbol

_DOUBT_ORDER = ("adverse", "noisy", "untested", "")  # the weightiest first


@dataclass(frozen=True)
class Conclusion:
    """The verdict on a claim for one scheme.

    Attributes:
        finding: One sentence.
        lines: The verdicts behind it.
        shown: The one of them that the finding speaks of, if it speaks of one.
        not_varied: The claim's axes that the study does not vary, so that the verdict does not cover them.
        is_confirmed: Whether fresh seeds have shown its violation again.
        ending: Why a study that extends itself left it open, as a sentence.
    """

    scheme: str
    verdict: Outcome
    finding: str
    lines: Sequence[Verdict]
    shown: Verdict | None = None
    not_varied: Sequence[str] = ()
    is_confirmed: bool = False
    ending: str = ""

    @property
    def needs(self) -> list[Need]:
        """All that the open lines are missing. A decided conclusion needs nothing."""
        if self.verdict != "inconclusive":
            return []
        return [need for line in self.lines for need in line.decision.needs]


def conclude(claim: Claim, lines: Sequence[Verdict], not_varied: Sequence[str]) -> Conclusion:
    """Conclude from one scheme's verdicts. One line can refute a claim, but a pass needs them all."""
    scheme = lines[0].scheme

    def by(verdict: Outcome, shown: Verdict, more: str = "") -> Conclusion:
        finding = sentence(f"{_place(shown)}{shown.decision.reason}{more}")
        return Conclusion(scheme, verdict, finding, lines, shown, not_varied)

    if violated := [line for line in lines if line.verdict == "violated"]:
        shown = max(violated, key=lambda line: np.nan_to_num(abs(line.measured - line.predicted), nan=np.inf))
        lacking = f", without {listed(shown.unmet_caveats, 'or')}" if shown.unmet_caveats else ""
        return by("violated", shown, lacking)
    if against := [
        line for line in lines if (line.verdict, line.decision.doubt) == ("not_applicable", "adverse")
    ]:
        return by("not_applicable", against[0])
    if still_open := [line for line in lines if line.verdict == "inconclusive"]:
        return by("inconclusive", min(still_open, key=lambda line: _DOUBT_ORDER.index(line.decision.doubt)))
    passed = [line for line in lines if line.decision.passes]
    if not passed:
        shown = max(lines, key=lambda line: line.witness is not None)
        return Conclusion(scheme, "not_applicable", sentence(shown.decision.reason), lines, shown)
    if isinstance(claim, Comparison):  # The largest ratio speaks for all the attacks.
        shown = max(passed, key=lambda line: line.measured)
        return Conclusion(scheme, "holds", sentence(shown.decision.reason), lines, shown)
    if not isinstance(claim, Rate):
        closest = max if passed[0].measure == "ratio" else min
        return by("holds", closest(passed, key=lambda line: line.measured - np.nan_to_num(line.predicted)))
    verdict: Outcome = "tight" if not not_varied and _is_attained(claim, lines) else "holds"
    if len(passed) == 1 or not all(line.extent for line in passed):
        return by(verdict, passed[0])
    return Conclusion(scheme, verdict, _ranges(claim, verdict, passed), lines, None, not_varied)


def _place(line: Verdict) -> str:
    """Return the settings that a line holds fixed, as the start of a sentence."""
    text = ", ".join(f"{name} = {value}" for name, value in line.fixed.settings)
    return f"with {text}, " if text else ""


def _is_attained(claim: Rate, lines: Sequence[Verdict]) -> bool:
    """Return whether, for each metric, each term is attained along every axis in which it moves.

    Each axis needs some term, and each term some axis, also where the rate is level.
    """
    for metric in {line.metric for line in lines}:
        found = [(line.axis, *each) for line in lines if line.metric == metric for each in line.terms.items()]
        attained = {(axis, term) for axis, term, finding in found if finding.is_attained}
        if (
            any(finding.moves and (axis, term) not in attained for axis, term, finding in found)
            or {term for _, term, _ in found} - {term for _, term in attained}
            or claim.axes.keys() - {axis for axis, _ in attained}
        ):
            return False
    return True


def _ranges(claim: Rate, verdict: Outcome, passed: Sequence[Verdict]) -> str:
    """Say over which range of each axis the lines passed."""
    ranges = []
    for axis in claim.axes:
        if ends := [end for line in passed if line.axis == axis for end in line.extent or ()]:
            ranges.append(f"from {symbol(axis)} = {setting_text(min(ends))} to {setting_text(max(ends))}")
    return f"The bound {'is attained' if verdict == 'tight' else 'holds'} {listed(ranges)}."
