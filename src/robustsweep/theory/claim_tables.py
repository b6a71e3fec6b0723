"""The three tables of a cube's claims: the conclusions, the verdicts on their lines, and the curves."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from robustsweep.core.calling import is_builtin
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError, describe_with_line
from robustsweep.cube.cells import Trials, trials_of
from robustsweep.cube.reader import Cube, Missing
from robustsweep.theory.advice import advice
from robustsweep.theory.claim_index import LineRecords
from robustsweep.theory.conclusions import Conclusion, conclude
from robustsweep.theory.formulas import formula_of
from robustsweep.theory.judge import judge_claim
from robustsweep.theory.needs import MoreSeeds, Need
from robustsweep.theory.outside_advice import trials_to_add
from robustsweep.theory.replay_command import replay_command
from robustsweep.theory.verdict import CurvePoint, Decision, Verdict
from robustsweep.theory.wording import listed, sentence, symbol

_KEY = ("scheme", "metric", "axis", "slice")
_FINDING = ("predicted", "measured", "low", "high", "constant", "delta", "attacks", "verdict")


class ClaimTables(NamedTuple):
    """Each table's first row is its header."""

    conclusions: list[list[Any]]
    verdicts: list[list[Any]]
    curves: list[list[Any]]
    records: dict[str, LineRecords]


def claim_tables(
    cube: Cube, claims: Mapping[str, Claim], config_files: Sequence[str] | None, *, mentions_all: bool = True
) -> ClaimTables:
    """Judge the claims. Without `config_files`, the trials cannot be replayed, and no command says how."""
    tables = ClaimTables(
        [["claim", "scheme", "verdict", "reason", "not_varied", "formula"]],
        [["claim", *_KEY, *_FINDING, "reason", "title", "statement", "bound"]],
        [["claim", *_KEY, *CurvePoint._fields]],
        {},
    )
    trials = trials_of(cube) if claims and not cube.is_of_table else None
    for name, claim in sorted(claims.items()):
        conclusions = _conclusions(name, claim, trials, mentions_all=mentions_all)
        lines = [line for conclusion in conclusions for line in conclusion.lines]
        tables.records[name] = LineRecords(
            measures={line.metric: line.measure for line in lines if line.measure},
            slices={line.slice: line.fixed for line in lines},
        )
        for line in lines:
            key, finding = ([getattr(line, column) for column in part] for part in (_KEY, _FINDING))
            reason = _with_advice(sentence(line.reason), line.decision.needs, cube)
            tables.verdicts.append([name, *key, *finding, reason, claim.title, claim.statement, claim.bound])
            tables.curves.extend([name, *key, *point] for point in line.curve)
        for each in conclusions:
            formula = formula_of(claim, list(dict.fromkeys(line.metric for line in each.lines)))
            reason, not_varied = _reason(each, cube, config_files), listed(map(symbol, each.not_varied))
            tables.conclusions.append([name, each.scheme, each.verdict, reason, not_varied, formula])
    return tables


def _conclusions(name: str, claim: Claim, trials: Trials | None, *, mentions_all: bool) -> list[Conclusion]:
    try:
        if trials is None:
            raise Missing("a study of a table has no true parameters, so no claim applies")
        return judge_claim(claim, trials)
    except Missing as reason:
        line = Verdict(decision=Decision("not_applicable", str(reason).rstrip(".?")))
        return [conclude(claim, [line], ())] if mentions_all else []
    except Exception as error:
        if is_builtin(getattr(claim, "rate", None)):
            raise
        raise UserError(
            f"the claim {name} raised {describe_with_line(error)}. Its rate and each hypothesis "
            "take one argument, the cell, and the rate returns a number, such as cell.N ** -0.5."
        ) from error


def _reason(conclusion: Conclusion, cube: Cube, config_files: Sequence[str] | None) -> str:
    """Return the finding, and a second sentence on what to do next or on what the verdict does not cover."""
    finding, shown = conclusion.finding, conclusion.shown
    is_violated = conclusion.verdict == "violated"
    if is_violated and shown and shown.witness and config_files is not None and not cube.is_from_outside:
        return f"{finding} See it with `{replay_command(shown, cube, config_files)}`."
    if conclusion.verdict == "inconclusive" and shown:
        return _with_advice(finding, _like_those_of(shown, conclusion), cube)
    if conclusion.verdict == "holds" and conclusion.not_varied:
        return f"{finding} The study does not vary {listed(map(symbol, conclusion.not_varied), 'or')}."
    return finding


def _like_those_of(shown: Verdict, conclusion: Conclusion) -> list[Need]:
    """Return the needs of the line that the finding speaks of, and the seeds that other lines ask for."""
    needs = list(shown.decision.needs)
    if any(isinstance(need, MoreSeeds) for need in needs):
        needs += [need for need in conclusion.needs if isinstance(need, MoreSeeds)]
    return needs


def _with_advice(text: str, needs: Sequence[Need], cube: Cube) -> str:
    if cube.is_from_outside:
        trials = trials_to_add(needs, cube)
        return f"{text} To settle it, add {trials}." if trials else text
    keys = advice(needs, cube)
    return f"{text} To settle it, set {keys}." if keys else text
