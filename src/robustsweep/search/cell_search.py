"""The trials of one scheme in one searched cell: those of the search, and the data that score its winner."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from typing import Any

from robustsweep.core.annotations import Array
from robustsweep.core.calling import named_parameters
from robustsweep.core.contamination import BUDGET_SHARE
from robustsweep.core.draw import DataSet, offered_settings
from robustsweep.core.errors import ModelError, UserError
from robustsweep.core.model import find_claims, load_model
from robustsweep.core.options import format_value, is_plain
from robustsweep.core.randomness import FIRST_SEARCH_SEED, rehearsal
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.search.evaluator import Evaluator
from robustsweep.search.explain import STRETCHES, grows_without_limit
from robustsweep.search.general.columns import as_matrix
from robustsweep.search.general.description import describe
from robustsweep.search.general.options import split_options
from robustsweep.search.hypotheses import TrialView, meets, on_the_attack
from robustsweep.search.picture import picture_of
from robustsweep.search.polish import Adaptation, adapted
from robustsweep.search.space import Candidate, SearchSpace
from robustsweep.search.worst import Winner


@dataclass(frozen=True)
class SearchTask:
    space: SearchSpace
    within: str | None  # the claim whose hypotheses the attack must meet
    view: tuple[dict[str, Any], dict[str, Any]]  # the scheme's coordinates and options, for those

    @property
    def fits_a_trial(self) -> int:
        """Return the most fits that one scored trial takes."""
        return self.space.polish + 14


class CellSearch:
    def __init__(self, cell: DataRecipe, scheme: SchemeRecipe, task: SearchTask, table: Array | None) -> None:
        self._model, self._task, self._arrays = load_model(cell.model), task, cell.arrays
        self._trial = TrialView(offered_settings(cell.settings) | task.view[0], task.view[1])
        self._hypotheses = []
        for claim in find_claims(self._model, [task.within] if task.within else []).values():
            self._hypotheses += [claim.hypotheses[name] for name in on_the_attack(claim, self._trial)]
        check = self._is_inside if self._hypotheses else None
        self.evaluator = Evaluator(self._model, cell, scheme, table, error=task.space.metric, within=check)
        self._defaults = cache(self._defaults_of)

    def error(self, candidate: Candidate, seed: int) -> float:
        """Return infinity if the scheme fails, and NaN if the attack refuses or breaks a hypothesis."""
        if self._hypotheses:
            options = self._options(candidate)
            described = {"name": candidate.attack, "options": json.dumps(options)}
            self._trial = replace(self._trial, attack=options | described)
        try:
            return self.evaluator(candidate, seed) if self._is_inside(None) else math.nan
        except ModelError as mistake:
            raise UserError(f"with the attack {candidate.entry}: {mistake}") from None

    @cached_property
    def _stretches(self) -> Sequence[str]:
        return STRETCHES if self.evaluator.frame.has_response else STRETCHES[:1]

    def _is_inside(self, measured: Any) -> bool:
        return all(meets(each, replace(self._trial, measured=measured)) for each in self._hypotheses)

    def _options(self, candidate: Candidate) -> dict[str, Any]:
        """Return the options as claims see them. Those of `general` could be taken for the model's own."""
        if self._model.data.attacks.is_general(candidate.attack):
            return split_options(candidate.options)[1]
        return self._defaults(candidate.attack) | dict(candidate.options)

    def _defaults_of(self, attack: str) -> dict[str, Any]:
        parameters = named_parameters(self._model.data.attacks[attack].load())
        return {name: each.default for name, each in parameters.items() if is_plain(each.default)}

    def record(self, winner: Winner) -> dict[str, Any]:
        """Return all that is stored of a winner, as plain values."""
        simplest = winner.simplest or winner.candidate
        data = self.evaluator.data(simplest, FIRST_SEARCH_SEED)
        return {
            "attack": winner.candidate.attack,
            "options": dict(winner.candidate.options),
            "adaptation": asdict(winner.adaptation),
            "entry": winner.candidate.entry,
            "all_options": self._options(winner.candidate),
            "simplest": simplest.entry,
            "description": self._description(simplest, data),
            "picture": picture_of(data, self._arrays),
            "search_error": winner.error,
            "best_start": winner.best_start and winner.best_start.entry,
            "best_start_error": winner.best_start_error,
            "fits": winner.fits,
        }

    def _description(self, candidate: Candidate, data: DataSet) -> str:
        options = dict(candidate.options)
        if not self._model.data.attacks.is_general(candidate.attack):
            given = ", ".join(f"{name} = {format_value(value)}" for name, value in options.items())
            return f"the attack {candidate.attack}" + (f", with {given}" if given else "")
        share = options.get(BUDGET_SHARE, 1)
        text = describe(split_options(options)[0], self.evaluator.frame, as_matrix(data.arrays)[~data.clean])
        return text if share > 0.99 else f"{text}, using {share:.0%} of the budget"

    def scored_data(self, winner: Mapping[str, Any], seed: int) -> tuple[DataSet, bool]:
        """Adapt a stored winner to a seed's sample. Also say whether the error grows without limit there."""
        candidate, space = Candidate(winner["attack"], winner["options"]), self._task.space
        rehearse = cache(lambda candidate, number=1: self.error(candidate, rehearsal(seed, number)))
        if own := space.attacks.get(candidate.attack):
            candidate = adapted(own, candidate, Adaptation(**winner["adaptation"]), rehearse, space.polish)
        is_unbounded = candidate.attack == space.general and any(
            grows_without_limit(candidate, stretch, rehearse) for stretch in self._stretches
        )
        return self.evaluator.data(candidate, seed), is_unbounded
