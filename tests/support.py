"""One data set of any model, drawn and scored as in a sweep but without one."""

from contextlib import nullcontext
from dataclasses import replace
from unittest import mock

import numpy as np

from robustsweep import Fit
from robustsweep.core.calling import bind
from robustsweep.core.draw import Sampler
from robustsweep.core.model import load_model
from robustsweep.core.recipes import DataRecipe, SchemeRecipe
from robustsweep.core.scoring import Scorer
from robustsweep.core.settings import settings_of
from robustsweep.core.trial import Fitter


class Trial:
    """`attack` is a name or a function. `streams` are generators for the truth, the rows and the attack."""

    def __init__(self, model, attack=None, options=None, *, seed=0, table=None, streams=None, **given):
        model = load_model(model) if isinstance(model, str) else model
        model = model if table is None else model.for_table()
        if callable(attack):
            model, attack = replace(model, attacks={"own": attack}), "own"
        settings = {name: setting.default for name, setting in settings_of(model).items()} | given
        recipe = DataRecipe(
            model="",
            arrays=tuple(model.arrays or ()),
            settings=settings,
            attack=attack or next(iter(model.data.attacks), "general"),
            attack_options=options or {},
        )
        self.model, self.seed = model, seed
        self.sampler = Sampler(model, recipe, table)
        if check := model.data.check:
            bind(check.load())(**self.sampler.settings)
        own_streams = streams and mock.patch("robustsweep.core.draw.stream", lambda _, use: streams[use])
        with own_streams or nullcontext():
            truth = self.sampler.truth(seed)
            sample = self.sampler.clean_sample(truth, seed)
            self.sampler.recipe = replace(recipe, arrays=tuple(sample))
            self.data = self.sampler.contaminate(truth, sample, seed)
        self.unattacked = tuple(sample.values())

    def scores(self, estimate):
        """Its errors, measures and metrics."""
        scorer = Scorer(self.model, SchemeRecipe(model="", estimator="", options={}))
        fit = estimate if isinstance(estimate, Fit) else Fit(estimate)
        values = scorer.score(self.sampler, self.data, fit, 0, self.seed).values
        return {name: values[name] for name in values.keys() - {"seconds", "iterations", "status"}}

    def fit(self, scheme, **options):
        entry = self.model.schemes.estimators[scheme]
        recipe = SchemeRecipe(
            model="", estimator=scheme, options={**entry.fixed, **options}, oracle=entry.oracle
        )
        return Fitter(self.model, recipe).fit(self.sampler, self.data, self.seed).fit


def generators(*seeds):
    return [np.random.default_rng(seed) for seed in seeds]
