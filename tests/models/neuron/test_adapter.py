import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import (
    HuberRegressor,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    RANSACRegressor,
    Ridge,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from robustsweep.core.errors import UserError
from robustsweep.models.neuron.activations import LINEAR, Activation
from robustsweep.models.neuron.adapter import check_regressor, fit_regressor
from robustsweep.sweep.study.sweep import load_sweep

X = np.random.default_rng(0).standard_normal((300, 2))
W = np.array([0.8, -0.6])
ONES = np.column_stack([X, np.ones(len(X))])


def fit(cls, X, y, seed=0, activation=LINEAR, **options):
    return fit_regressor(cls, options, X, y, rng=np.random.default_rng(seed), activation=activation)


def test_options_reach_the_constructor_and_there_is_no_intercept_by_default():
    y = X @ W + 5
    assert fit(Ridge, X, y, alpha=30).estimate == pytest.approx(
        np.linalg.solve(X.T @ X + 30 * np.eye(2), X.T @ y)
    )


def test_a_column_of_ones_is_the_regressors_own_intercept_and_is_not_shrunk():
    weights = fit(Ridge, ONES, X @ W + 500, alpha=1e12).estimate
    assert weights == pytest.approx([0, 0, np.mean(X @ W) + 500], abs=1e-6)


def test_several_targets():
    weights = np.array([[1, 2, 3], [4, 5, 6]])
    assert fit(LinearRegression, X, X @ weights).estimate == pytest.approx(weights)


def test_ransac_gives_its_final_fit_and_its_flags():
    y = X @ W + 100 * (np.arange(300) < 30)
    result = fit(RANSACRegressor, X, y)
    assert result.estimate == pytest.approx(W)
    assert np.flatnonzero(~result.inliers).tolist() == list(range(30))


@pytest.mark.parametrize("cls", [SVR, PoissonRegressor])
def test_other_regressors_give_the_projection_of_their_predictions(cls):
    y = np.exp(X @ W)
    predicted = cls().fit(X, y).predict(X)
    weights = fit(cls, ONES, y).estimate
    assert np.asarray(weights) == pytest.approx(np.linalg.lstsq(ONES, predicted)[0])
    assert weights.predict(ONES) == pytest.approx(predicted)


@pytest.mark.parametrize("name", ["relu", "sigmoid"])
def test_predictions_that_are_a_neurons_give_its_weights(name):
    activation = Activation(name)
    weights = fit(KNeighborsRegressor, X, activation(X @ W), activation=activation, n_neighbors=1).estimate
    assert np.asarray(weights) == pytest.approx(W, rel=1e-4)


def test_the_seed_decides_a_random_regressor():
    first, again, other = (fit(RandomForestRegressor, X, X @ W, seed, n_estimators=2) for seed in (0, 0, 1))
    assert np.array_equal(first.estimate, again.estimate)
    assert not np.array_equal(first.estimate, other.estimate)


def test_a_fit_at_its_cap_says_so():
    assert not fit(HuberRegressor, X, X @ W, max_iter=1).converged


class Scaled(Pipeline):
    def __init__(self, classify=False):
        self.classify = classify
        last = LogisticRegression() if classify else LinearRegression()
        super().__init__([("scale", StandardScaler()), ("last", last)])


class Plain:
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X, y)[0]

    def predict(self, X):
        return X @ self.coef_


class WithoutMixin(Plain, BaseEstimator):
    pass


class OnlyMixin(Plain, RegressorMixin):
    pass


class PlainClassifier(Plain):
    pass


@pytest.mark.parametrize("cls", [Scaled, Plain, WithoutMixin, OnlyMixin])
def test_pipelines_and_classes_that_only_fit_and_predict_are_regressors(cls):
    check_regressor(cls, {})
    assert np.asarray(fit(cls, X, X @ W).estimate) == pytest.approx(W)


@pytest.mark.parametrize(("cls", "options"), [(Scaled, {"classify": True}), (PlainClassifier, {})])
def test_classifiers_of_ones_own_are_refused(cls, options):
    with pytest.raises(UserError, match=f"{cls.__name__} is no regressor"):
        check_regressor(cls, options)


@pytest.mark.parametrize("name", ["cluster:KMeans", "ensemble:IsolationForest", "svm:LinearSVC"])
def test_a_wrong_class_is_refused_when_planning(study, name):
    study.configure(model="neuron", schemes=["oracle", f"sklearn.{name}"])
    with pytest.raises(UserError, match=f"entry 2: {name.partition(':')[2]} is no regressor"):
        load_sweep([study.path / "config/config.yaml"])


def test_mistakes_are_named():
    with pytest.raises(UserError, match="Did you mean 'alpha'"):
        fit(Ridge, X, X @ W, alfa=1)
    with pytest.raises(UserError, match="no regressor"):
        fit(LogisticRegression, X, X @ W)
