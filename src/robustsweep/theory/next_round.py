"""Turns what an open conclusion is missing into the trials to run next."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from robustsweep.core.claim import Claim, Rate
from robustsweep.core.contamination import FEWEST_OUTLIERS
from robustsweep.cube.cells import Cell, Trials
from robustsweep.cube.statistics import seeds_needed
from robustsweep.theory.cell_view import OTHER_SHARE, Changes, relocated, with_formulas, would_miss
from robustsweep.theory.curve import DELTA_AXES
from robustsweep.theory.first_lines import wider_tests
from robustsweep.theory.line_needs import round_up
from robustsweep.theory.looks import Look, cheapest_of_the_clearest
from robustsweep.theory.needs import (
    AlongRidge,
    FurtherPoint,
    HiddenTerm,
    LargerSample,
    MoreCells,
    MoreSeeds,
    Need,
    PathInside,
    SamplingFloor,
)
from robustsweep.theory.verdict import Verdict
from robustsweep.theory.wording import symbol

# One violated line decides a claim, so at first only the most promising one is followed.
_STEPS_ON_ONE_LINE = 3
_SHARES_OF_SEEDS = (1, 1 / 2, 1 / 4)  # tried in turn, when the budget runs low
_LEAST_STEP = 1.4  # for a point that `max` cuts short
_REASONS = {
    FurtherPoint: "a point further along {}, since the line is short or its slope has not settled",
    HiddenTerm: "cells that keep two terms in balance, since one hides the other along {}",
    PathInside: "cells inside the hypotheses, which the grid misses or leaves along {}",
    AlongRidge: "a path along {} through the cells in which the ratio to the rate peaks",
    SamplingFloor: "a cell without outliers, which measures the sampling floor",
    LargerSample: "the line along ε at a larger N, since a small ε is lost in the sampling error",
    MoreSeeds: "more seeds, since an interval is too wide",
}


class Wish(NamedTuple):
    """A cell, whose trials may be another's, and how many seeds it should have in all."""

    cell: Cell
    seeds: int


class Proposal(NamedTuple):
    """A possible next step. If it `confirms` a violation, all its seeds are fresh.

    An optional one tests a claim that has already passed.
    """

    wishes: list[Wish]
    reason: str
    confirms: bool = False
    is_optional: bool = False


def proposals(claim: Claim, look: Look, steps: int, most: Mapping[str, float]) -> Iterator[Proposal]:
    """Yield the steps that could follow `steps` earlier ones, the best first and then cheaper ones."""
    if look.to_confirm:
        yield from _confirmations(claim, look.to_confirm, most)
        return
    lines = [line for line in look.conclusion.lines if line.verdict == "inconclusive" and line.decision.needs]
    adverse = [line for line in lines if line.decision.doubt == "adverse"]
    choices = [lines]
    if adverse:
        first = cheapest_of_the_clearest(adverse)
        choices = [[first], lines] if steps < _STEPS_ON_ONE_LINE else [lines, [first]]
    hiding = [need for line in lines for need in line.decision.needs if isinstance(need, HiddenTerm)]
    if nearer := [replace(need, points=need.nearer) for need in hiding if need.nearer and not adverse]:
        yield _proposal(claim, [(need, False) for need in nearer], 1, most)
    for share in _SHARES_OF_SEEDS:
        for chosen in choices:
            # A line that is long enough grows by one point a round, since each costs more than all before it.
            needs = [
                (need, line.decision.doubt != "untested") for line in chosen for need in line.decision.needs
            ]
            yield _proposal(claim, needs, share, most)


def optional_proposals(
    claim: Claim, look: Look, grid: Trials, most: Mapping[str, float]
) -> Iterator[Proposal]:
    """Yield the steps that would widen a pass, where the range was not the user's choice."""
    if isinstance(claim, Rate) and not claim.tie:
        for need, continues in wider_tests(claim, look.conclusion, grid):
            reason = f"a wider test of the pass along {symbol(need.axis)}, which the grid holds fixed"
            yield Proposal(_proposal(claim, [(need, continues)], 1, most).wishes, reason, is_optional=True)


def _proposal(
    claim: Claim, needs: list[tuple[Need, bool]], share: float, most: Mapping[str, float]
) -> Proposal:
    """Meet these needs with this share of their seeds. Each comes with whether its line grows gradually."""
    wishes, reasons = [], []
    for need, is_gradual in needs:
        own: list[Wish] = []
        if isinstance(need, MoreSeeds):
            own = list(_more_seeds(need, share))
        elif isinstance(need, MoreCells):
            points = need.points[: 1 if is_gradual and isinstance(need, FurtherPoint) else None]
            if isinstance(need, LargerSample):
                points += tuple({"N": points[0]["N"], "epsilon": each} for each in need.shares)
            else:
                points = _with_enough_rows(points)
            cells = [(_at(claim, need.cell, changes, most), changes) for changes in points]
            count = share * len(need.cell.seeds)
            own = [Wish(cell, _seeds_for(cell, changes, count)) for cell, changes in cells if cell]
        if own:
            wishes += own
            reasons.append(_REASONS[type(need)].format(symbol(getattr(need, "axis", ""))))
    return Proposal(wishes, "; ".join(dict.fromkeys(reasons)))


def _with_enough_rows(points: tuple[Changes, ...]) -> tuple[Changes, ...]:
    """Shift a path in N and ε to a larger N, if one of its points would have too few outliers."""
    fewest = min(
        (point.get("N", math.inf) * (point.get("epsilon") or math.inf) for point in points), default=math.inf
    )
    if fewest >= FEWEST_OUTLIERS:
        return points
    return tuple({**point, "N": point["N"] * 2.1 * FEWEST_OUTLIERS / fewest} for point in points)


def _more_seeds(need: MoreSeeds, share: float) -> Iterator[Wish]:
    for cell, count in zip(need.cells, need.counts or [need.count] * len(need.cells), strict=True):
        if count > len(cell.seeds):
            yield Wish(cell, _round_count(len(cell.seeds) + share * (count - len(cell.seeds))))


def _confirmations(claim: Claim, line: Verdict, most: Mapping[str, float]) -> Iterator[Proposal]:
    repetition = line.repetition
    assert repetition is not None
    reason = "fresh seeds, which must confirm a violation"
    need = repetition.further
    # A slope that is about to turn shows best far out, so the second point is given up before any seeds are.
    for share, reach in ((1, 2), (1 / 2, 2), *((share, 1) for share in _SHARES_OF_SEEDS)):
        points: list[tuple[Cell, Changes, Changes]] = [
            (cell, changes, {}) for cell, changes in repetition.points
        ]
        points += [(need.cell, changes, most) for changes in need.points[:reach]] if need else []
        cells = [(_at(claim, *point), point[1]) for point in points]
        count = share * repetition.count
        yield Proposal(
            [Wish(cell, _seeds_for(cell, changes, count)) for cell, changes in cells if cell], reason, True
        )


def _seeds_for(cell: Cell, changes: Changes, count: float) -> int:
    delta = min([cell.settings["delta"], *(changes[name] for name in DELTA_AXES if name in changes)])
    return max(_round_count(count), 2 * seeds_needed(delta))


def _round_count(count: float) -> int:
    return math.ceil(round_up(count))


def _at(claim: Claim, cell: Cell, changes: Changes, most: Mapping[str, float]) -> Cell | None:
    """Return the cell at round values near these, inside the hypotheses, or None if there is none."""
    if not changes:
        return cell
    if any(
        isinstance(cell.place.get(each), str)
        for name in changes
        for each in (name, OTHER_SHARE.get(name, name))
    ):
        return None  # A formula gives that setting.
    if len(changes) == 1:
        ((name, value),) = changes.items()
        if value > most.get(name, math.inf) >= _LEAST_STEP * cell.settings[name]:
            changes = {name: most[name]}
    # Along a path, rounding must not move a point off it, and may cross the edge of a hypothesis.
    digits = 2 if len(changes) == 1 else 3
    for nudged in _nudges(changes):
        rounded = {
            name: value
            if value in (cell.settings.get(name), most.get(name))
            else float(f"{value:.{digits}g}")
            for name, value in nudged.items()
        }
        if not would_miss(claim, cell, with_formulas(cell, rounded)):
            return relocated(cell, rounded)
    return None


def _nudges(changes: Changes) -> Iterator[Changes]:
    yield changes
    for name in changes if len(changes) > 1 else ():
        yield from ({**changes, name: changes[name] * factor} for factor in (1.02, 0.98))
