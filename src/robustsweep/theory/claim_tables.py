"""The three tables of a cube's claims: the conclusions, the verdicts on their lines, and the curves."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from robustsweep.core.calling import is_builtin
from robustsweep.core.claim import Claim
from robustsweep.core.errors import UserError, describe_with_line
from robustsweep.cube.added_trials import AddedTrials
from robustsweep.cube.cells import trials_of
from robustsweep.cube.reader import Cube, Missing
from robustsweep.theory.advice import advice
from robustsweep.theory.claim_index import LineRecords
from robustsweep.theory.conclusions import Conclusion, conclude
from robustsweep.theory.formulas import formula_of
from robustsweep.theory.judge import judge_claim
from robustsweep.theory.looks import last_looks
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
    cube: Cube,
    claims: Mapping[str, Claim],
    config_files: Sequence[str] | None,
    *,
    mentions_all: bool = True,
    added: AddedTrials | None = None,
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
        extended_as = added.history.name_of(name, claim.name) if added else None
        try:
            if trials is None:
                raise Missing("a study of a table has no true parameters, so no claim applies")
            with blaming_the_claim(name, claim):
                if added and extended_as:
                    conclusions = last_looks(
                        claim, extended_as, trials, added, adds_lines=names_its_claims(cube)
                    )
                else:
                    conclusions = judge_claim(claim, trials)
        except Missing as missing:
            line = Verdict(decision=Decision("not_applicable", str(missing).rstrip(".?")))
            conclusions = [conclude(claim, [line], ())] if mentions_all else []
        lines = [line for conclusion in conclusions for line in conclusion.lines]
        tables.records[name] = LineRecords(
            measures={line.metric: line.measure for line in lines if line.measure},
            slices={line.slice: line.fixed for line in lines},
        )
        for line in lines:
            key, finding = ([getattr(line, column) for column in part] for part in (_KEY, _FINDING))
            reason = _with_advice(sentence(line.reason), () if extended_as else line.decision.needs, cube)
            tables.verdicts.append([name, *key, *finding, reason, claim.title, claim.statement, claim.bound])
            tables.curves.extend([name, *key, *point] for point in line.curve)
        for each in conclusions:
            formula = formula_of(claim, list(dict.fromkeys(line.metric for line in each.lines)))
            reason, not_varied = _reason(each, cube, config_files), listed(map(symbol, each.not_varied))
            tables.conclusions.append([name, each.scheme, each.verdict, reason, not_varied, formula])
    return tables


def names_its_claims(cube: Cube) -> bool:
    """Return whether the claims are the user's choice. Otherwise those that cannot apply are passed over."""
    return cube.config.get("claims") is not None or ":" in cube.model


@contextmanager
def blaming_the_claim(name: str, claim: Claim) -> Iterator[None]:
    """Turn an error in a user's claim into a message."""
    try:
        yield
    except Missing:
        raise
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
    if conclusion.verdict == "violated" and shown and shown.witness and config_files is not None:
        if not conclusion.is_confirmed:
            return f"{finding} See it with `{replay_command(shown, shown.witness, cube, config_files)}`."
        cell = min(shown.showing or [shown.witness], key=lambda each: each.size)
        command = replay_command(shown, cell, cube, config_files)
        return f"{finding} See it in the cheapest cell that shows it, with `{command}`."
    if conclusion.ending:
        return f"{finding} {conclusion.ending}"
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
