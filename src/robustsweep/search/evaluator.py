"""Scores candidates in this process: draws their data, fits the scheme, and reads one error."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache

from robustsweep.core.annotations import Array
from robustsweep.core.calling import is_builtin
from robustsweep.core.contamination import Overflowed
from robustsweep.core.draw import DataSet, Sampler
from robustsweep.core.errors import ModelError, unknown_name_error
from robustsweep.core.model import Model
from robustsweep.core.model_parts import GENERAL
from robustsweep.core.randomness import FIRST_SEARCH_SEED, data_seed
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.core.scoring import Scorer
from robustsweep.core.trial import Fitter
from robustsweep.core.truth import Truth
from robustsweep.search.general.frame import Frame
from robustsweep.search.general.options import idle_options
from robustsweep.search.space import Candidate, SearchSpace

_KEPT_BYTES = 200e6  # of clean samples
_MOST_KEPT = 64
# What a built-in attack raises to refuse its options. In a user's attack it may be a bug, and skipping those
# options would flatter the scheme, so there it stops the search.
_REFUSALS = (ValueError, ArithmeticError, AssertionError)


class Evaluator:
    """The function `evaluate` that `find_worst` calls. Its errors are those of a study's trials, bit for bit.

    Args:
        cell: The data to draw. The recipe's own attack is ignored.
        error: The name of the error or metric whose size to maximise; by default the model's first error.
        within: Given a trial's errors, measures and metrics, says whether it meets the hypotheses.
            A failed fit has no measures, so they are taken from the model's first oracle scheme then, and
            `within` should use only those that describe the data.
    """

    def __init__(
        self,
        model: Model,
        cell: DataRecipe,
        scheme: SchemeRecipe,
        table: Array | None = None,
        *,
        error: str | None = None,
        within: Callable[[Mapping[str, float]], bool] | None = None,
    ) -> None:
        self.model, self.cell, self.table, self.error, self.within = model, cell, table, error, within
        self._unattacked = Sampler(model, cell, table)
        needs_only_errors = within is None and (error is None or error in model.scoring.errors)
        scheme = replace(
            scheme, trace=False, keep_estimates=False, metrics=() if needs_only_errors else scheme.metrics
        )
        self._fitter = Fitter(model, scheme)
        self._scorer = Scorer(
            replace(model, metrics=(), measures=()) if needs_only_errors else model,
            scheme,
        )
        self._sampler = lru_cache(maxsize=32)(self._sampler_of)
        self._clean: dict[int, tuple[Truth, dict[str, Array]]] = {}

    def __call__(self, candidate: Candidate, seed: int) -> float:
        sampler = self._sampler(candidate)
        try:
            data = self.data(candidate, data_seed(seed))
        except Overflowed:
            return math.nan
        except ModelError as mistake:
            refused = isinstance(mistake.__cause__, _REFUSALS) and not isinstance(
                mistake.__cause__, ModelError
            )
            attacks = self.model.data.attacks
            if (
                refused
                and not attacks.is_general(candidate.attack)
                and is_builtin(attacks[candidate.attack].load())
            ):
                return math.nan
            raise
        result = self._scorer.result(sampler, data, self._fitter.attempt(sampler, data, seed), seed)
        if result.failure is not None:
            return math.inf if self._failed_within(sampler, data, seed) else math.nan
        if self.within and not self.within(result.values):
            return math.nan
        if self.error and self.error not in result.values:
            raise unknown_name_error("metric", self.error, [*result.errors, *result.metrics])
        return abs(result.values[self.error or result.errors[0]])

    def _failed_within(self, sampler: Sampler, data: DataSet, seed: int) -> bool:
        """Return whether a failure counts, which it does only on data shown to meet the hypotheses."""
        if self.within is None:
            return True
        for name, entry in self.model.schemes.estimators.items():
            if entry.oracle:
                recipe = SchemeRecipe(model="", estimator=name, options=dict(entry.fixed), oracle=True)
                attempt = Fitter(self.model, recipe).attempt(sampler, data, seed)
                result = self._scorer.result(sampler, data, attempt, seed)
                return result.failure is None and self.within(result.values)
        return False

    def _sampler_of(self, candidate: Candidate) -> Sampler:
        return self._unattacked.with_attack(candidate.attack, candidate.options)

    def fitted_to_the_sample(self, space: SearchSpace) -> SearchSpace:
        """Leave out the general attack's options that change nothing in this cell's data."""
        if not self.model.data.attacks.is_general(GENERAL) or GENERAL not in space.attacks:
            return space
        frame = self.frame
        idle = idle_options(frame.covariates, frame.has_response, self.model.data.contamination != "huber")
        return replace(space, attacks=space.attacks | {GENERAL: space.attacks[GENERAL].without(idle)})

    @property
    def frame(self) -> Frame:
        return self._unattacked.adversary.frame(*self._clean_data(FIRST_SEARCH_SEED))

    def data(self, candidate: Candidate, seed: int) -> DataSet:
        return self._sampler(candidate).contaminate(*self._clean_data(seed), seed)

    def _clean_data(self, seed: int) -> tuple[Truth, dict[str, Array]]:
        """Return a seed's truth and clean sample. The latest are kept, since candidates share seeds."""
        drawn = self._clean.pop(seed, None)
        if drawn is None:
            truth = self._unattacked.truth(seed)
            drawn = truth, self._unattacked.clean_sample(truth, seed)
        size = sum(array.nbytes for array in drawn[1].values())
        while self._clean and (len(self._clean) >= _MOST_KEPT or len(self._clean) * size > _KEPT_BYTES):
            del self._clean[next(iter(self._clean))]
        self._clean[seed] = drawn
        return drawn
