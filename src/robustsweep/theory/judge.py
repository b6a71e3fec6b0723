"""The judge's entry point: from a claim and a list of cells to a conclusion for each scheme."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from robustsweep.core.claim import Chance, ChanceOfOne, Claim, Comparison, Direction, Rate, Trend
from robustsweep.cube.cells import Cell, Trials
from robustsweep.cube.reader import Missing
from robustsweep.theory.cell_view import meets
from robustsweep.theory.comparisons import judge_comparison, judge_direction
from robustsweep.theory.conclusions import Conclusion, conclude
from robustsweep.theory.exact import judge_chance, judge_trend
from robustsweep.theory.first_lines import first_lines
from robustsweep.theory.line_needs import a_decade_further
from robustsweep.theory.lines import Design, is_positive
from robustsweep.theory.rates import judge_rate
from robustsweep.theory.verdict import ErrorRates, Verdict, undecided
from robustsweep.theory.wording import listed, symbol

_JUDGES: dict[type, Callable[..., Iterator[Verdict]]] = {
    Rate: judge_rate,
    Comparison: judge_comparison,
    Chance: judge_chance,
    ChanceOfOne: judge_chance,
    Trend: judge_trend,
    Direction: judge_direction,
}
_ONE_LOOK = ErrorRates()


def judge_claim(
    claim: Claim,
    trials: Trials,
    error_rates: ErrorRates = _ONE_LOOK,
    *,
    scheme: str | None = None,
    adds_lines: bool = False,
) -> list[Conclusion]:
    """Return a conclusion for each scheme or just one, or raise `Missing` if the claim cannot apply.

    With `adds_lines`, a rate that the study tests along no axis is left open, and asks for more cells.
    """
    design = Design(claim, trials, None if isinstance(claim, Comparison) else scheme)
    metrics = claim.metrics or trials.errors
    _require_subjects(claim, design, metrics)
    lines, cells = defaultdict(list), defaultdict(list)
    for verdict in _JUDGES[type(claim)](claim, design, metrics, error_rates):
        lines[verdict.scheme].append(verdict)
    for cell in design.cells:
        cells[design.scheme_of(cell)].append(cell)
    if adds_lines and isinstance(claim, Rate) and not (claim.tie or claim.untestable):
        for name, own in cells.items():
            if all(line.verdict == "not_applicable" and not line.witness for line in lines.get(name, ())):
                for axis, decision in first_lines(claim, own):
                    lines[name].append(Verdict(scheme=name, metric=metrics[0], axis=axis, decision=decision))
    if not lines:
        raise Missing(_lack_of_lines(claim, design))
    names = [name for name in sorted(lines) if scheme in (None, name)]
    return [_conclude(claim, design, cells[name], lines[name]) for name in names]


def _conclude(claim: Claim, design: Design, cells: list[Cell], lines: list[Verdict]) -> Conclusion:
    """Conclude, after adding an open verdict for each axis that the study varies but no line tests."""
    inside = [cell for cell in cells if meets(claim, cell)]
    is_tested = any(line.verdict != "not_applicable" for line in lines)
    tested = {axis for line in lines if line.verdict != "not_applicable" for axis in (line.axis, *line.moves)}
    not_varied = []
    for axis in getattr(claim, "axes", ()):
        if axis in tested or not is_tested:
            continue
        values = {
            value: cell for cell in inside if (value := design.value(cell, axis)) == 0 or is_positive(value)
        }
        if len(values) < 2 or not isinstance(claim, Rate):
            not_varied.append(axis)
            continue
        toward = 1 if claim.axes[axis] else -1
        last = max(filter(None, values), key=lambda value: toward * value)
        need = a_decade_further(claim, axis, values[last], last)
        finding = f"the study varies {symbol(axis)}"
        decision = undecided(finding, "but no line has enough values of it above 0", "untested", need)
        lines.append(Verdict(scheme=lines[0].scheme, metric=lines[0].metric, axis=axis, decision=decision))
    return conclude(claim, lines, not_varied)


def _require_subjects(claim: Claim, design: Design, metrics: Sequence[str]) -> None:
    """Raise `Missing` unless the study has the schemes and the metrics that the claim speaks of."""
    if not design.cells:
        scope = (f"{setting} = {' or '.join(map(str, values))}" for setting, values in claim.scope.items())
        wanted = " with ".join([" or ".join(claim.schemes) or "schemes", *scope])
        raise Missing(f"it speaks of {wanted}, which this study does not run")
    for metric in metrics:
        design.cells[0].values(metric)
    if isinstance(claim, Comparison) and not claim.same_options:
        for name in dict.fromkeys(name for pair in claim.pairs for name in pair):
            if not any(design.is_named(cell, name) for cell in design.cells):
                present = ", ".join(sorted({cell.scheme.label for cell in design.cells}))
                raise Missing(f"it needs a pair of schemes, but this study has no {name}, only {present}")


def _lack_of_lines(claim: Claim, design: Design) -> str:
    if isinstance(claim, Comparison):
        pair = "a pair of schemes with the same options" if claim.same_options else "a pair of schemes"
        return f"it needs {pair}, such as {' and '.join(claim.pairs[0])}"
    axes = listed(("ε above 0" if axis == "epsilon" else axis for axis in getattr(claim, "axes", ())), "or")
    tie = getattr(claim, "tie", None)
    for axis in getattr(claim, "axes", ()) if not tie else ():
        if len({value for cell in design.cells if is_positive(value := design.value(cell, axis))}) > 1:
            return (
                f"other settings move with {symbol(axis)}, so no line varies it alone. Give the claim a `tie`"
            )
    return f"it needs several values of {axes}" + (f" at one value of {tie.label}" if tie else "")
