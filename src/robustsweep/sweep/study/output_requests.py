"""Checks the config's `figures` and `tables` against its studies, and resolves them into plain values."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le

from robustsweep.core.errors import UserError, error_context, resolve_name, unknown_name_error
from robustsweep.core.expressions import Expression
from robustsweep.core.options import coerce, format_value, parse_number
from robustsweep.cube.layout import as_coordinate
from robustsweep.cube.schema import option_coordinate
from robustsweep.report.mathematics import check_label
from robustsweep.report.widths import COLUMN_WIDTH, PAGE_WIDTH
from robustsweep.sweep.study.config import Names, Section, as_list, nonempty, require_mapping, validated
from robustsweep.sweep.study.outline import StudyOutline

_WIDTHS = {"column": COLUMN_WIDTH, "1": COLUMN_WIDTH, "page": PAGE_WIDTH, "2": PAGE_WIDTH}
_UNITS_IN_AN_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}
_STATISTICS = ("mean", "median", "sd", "variance", "rmse")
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
    kind: Literal["curves", "heatmap"] = "curves"
    axis: str | None = None
    curves: str = "scheme"
    y_axis: str | None = None
    contour: Any = None
    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None


class TableConfig(_OutputConfig):
    study: str
    metric: str | None = None
    columns: str | None = None
    best: Any = None
    decimals: Annotated[int, Ge(0), Le(12)] | None = None


def figure_request(given: Any, studies: Mapping[str, StudyOutline]) -> dict[str, Any]:
    figure = validated(FigureConfig, given)
    shown = [studies[resolve_name("study", name, studies)] for name in nonempty("studies", figure.studies)]
    request = _common(figure, shown) | {"studies": [study.name for study in shown]}
    if figure.cells is not None:
        request["cells"] = _cells(figure.cells, shown)
    if figure.metrics is not None:
        request["metrics"] = [name.rpartition(":")[2] for name in nonempty("metrics", figure.metrics)]
    for study in shown:
        with error_context(f"study {study.name}"):
            request |= _heat_map(figure, study) if figure.kind == "heatmap" else _curves(figure, study)
    for key in ("title", "x_label", "y_label"):
        if (text := getattr(figure, key)) is not None:
            request[key] = text
            if key != "title":
                check_label(text)
    return request


def _curves(figure: FigureConfig, study: StudyOutline) -> dict[str, Any]:
    """Resolve the axis and the curves of a figure that is no heat map."""
    if stray := figure.model_fields_set & {"y_axis", "contour"}:
        raise UserError(f"{min(stray)} is only for a heat map. Add `kind: heatmap`.")
    request = {} if figure.axis is None else _horizontal_axis(figure.axis, study)
    typed = {"schemes": "scheme", "attacks": "attack"}.get(figure.curves.lower(), figure.curves)
    if typed.lower() == "attack" and "attack" not in study.axes:
        raise UserError("`curves: attack` needs a list of attacks in each study.")
    listed = [axis for axis in study.axes if axis == "attack" or axis in study.swept]
    curves = _with_epsilon("kind of curve", typed, ["scheme", *listed])
    if curves == "scheme":
        return request
    if request.get("axis") == "scheme" or _along(curves) == _along(request.get("axis")):
        raise UserError(f"`curves: {curves}` needs another setting as the axis.")
    return request | {"curves": curves}


def _heat_map(figure: FigureConfig, study: StudyOutline) -> dict[str, Any]:
    if figure.axis is None or figure.y_axis is None:
        raise UserError("a heat map needs two settings, as in `axis: N, y_axis: epsilon`.")
    if "curves" in figure.model_fields_set:
        raise UserError("a heat map has no curves. Remove that key.")
    request = _horizontal_axis(figure.axis, study) | {
        "kind": "heatmap",
        "y_axis": _axis(figure.y_axis, study),
    }
    if _along(request["y_axis"]) == _along(request.get("axis")):
        raise UserError("axis and y_axis are the same setting. Name two.")
    # `true` asks for the level at which a share passes a half.
    levels = (
        [0.5]
        if figure.contour is True
        else []
        if figure.contour is None or figure.contour is False
        else as_list(figure.contour)
    )
    return request | {"contour": sorted({coerce("contour", level, float) for level in levels})}


def _along(axis: str | None) -> str | None:
    """Return the cube's dimension that an axis lies along."""
    return "p" if axis == "epsilon" else axis


def _horizontal_axis(text: str, study: StudyOutline) -> dict[str, Any]:
    """Resolve the key `axis` into a name, or else into a formula. A tied setting stands for its numbers."""
    if re.fullmatch(r"[\w ]+", text) and (text not in study.tied or text in study.swept):
        return {"axis": _axis(text, study)}
    with error_context(f"axis is {text[:80]!r}"):
        formula = Expression(text, [*study.values, *(["epsilon"] if "p" in study.values else [])])
        used = set(map(_along, formula.uses))
        if used.isdisjoint([*study.swept, *study.tied]):
            raise UserError("it uses no setting that the study varies.")
        for name in sorted(map(str, used - {*study.tied})):
            if not all(type(value) in (int, float) for value in study.values[name]):
                raise UserError(f"{name} is not a number in every cell.")
    return {"formula": formula.text}


def table_request(given: Any, studies: Mapping[str, StudyOutline]) -> dict[str, Any]:
    table = validated(TableConfig, given)
    study = studies[resolve_name("study", table.study, studies)]
    request = _common(table, [study]) | {"study": study.name}
    if table.cells is not None:
        request["cells"] = _cells(table.cells, [study])[study.name]
    if table.metric is not None:
        request["metric"] = table.metric.rpartition(":")[2]
    if table.columns is not None:
        request["columns"] = _dimension("setting for the columns", table.columns, study.swept)
    if "best" in table.model_fields_set:
        # YAML reads `no` as false, and `null` as nothing.
        target = "none" if table.best is None or table.best is False else parse_number(table.best)
        request["best"] = (
            target if type(target) in (int, float) else resolve_name("best", target, ["low", "high", "none"])
        )
    return request | ({} if table.decimals is None else {"decimals": table.decimals})


def _common(output: _OutputConfig, studies: Sequence[StudyOutline]) -> dict[str, Any]:
    request: dict[str, Any] = {}
    if output.schemes is not None:
        request["schemes"] = _schemes(nonempty("schemes", output.schemes), studies)
    if output.relative_to is not None:
        for study in studies:
            labels = [variant.label for variant in study.schemes]
            with error_context(f"relative_to, in the study {study.name}"):
                request["relative_to"] = resolve_name("scheme", output.relative_to, labels)
    if output.statistic is not None:
        request["statistic"] = _statistic(output.statistic)
    if output.width is not None:
        request["width"] = _inches(output.width)
    return request


def _schemes(typed: list[str], studies: Sequence[StudyOutline]) -> list[str]:
    """Resolve the names of the schemes to show. A name without its options stands for all its variants."""
    names = {}
    for study in studies:
        names[study.name] = [name for each in study.schemes for name in (each.label, each.base_name)]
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
    if text not in _STATISTICS:
        raise UserError(
            f"statistic is {given!r}, but should be {', '.join(_STATISTICS)}, "
            "or a quantile's level such as 0.9."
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


def _dimension(kind: str, name: Any, among: Sequence[str]) -> str:
    """Resolve a setting's name to a dimension of the cube. ε lies along the dimension p."""
    found = _with_epsilon(kind, name, among)
    return "p" if found == "epsilon" else found


def _with_epsilon(kind: str, name: Any, among: Sequence[str]) -> str:
    known = [*among, "epsilon"] if "p" in among else among
    return resolve_name(kind, "epsilon" if name == "ε" else name, known)


def _axis(name: str, study: StudyOutline) -> str:
    """Resolve an axis: a swept setting, `scheme`, or an option that a scheme or an attack sweeps."""
    owners = {
        "attack": [attack.given for attack in study.attacks],
        "scheme": [variant.given for variant in study.schemes],
    }
    options = {
        option: option_coordinate(owner, option)
        for owner, variants in owners.items()
        for option in dict.fromkeys(option for given in variants for option in given)
        if len({format_value(given[option]) for given in variants if option in given}) > 1
    }
    settings = [*study.swept, "scheme"]
    axis = _with_epsilon(
        "axis", name, [*settings, *options, *(each for each in options.values() if each == name)]
    )
    return axis if axis in (*settings, "epsilon") else options.get(axis, axis)


def _cells(given: Any, studies: Sequence[StudyOutline]) -> dict[str, dict[str, list[Any]]]:
    """Return the values to keep, as the cube stores them, by study and dimension."""
    found: dict[str, dict[str, list[Any]]] = {study.name: {} for study in studies}
    with error_context("cells"):
        for typed, wanted in require_mapping(given).items():
            known = dict.fromkeys(name for study in studies for name in study.values)
            name = _with_epsilon("setting", typed, list(known))
            dimension = "p" if name == "epsilon" else name
            for study in (study for study in studies if dimension in study.values):
                with error_context(f"study {study.name}"):
                    values = _values(name, nonempty(name, wanted), study)
                if dimension in study.axes:
                    found[study.name][dimension] = values
    return found


def _values(name: str, wanted: list[Any], study: StudyOutline) -> list[Any]:
    """Return the wanted values of one setting, as the cube stores them."""
    # The ways to type each stored value. An attack's name stands for all its variants.
    spellings: list[list[Any]]
    if name == "attack":
        stored, spellings = study.values["attack"], [[each.label, each.base_name] for each in study.attacks]
    elif name == "epsilon":
        stored, spellings = study.values["p"], [[each] for each in study.epsilons]
    else:
        stored = as_coordinate(study.values[name])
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
