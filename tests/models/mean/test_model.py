"""The model `mean`: its data, error and attacks."""

import ast
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import robustsweep.models.mean
from robustsweep.core.scoring import UnusableEstimate

from support import Trial

SCHEMES = list(Trial("mean", p=1, N=1, d=1).model.schemes.estimators)
TUNING = {"tuned_median_of_means": {"delta": 0.1}, "catoni": {"delta": 0.1}}


def offsets(trial):
    """The rows less the true mean."""
    return trial.data.arrays[0] - trial.data.truth.mean


def test_it_imports_only_the_public_contract():
    public = {f"robustsweep.{name}" for name in ("Model", "Estimator", "Fit", "Tie", "claim")}
    public.add("robustsweep.core.revisions.with_new_settings")  # It only keeps the names of stored trials.
    imported = set()
    for path in Path(robustsweep.models.mean.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, path
                imported |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Constant) and str(node.value).startswith("robustsweep."):
                imported.add(node.value)
    ours = {name for name in imported if name.split(".")[0] == "robustsweep"}
    assert {name for name in ours if not name.startswith("robustsweep.models.mean.")} == public


def test_clean_rows_are_gaussian_about_a_mean_far_from_the_origin():
    trial = Trial("mean", p=1, N=4000, d=5, sigma=3.0)
    assert stats.kstest(offsets(trial).ravel() / 3, "norm").pvalue > 0.01
    assert np.linalg.norm(trial.data.truth.mean) > 30 * 3


def test_the_error_is_the_euclidean_distance():
    trial = Trial("mean", p=1, N=5, d=2)
    assert trial.scores(trial.data.truth.mean + np.array([3, -4])) == {"mean_error": pytest.approx(5)}
    line = Trial("mean", p=1, N=5, d=1)
    assert line.scores(line.data.truth.mean[0] + 2) == {"mean_error": pytest.approx(2)}


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        (0.0, r"shape \(\), but the mean has shape \(2,\)"),
        (np.zeros(1), r"shape \(1,\)"),
        (np.zeros((2, 1)), r"shape \(2, 1\)"),
        (np.zeros((5, 2)), r"shape \(5, 2\)"),
        (None, "real numbers"),
        (["1", "2"], "real numbers"),
        ([0, np.nan], "NaN"),
    ],
)
def test_a_misshapen_estimate_fails_its_trial(estimate, message):
    with pytest.raises(UnusableEstimate, match=message):
        Trial("mean", p=1, N=5, d=2).scores(estimate)


def test_shell_is_the_default_and_has_its_law():
    trial = Trial("mean", p=0.5, N=2000, d=16, sigma=2.0)
    outliers = offsets(trial)[~trial.data.clean]
    assert len(outliers) == 1000
    assert np.linalg.norm(outliers.mean(axis=0)) == pytest.approx(2 * 4, rel=0.01)
    assert outliers.var(axis=0).mean() == pytest.approx(4 / 10, rel=0.05)


@pytest.mark.parametrize(
    ("d", "replace", "level"), [(9, "random", 1 / (2 * 0.8)), (1, "opposite", 1 / 2 + 0.2)]
)
def test_a_far_diagonal_shift_gives_the_median_its_known_bias(d, replace, level):
    options = {"direction": "diagonal", "distance": 1000, "replace": replace}
    trial = Trial("mean", "shift", options, p=0.8, N=40000, d=d)
    error = trial.scores(trial.fit("median"))["mean_error"]
    assert error == pytest.approx(stats.norm.ppf(level) * np.sqrt(d), rel=0.03)


@pytest.mark.parametrize(("N", "d", "slack"), [(2000, 1, 10), (2000, 8, 4), (40, 60, 10)])
def test_a_shift_with_slack_sits_just_under_the_stopping_rule(N, d, slack):
    trial = Trial("mean", "shift", {"slack": slack, "distance": 100}, p=0.9, N=N, d=d, sigma=2.0)
    X = trial.data.arrays[0]
    deviation = np.linalg.norm(X - X.mean(axis=0), 2) / np.sqrt(N)
    assert deviation == pytest.approx(2 * (1 + np.sqrt(d / N) + slack / np.sqrt(N)), rel=1e-5)
    assert trial.fit("filter", slack=slack).iterations == trial.fit("que", slack=slack).iterations == 0
    assert trial.fit("que", slack=slack - 0.01).iterations > 0


@pytest.mark.parametrize(("options", "expected"), [({"distance": 1}, 1), ({"variance": 9}, 0)])
def test_slack_only_ever_shortens_the_distance(options, expected):
    trial = Trial("mean", "shift", {"slack": 10, "direction": "axis"} | options, p=0.7, N=5000, d=2)
    assert offsets(trial)[~trial.data.clean].mean(axis=0) == pytest.approx([expected, 0], abs=0.2)


def test_mimic_gives_a_clean_sample_of_a_false_mean():
    trial = Trial("mean", "mimic", p=0.7, N=50000, d=3, sigma=2.0)
    rows = offsets(trial) / 2
    u = rows.mean(axis=0) / np.linalg.norm(rows.mean(axis=0))
    assert stats.kstest(rows @ u - 2 * stats.norm.ppf(1.3 / 2), "norm").pvalue > 0.01
    assert np.cov(rows.T) == pytest.approx(np.eye(3), abs=0.03)


def test_mimic_keeps_to_its_budget_when_the_coupling_asks_for_more():
    moved = [np.sum(~Trial("mean", "mimic", seed=seed, p=0.8, N=50, d=2).data.clean) for seed in range(30)]
    assert max(moved) == 10 > min(moved)
    assert moved.count(10) > 10  # the coupling asks for exactly 10 in only one draw of seven


@pytest.mark.parametrize(("attack", "options"), [("shell", {}), ("shift", {"slack": 2}), ("mimic", {})])
def test_errors_are_in_proportion_to_sigma(attack, options):
    small, large = (Trial("mean", attack, options, p=0.8, N=300, d=30, sigma=sigma) for sigma in (1e-3, 1e3))
    for scheme in SCHEMES:
        errors = [
            trial.scores(trial.fit(scheme, **TUNING.get(scheme, {})))["mean_error"]
            for trial in (small, large)
        ]
        assert errors[1] == pytest.approx(1e6 * errors[0], rel=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("p", [1, 0.7, 0.2])
@pytest.mark.parametrize(("N", "d"), [(1, 1), (1, 3), (2, 1), (3, 7), (12, 2)])
def test_every_scheme_runs_on_the_smallest_samples(N, d, p):
    hidden = {"slack": 0, "replace": "opposite", "variance": 0}
    for attack, options in [("shell", {}), ("shift", {"distance": 1e6}), ("shift", hidden), ("mimic", {})]:
        trial = Trial("mean", attack, options, p=p, N=N, d=d)
        X = trial.data.arrays[0]
        for scheme in SCHEMES:
            estimate = trial.fit(scheme, **TUNING.get(scheme, {})).estimate
            assert (X.min(axis=0) - 1e-6 <= estimate).all() and (estimate <= X.max(axis=0) + 1e-6).all()
