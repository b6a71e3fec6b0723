"""One row of verdicts.csv, and the rows of curves.csv behind it."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple

from robustsweep.core.claim import Claim, Conditions
from robustsweep.cube.cells import CellView, NamedValue

Outcome = Literal["tight", "holds", "violated", "inconclusive", "not_applicable"]
VERDICT_ORDER = ("violated", "tight", "holds", "inconclusive", "not_applicable")  # the most decisive first
# Why a verdict is inconclusive: the data lean against the claim; the interval is too wide; a sampling floor
# or another term of the rate hides the term under test; or the line is no test, as when it is too short.
Doubt = Literal["", "adverse", "noisy", "hidden", "other_term", "untested"]
Remedy = dict[str, Any]
# What a verdict measured: a rate of the (1 − δ) quantile or of the mean, a share of the seeds, a median of
# paired ratios, or a plain median.
Measure = Literal["", "quantile", "mean", "share", "ratio", "median"]


@dataclass(frozen=True)
class Decision:
    """An outcome and its grounds. The texts are clauses, without a capital or a full stop.

    Attributes:
        finding: What was measured.
        inference: What follows from the finding, beginning with a word such as "so" or "but".
        is_untested: Whether no test was made. The finding then says why.
    """

    outcome: Outcome
    finding: str
    doubt: Doubt = ""
    remedy: Remedy = field(default_factory=dict)
    _: KW_ONLY
    inference: str = ""
    is_untested: bool = False

    @property
    def grounds(self) -> str:
        return f"{self.finding}, {self.inference}" if self.inference else self.finding

    @property
    def reason(self) -> str:
        return f"not tested: {self.grounds}" if self.is_untested else self.grounds


class Slice(NamedTuple):
    """What stays fixed along a line: some settings, and for a comparison the rival scheme."""

    settings: tuple[NamedValue, ...] = ()
    rival: str = ""

    @property
    def parts(self) -> list[str]:
        against = [f"against {self.rival}"] if self.rival else []
        return against + [f"{name} = {text}" for name, text in self.settings]

    @property
    def text(self) -> str:
        return ", ".join(self.parts)


class CurvePoint(NamedTuple):
    x: float
    x_label: str
    y_label: str
    measured: float
    low: float
    high: float
    theorem: float
    in_hypotheses: bool
    x_log: bool


@dataclass(kw_only=True)
class Verdict:
    """The verdict on one line of cells.

    `reason` is the decision's reason, with notes. `witness` is the cell that shows a violation best.
    """

    scheme: str = ""
    metric: str = ""
    axis: str = ""
    fixed: Slice = field(default_factory=Slice)
    measure: Measure = ""
    predicted: float = math.nan
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    constant: float = math.nan
    delta: float = math.nan
    attacks: str = ""
    verdict: Outcome = "not_applicable"
    reason: str = ""
    curve: list[CurvePoint] = field(default_factory=list)
    decision: Decision = Decision("not_applicable", "")
    witness: CellView | None = None
    unmet_caveats: list[str] = field(default_factory=list)

    @property
    def slice(self) -> str:
        return self.fixed.text

    def decide(self, decision: Decision, notes: Iterable[str] = ()) -> None:
        self.decision, self.verdict = decision, decision.outcome
        self.reason = "; ".join([decision.reason, *notes])

    def add_hypothesis_notes(self, claim: Claim, cells: list[CellView], inside: list[CellView]) -> None:
        """Complete a decision with its attacks, and with what it left out or let pass."""
        self.attacks = "; ".join(sorted({cell.attack for cell in inside or cells if cell.p < 1})) or "none"
        if not inside:
            missed = " and ".join(unmet(claim.hypotheses, cells)) or "a finite, positive rate"
            finding = f"the claim needs {missed}, which no cell has"
            self.decide(Decision("not_applicable", finding, is_untested=True))
            return
        if claim.untestable:
            finding = f"{claim.untestable}; as measured, {self.decision.finding}"
            self.decide(Decision("not_applicable", finding, is_untested=True))
        if missed := " or ".join(unmet(claim.hypotheses, cells)):
            self.reason += (
                f"; {len(cells) - len(inside)} of {len(cells)} cells are left out, since they lack {missed}"
            )
        self.unmet_caveats = unmet(claim.caveats, inside)
        if missed := " and ".join(self.unmet_caveats):
            self.reason += f"; not met, and not enforced: {missed}"


def unmet(conditions: Conditions, cells: Iterable[CellView]) -> list[str]:
    """Return the conditions that some of these cells miss."""
    cells = list(cells)
    return [wording for wording, met in conditions.items() if not all(map(met, cells))]


def meets(claim: Claim, cell: CellView) -> bool:
    return all(met(cell) for met in claim.hypotheses.values())
