"""One verdict and one sentence for a claim and a scheme, from the verdicts on its lines."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from robustsweep.core.claim import Chance, Claim, Comparison, Rate
from robustsweep.cube.schema import option_of
from robustsweep.theory.formulas import formula_of
from robustsweep.theory.remedies import as_config
from robustsweep.theory.verdict import Outcome, Remedy, Slice, Verdict

_MOST_SLICES = 2
_DOUBT_ORDER = ("adverse", "noisy", "hidden", "other_term", "untested", "")  # the weightiest first


class Conclusion(NamedTuple):
    verdict: Outcome
    reason: str


def conclude(claim: Claim, verdicts: Sequence[Verdict], replay: Callable[[Verdict], str]) -> Conclusion:
    """Conclude from one scheme's verdicts. `replay` returns the command that shows a violation."""
    metrics = list(dict.fromkeys(each.metric for each in verdicts))
    subject = f"The claim {formula_of(claim, verdicts[0].scheme, metrics)}"
    violated, upheld = _with(verdicts, "violated"), _with(verdicts, "tight", "holds")
    also_holds = f"; it holds {_where(claim, upheld, verdicts)}" if upheld else ""
    if violated:
        shown = max(violated, key=lambda each: np.nan_to_num(abs(each.measured - each.predicted), nan=np.inf))
        most = f", and most {_where(claim, [shown], verdicts)}" if len(violated) > 1 else ""
        caveats = (
            f"; these cells do not meet {' or '.join(shown.unmet_caveats)}" if shown.unmet_caveats else ""
        )
        cell = shown.witness.describe({"scheme"}) if shown.witness else ""
        see = f"; see {f'the cell {cell}' if cell else 'it'} with `{replay(shown)}`" if shown.witness else ""
        fails = f"fails {_where(claim, violated, verdicts)}{most}"
        return Conclusion(
            "violated", f"{subject} {fails}: {shown.decision.reason}{caveats}{also_holds}{see}."
        )
    if against := [each for each in _with(verdicts, "not_applicable") if each.decision.doubt == "adverse"]:
        where, reason = _where(claim, against, verdicts), against[0].decision.reason
        return Conclusion("not_applicable", f"{subject} is not reproduced {where}: {reason}{also_holds}.")
    if blocking := _blocking(verdicts, upheld):
        first, remedy = blocking[0], _merged(blocking)
        settle = f"; to settle it, set {as_config(remedy)}" if remedy else ""
        where = _where(claim, [first], verdicts)
        return Conclusion(
            "inconclusive", f"{subject} is undecided {where}: {first.decision.reason}{also_holds}{settle}."
        )
    if not upheld:
        grounds = max(verdicts, key=lambda each: each.witness is not None).decision.grounds
        return Conclusion("not_applicable", f"{subject} was not tested: {grounds}.")
    return _upheld(claim, subject, upheld, verdicts)


def _with(verdicts: Sequence[Verdict], *outcomes: Outcome) -> list[Verdict]:
    return [each for each in verdicts if each.verdict in outcomes]


def _blocking(verdicts: Sequence[Verdict], upheld: list[Verdict]) -> list[Verdict]:
    """Return the inconclusive lines that leave the whole claim open, the weightiest first.

    A line that leans against the claim always leaves it open. A line with too wide an interval, or with a
    hidden term, leaves it open unless a line like it is decided.
    """
    axes = {(each.metric, each.axis) for each in upheld}
    attacked = {(each.metric, each.axis, each.attacks) for each in upheld}

    def awaits_an_axis(metric: str) -> bool:
        """A term that hides another needs a test of its own, along a second axis."""
        hides = any((each.metric, each.decision.doubt) == (metric, "other_term") for each in verdicts)
        return hides and sum(decided == metric for decided, _ in axes) < 2

    def blocks(each: Verdict) -> bool:
        match each.decision.doubt:
            case "noisy":
                return (each.metric, each.axis, each.attacks) not in attacked
            case "hidden":
                return (each.metric, each.axis) not in axes
            case "other_term":
                return awaits_an_axis(each.metric)
            case "untested":
                return not upheld or (awaits_an_axis(each.metric) and (each.metric, each.axis) not in axes)
        return True

    def weight(each: Verdict) -> tuple[bool, int]:
        doubt = each.decision.doubt
        return (each.metric, each.axis) in axes and doubt != "adverse", _DOUBT_ORDER.index(doubt)

    return sorted(filter(blocks, _with(verdicts, "inconclusive")), key=weight)


def _merged(blocking: list[Verdict]) -> Remedy:
    """Return the first line's remedy, with the most seeds that any line with the same doubt asks for."""
    remedies = [
        each.decision.remedy for each in blocking if each.decision.doubt == blocking[0].decision.doubt
    ]
    merged = remedies[0].copy()
    if counts := [each["seeds"] for each in remedies if "seeds" in each]:
        merged["seeds"] = max(counts, key=lambda seeds: seeds["count"] if isinstance(seeds, dict) else seeds)
    return merged


def _upheld(claim: Claim, subject: str, upheld: list[Verdict], verdicts: Sequence[Verdict]) -> Conclusion:
    """A bound is tight if, for each metric and axis, some line attains its exponent."""
    tight = _with(verdicts, "tight")
    axes, tight_axes = ({(each.metric, each.axis) for each in some} for some in (upheld, tight))
    clauses = [f"{subject} holds {_where(claim, upheld, verdicts)}"]
    if len(upheld) == 1:
        clauses[0] += f": {upheld[0].decision.reason}"
    elif tight:
        along = " and ".join(dict.fromkeys(_axis(each) for each in tight))
        clauses.append(f"its exponent is attained along {along}")
    elif not isinstance(claim, Rate):
        worst = max if isinstance(claim, Comparison) else min
        clauses[0] += f": {worst(upheld, key=lambda each: each.measured).decision.reason}"
    if others := _with(verdicts, "inconclusive", "not_applicable"):
        clauses.append(f"it is not decided {_where(claim, others, verdicts)}")
    return Conclusion("tight" if axes == tight_axes else "holds", "; ".join(clauses) + ".")


def _axis(verdict: Verdict) -> str:
    _, name = option_of(verdict.axis) or ("", verdict.axis)
    return "ε" if verdict.axis == "epsilon" else name


def _comparisons(slices: list[Slice]) -> str:
    """Name the comparisons, as in `against sd, attack = gross`. A rival that they share is named once."""
    if len(slices) > 1 and len({each.rival for each in slices}) == 1:
        places = "; ".join(Slice(each.settings).text for each in slices)
        return f"against {slices[0].rival} ({places})"
    return " and ".join(each.text for each in slices)


def _where(claim: Claim, some: Sequence[Verdict], verdicts: Sequence[Verdict]) -> str:
    """Say where these lines lie, as in `along N (p = 1) and along ε (2 of 3 lines)`."""
    several_metrics = len({each.metric for each in verdicts}) > 1
    groups: dict[str, list[Verdict]] = defaultdict(list)
    for each in some:
        groups["" if isinstance(claim, Comparison) else each.axis].append(each)
    parts = []
    for axis, lines in groups.items():
        alike = [each for each in verdicts if not axis or each.axis == axis]
        metrics = list(dict.fromkeys(each.metric for each in lines))
        slices = list(dict.fromkeys(each.fixed for each in lines))
        metric = f"for {metrics[0]}" if several_metrics and len(metrics) == 1 else ""
        if len(slices) <= _MOST_SLICES and len(lines) == len(metrics) * len(slices):
            detail = (
                _comparisons(slices) if not axis else "; ".join(each.text for each in slices if each.text)
            )
        else:
            share = "all" if len(lines) == len(alike) else f"{len(lines)} of"
            detail = f"in {share} {len(alike)} {'lines' if axis else 'comparisons'}"
        way = "at each" if isinstance(claim, Chance) else "along"
        place = detail
        if axis:
            place = f"{way} {_axis(lines[0])} ({detail})" if detail else f"{way} {_axis(lines[0])}"
        parts.append(" ".join(filter(None, [place, metric])))
    return " and ".join(parts)
