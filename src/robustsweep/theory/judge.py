"""Judges one study's cube, and writes its tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from robustsweep.core.calling import is_builtin
from robustsweep.core.claim import Chance, ChanceOfOne, Claim, Comparison, Direction, Rate, Trend
from robustsweep.core.csv_fields import csv_writer, write_csv
from robustsweep.core.errors import UserError, describe_with_line
from robustsweep.core.model import Model, find_claims
from robustsweep.cube.reader import Cube, Missing, open_cube
from robustsweep.theory.claim_index import LineRecords, listings, write_index
from robustsweep.theory.comparisons import judge_comparison, judge_direction
from robustsweep.theory.conclusions import conclude
from robustsweep.theory.crossings import breakdown, sample_size
from robustsweep.theory.exact import judge_chance, judge_trend
from robustsweep.theory.lines import cells_in_scope, is_named
from robustsweep.theory.rates import judge_rate
from robustsweep.theory.remedies import as_config
from robustsweep.theory.replay_command import replay_command
from robustsweep.theory.summary import differences, summary, worst_case
from robustsweep.theory.verdict import CurvePoint, Decision, Verdict

JUDGES: dict[type, Callable[..., Iterator[Verdict]]] = {
    Rate: judge_rate,
    Comparison: judge_comparison,
    Chance: judge_chance,
    ChanceOfOne: judge_chance,
    Trend: judge_trend,
    Direction: judge_direction,
}
SUMMARY_TABLES = ("summary", "breakdown", "sample_size", "differences", "worst_case")
KEY = ("scheme", "metric", "axis", "slice")
FINDING = ("predicted", "measured", "low", "high", "constant", "delta", "attacks", "verdict")


def judge_study(
    cube: Path,
    out: Path,
    model: Model | None,
    config_files: Sequence[str] = (),
    claims: Mapping[str, Claim] | None = None,
) -> None:
    """Write the conclusions, the verdicts, their curves and the summary tables into the folder `out`.

    The claims are by default those that the cube's config names. Without a model there are none.
    """
    out.mkdir(parents=True, exist_ok=True)
    with open_cube(cube, model.schemes.estimators if model else ()) as study:
        if claims is None:
            claims = find_claims(model, study.config.get("claims")) if model else {}
        lines = _write_verdicts(study, claims, out, config_files)
        write_index(out, cube, listings(claims, model), lines)
        sized = {} if study.is_of_table or not model else {**model.theory.claims(), **claims}
        tables = (
            summary(study),
            breakdown(study),
            sample_size(study, sized),
            differences(study),
            worst_case(study),
        )
        for name, table in zip(SUMMARY_TABLES, tables, strict=True):
            write_csv(out / f"{name}.csv", table)


def _write_verdicts(
    cube: Cube, claims: Mapping[str, Claim], out: Path, config_files: Sequence[str]
) -> dict[str, LineRecords]:
    """Write the three tables of the claims, and return each claim's records for the index."""
    lines = {}
    replay = partial(replay_command, config_files=config_files)
    with (
        csv_writer(out / "conclusions.csv") as write_conclusion,
        csv_writer(out / "verdicts.csv") as write_verdict,
        csv_writer(out / "curves.csv") as write_point,
    ):
        write_conclusion(["claim", "scheme", "verdict", "reason"])
        write_verdict(["claim", *KEY, *FINDING, "reason", "title", "statement", "bound"])
        write_point(["claim", *KEY, *CurvePoint._fields])
        for name, claim in sorted(claims.items()):
            verdicts, by_scheme = _verdicts(cube, name, claim), defaultdict(list)
            lines[name] = LineRecords(
                measures={each.metric: each.measure for each in verdicts},
                slices={each.slice: each.fixed for each in verdicts},
            )
            for verdict in verdicts:
                by_scheme[verdict.scheme].append(verdict)
                key, finding = ([getattr(verdict, column) for column in part] for part in (KEY, FINDING))
                remedy = verdict.decision.remedy
                settle = f"; to settle it, set {as_config(remedy)}" if remedy else ""
                reason = f"{verdict.reason[0].upper()}{verdict.reason[1:]}{settle}."
                write_verdict([name, *key, *finding, reason, claim.title, claim.statement, claim.bound])
                for point in verdict.curve:
                    write_point([name, *key, *point])
            for scheme, own in sorted(by_scheme.items()):
                write_conclusion([name, scheme, *conclude(claim, own, replay)])
    return lines


def _verdicts(cube: Cube, name: str, claim: Claim) -> list[Verdict]:
    """Judge one claim. If it cannot apply, say why only if the study names it or the model is the user's."""
    try:
        return verdicts_on(cube, claim)
    except Missing as reason:
        named = cube.config.get("claims") is not None or ":" in cube.model
        verdict = Verdict(delta=cube.delta)
        verdict.decide(Decision("not_applicable", str(reason).rstrip(".?")))
        return [verdict] if named else []
    except Exception as error:
        if is_builtin(getattr(claim, "rate", None)):
            raise
        raise UserError(
            f"the claim {name} raised {describe_with_line(error)}. Its rate and each hypothesis "
            "take one argument, the cell, and the rate returns a number, such as cell.N ** -0.5."
        ) from error


def verdicts_on(cube: Cube, claim: Claim) -> list[Verdict]:
    """Return a claim's verdicts, or raise `Missing` if it has nothing to say of this cube."""
    if cube.is_of_table:
        raise Missing("a study of a table has no true parameters, so no claim applies")
    if cube.lacked_memory:
        has_memory = {"enough memory for every trial": lambda cell: cell.index not in cube.lacked_memory}
        claim = replace(claim, hypotheses={**has_memory, **claim.hypotheses})
    cells = cells_in_scope(claim, cube)
    if not cells:
        scope = (f"{setting} = {' or '.join(map(str, values))}" for setting, values in claim.scope.items())
        wanted = " with ".join([" or ".join(claim.schemes) or "schemes", *scope])
        raise Missing(f"it speaks of {wanted}, which this study does not run")
    metrics = claim.metrics or cube.errors
    for metric in metrics:
        cube.values(metric)  # names a misspelt metric before anything else goes wrong
    if isinstance(claim, Comparison) and not claim.same_options:
        for name in dict.fromkeys(name for pair in claim.pairs for name in pair):
            if not any(is_named(cell, name) for cell in cells):
                present = ", ".join(sorted({cell.scheme for cell in cells}))
                raise Missing(f"it needs a pair of schemes, but this study has no {name}, only {present}")
    if verdicts := list(JUDGES[type(claim)](claim, cells, metrics)):
        return verdicts
    if isinstance(claim, Comparison):
        pair = "a pair of schemes with the same options" if claim.same_options else "a pair of schemes"
        raise Missing(f"it needs {pair}, such as {' and '.join(claim.pairs[0])}")
    axes = " or ".join("p below 1" if axis == "epsilon" else axis for axis in getattr(claim, "axes", ()))
    tie = getattr(claim, "tie", None)
    raise Missing(f"it needs several values of {axes}" + (f" at one value of {tie.label}" if tie else ""))
