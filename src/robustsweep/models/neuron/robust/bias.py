"""A test for the bias that leverage points give an MM-estimate, and the correction of that bias.

With J = ∂σ(w·z)/∂w and residuals r in scales, a direction u gives the estimating equation

    g(u) = Σᵢ ωᵢ(u) ψ(rᵢ) Jᵢ = 0,    ωᵢ(u) = min(1, ½ median|t| / |tᵢ|),    t = u·J,

where t is centred at its median if there is an intercept, and ψ is Huber's, clipped at ½. Along u each row
then has nearly one vote, however far out it lies, as in the projection estimates of Maronna and Yohai (1993).
ψ is monotone, so outliers cannot hold a false root.
"""

import numpy as np
from scipy.special import chdtri

from robustsweep.core.annotations import Array
from robustsweep.models.neuron.robust.design import lower_median
from robustsweep.models.neuron.robust.problem import weighted_gram

LEVEL = 0.001
TOLERATED_GAP = 0.25  # in scales, between the two fits' predictions
_CLIP = 0.5
_NORMAL_MAD = 0.6745
_STARTS, _PURSUIT_STEPS, _FINALISTS = 6, 5, 2
_TEST_ROUNDS, _MAX_AIMS, _STEPS_AN_AIM = 3, 8, 3
_TRIAL_ROWS = 1500
_SETTLED = 0.01  # in scales


def bias_correction(J: Array, r: Array, guess: Array) -> Array:
    """Return the change in the weights, in scales: 0 unless the test rejects and the fits are far apart.

    Args:
        J: Shape (p, n), for the rows that the MM-estimate kept.
        guess: A direction to try besides those that the data suggest.
    """
    p, n = J.shape
    whitening = np.linalg.inv(np.linalg.cholesky(weighted_gram(J, np.full((1, n), 1 / n))[0]))
    V, psi = whitening @ J, np.clip(r, -_CLIP, _CLIP)
    U = _directions(V, psi, np.linalg.solve(whitening.T, guess).astype(float))
    statistic, u = _largest_score(V, psi, U)
    significance = np.sqrt(statistic / chdtri(p, LEVEL))
    if not significance > 1:
        return np.zeros(p)
    # The direction that shows a bias best need not be the one that mends it, so each gets a short trial.
    part = slice(max(_TRIAL_ROWS, len(r) // 3))
    trials = [_descended(V[:, part], r[part], each, np.zeros(p), 2) for each in (u, *U)]
    move = _bounded_influence_fit(V, r, max(trials, key=lambda each: _gap(each @ V[:, part])))
    excess = min(significance, _gap(move @ V) / TOLERATED_GAP)
    # Stopping where either condition ends keeps the estimate continuous (Efron and Morris, 1971).
    return np.asarray(move @ whitening * (1 - 1 / max(excess, 1)))


def _directions(V: Array, psi: Array, guess: Array) -> Array:
    """Return the directions in which the rows look least normal, and the one with the smallest residuals."""
    n, squares = V.shape[1], np.einsum("ij,ij->j", V, V)
    # In single precision, rounding cannot break a tie differently in other units.
    by_length = np.argsort(squares.astype(np.float32), kind="stable")
    U = V.T[by_length[n - 1 - (n * 0.45 ** np.arange(1, _STARTS + 1)).astype(int)]]
    for _ in range(_PURSUIT_STEPS):
        U /= np.linalg.norm(U, axis=1, keepdims=True) + 1e-300
        t = U @ V
        U = np.clip(t, -1, 1) @ V.T - np.count_nonzero(np.abs(t) < 1, axis=1, keepdims=True) * U
    best_fitted = np.linalg.eigh(weighted_gram(V, psi[None] ** 2)[0]).eigenvectors[:, 0]
    # FastICA is blind to a cluster of about a fifth of the rows, which the third and fourth moments show.
    kurtosis = np.linalg.eigh(weighted_gram(V, squares[None])[0]).eigenvectors.T[[0, -1]]
    return np.vstack([U, guess, best_fitted, kurtosis, V @ (squares - squares.mean())])


def _largest_score(V: Array, psi: Array, U: Array) -> tuple[float, Array]:
    """The largest gᵀS⁻¹g, and its u. S = Σᵢ ωᵢ² ψ²ₘₐₓ JᵢJᵢᵀ bounds g's variance under any symmetric noise."""
    votes = _leverage_weights(U, V) * (U @ V)
    # The score along u alone needs no matrix, so it picks the directions that are worth the full test.
    U = U[np.argsort(-((votes @ psi) ** 2) / (np.vecdot(votes, votes) + 1e-300))[:_FINALISTS]]
    largest = 0.0, U[0]
    for _ in range(_TEST_ROUNDS):
        omega = _leverage_weights(U, V)
        scores = (omega * psi) @ V.T
        moves = np.linalg.solve(weighted_gram(V, omega**2), scores[..., None])[..., 0]
        statistics = np.vecdot(scores, moves) / _CLIP**2
        best = np.argmax(statistics)
        largest = max(largest, (float(statistics[best]), U[best]), key=lambda pair: pair[0])
        U = moves[best, None].astype(float)  # the way that the fit would move is the next to try
    return largest


def _bounded_influence_fit(V: Array, r: Array, u: Array) -> Array:
    """Return the change in the weights that solves g(u) = 0, where u follows that change."""
    move = np.zeros(len(V))
    for _ in range(_MAX_AIMS):
        move = _descended(V, r, u, move, _STEPS_AN_AIM)
        if np.linalg.norm(move - u) < _SETTLED:
            break
        u = move
    return move


def _descended(V: Array, r: Array, u: Array, move: Array, steps: int) -> Array:
    """Step from `move` toward the root of g(u), by reweighted least squares."""
    omega, lengths = _leverage_weights(u, V), 2.0 ** np.arange(8)[:, None]
    for _ in range(steps):
        left = r - move @ V
        weights = omega * _CLIP / np.maximum(np.abs(left), _CLIP)
        step = np.linalg.solve(weighted_gram(V, weights[None])[0], V @ (weights * left))
        # Reweighting alone creeps away from a far cluster that the fit passes through.
        sizes = np.abs(left - lengths * (step @ V))
        inner = np.minimum(sizes, _CLIP)
        move = move + lengths[np.argmin((inner * (sizes - inner / 2)) @ omega)] * step
    return move


def _gap(shifts: Array) -> float:
    """The robust deviation of the changes in the predictions. A change of the intercept alone gives 0."""
    return float(lower_median(_from_median(shifts))) / _NORMAL_MAD


def _leverage_weights(U: Array, V: Array) -> Array:
    # Whitened rows have a mean of length 1 if there is an intercept. Without one, leverage counts from 0.
    has_intercept = np.linalg.norm(V.mean(axis=1)) > 0.9
    sizes = _from_median(U @ V) if has_intercept else np.abs(U @ V)
    # The second term serves where most rows share one value of t.
    limit = _CLIP * lower_median(sizes)[..., None] + 1e-9 * sizes.max(axis=-1, keepdims=True) + 1e-300
    return np.asarray(limit / np.maximum(sizes, limit))


def _from_median(t: Array) -> Array:
    return np.abs(t - lower_median(t)[..., None])
