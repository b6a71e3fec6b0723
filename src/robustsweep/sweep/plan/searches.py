"""Plans the searches: one for each scheme and searched cell, each after the one at the next smaller ε."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robustsweep.core.contamination import BUDGET_SHARE
from robustsweep.core.expressions import with_formulas_evaluated
from robustsweep.search.cell_search import SearchTask
from robustsweep.sweep.fingerprint.dependencies import Dependencies
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.store.job_specs import SearchSpec
from robustsweep.sweep.store.paths import unused_name
from robustsweep.sweep.store.winners import SearchHeader
from robustsweep.sweep.study.keys import Cell, CellSearch, Scheme, readable_name
from robustsweep.sweep.study.search_cells import scheme_coordinates
from robustsweep.sweep.study.sweep import Sweep


@dataclass(frozen=True)
class Search:
    scheme: Scheme
    cell: Cell
    path: Path
    before: "Search | None"
    header: SearchHeader | None = None  # None while it is due
    earlier: tuple[
        Path, ...
    ] = ()  # checkpoints and unconfirmed searches that it may start from, latest first

    @property
    def winner(self) -> dict[str, Any] | None:
        return self.header.winner if self.header else None

    @property
    def awaited(self) -> list[str]:
        """Return the search's file, unless that is stored already."""
        return [] if self.header else [str(self.path)]

    @property
    def dependencies(self) -> Dependencies:
        return self.header.dependencies if self.header else Dependencies()


def search_folder(sweep: Sweep, scheme: Scheme, cell: Cell) -> Path:
    assert cell.search is not None
    view = (
        scheme_coordinates(scheme.variant, cell.recipe.settings, cell.search.delta)
        if cell.search.request.within
        else None
    )
    # A study's own metric is part of the scheme's whole key.
    key = scheme.key if cell.search.request.space.metric and scheme.recipe.metrics else scheme.search_key
    return sweep.store.searches / f"{readable_name(scheme.variant)}.{digest([key, cell.key, view])}"


def search_task(scheme: Scheme, cell: Cell) -> SearchTask:
    assert cell.search is not None
    variant, settings = scheme.variant, cell.recipe.settings
    view = (
        scheme_coordinates(variant, settings, cell.search.delta),
        with_formulas_evaluated(variant.resolved, settings),
    )
    return SearchTask(cell.search.request.space, cell.search.request.within, view)


class SearchPlan:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.searches: dict[str, Search] = {}  # by folder, each after the one that it starts from
        for study in sweep.parts:
            for scheme, cell in study.searched:
                self.of(scheme, cell)
        self.winners = {each.winner["id"] for each in self.searches.values() if each.winner}

    def of(self, scheme: Scheme, cell: Cell) -> Search:
        assert cell.search is not None
        folder = search_folder(self.sweep, scheme, cell)
        if folder.name not in self.searches:
            before = self.of(scheme, cell.search.before) if cell.search.before else None
            due = Search(scheme, cell, unused_name(folder, "search"), before)
            self.searches[folder.name] = self._stored(due, cell.search)
        return self.searches[folder.name]

    def _stored(self, search: Search, details: CellSearch) -> Search:
        """Find the file that the search would write now, or else those that it can start from."""
        sweep, before = self.sweep, search.before
        for path in sorted(search.path.parent.glob("*.npz"), key=lambda path: path.stat().st_mtime):
            header = SearchHeader.read(path)
            if header is None or (header.winner and not _is_candidate(header.winner, details)):
                continue
            changes = sweep.snapshot.changes(header.dependencies)
            if changes.inputs:
                continue
            follows_before = (
                header.after is None
                if before is None
                else header.after == (before.winner or {}).get("id", "")
            )
            may_go_further = (header.stopped and header.timeout < sweep.config.trial_timeout) or (
                header.out_of_memory and header.memory != sweep.memory
            )
            if header.winner and follows_before and not (changes.context or may_go_further):
                search = replace(search, path=path, header=header)
            else:
                search = replace(search, earlier=(path, *search.earlier))
        return search

    def spec(self, search: Search) -> SearchSpec:
        scheme, cell, details, before = search.scheme, search.cell, search.cell.search, search.before
        assert details is not None
        return SearchSpec(
            job=f"search/{search.path.parent.name}/{search.path.stem}",
            code=self.sweep.codebase.code(
                [*cell.code.roots, *scheme.fit_code.roots, *scheme.metrics_code.roots]
            ),
            inherited=self.sweep.inherited([cell, scheme], [before.dependencies] if before else []),
            awaited=before.awaited if before else [],
            output=str(search.path),
            pieces=[],
            cells={cell.key: cell.recipe},
            winner_file=str(before.path) if before else None,
            scheme=scheme.recipe,
            label=scheme.variant.label,
            searches={cell.key: search_task(scheme, cell)},
            starts=details.starts,
            delta=details.delta,
            earlier=list(map(str, search.earlier)),
        )


def _is_candidate(winner: dict[str, Any], search: CellSearch) -> bool:
    """Say whether this search could have found a stored winner, which jobs are going to call."""
    attack, space = winner["attack"], search.request.space.attacks.get(winner["attack"])
    fixed = [start.options for start in search.starts if start.attack == attack] + (
        [space.given] if space else []
    )

    def is_allowed(name: str, value: Any) -> bool:
        if name == BUDGET_SHARE or (space and name in space.ranges):
            return isinstance(value, int | float)
        if space and name in space.choices:
            return value in space.choices[name].values
        return False

    if not set(winner["adaptation"]["options"]) <= set(space.habits if space else ()):
        return False
    return bool(fixed) and all(
        is_allowed(name, value) or any(digest(value) == digest(each.get(name)) for each in fixed)
        for name, value in winner["options"].items()
    )
