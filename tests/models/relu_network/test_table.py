import numpy as np
import pytest

from robustsweep.core.errors import UserError
from robustsweep.models.relu_network.estimators.censored import censored
from robustsweep.models.relu_network.model import model
from robustsweep.models.relu_network.outputs import output_moments, weights_of

from support import Trial, generators

BIAS, COVARIANCE = np.array([1, -0.5, 40]), np.array([[1, -1.2, 0], [-1.2, 4, 1], [0, 1, 2]])
TABLE = np.maximum(np.random.default_rng(0).multivariate_normal(BIAS, COVARIANCE, 20_000), 0)


def trial(table, attack, p, **given):
    drawn = Trial(model, attack, table=table, streams=generators(1) * 3, p=p, N=5000, d=3, **given)
    return drawn.scores(censored(*drawn.data.arrays).estimate)


def test_exact_moments_match_a_large_sample():
    mean, spread = output_moments(COVARIANCE, BIAS)
    assert mean == pytest.approx(TABLE.mean(axis=0), abs=0.03)
    assert spread == pytest.approx(np.cov(TABLE.T), abs=0.05)


def test_an_indefinite_covariance_keeps_its_variances():
    W = weights_of(np.array([[1.0, 5], [5, 4]]))
    assert np.allclose(W @ W.T, [[1, 2], [2, 4]])


@pytest.mark.parametrize("attack", model.data.attacks)
def test_attacks_hurt_alike_in_any_units(attack):
    clean, attacked = trial(TABLE, attack, 1), trial(TABLE, attack, 0.7)
    assert max(clean.values()) < 0.1
    assert attacked["heldout_error"] > 2 * clean["heldout_error"]
    assert trial(TABLE * [1e-4, 1, 1e6], attack, 0.7, units="original") == pytest.approx(attacked, rel=1e-5)


def test_a_table_that_no_network_outputs_is_refused():
    with pytest.raises(UserError, match=r"column 2 .* negative"):
        trial(TABLE - [0, 1, 0], "gaussian", 1)
