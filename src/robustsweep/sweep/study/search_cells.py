"""Resolves a study's searches: which claims hold one inside their hypotheses, and what each cell's is."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from robustsweep.core.claim import Claim
from robustsweep.core.draw import offered_settings
from robustsweep.core.model import find_claims
from robustsweep.search.hypotheses import TrialView, on_the_attack
from robustsweep.search.space import WORST, Candidate
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.study.config import StudyConfig
from robustsweep.sweep.study.grid import Grid
from robustsweep.sweep.study.keys import Cell, CellSearch, Keys, request_of
from robustsweep.sweep.study.study_model import StudyModel
from robustsweep.sweep.study.variants import AttackVariant, SchemeVariant, held_within

_SEARCH_REVISION = 0  # Raise it with any deliberate change to what a search finds.
_MOST_PROBED_CELLS = 200


def scheme_coordinates(scheme: SchemeVariant, delta: float) -> dict[str, Any]:
    """Return what a hypothesis may ask of a cell, besides its settings and its attack."""
    return {
        "scheme": scheme.label,
        "estimator": scheme.name,
        "oracle": scheme.oracle,
        "told_clean_fraction": scheme.told_clean_fraction,
        "delta": delta,
        **{f"scheme_{option}": value for option, value in scheme.given.items()},
    }


def with_held_searches(
    model: StudyModel,
    config: StudyConfig,
    grid: Grid,
    attacks: list[AttackVariant],
    schemes: list[SchemeVariant],
) -> tuple[list[AttackVariant], list[str]]:
    """Add a search inside the hypotheses of each claim that limits the attack. Also return notes.

    A built-in claim gets one only if the study names it, since each costs as much as the free search.
    """
    free = [each for each in attacks if each.search and not each.search.within]
    if not free or model.on_table:
        return attacks, []
    held = {each.search.within for each in attacks if each.search}
    claims = [
        name
        for name, claim in find_claims(model.model, config.claims).items()
        if name not in held and any(_limits_on_attack(claim, grid, schemes, config.delta))
    ]
    if claims and config.claims is None and ":" not in model.name:
        return attacks, [
            f"The search is not held inside the hypotheses of {', '.join(claims)}. "
            "Name a claim under `claims` to add a search that is."
        ]
    return attacks + [held_within(attack, name) for attack in free for name in claims], []


def _limits_on_attack(claim: Claim, grid: Grid, schemes: list[SchemeVariant], delta: float) -> Iterator[str]:
    in_scope = [
        cell
        for cell in grid.cells
        if all(cell[name] in values for name, values in claim.scope.items() if name in cell)
    ]
    for scheme in schemes:
        if not claim.schemes or {scheme.name, scheme.label, scheme.base_name} & {*claim.schemes}:
            for cell in in_scope[:: 1 + len(in_scope) // _MOST_PROBED_CELLS]:
                coordinates = offered_settings(cell) | scheme_coordinates(scheme, delta)
                yield from on_the_attack(claim, TrialView(coordinates, scheme.resolved))


def searched_cells(
    keys: Keys,
    grid: Grid,
    unattacked: list[Cell],
    attack: AttackVariant,
    others: list[AttackVariant],
    delta: float,
    claim_roots: Mapping[str, str],
) -> list[Cell]:
    """Return the cells of one search entry, in the grid's order. Where ε = 0 there is nothing to search."""
    search, model = attack.search, keys.model
    assert search is not None
    is_unrestricted = attack.name == WORST and not attack.given.keys() - {"fits", "within"}
    fixed = [each for each in others if is_unrestricted and not each.search]
    starts = tuple(sorted((Candidate(each.name, each.passed) for each in fixed), key=lambda each: each.key))
    names = sorted({*search.space.attacks, *(start.attack for start in starts)})
    functions = {f"error {name}": each for name, each in model.model.scoring.errors.items()}
    if search.within:  # An oracle measures the data on which the scheme failed.
        functions |= {f"measure {name}": each for name, each in model.model.scoring.measures.items()}
        functions |= {
            f"oracle {name}": each for name, each in model.model.schemes.estimators.items() if each.oracle
        }
    scoring, drawing = keys.fingerprint(functions), [keys.data_code(name) for name in names]
    claim = [claim_roots[search.within]] if search.within else []
    used = [scoring, *drawing]
    code = keys.codebase.code([*claim, *(root for each in used for root in each.code.roots)])
    depends = keys.declared(tuple(file for each in (attack, *fixed) for file in each.depends))
    code_digest = digest([code.digest, [each.digest for each in used], depends, _SEARCH_REVISION])
    is_revised = bool(_SEARCH_REVISION) or any(each.is_revised for each in used)
    asked = digest([repr(asdict(search.space)), search.within, delta, [start.key for start in starts]])

    cells, lines = list(unattacked), defaultdict(list)
    line_length = len(cells) // grid.shape[0]  # p is the grid's first axis
    for number, cell in enumerate(cells):
        if cell.recipe.settings["p"] < 1:
            lines[number % line_length].append(number)
    for line in lines.values():
        before: Cell | None = None
        for number in sorted(line, key=lambda number: -cells[number].recipe.settings["p"]):
            cell, earlier = cells[number], before.key if before else ""
            key = f"{digest([request_of(cell.key), asked, request_of(earlier)])}-{code_digest}"
            details = CellSearch(search, starts, delta, before)
            cells[number] = before = replace(
                cell,
                key=key,
                code=code,
                depends=depends,
                search=details,
                is_revised=is_revised,
                attack_label=attack.label,
            )
    return cells
