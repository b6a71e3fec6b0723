"""The judge's records: a decision, and the verdict on one line of cells with its curve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from robustsweep.core.claim import Claim
from robustsweep.cube.cells import Cell
from robustsweep.theory.cell_view import unmet
from robustsweep.theory.needs import Need, Repetition
from robustsweep.theory.wording import listed

Outcome = Literal["tight", "holds", "violated", "inconclusive", "not_applicable"]
VERDICT_ORDER = ("violated", "tight", "holds", "inconclusive", "not_applicable")
# Why a verdict is open: the data lean against the claim; an interval is too wide; or no test could be made.
Doubt = Literal["", "adverse", "noisy", "untested"]
# What a verdict measured: a rate of the (1 − δ) quantile or of the mean, a share of the seeds, a ratio of
# two risks, or a plain median.
Measure = Literal["", "quantile", "mean", "share", "ratio", "median"]


@dataclass(frozen=True)
class ErrorRates:
    """The chances of a wrong conclusion that one look at the trials may spend, for each claim and scheme.

    Attributes:
        accusing: The chance of calling a true claim `violated`.
        passing: The chance of passing a claim that is wrong by its whole tolerance.
        tests: The number of tests that share them.
    """

    accusing: float = 0.01
    passing: float = 0.05
    tests: int = 1

    def shared_by(self, tests: int) -> "ErrorRates":
        return replace(self, tests=self.tests * max(tests, 1))

    @property
    def accusing_each(self) -> float:
        """Any one test can accuse, so Bonferroni's rule splits that rate. A pass needs them all."""
        return self.accusing / self.tests


@dataclass(frozen=True)
class Decision:
    """An outcome and its grounds. The texts are clauses, without a capital or a full stop.

    Attributes:
        finding: What was measured, or why nothing was.
        inference: What follows from the finding, beginning with a word such as "so" or "but".
    """

    outcome: Outcome
    finding: str
    inference: str = ""
    doubt: Doubt = ""
    needs: tuple[Need, ...] = ()

    @property
    def reason(self) -> str:
        return f"{self.finding}, {self.inference}" if self.inference else self.finding

    @property
    def passes(self) -> bool:
        return self.outcome in ("tight", "holds")


def undecided(finding: str, inference: str, doubt: Doubt, *needs: Need) -> Decision:
    return Decision("inconclusive", finding, inference, doubt, needs)


class Slice(NamedTuple):
    """What stays fixed along a line: some settings as text, and for a comparison the rival scheme."""

    settings: tuple[tuple[str, str], ...] = ()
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
    added: int = 0  # the trials at this point that the study added to its grid


@dataclass(kw_only=True)
class Verdict:
    """The verdict on one line of cells.

    Attributes:
        moves: The settings that the line moves freely. Along a path there are two.
        extent: The least and the largest value of the axis that were tested.
        witness: The cell that shows a violation best.
        showing: All the cells that show it.
        evidence: The cells on which the verdict on a rate rests.
        is_beyond_chance: Whether its ratio to the rate moves against the claim by more than chance allows.
        repetition: How fresh seeds could confirm a violation.
        notes: Further clauses for the table of lines.
        terms: For each term of a rate, whether it moves along the line, and whether the error attains it.
    """

    scheme: str = ""
    metric: str = ""
    axis: str = ""
    moves: tuple[str, ...] = ()
    fixed: Slice = field(default_factory=Slice)
    measure: Measure = ""
    predicted: float = math.nan
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    constant: float = math.nan
    delta: float = math.nan
    attacks: str = ""
    decision: Decision = Decision("not_applicable", "")
    curve: list[CurvePoint] = field(default_factory=list)
    extent: tuple[float, float] | None = None
    witness: Cell | None = None
    showing: Sequence[Cell] = ()
    evidence: Sequence[Cell] = ()
    is_beyond_chance: bool = False
    repetition: Repetition | None = None
    notes: list[str] = field(default_factory=list)
    unmet_caveats: list[str] = field(default_factory=list)
    terms: dict[int, "TermFinding"] = field(default_factory=dict)

    @property
    def verdict(self) -> Outcome:
        return self.decision.outcome

    @property
    def slice(self) -> str:
        return self.fixed.text

    @property
    def reason(self) -> str:
        return "; ".join([self.decision.reason, *self.notes])

    def record_hypotheses(self, claim: Claim, cells: Sequence[Cell], inside: Sequence[Cell]) -> None:
        """Complete the verdict with its attacks, and with the conditions that its cells miss."""
        attacks = {cell.attack.label for cell in inside or cells if cell.settings["p"] < 1}
        self.attacks = "; ".join(sorted(attacks)) or "none"
        missed = unmet(claim.hypotheses, cells)
        if any(cell.lacked_memory for cell in cells):
            missed.insert(0, "enough memory for every trial")
        if not inside:
            needed = listed(f"“{wording}”" for wording in missed)
            finding = f"no cell meets {needed}" if missed else "no cell has a finite, positive rate"
            self.decision = Decision("not_applicable", finding)
            return
        if claim.untestable:
            self.notes.insert(0, f"as measured, {self.decision.finding}")
            self.decision = Decision("not_applicable", claim.untestable)
        if missed:
            left_out = f"{len(cells) - len(inside)} of {len(cells)} cells are left out"
            self.notes.append(f"{left_out}, since they lack {listed(missed, 'or')}")
        self.unmet_caveats = unmet(claim.caveats, inside)
        if self.unmet_caveats:
            self.notes.append(f"not met, and not enforced: {listed(self.unmet_caveats)}")


class TermFinding(NamedTuple):
    moves: bool
    is_attained: bool
