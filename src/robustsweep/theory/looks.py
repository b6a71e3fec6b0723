"""Judges a claim in a study that extends itself, so that looking again and again adds no wrong verdicts.

Each claim and scheme is judged on the grid and on the trials that were added for it alone. The looks share
the chance of a wrong pass. A violation counts only once fresh seeds show it again, and those attempts
share the chance of a false accusation.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.claim import Claim, Rate
from robustsweep.cube.added import Step
from robustsweep.cube.added_trials import AddedTrials
from robustsweep.cube.cells import Cell, Trials
from robustsweep.theory.conclusions import Conclusion, conclude
from robustsweep.theory.judge import judge_claim
from robustsweep.theory.lines import Design
from robustsweep.theory.rates import judge_again
from robustsweep.theory.verdict import Decision, ErrorRates, Verdict, undecided

_FIRST_SHARE = 0.6  # of the chance of a wrong pass, for the grid as written


class Look(NamedTuple):
    """A conclusion, the trials behind it, and the violated line that fresh seeds have yet to confirm."""

    conclusion: Conclusion
    trials: Trials
    to_confirm: Verdict | None = None


def first_looks(claim: Claim, trials: Trials, *, adds_lines: bool) -> list[Look]:
    """Judge the grid as written. With `adds_lines`, a scheme that has no line yet asks for some."""
    conclusions = judge_claim(claim, trials, _rates_at(0), adds_lines=adds_lines)
    return [_held_back(claim, conclusion, trials) for conclusion in conclusions]


def later_look(claim: Claim, grid: Trials, added: AddedTrials, steps: Sequence[Step]) -> Look:
    """Judge one scheme after these steps, which are all that were taken for it and this claim."""

    def cells(some: Sequence[Step]) -> list[Cell]:
        return [cell for step in some for run in step.runs if (cell := added.cell(run))]

    def judged(trials: Trials, rates: ErrorRates) -> Conclusion:
        return judge_claim(claim, trials, rates, scheme=steps[0].scheme, adds_lines=True)[0]

    if steps[-1].confirms and (fresh := cells(steps[-1:])):
        before = pooled(grid, cells(steps[:-1]))
        rates = ErrorRates(accusing=ErrorRates.accusing / 2 ** sum(step.confirms for step in steps))
        if isinstance(claim, Rate):
            trials = pooled(before, fresh)
            confirmed = _confirmed_rate(claim, judged(trials, ErrorRates()), before, fresh, rates)
        else:
            trials, again = before, judged(pooled(replace(grid, cells=[]), fresh), rates)
            confirmed = _confirmed(claim, judged(before, _rates_at(len(steps) - 1)), again)
        if confirmed:
            return Look(replace(confirmed, is_confirmed=True), trials)
    trials = pooled(grid, cells(steps))
    return _held_back(claim, judged(trials, _rates_at(len(steps))), trials)


def last_looks(
    claim: Claim, name: str, grid: Trials, added: AddedTrials, *, adds_lines: bool
) -> list[Conclusion]:
    """Return each scheme's conclusion after all the steps that were taken for the claim of this name."""
    conclusions = []
    for look in first_looks(claim, grid, adds_lines=adds_lines):
        scheme = look.conclusion.scheme
        steps = added.history.steps_of(name, scheme)
        last = later_look(claim, grid, added, steps) if steps else look
        ending = added.history.endings.get(name, {}).get(scheme, "")
        conclusions.append(
            replace(last.conclusion, ending=ending if last.conclusion.verdict == "inconclusive" else "")
        )
    return conclusions


def _rates_at(look: int) -> ErrorRates:
    """Return a look's error rates. Over all looks, those of passing add up to the usual one."""
    share = (1 - _FIRST_SHARE) / (look * (look + 1)) if look else _FIRST_SHARE
    return ErrorRates(passing=share * ErrorRates.passing)


def pooled(trials: Trials, more: Iterable[Cell]) -> Trials:
    """Add cells to a study's, and join those that are the same point."""
    groups: dict[str, list[Cell]] = defaultdict(list)
    for cell in (*trials.cells, *more):
        groups[cell.name].append(cell)
    coordinates = dict.fromkeys(name for cells in groups.values() for name in cells[0].place)
    joined = [
        replace(
            first,
            place={name: first.place.get(name, first.settings[name]) for name in coordinates},
            seeds=np.concatenate([cell.seeds for cell in (first, *others)]),
            values=partial(_joined_values, (first, *others)),
            added=sum(cell.added for cell in (first, *others)),
        )
        for first, *others in groups.values()
    ]
    return replace(trials, cells=joined)


def _joined_values(cells: Sequence[Cell], metric: str) -> Array:
    return np.concatenate([cell.values(metric) for cell in cells])


def _with_only(claim: Claim, conclusion: Conclusion, confirmed: Verdict | None) -> Conclusion:
    """Conclude again, with every violation but the confirmed one left open."""
    lines = [
        replace(line, decision=undecided(line.decision.finding, "but no fresh seeds confirm that", "adverse"))
        if line.verdict == "violated" and line is not confirmed
        else line
        for line in conclusion.lines
    ]
    return conclude(claim, lines, conclusion.not_varied)


def _held_back(claim: Claim, conclusion: Conclusion, trials: Trials) -> Look:
    if conclusion.verdict != "violated":
        return Look(conclusion, trials)
    line = _best_to_confirm(conclusion)
    held = _with_only(claim, conclusion, None)
    shown = conclude(claim, [held.lines[_place_of(line, conclusion)]], ())
    return Look(replace(held, finding=shown.finding, shown=shown.shown), trials, line)


def _place_of(line: Verdict, conclusion: Conclusion) -> int:
    return next(place for place, each in enumerate(conclusion.lines) if each is line)


def cheapest_of_the_clearest(lines: Sequence[Verdict]) -> Verdict:
    """Return the cheapest of the lines that miss the claim by nearly as much as any does."""
    misses = [float(np.nan_to_num(abs(line.measured - line.predicted), nan=0, posinf=1e9)) for line in lines]
    clear = [line for line, miss in zip(lines, misses, strict=True) if miss >= 0.7 * max(misses)]
    return min(clear, key=lambda line: line.witness.size if line.witness else math.inf)


def _best_to_confirm(conclusion: Conclusion) -> Verdict:
    return cheapest_of_the_clearest([line for line in conclusion.lines if line.verdict == "violated"])


def _confirmed_rate(
    claim: Rate, together: Conclusion, before: Trials, fresh: list[Cell], rates: ErrorRates
) -> Conclusion | None:
    """Confirm a line whose slope is wrong on the fresh seeds alone, and has settled on all the seeds."""
    names = {cell.name for cell in fresh}
    # The other cells stay, since one of them may measure the sampling floor.
    others = replace(before, cells=[cell for cell in before.cells if cell.name not in names])
    design = Design(claim, pooled(others, fresh), together.scheme)
    cells = [cell for cell in design.cells if cell.name in names]
    for line in together.lines:
        own = {cell.name for cell in line.evidence}
        if line.verdict != "violated" or len(own & names) < min(len(own), 2):
            continue
        again = judge_again(claim, design, line, cells, rates)
        if again and (again.verdict == "violated" or again.is_beyond_chance):
            inference = ", ".join(filter(None, [line.decision.inference, "and fresh seeds confirm it"]))
            line.decision = replace(line.decision, inference=inference)
            return _with_only(claim, together, line)
    return None


def _confirmed(claim: Claim, first: Conclusion, again: Conclusion) -> Conclusion | None:
    if first.verdict != "violated" or again.verdict != "violated" or again.shown is None:
        return None
    line = _best_to_confirm(first)
    line.decision = Decision(
        "violated", line.decision.reason, f"and fresh seeds confirm it, with {again.shown.measured:.3g}"
    )
    return _with_only(claim, first, line)
