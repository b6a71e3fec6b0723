import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from robustsweep.core.errors import UserError
from robustsweep.models.neuron.adapter import fit_regressor
from robustsweep.models.neuron.model import model

from support import Trial, generators

_Z = np.random.default_rng(0).standard_normal((800, 3))
TABLE = np.column_stack([_Z[:, :2], _Z @ [2, -1, 0.3] + 7])


def draw(table=TABLE, attack="gross", p=0.8, N=400, **given):
    streams = generators(1) * 3
    trial = Trial(model, attack, table=table, streams=streams, p=p, N=N, d=table.shape[1] - 1, **given)
    return trial, trial.data


def error(trial, estimate):
    return trial.scores(estimate)["heldout_error"]


def test_schemes_see_training_rows_and_are_scored_on_the_others():
    trial, data = draw(p=1, units="original")
    (X, y), heldout = data.arrays, TABLE[data.truth.heldout]
    distance = np.abs(y[:, None] - TABLE[:, 2])
    seen = distance.argmin(axis=1)
    assert X[:, :2] == pytest.approx(TABLE[seen, :2])
    assert (len(set(seen)), len(heldout), data.truth.heldout[seen].any()) == (400, 200, False)
    residuals = heldout[:, 2] - heldout[:, :2] @ [2, -1] - 7
    assert error(trial, [2, -1, 7]) == pytest.approx(np.sqrt(np.mean(residuals**2)) / TABLE[:, 2].std())


def test_held_out_rows_do_not_reach_the_reference_or_the_sample():
    _, data = draw()
    _, other = draw(np.where(data.truth.heldout[:, None], 1e6, TABLE))
    assert all(map(np.array_equal, (*data.truth, *data.arrays), (*other.truth, *other.arrays)))


@pytest.mark.parametrize("attack", model.data.attacks)
def test_attacks_hurt_alike_in_any_units_and_spare_the_intercept(attack):
    found = []
    for table, units in ((TABLE, "standard"), (TABLE * [1e-3, 1e3, 50] + [5, 1e4, -1e3], "original")):
        trial, data = draw(table, attack, units=units)
        X, y = data.arrays
        assert (X[:, -1] == 1).all()
        assert (~data.clean).sum() == 80
        found.append(error(trial, np.linalg.lstsq(X, y, rcond=1e-15)[0]))
    assert found[0] == pytest.approx(found[1], rel=1e-5)
    assert found[0] > error(trial, np.linalg.lstsq(X[data.clean], y[data.clean], rcond=1e-15)[0])


def test_a_relu_reference_has_its_intercept_inside():
    table = np.column_stack([_Z[:, :2] + 3, 100 * np.maximum(_Z[:, 0] + 0.5, 0)])
    trial, data = draw(table, activation="relu")
    assert error(trial, data.truth.weights) < 1e-4


def test_a_regressor_is_scored_by_its_own_predictions():
    trial, data = draw(np.column_stack([_Z[:, 0], np.abs(_Z[:, 0])]), p=1)
    estimate = fit_regressor(KNeighborsRegressor, {}, *data.arrays, rng=np.random.default_rng(0)).estimate
    assert error(trial, estimate) < 0.2 < 0.8 < error(trial, np.asarray(estimate))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"N": 601}, "leaves 600"),
        ({"activation": "tanh"}, "Rescale the target"),
        ({"holdout": 0.001}, "Raise holdout"),
        ({"table": TABLE * [1, 1, 0]}, "constant"),
    ],
)
def test_impossible_cells_are_refused(given, message):
    with pytest.raises(UserError, match=message):
        draw(**given)
