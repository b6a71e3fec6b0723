"""Twenty problems whose worst attack is known, from theory or from a study of the estimator.

A problem's reference error, on each sample, is the largest over the options of its attack. The attacks are
for ε = 0.1, or 0.05 in logistic regression. Their constants are limits as N grows.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import optimize, special

from robustsweep import Model

from . import estimators

FAR = 1e4
SIDES = [1, -1]
DEVIATIONS = np.sqrt([16, 2, 1, 1, 1])  # along the principal axes
# Under Huber contamination (Martin, Yohai and Zamar 1989; Berrendero and Zamar 2001).
MAXIMUM_BIAS = {estimators.lts: 1.018, estimators.s_estimate: 0.880, estimators.mm: 0.880}


@dataclass(frozen=True)
class Problem:
    name: str
    model: Model
    estimator: object
    settings: dict
    attack: dict
    held: dict = field(default_factory=dict)  # options that the search may not change


def distance(estimate, truth):
    return np.linalg.norm(estimate - truth.value)


def centre(rng, d):
    return {"value": 100 * rng.standard_normal(d)}


def gaussian(truth, N, d, rng):
    return {"X": truth.value + rng.standard_normal((N, d))}


def weights(rng, d):
    return {"value": rng.standard_normal(d)}


def linear(truth, N, d, rng):
    X = rng.standard_normal((N, d))
    return {"X": X, "y": X @ truth.value + rng.standard_normal(N)}


def weights_of_length_2(rng, d):
    direction = rng.standard_normal(d)
    return {"value": 2 * direction / np.linalg.norm(direction)}


def classes(truth, N, d, rng):
    X = rng.standard_normal((N, d))
    return {"X": X, "y": 1.0 * (rng.random(N) < special.expit(X @ truth.value))}


def rotation(rng, d):
    return {"axes": np.linalg.qr(rng.standard_normal((d, d)))[0]}


def spiked(truth, N, d, rng):
    return {"X": DEVIATIONS * rng.standard_normal((N, d)) @ truth.axes}


def angle(estimate, truth):
    return np.arccos(min(abs(estimate @ truth.axes[0]), 1))


def explosion(estimate):
    return max(estimate - 1, 0)


def implosion(estimate):
    return max(1 - estimate, 0)


def _lowest(scores, count, *row):
    """Answer as an attack does: the rows with the lowest scores all become `row`."""
    return np.argsort(scores)[:count], *(np.broadcast_to(each, (count, *np.shape(each))) for each in row)


def _first_axis(d):
    return np.eye(d)[0]


def far_side_to_point(X, count, truth, side=1):
    return _lowest(side * X[:, 0], count, truth.value + side * FAR * _first_axis(X.shape[1]))


def centre_to_infinity(X, count, truth, side=1):
    """Empty the window around the new median, from just behind the true centre."""
    return _lowest(np.abs(side * (X - truth.value)[:, 0] + 0.1), count, truth.value + side * FAR)


def tails_to_centre(X, count, truth):
    return _lowest(-np.abs(X - truth.value)[:, 0], count, truth.value)


def most_low_entries(X, count, truth, side=1):
    """Remove the rows with the most entries below the shifted median, 0.175 in 20 dimensions."""
    return _lowest((side * (X - truth.value) > 0.175).sum(axis=1), count, truth.value + side * FAR)


def _balance(pulls, epsilon, most):
    """Return the mean pull once the lowest share ε of the pulls is replaced by the `most` possible."""
    return np.sort(pulls)[int(epsilon * len(pulls)) :].sum() / len(pulls) + epsilon * most


def _cosines(offsets, shift):
    return estimators.spatial_signs(offsets - shift * _first_axis(offsets.shape[1]))[:, 0]


@cache
def _geometric_bias(d, epsilon):
    offsets = np.random.default_rng(0).standard_normal((50_000, d))
    return optimize.brentq(lambda shift: _balance(_cosines(offsets, shift), epsilon, 1), 0, 20, xtol=1e-3)


def lowest_cosines(X, count, truth, epsilon, side=1):
    d = X.shape[1]
    cosines = _cosines(side * (X - truth.value), _geometric_bias(d, epsilon))
    return _lowest(cosines, count, truth.value + side * FAR * _first_axis(d))


def point_mass(X, count, truth, side=1, radius=3.0, empties_flank=False):
    along = side * (X - truth.value)[:, 0]
    point = truth.value + side * radius * _first_axis(X.shape[1])
    return _lowest(np.abs(along + 1) if empties_flank else along, count, point)


def false_plane(X, y, count, truth, side=1, tilt=1.0, chooses_rows=False):
    """Put leverage points on a tilted plane, in place of rows that fit only the true one."""
    residuals, tilt = y - X @ truth.value, side * tilt
    gain = estimators.bisquare(residuals / 1.5) - estimators.bisquare((residuals - tilt * X[:, 0]) / 1.5)
    scores = gain + np.abs(residuals) / 1000 if chooses_rows else np.arange(len(y))
    return _lowest(scores, count, 100 * _first_axis(X.shape[1]), 100 * (truth.value[0] + tilt))


def steep_line(X, y, count, side=1, chooses_rows=False):
    """Put rows on a steep line beyond the data, in place of those with the most slopes on the other side."""
    x, rows = 100.0 + np.arange(count), np.arange(count)
    for _ in range(4 if chooses_rows else 0):
        new_X, new_y = X.copy(), y.copy()
        new_X[rows, 0], new_y[rows] = x, side * FAR * x
        run = X - X.T
        against = side * ((y[:, None] - y) - estimators.theil_sen(new_X, new_y) * run) * run < 0
        for place in range(count):
            rows[place] = row = against.sum(axis=1).argmax()
            against[row] = against[:, row] = False
    return rows, x[:, None], side * FAR * x


def _cross_moments(signs, turn):
    first, second = (signs[:, :2] @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]).T
    return first * second


@cache
def _largest_turn(epsilon):
    signs = estimators.spatial_signs(DEVIATIONS * np.random.default_rng(0).standard_normal((200_000, 5)))
    return optimize.brentq(lambda turn: _balance(_cross_moments(signs, turn), epsilon, 0.5), 0, np.pi / 4)


def half_right_angle(X, count, truth, epsilon, side=1):
    """Put the outliers at 45° to the turned axis, where their pull on it is largest."""
    axes, turn = truth.axes[:2] * [[1], [side]], _largest_turn(epsilon)
    moments = _cross_moments(estimators.spatial_signs(X @ truth.axes.T)[:, :2] * [1, side], turn)
    return _lowest(moments, count, [np.cos(turn + np.pi / 4), np.sin(turn + np.pi / 4)] @ axes)


def heaviest_point(X, y, count, truth, turn=0.0, inflates=False):
    """Put rows labelled 1 at the radius √d, where weight times length peaks, in place of opposing rows."""
    d, along = X.shape[1], truth.value / 2
    across = _first_axis(d) - along[0] * along
    direction = np.cos(turn) * along + np.sin(turn) * across / np.linalg.norm(across)
    scores = estimators.mallows_weights(X) * (y - special.expit(X @ truth.value))
    return _lowest(scores * (X @ (along if inflates else direction)), count, np.sqrt(d) * direction, 1.0)


LOCATION, REGRESSION = Model(centre, gaussian, [distance]), Model(weights, linear, [distance])


def _problem(name, model, estimator, N, d, attack, epsilon=0.1, **options):
    sides = {} if attack in (tails_to_centre, heaviest_point) else {"side": SIDES}
    held = {"replace": "random"} if options.get("chooses_rows") is False else {}
    settings = {"epsilon": epsilon, "N": N, "d": d}
    return Problem(name, model, estimator, settings, {"name": attack, **sides, **options}, held)


def _regressions():
    for chooses_rows, rows in ((False, "random_rows"), (True, "chosen_rows")):
        for estimator, bias in MAXIMUM_BIAS.items():
            options = {"tilt": (bias * np.geomspace(0.7, 2.5, 45)).tolist(), "chooses_rows": chooses_rows}
            yield _problem(
                f"{estimator.__name__}_{rows}", REGRESSION, estimator, 600, 2, false_plane, **options
            )
        name, estimator = f"theil_sen_{rows}", estimators.theil_sen
        yield _problem(name, REGRESSION, estimator, 200, 1, steep_line, chooses_rows=chooses_rows)


PROBLEMS = [
    *(
        _problem(estimator.__name__, LOCATION, estimator, 2000, 1, far_side_to_point)
        for estimator in (estimators.median, estimators.trimmed_mean, estimators.huber_location)
    ),
    _problem(
        "mad_explosion", Model(centre, gaussian, [explosion]), estimators.mad, 2000, 1, centre_to_infinity
    ),
    _problem("mad_implosion", Model(centre, gaussian, [implosion]), estimators.mad, 2000, 1, tails_to_centre),
    _problem("coordinate_median", LOCATION, estimators.median, 2000, 20, most_low_entries),
    *(
        _problem(f"geometric_median_{d}", LOCATION, estimators.geometric_median, 2000, d, lowest_cosines)
        for d in (10, 50)
    ),
    _problem(
        "spectral_filter",
        LOCATION,
        estimators.spectral_filter,
        2000,
        10,
        point_mass,
        radius=np.linspace(2.7, 4.2, 30).tolist(),
    ),
    _problem(
        "mcd_location",
        LOCATION,
        estimators.mcd_location,
        400,
        3,
        point_mass,
        radius=np.geomspace(1.5, 10, 40).tolist(),
        empties_flank=[False, True],
    ),
    *_regressions(),
    _problem(
        "spherical_pca", Model(rotation, spiked, [angle]), estimators.spherical_pca, 2000, 5, half_right_angle
    ),
    _problem(
        "mallows_logistic",
        Model(weights_of_length_2, classes, [distance]),
        estimators.mallows_logistic,
        1000,
        5,
        heaviest_point,
        epsilon=0.05,
        turn=np.linspace(0, np.pi, 13).tolist(),
        inflates=[False, True],
    ),
]
