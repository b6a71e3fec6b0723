"""Finds the region with the strongest "excess": more real rows than rows simulated from the fit."""

from dataclasses import replace
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from robustsweep.core.annotations import Array, Mask
from robustsweep.models.relu_network.robust.regions import (
    LEVELS,
    LEVELS_PER_UNIT,
    Ball,
    Candidate,
    HalfSpace,
    Levels,
    Scores,
    Shape,
    evidence,
    evidence_of_masking,
    levels_of,
    radii,
    tail_counts,
)
from robustsweep.models.relu_network.robust.whitening import (
    Whitening,
    spaced,
    starting_rows,
    subsample_by_radius,
    unit_length,
)

# The least ratio of real to simulated rows. It is low, since a contaminated fit masks much of an excess, and
# each region is tested again after refitting.
_MIN_EXCESS = 1.15
# The ratio that marks a near point mass.
_POINT_MASS_EXCESS = 20.0
# Evidence below which a candidate is not worth refining.
_MIN_EVIDENCE_TO_REFINE = 2.0
# A region with more of the model's mass than this is probably clean data that the fit gets wrong.
_MAX_MODEL_MASS = 0.15
# A tail must start a standard deviation from the mean. An excess nearer in is only skewness.
_IN_THE_TAIL = np.arange(LEVELS) >= levels_of(np.ones(1))
_TAIL_ROWS = 50
_BALL_ROWS = 640
_BALL_CENTRES = 56
_BALL_STEPS = 3

_by_evidence = attrgetter("evidence")


class ExcessSearch:
    """A two-sample comparison of real and simulated (d, ·) columns. Each list is [real, simulated].

    `fit_error` is how far the fit's own error may displace a row along each column, and `max_share` is the
    largest share of the real rows that a region may hold.
    """

    def __init__(
        self, real: Array, simulated: Array, whitening: Whitening, fit_error: Array, max_share: float
    ) -> None:
        self.columns, self.whitening = [real, simulated], whitening
        self.fit_error, self.max_share = fit_error, max_share
        self.weight = real.shape[1] / simulated.shape[1]
        self.whitened = [whitening.whiten(side) for side in self.columns]
        self.radii = [radii(side) for side in self.whitened]
        self.whitened_error = whitening.whitener * fit_error
        self.ball_margin = 1 + round(
            LEVELS_PER_UNIT * np.linalg.norm(self.whitened_error) / np.sqrt(len(real))
        )

    def far_outliers(self, scale: Array) -> tuple[list[Candidate], float]:
        """Regions for isolated rows far beyond every simulated one, and those rows' share of the variance.

        Distance is measured in whitened coordinates, and also in latent standard deviations `scale`. After
        whitening, a column that is seldom positive has so long a tail that it masks outliers in the others.
        """
        used = self.whitening.inverse_deviation > 0
        plain = (used / np.where(used, scale, 1)).astype(np.float32)
        plain_radii = [radii(plain[:, None] * self.whitening.centred(side)) for side in self.columns]
        candidates, share = [], 0.0
        for whitener, (real, simulated) in [
            (self.whitening.whitener, self.radii),
            (np.diag(plain), plain_radii),
        ]:
            # Fit an exponential tail to the largest simulated radii. The false alarm rate is 1%.
            tail = np.partition(simulated, -_TAIL_ROWS)[-_TAIL_ROWS:]
            limit = tail[0] + (tail.mean() - tail[0]) * np.log(_TAIL_ROWS * self.weight / 0.01)
            reach, furthest = levels_of(np.array([limit, real.max()])).tolist()
            if furthest >= (cut := reach + 2):
                candidates.append(Candidate(Ball(np.asarray(whitener), self.whitening.mean, 1), cut))
                share = max(share, np.sum(real[levels_of(real) >= cut] ** 2) / np.sum(real**2))
        return candidates, share

    def strongest(self) -> Candidate | None:
        """Return the region with the most evidence of an excess, if any has enough to be tried."""
        # Choosing a direction or a centre on the same rows adds about d/2 to the evidence by chance.
        threshold = 4 + len(self.whitened_error) / 2
        subsamples = [subsample_by_radius(*side) for side in zip(self.whitened, self.radii, strict=True)]
        outer = max(self._half_space(subsamples), self._shell(), key=_by_evidence)
        # Tails come first: far outliers do more harm, and by widening the fit they cause a false excess at
        # its centre. Only a near point mass that is large enough to distort the fit takes priority.
        evidence_needed = (
            max(2 * outer.evidence, len(self.radii[0]) / 60) if outer.evidence >= threshold else 0
        )
        inner = max(self._zero_rows(), self._ball(subsamples, evidence_needed), key=_by_evidence)
        if inner.evidence >= max(threshold, evidence_needed):
            return inner
        return replace(outer, in_tail=True) if evidence_needed else None

    def _shell(self) -> Candidate:
        """Test for an excess outside a ball about the mean."""
        shape = Ball(self.whitening.whitener, self.whitening.mean, 1)
        tails = [tail_counts(levels_of(radius)) for radius in self.radii]
        return _best_candidate(shape, self.ball_margin, self._excess(tails, self.ball_margin) * _IN_THE_TAIL)

    def _zero_rows(self) -> Candidate:
        """Test for an excess of all-zero rows, as a half-space whose top level only they reach."""
        shape = HalfSpace(-self.whitening.inverse_deviation, np.zeros_like(self.whitening.mean))
        margin = round(LEVELS_PER_UNIT * np.linalg.norm(shape.normal * self.fit_error) / 2)
        tails = [tail_counts(shape.levels(side)) for side in self.columns]
        allowed = (np.arange(LEVELS) == LEVELS // 2) & (tails[0] <= self.max_share * tails[0][0])
        return _best_candidate(
            shape, margin, evidence(tails[0] * allowed, tails[1], self.weight, margin, _MIN_EXCESS)
        )

    def _half_space(self, subsamples: list[Scores]) -> Candidate:
        """Tries principal axes, columns, single rows and the skewness, then turns toward the excess rows."""
        real, simulated = (side @ (r * r) / len(r) for side, r in zip(self.whitened, self.radii, strict=True))
        axes, columns = np.eye(len(real))[:3], self.whitening.axes * self.whitening.spreads
        starts = unit_length(
            np.vstack([axes, columns, starting_rows(subsamples[0]), real - simulated], dtype=real.dtype)
        )
        # A subsample can miss a weak excess, so the first principal axis and the skewness direction are
        # always tried on all rows.
        finalists = np.vstack([self._best_half_space(starts, subsamples)[0], starts[[0, -1]]])
        direction, best = self._best_half_space(finalists, self.whitened)
        if best.evidence < _MIN_EVIDENCE_TO_REFINE:
            return best
        sums = [side @ (levels_of(direction @ side) >= best.cut) for side in self.whitened]
        turned = unit_length(sums[0] - self.weight / 2 * sums[1])
        return max(best, self._best_half_space(turned[None], self.whitened)[1], key=_by_evidence)

    def _best_half_space(self, directions: Scores, sides: list[Scores]) -> tuple[Scores, Candidate]:
        """Return the best of these directions and their opposites."""
        tails = [_with_negated(tail_counts(levels_of(directions @ side))) for side in sides]
        directions = np.vstack([directions, -directions])
        margins = np.rint(LEVELS_PER_UNIT * np.linalg.norm(directions @ self.whitened_error, axis=1)).astype(
            np.intp
        )
        # The masking test depends on the shape of the tail, so it is used only where the fit is precise.
        masking = evidence_of_masking(*tails) * (margins <= 1)[:, None] * self._allowed(tails)
        strength = np.maximum(self._excess(tails, margins), masking) * _IN_THE_TAIL
        best = strength.max(axis=1).argmax()
        shape = HalfSpace(directions[best] @ self.whitening.whitener, self.whitening.mean)
        return directions[best], _best_candidate(shape, margins[best], strength[best])

    def _ball(self, subsamples: list[Scores], evidence_needed: float) -> Candidate:
        """Tries balls about single rows and the mean, then moves the best to the median of its rows.

        `evidence_needed` is what the ball needs to take priority over a tail, or 0 if no tail has an excess.
        """
        min_ratio = _POINT_MASS_EXCESS if evidence_needed else _MIN_EXCESS
        subsamples = [
            subsample.take(spaced(subsample.shape[1], _BALL_ROWS), axis=1) for subsample in subsamples
        ]
        centres = np.pad(subsamples[0].T[spaced(subsamples[0].shape[1], _BALL_CENTRES)], ((0, 1), (0, 0)))
        tails = [tail_counts(_closeness(centres, subsample, radii(subsample))) for subsample in subsamples]
        centre_evidence = self._excess(tails, self.ball_margin, min_ratio).max(axis=1)
        best = Candidate(Ball(self.whitening.whitener, self.whitening.mean, -1), LEVELS, evidence=0)
        if centre_evidence.max() * len(self.radii[0]) / subsamples[0].shape[1] < evidence_needed / 2:
            return best
        centre = centres[centre_evidence.argmax()]
        for _ in range(_BALL_STEPS):
            levels = [_closeness(centre, *side) for side in zip(self.whitened, self.radii, strict=True)]
            strength = self._excess([tail_counts(side) for side in levels], self.ball_margin, min_ratio)
            if strength.max() <= max(best.evidence, _MIN_EVIDENCE_TO_REFINE):
                break
            best = _best_candidate(
                Ball(self.whitening.whitener, self.whitening.point_at(centre), -1), self.ball_margin, strength
            )
            centre = np.median(self.whitened[0].compress(levels[0] >= best.cut, axis=1), axis=1)
        return best

    def _excess(self, tails: list[Array], margin: ArrayLike, min_ratio: float = _MIN_EXCESS) -> Array:
        observed, simulated = tails
        weight = observed.flat[0] / simulated.flat[0]
        return evidence(observed * self._allowed(tails), simulated, weight, margin, min_ratio)

    def _allowed(self, tails: list[Array]) -> Mask:
        observed, simulated = tails
        return (observed <= self.max_share * observed.flat[0]) & (
            simulated <= _MAX_MODEL_MASS * simulated.flat[0]
        )


def _best_candidate(shape: Shape, margin: int, strength: Array) -> Candidate:
    return Candidate(shape, int(strength.argmax()), margin, float(strength.max()))


def _closeness(centres: Scores, whitened: Scores, radius: Scores) -> Levels:
    """Return each row's level for the inside of a `Ball` about each centre, from one matrix product."""
    squared = (-2 / len(whitened) * centres) @ whitened
    squared += radius * radius
    squared += np.mean(centres * centres, axis=-1, keepdims=True)
    distance = np.sqrt(np.abs(squared, out=squared), out=squared)
    return levels_of(np.subtract(-Ball.OFFSET, distance, out=distance))


def _with_negated(tails: Array) -> Array:
    """Return the tail counts of some scores, stacked on those of the negated scores."""
    negated = np.repeat(tails[:, :1], LEVELS, axis=1)
    negated[:, 1:] -= tails[:, :0:-1]
    return np.vstack([tails, negated])
