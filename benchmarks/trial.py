"""One data set of a model, drawn from the same streams as in a sweep, for benchmarks to fit and score."""

from typing import Any

from robustsweep import Fit
from robustsweep.core.draw import DataSet, Sampler
from robustsweep.core.model import load_model
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.core.scoring import Scorer
from robustsweep.core.settings import settings_of
from robustsweep.core.trial import Fitter


class Trial:
    def __init__(self, model: str, attack: str, seed: int = 0, options: Any = None, **given: Any) -> None:
        self.model, self.seed = load_model(model), seed
        settings = {name: setting.default for name, setting in settings_of(self.model).items()} | given
        arrays = tuple(self.model.arrays or ())
        recipe = DataRecipe(
            model=model, arrays=arrays, settings=settings, attack=attack, attack_options=options or {}
        )
        self.sampler = Sampler(self.model, recipe)
        self.data = self.draw()

    def draw(self) -> DataSet:
        return self.sampler.draw(self.seed)

    def fit(self, scheme: str, **options: Any) -> Fit:
        entry = self.model.schemes.estimators[scheme]
        recipe = SchemeRecipe(
            model="", estimator=scheme, options={**entry.fixed, **options}, oracle=entry.oracle
        )
        fit = Fitter(self.model, recipe).fit(self.sampler, self.data, self.seed).fit
        assert fit is not None
        return fit

    def errors(self, fit: Fit) -> list[float]:
        scorer = Scorer(self.model, SchemeRecipe(model="", estimator="", options={}))
        result = scorer.score(self.sampler, self.data, fit, 0, self.seed)
        return [result.values[name] for name in result.errors]
