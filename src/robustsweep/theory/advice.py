"""Words what a verdict needs as a change to its study's config."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from robustsweep.core.shares import complement
from robustsweep.core.yaml_text import format_yaml
from robustsweep.cube.cells import Cell
from robustsweep.cube.reader import Cube
from robustsweep.cube.schema import option_of
from robustsweep.cube.statistics import seeds_needed
from robustsweep.theory.needs import HiddenTerm, MoreCells, MoreSeeds, Need, StrongerAttack

_MOST_ADDED = 4  # values of one setting


class Wanted(NamedTuple):
    """What several needs ask for together."""

    values: dict[str, set[float]]  # new ones, by setting
    cells: dict[str, Cell]  # for each of those settings, a cell that needs them
    seeds: int
    weakly_attacked: list[Cell]

    @classmethod
    def by(cls, needs: Iterable[Need]) -> "Wanted":
        wanted = cls(defaultdict(set), {}, 0, [])
        for need in needs:
            if isinstance(need, MoreSeeds):
                wanted = wanted._replace(seeds=max(wanted.seeds, need.count))
            elif isinstance(need, StrongerAttack):
                wanted.weakly_attacked.append(need.cell)
            else:
                for name, value in _new_values(need):
                    wanted.values[name].add(value)
                    wanted.cells[name] = need.cell
        return wanted


def advice(needs: Iterable[Need], cube: Cube) -> str:
    """Return the study's keys to set, each as `key: value` in backticks, or nothing if none would help."""
    keys: dict[str, Any] = {}
    added, cells, seeds, weakly_attacked = Wanted.by(needs)
    if weakly_attacked and min(cube.setting_column("p")) == 1:
        added["epsilon"].add(0.1)
    elif any(cell.attack.base_name != "worst" for cell in weakly_attacked):
        keys["attack"] = "worst"
    for name, values in added.items():
        keys |= (
            _with_options(cube, name, values, cells[name])
            if option_of(name)
            else _with_values(cube, name, values)
        )
    if "delta" in added and (enough := 2 * seeds_needed(min(added["delta"]))) > cube.seeds:
        seeds = max(seeds, enough)
    if seeds:
        first = cube.coordinate("seed")[0]
        keys["seeds"] = {"start": first, "count": seeds} if first else seeds
    return " and ".join(f"`{format_yaml({key: value})[1:-1]}`" for key, value in keys.items())


def _new_values(need: MoreCells) -> Iterable[tuple[str, float]]:
    """Yield the settings of a need's points. Before its end, a path is interpolated along its axis."""
    for point in need.points:
        for name, value in point.items():
            is_interpolated = (
                isinstance(need, HiddenTerm) and name == need.axis and point is not need.points[-1]
            )
            if not is_interpolated and not (name in ("epsilon", "delta") and value >= 0.5):
                yield name, value


def _with_values(cube: Cube, name: str, added: set[float]) -> dict[str, Any]:
    if ("p" if name == "epsilon" else name) in cube.tied:
        return {}
    values = _joined(cube.deltas if name == "delta" else cube.setting_column(name), added)
    if name == "N" and cube.sizes["N"] == 1 and len(added) == 1:  # A second N would only add hidden lines.
        return {name: values[-1]}
    if name == "epsilon" and not cube.is_by_epsilon:
        return {"p": sorted(map(complement, values))}
    if name == "p" and cube.is_by_epsilon:
        return {"epsilon": sorted(map(complement, values))}
    return {name: values}


def _with_options(cube: Cube, name: str, added: set[float], cell: Cell) -> dict[str, Any]:
    owner, option = option_of(name) or ("", name)
    record = getattr(cell, owner)
    variants = (cube.schemes if owner == "scheme" else cube.attacks).values()
    family = [each for each in variants if each.label_without(option) == record.label_without(option)]
    options = {**record.given, option: _joined([each.options.get(option) for each in family], added)}
    if owner == "attack":
        return {"attack": {"name": record.base_name, **options}}
    title = {} if record.base_name == record.estimator else {"name": record.base_name}
    return {"schemes": [{**title, "estimator": record.estimator, **options}]}


def _joined(present: Iterable[Any], added: set[float]) -> list[Any]:
    """Join two sets of values. The added ones are rounded to two digits, and whole numbers stay whole."""
    known = {value for value in present if isinstance(value, int | float) and value == value}
    new = sorted({float(f"{value:.2g}") for value in added} - known)
    if len(new) > _MOST_ADDED:
        new = [new[round(step * (len(new) - 1) / (_MOST_ADDED - 1))] for step in range(_MOST_ADDED)]
    is_whole = all(value >= 1 for value in new) and all(value >= 1 and value == int(value) for value in known)
    return sorted({round(value) if is_whole else value for value in (*known, *new)})
