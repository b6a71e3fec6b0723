"""Finds the region in which real rows most outnumber rows simulated from the fit."""

from dataclasses import replace
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from robustsweep.annotations import Array, Indices, Mask
from robustsweep.relu_network.estimators.frame import Frame, anchors_of, probe_of, spaced, unit_length
from robustsweep.relu_network.estimators.regions import (
    LEVELS,
    LEVELS_A_UNIT,
    Ball,
    Finding,
    HalfSpace,
    Scores,
    Shape,
    evidence,
    evidence_of_masking,
    levels_of,
    radii,
    tail_counts,
)

# Lenient, since a contaminated fit hides much of an excess. The refit has the last word.
_LEAST_EXCESS = 1.15
# Evidence below which a candidate is not worth refining.
_HINT = 2.0
_REFINEMENTS = 2
# A region with more of the model's mass than this is the clean bulk, seen from a wrong fit.
_MOST_EXPECTED = 0.15
_TAIL_ROWS = 50
_BALL_ROWS = 640
_BALL_CENTRES = 56

_by_evidence = attrgetter("evidence")


class Comparison:
    """Real and simulated (d, ·) columns in one frame. Each list holds the real side, then the other.

    `slack` is how far the fit's own error may misplace a row along each column, and `room` is the
    largest share of the real rows that a region may hold.
    """

    def __init__(self, real: Array, simulated: Array, frame: Frame, slack: Array, room: float) -> None:
        self.columns, self.frame, self.slack, self.room = [real, simulated], frame, slack, room
        self.weight = real.shape[1] / simulated.shape[1]
        self.whitened = [frame.whiten(side) for side in self.columns]
        self.radii = [radii(side) for side in self.whitened]
        self.blur = frame.whitener * slack
        self.ball_margin = 1 + round(LEVELS_A_UNIT * np.linalg.norm(self.blur) / np.sqrt(len(real)))

    def stragglers(self) -> Finding | None:
        """Rows too few to count, but beyond an exponential tail fitted to the largest simulated radii."""
        tail = np.partition(self.radii[1], -_TAIL_ROWS)[-_TAIL_ROWS:]
        limit = tail[0] + (tail.mean() - tail[0]) * np.log(_TAIL_ROWS * self.weight / 0.01)
        reach, furthest = levels_of(np.array([limit, self.radii[0].max()]))
        cut = int(reach + 1 + self.ball_margin)
        return Finding(Ball(self.frame.whitener, self.frame.mean, 1), cut) if furthest >= cut else None

    def strongest(self) -> Finding | None:
        """The region with the most evidence of an excess, if any has enough to be tried."""
        # Fitting a direction or a centre to the same rows gains about d/2 by chance.
        threshold = 4 + len(self.blur) / 2
        probes = [probe_of(*side) for side in zip(self.whitened, self.radii, strict=True)]
        outer = max(self._half_space(probes), self._shell(), key=_by_evidence)
        inner = max(self._zero_rows(), self._ball(probes), key=_by_evidence)
        # Far outliers do more harm, and by widening the fit they make its centre look crowded.
        if outer.evidence >= max(threshold, inner.evidence / 2):
            return replace(outer, outer=True)
        return inner if inner.evidence >= threshold else None

    def _shell(self) -> Finding:
        shape = Ball(self.frame.whitener, self.frame.mean, 1)
        tails = [tail_counts(levels_of(radius)) for radius in self.radii]
        return _finding(shape, self.ball_margin, self._excess(tails, self.ball_margin))

    def _zero_rows(self) -> Finding:
        """The all-zero row, to which the model itself gives mass. It alone has this shape's top level."""
        shape = HalfSpace(-self.frame.inverse_deviation, np.zeros_like(self.frame.mean))
        margin = round(LEVELS_A_UNIT * np.linalg.norm(shape.normal * self.slack) / 2)
        tails = [tail_counts(shape.levels(side)) for side in self.columns]
        allowed = (np.arange(LEVELS) == LEVELS // 2) & (tails[0] <= self.room * tails[0][0])
        return _finding(
            shape, margin, evidence(tails[0] * allowed, tails[1], self.weight, margin, _LEAST_EXCESS)
        )

    def _half_space(self, probes: list[Scores]) -> Finding:
        """Tries the widest axes, columns, single rows and skewness, then turns toward the excess."""
        real, simulated = (side @ (r * r) / len(r) for side, r in zip(self.whitened, self.radii, strict=True))
        axes, columns = np.eye(len(real))[:3], self.frame.axes * self.frame.spreads
        starts = np.vstack([axes, columns, anchors_of(probes[0]), real - simulated], dtype=real.dtype)
        starts = unit_length(starts)
        # The probes are too small to show a faint excess, so the two likeliest directions always go on.
        finalists = np.vstack([self._best_half_space(starts, probes)[0], starts[[0, -1]]])
        direction, best = self._best_half_space(finalists, self.whitened)
        for _ in range(_REFINEMENTS * (best.evidence >= _HINT)):
            real, simulated = (side @ (levels_of(direction @ side) >= best.cut) for side in self.whitened)
            turned = unit_length(real - self.weight / 2 * simulated)
            direction, finding = self._best_half_space(turned[None], self.whitened)
            if finding.evidence <= best.evidence:
                break
            best = finding
        return best

    def _best_half_space(self, directions: Scores, sides: list[Scores]) -> tuple[Scores, Finding]:
        """The best of these directions and their opposites."""
        tails = [_both_ways(tail_counts(levels_of(directions @ side))) for side in sides]
        directions = np.vstack([directions, -directions])
        margins = np.rint(LEVELS_A_UNIT * np.linalg.norm(directions @ self.blur, axis=1)).astype(np.intp)
        # Masking shows in the shape of the tail, which only a sharp fit gets right.
        masking = evidence_of_masking(*tails) * (margins <= 1)[:, None] * self._allowed(tails)
        strength = np.maximum(self._excess(tails, margins), masking)
        best = strength.max(axis=1).argmax()
        shape = HalfSpace(directions[best] @ self.frame.whitener, self.frame.mean)
        return directions[best], _finding(shape, margins[best], strength[best])

    def _ball(self, probes: list[Scores]) -> Finding:
        """Tries balls about single rows and the mean, then moves the best to the mean of its rows."""
        probes = [probe.take(spaced(probe.shape[1], _BALL_ROWS), axis=1) for probe in probes]
        centres = np.pad(probes[0].T[spaced(probes[0].shape[1], _BALL_CENTRES)], ((0, 1), (0, 0)))
        tails = [tail_counts(_closeness(centres, probe, radii(probe))) for probe in probes]
        centre = centres[self._excess(tails, self.ball_margin).max(axis=1).argmax()]
        findings = []
        for _ in range(1 + _REFINEMENTS):
            levels = [_closeness(centre, *side) for side in zip(self.whitened, self.radii, strict=True)]
            strength = self._excess([tail_counts(side) for side in levels], self.ball_margin)
            shape = Ball(self.frame.whitener, self.frame.point_at(centre), -1)
            findings.append(_finding(shape, self.ball_margin, strength))
            if findings[-1].evidence < _HINT:
                break
            centre = self.whitened[0].compress(levels[0] >= findings[-1].cut, axis=1).mean(axis=1)
        return max(findings, key=_by_evidence)

    def _excess(self, tails: list[Array], margin: ArrayLike) -> Array:
        seen, simulated = tails
        weight = seen.flat[0] / simulated.flat[0]
        return evidence(seen * self._allowed(tails), simulated, weight, margin, _LEAST_EXCESS)

    def _allowed(self, tails: list[Array]) -> Mask:
        seen, simulated = tails
        return (seen <= self.room * seen.flat[0]) & (simulated <= _MOST_EXPECTED * simulated.flat[0])


def _finding(shape: Shape, margin: int, strength: Array) -> Finding:
    return Finding(shape, int(strength.argmax()), margin, float(strength.max()))


def _closeness(centres: Scores, whitened: Scores, radius: Scores) -> Indices:
    """The levels of the inside of a `Ball` about each centre, from one matrix product."""
    squared = (-2 / len(whitened) * centres) @ whitened
    squared += radius * radius
    squared += np.mean(centres * centres, axis=-1, keepdims=True)
    distance = np.sqrt(np.abs(squared, out=squared), out=squared)
    return levels_of(np.subtract(-Ball.OFFSET, distance, out=distance))


def _both_ways(tails: Array) -> Array:
    """The tail counts of some scores, above those of the negated scores."""
    negated = np.repeat(tails[:, :1], LEVELS, axis=1)
    negated[:, 1:] -= tails[:, :0:-1]
    return np.vstack([tails, negated])
