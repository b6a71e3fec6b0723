"""Checks the config's `figures` and `tables` against its studies, and resolves them into plain values."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from annotated_types import Ge, Le

from robustsweep.core.errors import UserError, error_context, resolve_name, unknown_name_error
from robustsweep.core.options import format_value, parse_number
from robustsweep.cube.layout import as_coordinate
from robustsweep.cube.schema import option_coordinate
from robustsweep.report.mathematics import check_label
from robustsweep.report.widths import COLUMN_WIDTH, PAGE_WIDTH
from robustsweep.sweep.study.config import Names, Section, nonempty, require_mapping, validated
from robustsweep.sweep.study.study import Study

_WIDTHS = {"column": COLUMN_WIDTH, "1": COLUMN_WIDTH, "page": PAGE_WIDTH, "2": PAGE_WIDTH}
_UNITS_IN_AN_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_NARROWEST, _WIDEST = 2.0, 15.0  # inches


class _OutputConfig(Section):
    schemes: Names | None = None
    cells: Any = None
    statistic: Any = None
    relative_to: str | None = None
    width: Any = None


class FigureConfig(_OutputConfig):
    studies: Names
    metrics: Names | None = None
    axis: str | None = None
    curves: str = "scheme"
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None


class TableConfig(_OutputConfig):
    study: str
    metric: str | None = None
    columns: str | None = None
    best: Any = None
    decimals: Annotated[int, Ge(0), Le(12)] | None = None


def figure_request(given: Any, studies: Mapping[str, Study]) -> dict[str, Any]:
    figure = validated(FigureConfig, given)
    shown = [studies[resolve_name("study", name, studies)] for name in nonempty("studies", figure.studies)]
    request = _common(figure, shown) | {"studies": [study.name for study in shown]}
    if figure.cells is not None:
        request["cells"] = _cells(figure.cells, shown)
    if figure.metrics is not None:
        request["metrics"] = [name.rpartition(":")[2] for name in nonempty("metrics", figure.metrics)]
    if figure.axis is not None:
        for study in shown:
            request["axis"] = _axis(figure.axis, study)
    if resolve_name("kind of curve", figure.curves.removesuffix("s"), ["scheme", "attack"]) == "attack":
        request["curves"] = "attack"
        if request.get("axis") in ("attack", "scheme") or any("attack" not in study.axes for study in shown):
            raise UserError(
                "`curves: attack` needs a list of attacks in each study, and a setting as the axis."
            )
    for key in ("title", "x_label", "y_label"):
        if (text := getattr(figure, key)) is not None:
            request[key] = text
            if key != "title":
                check_label(text)
    return request


def table_request(given: Any, studies: Mapping[str, Study]) -> dict[str, Any]:
    table = validated(TableConfig, given)
    study = studies[resolve_name("study", table.study, studies)]
    request = _common(table, [study]) | {"study": study.name}
    if table.cells is not None:
        request["cells"] = _cells(table.cells, [study])[study.name]
    if table.metric is not None:
        request["metric"] = table.metric.rpartition(":")[2]
    if table.columns is not None:
        request["columns"] = _dimension("setting for the columns", table.columns, _swept(study))
    if "best" in table.model_fields_set:
        # YAML reads `no` as false, and `null` as nothing.
        target = "none" if table.best is None or table.best is False else parse_number(table.best)
        request["best"] = (
            target if type(target) in (int, float) else resolve_name("best", target, ["low", "high", "none"])
        )
    return request | ({} if table.decimals is None else {"decimals": table.decimals})


def _common(output: _OutputConfig, studies: Sequence[Study]) -> dict[str, Any]:
    request: dict[str, Any] = {}
    if output.schemes is not None:
        request["schemes"] = _schemes(nonempty("schemes", output.schemes), studies)
    if output.relative_to is not None:
        for study in studies:
            labels = [scheme.variant.label for scheme in study.schemes]
            with error_context(f"relative_to, in the study {study.name}"):
                request["relative_to"] = resolve_name("scheme", output.relative_to, labels)
    if output.statistic is not None:
        request["statistic"] = _statistic(output.statistic)
    if output.width is not None:
        request["width"] = _inches(output.width)
    return request


def _schemes(typed: list[str], studies: Sequence[Study]) -> list[str]:
    """Resolve the names of the schemes to show. A name without its options stands for all its variants."""
    names = {}
    for study in studies:
        variants = [scheme.variant for scheme in study.schemes]
        names[study.name] = [each.label for each in variants] + [each.base_name for each in variants]
    known = dict.fromkeys(name for own in names.values() for name in own)
    chosen = [resolve_name("scheme", name, known) for name in typed]
    if without := [study for study, own in names.items() if set(own).isdisjoint(chosen)]:
        raise UserError(f"the study {without[0]} has none of its schemes. Add one, or drop the study.")
    return chosen


def _statistic(given: Any) -> str | float:
    text = str(given).strip().lower()
    level = float(text[1:]) / 100 if re.fullmatch(r"q\d\d(\.\d+)?", text) else parse_number(given)
    if isinstance(level, float) and 0 < level < 1:
        return "median" if level == 0.5 else level
    if text not in ("mean", "median"):
        raise UserError(
            f"statistic is {given!r}, but should be mean, median, or a quantile's level such as 0.9."
        )
    return text


def _inches(given: Any) -> float:
    text = str(given).strip().lower()
    length = re.fullmatch(r"(\d+\.?\d*) *(in|cm|mm|pt)", text)
    inches = float(length[1]) / _UNITS_IN_AN_INCH[length[2]] if length else _WIDTHS.get(text, math.nan)
    if not _NARROWEST <= inches <= _WIDEST:
        raise UserError(
            f"width is {given!r}, but should be column, page, or a length with its unit, such as 8.5cm, "
            f"from {_NARROWEST:g}in to {_WIDEST:g}in."
        )
    return inches


def _swept(study: Study) -> list[str]:
    return [axis for axis in study.axes if len(study.labels(axis)) > 1]


def _dimension(kind: str, name: Any, among: Sequence[str]) -> str:
    """Resolve a setting's name to a dimension of the cube. ε lies along the dimension p."""
    found = _with_epsilon(kind, name, among)
    return "p" if found == "epsilon" else found


def _with_epsilon(kind: str, name: Any, among: Sequence[str]) -> str:
    known = [*among, "epsilon"] if "p" in among else among
    return resolve_name(kind, "epsilon" if name == "ε" else name, known)


def _axis(name: str, study: Study) -> str:
    """Resolve an axis: a swept setting, `scheme`, or an option that a scheme or an attack sweeps."""
    owners = {
        "attack": [attack.given for attack in study.attacks],
        "scheme": [scheme.variant.given for scheme in study.schemes],
    }
    options = {
        option: option_coordinate(owner, option)
        for owner, variants in owners.items()
        for option in dict.fromkeys(option for given in variants for option in given)
        if len({format_value(given[option]) for given in variants if option in given}) > 1
    }
    settings = [*_swept(study), "scheme"]
    with error_context(f"study {study.name}"):
        axis = _with_epsilon(
            "axis", name, [*settings, *options, *(each for each in options.values() if each == name)]
        )
    return axis if axis in (*settings, "epsilon") else options.get(axis, axis)


def _cells(given: Any, studies: Sequence[Study]) -> dict[str, dict[str, list[Any]]]:
    """Return the values to keep, as the cube stores them, by study and dimension."""
    found: dict[str, dict[str, list[Any]]] = {study.name: {} for study in studies}
    with error_context("cells"):
        for typed, wanted in require_mapping(given).items():
            known = dict.fromkeys(name for study in studies for name in [*study.grid.values, "attack"])
            name = _with_epsilon("setting", typed, list(known))
            dimension = "p" if name == "epsilon" else name
            for study in (study for study in studies if dimension in (*study.grid.values, "attack")):
                with error_context(f"study {study.name}"):
                    values = _values(name, nonempty(name, wanted), study)
                if dimension in study.axes:
                    found[study.name][dimension] = values
    return found


def _values(name: str, wanted: list[Any], study: Study) -> list[Any]:
    """Return the wanted values of one setting, as the cube stores them."""
    # The ways to type each stored value. An attack's name stands for all its variants.
    spellings: list[list[Any]]
    if name == "attack":
        stored, spellings = study.labels("attack"), [[each.label, each.base_name] for each in study.attacks]
    elif name == "epsilon":
        stored, spellings = study.labels("p"), [[each] for each in study.grid.epsilon_labels()]
    else:
        stored = as_coordinate(study.labels(name))
        spellings = [[each] for each in stored]
    values = []
    for typed in wanted:
        matches = [
            value
            for value, ways in zip(stored, spellings, strict=True)
            if any(_spells(typed, way) for way in ways)
        ]
        if not matches:
            choices = (format_value(ways[0]) for ways in spellings)
            raise unknown_name_error(f"value of {name}", format_value(typed), choices)
        values += matches
    is_numeric = all(type(value) in (int, float) for value in stored)
    return [value for value in stored if value in values] if is_numeric else list(dict.fromkeys(values))


def _spells(typed: Any, value: Any) -> bool:
    """Return whether `typed` means this value, also if it is rounded as figures round a generated value."""
    number = parse_number(typed)
    if type(number) in (int, float) and type(value) in (int, float):
        return number == value if type(value) is int else math.isclose(number, value, rel_tol=1e-5)
    return format_value(typed).strip().lower() == format_value(value).lower()
