"""Plans the searches: one for each scheme and searched cell, each after the one at the next smaller ε."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.store.job_specs import SearchSpec
from robustsweep.sweep.store.paths import unused_name
from robustsweep.sweep.store.winners import finished_search
from robustsweep.sweep.study.keys import Cell, Scheme, readable_name
from robustsweep.sweep.study.search_cells import scheme_coordinates
from robustsweep.sweep.study.sweep import Sweep


@dataclass(frozen=True)
class Search:
    scheme: Scheme
    cell: Cell
    path: Path
    header: dict[str, Any] | None  # None while it is due
    before: "Search | None"

    @property
    def winner(self) -> dict[str, Any] | None:
        return self.header and self.header["winner"]


class SearchPlan:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.searches: dict[str, Search] = {}  # by folder, each after the one that it starts from
        for study in sweep.studies:
            for cell in (cell for cell in study.cells if cell.search):
                for scheme in study.schemes:
                    self.of(scheme, cell)
        self.winners = {each.winner["id"] for each in self.searches.values() if each.winner}

    def of(self, scheme: Scheme, cell: Cell) -> Search:
        assert cell.search is not None
        view = scheme_coordinates(scheme.variant, cell.search.delta) if cell.search.request.within else None
        folder = f"{readable_name(scheme.variant)}.{digest([scheme.search_key, cell.key, view])}"
        if folder not in self.searches:
            before = self.of(scheme, cell.search.before) if cell.search.before else None
            self.searches[folder] = self._find(scheme, cell, self.sweep.store.searches / folder, before)
        return self.searches[folder]

    def _find(self, scheme: Scheme, cell: Cell, folder: Path, before: Search | None) -> Search:
        found = None
        if before is None or before.winner:
            after = before.winner["id"] if before and before.winner else None
            found = finished_search(folder, self.sweep.config.trial_timeout, self.sweep.codebase.files, after)
        path, header = found or (unused_name(folder, "", "search"), None)
        return Search(scheme, cell, path, header, before)

    def order(self, search: Search) -> SearchSpec:
        scheme, cell, details = search.scheme, search.cell, search.cell.search
        assert details is not None
        return SearchSpec(
            job=f"search/{search.path.parent.name}/{search.path.stem}",
            code=self.sweep.codebase.code([*cell.code.roots, *scheme.fit_code.roots]),
            output=str(search.path),
            pieces=[],
            cells={cell.key: cell.recipe},
            timeout=self.sweep.config.trial_timeout,
            depends=cell.depends | scheme.depends,
            winner_file=str(search.before.path) if search.before else None,
            scheme=replace(scheme.recipe, trace=False, keep_estimates=False, metrics=()),
            space=details.request.space,
            starts=details.starts,
            within=details.request.within,
            view=(scheme_coordinates(scheme.variant, details.delta), scheme.variant.resolved),
            delta=details.delta,
        )
