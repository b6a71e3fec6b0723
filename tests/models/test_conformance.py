"""What every built-in model and every example's model must do."""

import gc
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from robustsweep.core.annotations import signature_of
from robustsweep.core.contamination import budget
from robustsweep.core.model import builtin_models, load_model
from robustsweep.core.scheme import SchemeRunner
from robustsweep.core.truth import Truth
from robustsweep.sweep.study.sweep import load_sweep

from support import Trial

CONFIGS = sorted((Path(__file__).parents[2] / "examples").glob("*/config/config.yaml"))
EXAMPLES = [config for config in CONFIGS if "model:" in config.read_text()]
SMALL = {"p": 0.9, "N": 400, "d": 3}
TABLE = np.maximum(np.random.default_rng(0).normal(1, 1, (700, 3)) @ np.triu(np.ones((3, 3))), 0)
ON_TABLES = [f"{name} on a table" for name in builtin_models() if load_model(name).table]


@pytest.fixture(
    params=[*builtin_models(), *ON_TABLES, *EXAMPLES],
    ids=lambda each: each if isinstance(each, str) else f"example {each.parts[-3]}",
)
def trial(request, monkeypatch):
    """Draws a small trial of the model, with any fields replaced."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    settings = dict(SMALL)
    if isinstance(request.param, Path):
        monkeypatch.chdir(request.param.parents[1])
        study = load_sweep().studies[0]
        model = study.model.model
        settings = study.cells[0].recipe.settings | {"p": 0.9}
        settings["N"] = min(settings["N"], SMALL["N"])
    else:
        model = load_model(request.param.removesuffix(" on a table"))
        if request.param in ON_TABLES:
            settings |= {"table": TABLE, "d": TABLE.shape[1] - (len(model.arrays) > 1)}

    def draw(attack=None, seed=0, **fields):
        return Trial(replace(model, **fields), attack, seed=seed, **settings)

    return draw


def same(first, second):
    return all(map(np.array_equal, first, second))


def test_a_seed_decides_the_data_and_each_attack_keeps_to_its_budget(trial):
    model = trial().model
    for attack in model.data.attacks or [None]:
        first, again, other = (trial(attack, seed).data for seed in (0, 0, 1))
        assert same((*first.truth, *first.arrays, first.clean), (*again.truth, *again.arrays, again.clean))
        assert not same(first.arrays, other.arrays)
        assert all(np.isfinite(array).all() and not array.flags.writeable for array in first.arrays)
        if attack and model.contamination == "replacement":
            assert 0 < (~first.clean).sum() <= budget(0.1, len(first.clean))


def test_no_estimator_depends_on_the_truth_or_on_which_rows_are_clean(trial):
    drawn, misled = trial(), trial()
    wrong = Truth({name: np.asarray(part) * np.nan for name, part in drawn.data.truth._asdict().items()})
    for name in drawn.model.schemes.estimators:
        parameters = signature_of(drawn.model.schemes.estimators[name].load()).parameters
        options = {name: 0.1 for name in ("delta", "lam") if name in parameters}
        fit = drawn.fit(name, **options)
        clean = drawn.data.clean if drawn.model.schemes.estimators[name].oracle else ~drawn.data.clean
        # A scheme that its paper gives a clean test sample is handed rows that are drawn from the truth.
        has_test = SchemeRunner(drawn.model.schemes, name, {}).needs_clean_test
        misled.data = replace(drawn.data, truth=drawn.data.truth if has_test else wrong, clean=clean)
        scores = [drawn.scores(each) for each in (fit, misled.fit(name, **options))]
        assert all(
            np.isfinite(scores[0][error]) for error in drawn.model.scoring.errors if error in scores[0]
        )
        np.testing.assert_equal(
            *({key: each[key] for key in each.keys() - {"peak_bytes"}} for each in scores)
        )


def test_nothing_that_an_estimator_is_handed_leads_to_the_truth(trial):
    handed = []

    def spy(*arrays, rng=None, clean_fraction=None, trace=None, activation=None, sigma=None, **others):
        handed.append((arrays, rng, clean_fraction, trace, activation, sigma, others))

    def greedy(*arrays, truth=None, clean=None, settings=None, table=None, fit=None, seed=None):
        assert (truth, clean, settings, table, fit, seed) == (None,) * 6

    drawn = trial(estimators=[spy, greedy])
    drawn.fit("spy")
    drawn.fit("greedy")
    secrets = [part for part in (*drawn.data.truth, drawn.data.clean, *drawn.unattacked) if np.ndim(part)]
    waiting, seen = [handed], set()
    while waiting:
        value = waiting.pop()
        if id(value) not in seen and not isinstance(value, type):
            seen.add(id(value))
            assert not isinstance(value, Truth)
            if isinstance(value, np.ndarray):
                assert value.base is None
                assert not any(np.shares_memory(value, secret) for secret in secrets)
            waiting += gc.get_referents(value)
    assert len(seen) > 5


def test_position_does_not_tell_the_outliers(trial):
    for attack in trial().model.data.attacks:
        places = np.concatenate([np.flatnonzero(~trial(attack, seed).data.clean) for seed in range(5)])
        N = len(trial().data.clean)
        assert abs(places.mean() / N - 0.5) < 4 / np.sqrt(12 * len(places))
