"""The trials of a search, in the trial process."""

import json
import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from robustsweep.core.calling import named_parameters
from robustsweep.core.draw import Sampler, offered_settings
from robustsweep.core.model import find_claims, load_model
from robustsweep.core.options import is_plain
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.search.evaluator import Evaluator
from robustsweep.search.hypotheses import TrialView, meets, on_the_attack
from robustsweep.search.space import Candidate


class SearchTrials:
    def __init__(
        self,
        cell: DataRecipe,
        scheme: SchemeRecipe,
        table_file: str | None,
        within: str | None,
        view: tuple[dict[str, Any], dict[str, Any]],
    ) -> None:
        """`view` holds the scheme's coordinates and options, for the hypotheses of the claim `within`."""
        self.model, self.cell = load_model(cell.model), cell
        self.table = np.load(table_file) if table_file else None
        self.trial = TrialView(offered_settings(cell.settings) | view[0], view[1])
        self.hypotheses = []
        for claim in find_claims(self.model, [within] if within else []).values():
            self.hypotheses += [claim.hypotheses[name] for name in on_the_attack(claim, self.trial)]
        check = self._is_inside if self.hypotheses else None
        self.evaluator = Evaluator(self.model, cell, scheme, self.table, within=check)
        self._defaults = cache(self._defaults_of)

    def error(self, candidate: Candidate, seed: int) -> float:
        """Infinite if the scheme fails, and NaN if the attack refuses its options or breaks a hypothesis."""
        if self.hypotheses:
            options = self.options(candidate)
            described = {"name": candidate.attack, "options": json.dumps(options)}
            self.trial = replace(self.trial, attack=options | described)
        return self.evaluator(candidate, seed) if self._is_inside(None) else math.nan

    def _is_inside(self, measured: Any) -> bool:
        return all(meets(each, replace(self.trial, measured=measured)) for each in self.hypotheses)

    def options(self, candidate: Candidate) -> dict[str, Any]:
        """Defaults included."""
        return self._defaults(candidate.attack) | dict(candidate.options)

    def _defaults_of(self, attack: str) -> dict[str, Any]:
        parameters = named_parameters(self.model.data.attacks[attack].load())
        return {name: each.default for name, each in parameters.items() if is_plain(each.default)}

    def sampler(self, candidate: Candidate) -> Sampler:
        recipe = replace(self.cell, attack=candidate.attack, attack_options=dict(candidate.options))
        return Sampler(self.model, recipe, self.table)
