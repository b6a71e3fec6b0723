"""The changes to a study that would settle a verdict. Each is a dict of the study's keys."""

import math
from typing import Any

from robustsweep.core.claim import Rate
from robustsweep.core.shares import complement
from robustsweep.core.yaml_text import format_yaml
from robustsweep.cube.cells import CellView, attack_of, scheme_of
from robustsweep.cube.reader import Cube
from robustsweep.cube.schema import option_coordinate, option_of
from robustsweep.cube.statistics import seeds_needed
from robustsweep.theory.lines import Line
from robustsweep.theory.verdict import Remedy

_FACTORS = (math.sqrt(10), 10)
_LARGE_N = 10_000


def as_config(remedy: Remedy) -> str:
    """Return the remedy as text, with each `key: value` in backticks."""
    texts = (format_yaml({key: value})[1:-1] for key, value in remedy.items())
    return " and ".join(f"`{text}`" for text in texts)


def seeds(cube: Cube, count: int) -> Remedy:
    first = cube.coordinate("seed")[0]
    return {"seeds": {"start": first, "count": count} if first else count}


def enough_seeds(cube: Cube, delta: float) -> Remedy:
    return seeds(cube, 2 * seeds_needed(delta)) if cube.seeds < seeds_needed(delta) else {}


def no_outliers(cube: Cube) -> Remedy:
    if "p" in cube.tied or 1 in cube.coordinate("p"):
        return {}
    return _with_values(cube, "epsilon", [0])


def stronger_attack(cell: CellView) -> Remedy:
    """Ask for outliers if the study has none, and otherwise for a search."""
    cube = cell.cube
    if "p" not in cube.tied and min(cube.coordinate("p")) == 1:
        return _with_values(cube, "epsilon", [0.1])
    return {} if attack_of(cell).base_name == "worst" else {"attack": "worst"}


def more_rows(cell: CellView) -> Remedy:
    cube = cell.cube
    if "N" in cube.tied:
        return {"N": f"30 * ({cell.key(['N'])[0]})"}
    largest = 30 * max(cube.coordinate("N"))
    return _with_values(cube, "N", [largest]) if cube.sizes["N"] > 1 else {"N": largest}


def second_axis(line: Line) -> Remedy:
    """Ask for a range of ε beside a line along N, and for a range of N beside any other."""
    cell = line.cells[0]
    if line.axis == "N":
        return _with_values(cell.cube, "epsilon", [0, 0.01, 0.03, 0.1, 0.2])
    return {
        "N": [cell.N // 100, cell.N // 10, cell.N]
        if cell.N >= _LARGE_N
        else [cell.N * 10**k for k in range(3)]
    }


def wider(claim: Rate, line: Line) -> Remedy:
    """Ask for two more values, up to a factor of 10 toward the limit."""
    points = [cells[0] for cells in line.points.values()][:: 1 if claim.axes[line.axis] else -1]
    before, last, cube = points[-2], points[-1], points[-1].cube
    moved = line.axis if line.dim in ("scheme", "attack") else line.dim
    moved = "epsilon" if moved == "p" and line.axis != "p" else moved
    if ("p" if moved == "epsilon" else moved) in cube.tied:
        return {}
    step = math.log(getattr(last, line.axis) / getattr(before, line.axis))
    remedy: Remedy = {}
    for name in [moved, *([claim.tie.setting] if claim.tie and claim.tie.setting not in cube.tied else [])]:
        value, earlier = getattr(last, name), getattr(before, name)
        if isinstance(value, str) or not (value > 0 and earlier > 0):
            continue
        added = [value * (value / earlier) ** (math.log(factor) / abs(step)) for factor in _FACTORS]
        if line.dim in ("scheme", "attack") and name == moved:
            remedy |= _with_options(line, [getattr(cell, name) for cell in points], added)
        else:
            remedy |= _with_values(cube, name, added)
    return remedy


def _with_values(cube: Cube, name: str, added: list[float]) -> Remedy:
    values = _joined(cube.coordinate(name), added, most=0.5 if name == "epsilon" else math.inf)
    if name == "epsilon" and not cube.is_by_epsilon:
        return {"p": sorted(map(complement, values))}
    return {name: values}


def _with_options(line: Line, present: list[float], added: list[float]) -> Remedy:
    cell, values = line.cells[0], _joined(present, added)
    _, option = option_of(line.axis) or ("", line.axis)
    if line.dim == "attack":
        given = {name: getattr(cell, option_coordinate("attack", name)) for name in attack_of(cell).given}
        return {"attack": {"name": cell.attack_name, **given, option: values}}
    scheme = scheme_of(cell)
    return {"schemes": [{"estimator": scheme.estimator, **scheme.given, option: values}]}


def _joined(present: list[Any], added: list[float], most: float = math.inf) -> list[Any]:
    """Join two lists of values. The added ones are rounded to two digits, and whole numbers stay whole."""
    present = [value for value in present if value == value]
    whole = all(value >= 1 and value == int(value) for value in present) and min(added) >= 1
    values = {*present, *(float(f"{value:.2g}") for value in added if value < most)}
    return sorted({round(value) for value in values} if whole else values)
