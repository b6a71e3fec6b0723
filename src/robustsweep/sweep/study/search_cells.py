"""Resolves a study's searches: which claims hold one inside their hypotheses, and what each cell's is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from robustsweep.core.claim import Claim
from robustsweep.core.draw import offered_settings
from robustsweep.core.expressions import with_formulas_evaluated
from robustsweep.core.model import find_claims
from robustsweep.search.hypotheses import TrialView, on_the_attack
from robustsweep.search.space import OWN_OPTIONS, WORST, Candidate
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.study.config import StudyConfig
from robustsweep.sweep.study.grid import Grid
from robustsweep.sweep.study.keys import Cell, CellSearch, Keys, request_of
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.variants import AttackVariant, SchemeVariant, held_within, maximising

_SEARCH_REVISION = 1  # Raise it with any deliberate change to what a search finds.
_MOST_PROBED_CELLS = 200


def scheme_coordinates(scheme: SchemeVariant, settings: Mapping[str, Any], delta: float) -> dict[str, Any]:
    """Return what a hypothesis may ask of a cell, besides its settings and its attack."""
    return {
        "scheme": scheme.label,
        "estimator": scheme.name,
        "oracle": scheme.oracle,
        "told_clean_fraction": scheme.told_clean_fraction,
        "delta": delta,
        **{
            f"scheme_{option}": value
            for option, value in with_formulas_evaluated(scheme.given, settings).items()
        },
    }


def with_searches_for_claims(
    model: StudyModel,
    config: StudyConfig,
    grid: Grid,
    attacks: list[AttackVariant],
    schemes: list[SchemeVariant],
) -> tuple[list[AttackVariant], list[str]]:
    """Add the searches that test the claims: of their errors, and inside their hypotheses. Also return notes.

    A built-in claim gets them only if the study names it, since each costs as much as the free search.
    """
    searches = [each for each in attacks if each.search]
    if not searches or model.on_table:
        return attacks, []
    errors = list(model.model.scoring.errors)

    def purpose(attack: AttackVariant) -> tuple[str, str | None]:
        assert attack.search is not None
        return attack.search.space.metric or errors[0], attack.search.within

    present = {purpose(each) for each in searches}
    added: dict[str, AttackVariant] = {}
    untested = []
    for name, claim in find_claims(model.model, config.claims).items():
        free = [each for each in searches if not purpose(each)[1]]
        bases = free or [each for each in searches if purpose(each)[1] == name]
        if not bases or not any(_is_about(claim, scheme) for scheme in schemes):
            continue
        within = name if not free or any(_limits_on_attack(claim, grid, schemes)) else None
        for error in [each for each in claim.metrics or errors if each in errors] or [purpose(bases[0])[0]]:
            if (error, within) in present:
                continue
            untested.append(name)
            for attack in [each for each in bases if purpose(each)[0] == error] or bases:
                attack = attack if purpose(attack)[0] == error else maximising(attack, error)
                attack = held_within(attack, within) if within else attack
                added[attack.label] = attack
    if added and config.claims is None and ":" not in model.name:
        return attacks, [
            f"No search is aimed at the errors and hypotheses of {', '.join(dict.fromkeys(untested))}. "
            "Name a claim under `claims` to add one that is."
        ]
    return [*attacks, *added.values()], []


def _is_about(claim: Claim, scheme: SchemeVariant) -> bool:
    return not claim.schemes or bool({scheme.name, scheme.label, scheme.base_name} & {*claim.schemes})


def _limits_on_attack(claim: Claim, grid: Grid, schemes: list[SchemeVariant]) -> Iterator[str]:
    in_scope = [
        (cell, delta)
        for cell, delta in zip(grid.cells, grid.deltas, strict=True)
        if all(cell[name] in values for name, values in claim.scope.items() if name in cell)
    ]
    for scheme in schemes:
        if _is_about(claim, scheme):
            for cell, delta in in_scope[:: 1 + len(in_scope) // _MOST_PROBED_CELLS]:
                coordinates = offered_settings(cell) | scheme_coordinates(scheme, cell, delta)
                yield from on_the_attack(
                    claim, TrialView(coordinates, with_formulas_evaluated(scheme.resolved, cell))
                )


def _starts(fixed: list[AttackVariant], settings: Mapping[str, Any]) -> tuple[Candidate, ...]:
    starts = (Candidate(each.name, with_formulas_evaluated(each.passed, settings)) for each in fixed)
    return tuple(sorted(starts, key=lambda each: each.key))


def searched_cells(
    keys: Keys,
    grid: Grid,
    unattacked: list[Cell],
    attack: AttackVariant,
    others: list[AttackVariant],
    claim_roots: Mapping[str, str],
) -> list[Cell]:
    """Return the cells of one search entry, in the grid's order. Where ε = 0 there is nothing to search."""
    search, model = attack.search, keys.model
    assert search is not None
    is_unrestricted = attack.name == WORST and not attack.given.keys() - {*OWN_OPTIONS, "within"}
    fixed = [each for each in others if is_unrestricted and not each.search]
    names = sorted({*search.space.attacks, *(each.name for each in fixed)})
    functions = {f"error {name}": each for name, each in model.model.scoring.errors.items()}
    if search.space.metric and search.space.metric not in model.model.scoring.errors:
        scoring = model.model.scoring
        functions |= {f"metric {name}": each for name, each in (scoring.metrics | scoring.measures).items()}
    if search.within:  # An oracle measures the data on which the scheme failed.
        functions |= {f"measure {name}": each for name, each in model.model.scoring.measures.items()}
        functions |= {
            f"oracle {name}": each for name, each in model.model.schemes.estimators.items() if each.oracle
        }
    claim = [claim_roots[search.within]] if search.within else []
    used = [keys.fingerprint(functions), *map(keys.data_code, names)]
    code = keys.codebase.code([*claim, *(root for each in used for root in each.code.roots)])
    depends = keys.declared(tuple(file for each in (attack, *fixed) for file in each.depends))
    code_digest = digest([code.digest, [each.digest for each in used], depends, _SEARCH_REVISION])
    space = repr(asdict(search.space))

    cells, lines = list(unattacked), defaultdict(list)
    line_length = len(cells) // grid.shape[0]  # p is the grid's first axis
    for number, cell in enumerate(cells):
        if cell.recipe.settings["p"] < 1:
            lines[number % line_length].append(number)
    for line in lines.values():
        before: Cell | None = None
        for number in sorted(line, key=lambda number: -cells[number].recipe.settings["p"]):
            cell, earlier, delta = cells[number], before.key if before else "", grid.deltas[number]
            starts = _starts(fixed, cell.recipe.settings)
            asked = digest([space, search.within, delta, [start.key for start in starts]])
            key = f"{digest([request_of(cell.key), asked, request_of(earlier)])}-{code_digest}"
            details = CellSearch(search, starts, delta, before)
            cells[number] = before = replace(
                cell,
                key=key,
                code=code,
                depends=depends,
                search=details,
                is_revised=True,
                attack_label=attack.label,
            )
    return cells
