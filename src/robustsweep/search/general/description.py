"""Says in words what the options of `general` do to a sample."""

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.search.general.frame import Direction, Frame
from robustsweep.search.general.options import General
from robustsweep.search.general.placement import axes_of, place, rows_to_replace

_MOST_POINTS = 12
_DIRECTIONS = {
    "random": "a random direction",
    "diagonal": "the diagonal (1, 1, …)",
    "alternating": "the direction (1, −1, …)",
    "widest": "the widest principal axis",
    "second_widest": "the second widest principal axis",
    "oblique": "the line between the two widest principal axes",
    "narrowest": "the narrowest principal axis",
    "response": "the direction in which the response rises",
    "sampling_error": "the clean sample's own error",
}
_REPLACED = {
    "opposite": "the rows on the far side",
    "low_entries": "the rows with the most entries on the far side",
    "central": "the rows in the middle",
    "outer": "the rows in both tails",
    "shortest": "the rows nearest to the centre",
    "longest": "the rows farthest from the centre",
    "pulling": "the rows that pull the other way",
    "fitting": "the rows that fit the truth best and the outliers worst",
    "block": "a run of consecutive rows",
    "spaced": "evenly spaced rows",
}


def describe(options: General, frame: Frame, outliers: Array) -> str:
    """Return one sentence, without its full stop. SD stands for the clean rows' standard deviation."""
    points = frame.whiten(outliers[:, frame.varying])
    parts = _as_measured(points, frame) if _were_moved(points, options, frame) else _as_asked(options, frame)
    if options.replace != "random":
        parts.append(f"in place of {_REPLACED[options.replace]}")
    return ", ".join(parts)


def _distances(points: Array, frame: Frame) -> list[Array]:
    """Return how far out the points are, and how far off the clean fit, unless the response is a label."""
    parts = np.split(points, [frame.covariates], axis=1)
    return [
        np.linalg.norm(part, axis=1) for part in parts[: 1 + (frame.has_response and not frame.has_labels)]
    ]


def _were_moved(points: Array, options: General, frame: Frame) -> bool:
    """Say whether a label, a sign or a limit of the model has kept the outliers far from their places."""
    if not len(points):
        return False
    rng = np.random.default_rng(0)
    axes = axes_of(frame, options, rng)
    copied = frame.whitened[rows_to_replace(frame, options, axes, len(points), rng)]
    asked = place(frame, options, axes, copied)
    return not np.allclose(
        np.quantile(_distances(points, frame), [0.25, 0.75], axis=1),
        np.quantile(_distances(asked, frame), [0.25, 0.75], axis=1),
        rtol=0.15,
        atol=0.3,
    )


def _as_measured(points: Array, frame: Frame) -> list[str]:
    count, (distances, *heights) = len(np.unique(points, axis=0)), _distances(points, frame)
    shape = "all at one point" if count == 1 else f"at {count} points" if count <= _MOST_POINTS else "a cloud"
    up_to = "" if count == 1 else "up to "
    parts = [f"{shape} {up_to}{_number(distances.max())} SD out"]
    if frame.covariates > 1:
        sizes = np.abs(frame.unwhiten(points) - frame.unwhiten(0 * points)) / frame.deviations[frame.varying]
        parts.append(f"most in column {frame.varying[sizes[:, : frame.covariates].max(axis=0).argmax()] + 1}")
    parts += [
        f"with responses {up_to}{_number(each.max())} residual SD off the clean fit" for each in heights
    ]
    return [*parts, "within the values that a row may take"]


def _as_asked(options: General, frame: Frame) -> list[str]:
    parts = [_shape(options, frame), *_response(options, frame)]
    if options.groups > 1 and _number(options.growth) != "1":
        parts.append(f"each group {_number(options.growth)} times as far off as the last")
    if options.fan:
        parts.append(f"spread over a factor of {_number(100**options.fan)} in distance")
    if options.mirrored:
        parts.append(f"{options.mirrored:.0%} of them on the opposite side")
    if options.decoy:
        parts.append(f"with {options.decoy:.0%} as a decoy {_number(options.decoy_distance)} SD out")
    return parts


def _shape(options: General, frame: Frame) -> str:
    size = max(options.length, options.width)
    place = f"{_number(options.distance)} SD out" if options.distance >= 0.05 else "at the centre"
    if options.groups > 1 and frame.covariates > 1:
        return f"{options.groups} groups on different axes, {place}"
    if frame.covariates > 1:
        place += f" along {_direction(options, frame)}"
    if options.groups > 1:
        return f"{options.groups} groups, the first {place}"
    if not size:
        return f"{'a line of points' if options.fan else 'all at one point'} {place}"
    kind = (
        "a cloud" if options.length and options.width else "a disc" if options.width else "a line of points"
    )
    return f"{kind} with {_number(size)} times the clean rows' spread, {place}"


def _direction(options: General, frame: Frame) -> str:
    def name(direction: Direction, column: int) -> str:
        if direction == "column":
            return f"column {frame.varying[column % frame.covariates] + 1}"
        return _DIRECTIONS[direction]

    column, direction = options.column_number(frame.covariates), frame.available(options.direction)
    toward = options.toward if frame.available(options.toward) == options.toward else "random"
    first, second = name(direction, column), name("random" if toward == "oblique" else toward, column + 1)
    if direction == "oblique" or options.turn < 5:
        return first
    return second if options.turn > 85 else f"{first}, turned {options.turn:.0f}° toward {second}"


def _response(options: General, frame: Frame) -> list[str]:
    if not frame.has_response:
        return []
    if frame.has_labels:
        is_forced = options.slope * (options.distance + options.length) + options.offset > 1
        return ["with labels chosen against the clean fit" if is_forced else "with labels near the clean fit"]
    if options.length and options.slope:
        return [
            f"with responses on a plane that is tilted by {_number(options.slope)} residual SD for each SD"
        ]
    if height := options.slope * options.distance + options.offset:
        return [f"with responses {_number(height)} residual SD off the clean fit"]
    if options.noise:
        return [f"with {_number(options.noise)} times the usual residuals"]
    return ["with responses on the clean fit"]


def _number(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.10g}"
