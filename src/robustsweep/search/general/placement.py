"""Where `general` puts its outliers, and which rows they replace, in whitened coordinates."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from robustsweep.core.annotations import Array, Indices
from robustsweep.search.general.frame import Frame, unit
from robustsweep.search.general.options import General

_GOLDEN = (math.sqrt(5) - 1) / 2  # Its multiples fill [0, 1] evenly.
_MOST_GROWTH = 1e5  # from the first group to the last
_FARTHEST = 1e7  # Beyond this an estimator's rounding errors, not its method, would decide its error.


@dataclass(frozen=True)
class Axes:
    """Orthogonal unit vectors. One that the sample has no room for is 0."""

    along: Array
    across: Array
    response: Array
    spare: Array  # random vectors among the covariates, for further groups


def axes_of(frame: Frame, options: General, rng: Generator) -> Axes:
    size, whole = frame.covariates, frame.whitened.shape[1]
    response = np.zeros(whole)
    response[size:] = unit(np.abs(rng.standard_normal(whole - size)))
    random = rng.standard_normal((min(size, options.groups) + 1, size))
    column = options.column_number(size)
    side, reflection = (-1 if is_set else 1 for is_set in (options.reverse, options.reflect))
    direction = frame.available(options.direction)
    first = frame.direction(direction, column, random[0]) if size > 1 else np.ones(1)
    second = frame.direction(options.toward, column + 1, random[1])
    if direction == "oblique" and size > 1:  # halfway between the two widest axes
        widest, next_widest = frame.principal_axes[:2]
        first = frame.whitened_direction(widest + reflection * next_widest)
        second = frame.whitened_direction(side * next_widest)
    if abs(second @ first) > 1 - 1e-6:
        second = random[1]
    second = unit(second - (second @ first) * first) if size > 1 else np.zeros(1)
    first, second = side * first, reflection * second
    along, across = _turned(first, second, options.turn) if size > 1 else (first, second)
    padding = np.zeros(whole - size)
    return Axes(np.append(along, padding), np.append(across, padding), reflection * response, random[2:])


def _turned(first: Array, second: Array, degrees: float) -> tuple[Array, Array]:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return cosine * first + sine * second, cosine * second - sine * first


def rows_to_replace(frame: Frame, options: General, axes: Axes, count: int, rng: Generator) -> Indices:
    """Choose the rows of the lowest scores, in their order."""
    return np.sort(np.argpartition(_scores(frame, options, axes, count, rng), count - 1)[:count])


def _scores(frame: Frame, options: General, axes: Axes, count: int, rng: Generator) -> Array:
    points, rule, centre, scale = frame.whitened, options.replace, options.cut_centre, options.cut_scale
    numbers = np.arange(len(points))
    if rule == "random":
        return rng.random(len(points))
    if rule == "block":  # from the first rows, at a centre of −3, to the last at 3
        return np.abs(numbers - (centre + 3) / 6 * len(points))
    if rule == "spaced":
        return (numbers * count % len(points)).astype(float)
    if rule in ("shortest", "longest"):
        return frame.lengths if rule == "shortest" else -frame.lengths
    second = axes.response if frame.has_response else axes.across
    height = options.slope * (options.distance + options.length) + options.offset
    if rule == "pulling" and not frame.has_response and frame.covariates > 1:
        return _turning_scores(frame, options, axes)
    if rule in ("pulling", "fitting"):
        x, residual = points @ _turned(axes.along, axes.across, options.cut_turn)[0], points @ second
        if rule == "pulling":  # the rows that pull a fit away from the outliers
            return (
                x
                * np.tanh((residual - centre * x) / scale)
                / (frame.lengths + 1e-9) ** (2 * options.cut_by_angle)
            )
        # the rows that fit the truth, and not the outliers' plane
        false_slope = min(height / (options.distance + options.length + 1e-9) or 1.0, 5.0) * 2**centre
        misfit = _bisquare(residual / scale) - _bisquare((residual - false_slope * x) / scale)
        return misfit + 1e-3 * np.abs(residual)
    aim = _turned(axes.along, second, math.degrees(math.atan2(height, options.distance)) + options.cut_turn)[
        0
    ]
    if not second.any():
        aim = axes.along
    if rule == "low_entries":  # the rows with the most entries on the far side
        return np.tanh((points - centre * np.sign(aim)) * 5 / scale) @ aim
    x = points @ aim - centre
    if rule == "opposite":
        squares = frame.lengths**2 - 2 * centre * x - centre**2  # of the distances from the shifted centre
        return x / np.maximum(squares, 1e-18) ** (options.cut_by_angle / 2)
    return np.abs(x) if rule == "central" else -np.abs(x)


def _bisquare(residuals: Array) -> Array:
    return 1 - np.maximum(1 - residuals**2, 0) ** 3


def _turning_scores(frame: Frame, options: General, axes: Axes) -> Array:
    """Score each row by how it turns the widest principal axis toward the outliers."""
    widest = frame.principal_axes[0]
    outliers = frame.unwhiten(axes.along) - frame.unwhiten(0 * axes.along)
    toward = unit(outliers - (outliers @ widest) * widest) * np.sign(outliers @ widest)
    first, second = _turned(widest, toward, options.cut_turn)
    squares = np.einsum("ij,ij->i", frame.centred, frame.centred) + 1e-300
    return (frame.centred @ first) * (frame.centred @ second) / squares**options.cut_by_angle


def place(frame: Frame, options: General, axes: Axes, copied: Array) -> Array:
    """Return the outliers, one for each of the whitened rows that they replace."""
    count = len(copied)
    numbers, decoys = np.arange(count), round(options.decoy * count)
    group = np.maximum(numbers - decoys, 0) * options.groups // max(count - decoys, 1)
    growth = min(options.growth, _MOST_GROWTH ** (1 / max(options.groups - 1, 1))) ** group
    sides = np.where(np.diff(np.floor(np.arange(count + 1) * options.mirrored)), -1.0, 1.0)
    own, residual = copied @ axes.along, copied @ axes.response
    rest = options.width * (copied - np.outer(own, axes.along) - np.outer(residual, axes.response))

    fanned = 10 ** (options.fan * (2 * ((numbers * _GOLDEN + 0.5) % 1) - 1))
    along = sides * options.distance * fanned + options.length * own
    height = (options.slope * along + sides * options.offset) * growth + options.noise * residual
    if not frame.has_response:
        along = along * growth
    points = along[:, None] * _group_axes(axes, frame.covariates, group) + np.outer(height, axes.response)

    first = axes.across if options.decoy_across and frame.has_response else axes.along
    second = axes.response if frame.has_response else axes.across
    points[:decoys] = options.decoy_distance * np.outer(
        sides[:decoys], _turned(first, second, options.decoy_angle)[0]
    )
    points += rest
    points *= np.minimum(1, _FARTHEST / (np.abs(points).max(axis=1, keepdims=True) + 1))
    points[:, frame.covariates :] *= options.stretch_response
    return options.stretch * points


def _group_axes(axes: Axes, size: int, group: Indices) -> Array:
    """Return each outlier's axis. If there are more groups than covariates, the axes come round again."""
    if not len(axes.spare):
        return axes.along[None]
    basis = np.zeros((1 + len(axes.spare), len(axes.along)))
    basis[:, :size] = np.linalg.qr(np.vstack([axes.along[:size], axes.spare]).T)[0].T
    basis[0] = axes.along
    return basis[group % len(basis)]
