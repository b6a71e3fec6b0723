"""The trials of a search, in the trial process."""

import json
import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from robustsweep.core.calling import named_parameters
from robustsweep.core.draw import Sampler, offered_settings
from robustsweep.core.errors import ModelError, UserError
from robustsweep.core.model import find_claims, load_model
from robustsweep.core.options import is_plain
from robustsweep.core.randomness import FIRST_SEARCH_SEED
from robustsweep.search.evaluator import Evaluator
from robustsweep.search.hypotheses import TrialView, meets, on_the_attack
from robustsweep.search.picture import picture_of
from robustsweep.search.space import Candidate
from robustsweep.sweep.processes.memory import out_of_memory_kills
from robustsweep.sweep.store.job_specs import SearchSpec
from robustsweep.sweep.store.paths import Store


class SearchTrials:
    def __init__(self, store: Store, spec: SearchSpec) -> None:
        (cell,), scheme, within, view = spec.cells.values(), spec.scheme, spec.within, spec.view
        self.model, self.cell = load_model(cell.model), cell
        self.table = np.load(store.table(cell.table)) if cell.table else None
        self.trial = TrialView(offered_settings(cell.settings) | view[0], view[1])
        self._kills = out_of_memory_kills()
        self.hypotheses = []
        for claim in find_claims(self.model, [within] if within else []).values():
            self.hypotheses += [claim.hypotheses[name] for name in on_the_attack(claim, self.trial)]
        check = self._is_inside if self.hypotheses else None
        self.evaluator = Evaluator(self.model, cell, scheme, self.table, within=check)
        self._defaults = cache(self._defaults_of)

    def __call__(self, request: tuple[Candidate, int | None]) -> Any:
        """Return the error on a seed. A request without one asks for what the report says of a winner."""
        candidate, seed = request
        try:
            if seed is None:
                sampler = self.sampler(candidate)
                picture = picture_of(sampler.draw(FIRST_SEARCH_SEED), sampler.recipe.arrays)
                return {"all_options": self.options(candidate), "picture": picture}
            error = self.error(candidate, seed)
        except ModelError as mistake:
            raise UserError(f"with the attack {candidate.entry}: {mistake}") from None
        if error == math.inf and out_of_memory_kills() > self._kills:
            raise MemoryError("the kernel killed a process, and then the scheme failed")
        return error

    def error(self, candidate: Candidate, seed: int) -> float:
        """Return infinity if the scheme fails, and NaN if the attack refuses or breaks a hypothesis."""
        if self.hypotheses:
            options = self.options(candidate)
            described = {"name": candidate.attack, "options": json.dumps(options)}
            self.trial = replace(self.trial, attack=options | described)
        return self.evaluator(candidate, seed) if self._is_inside(None) else math.nan

    def _is_inside(self, measured: Any) -> bool:
        return all(meets(each, replace(self.trial, measured=measured)) for each in self.hypotheses)

    def options(self, candidate: Candidate) -> dict[str, Any]:
        """Return a candidate's options, with the defaults."""
        return self._defaults(candidate.attack) | dict(candidate.options)

    def _defaults_of(self, attack: str) -> dict[str, Any]:
        parameters = named_parameters(self.model.data.attacks[attack].load())
        return {name: each.default for name, each in parameters.items() if is_plain(each.default)}

    def sampler(self, candidate: Candidate) -> Sampler:
        recipe = replace(self.cell, attack=candidate.attack, attack_options=dict(candidate.options))
        return Sampler(self.model, recipe, self.table)
