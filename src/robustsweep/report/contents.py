"""`report.json`: what the config says of the report, so that a results folder alone can rebuild it."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from robustsweep.core.errors import UserError, error_context
from robustsweep.core.file_names import require_plain_name
from robustsweep.report.mathematics import check_label

CONTENTS = "report.json"


@dataclass(frozen=True)
class Contents:
    """The studies in order, the requested figures and tables by name, and the chosen styles by study."""

    studies: list[str]
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    styles: dict[str, Any] = field(default_factory=dict)

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1)


def read_contents(results: Path) -> Contents | None:
    """Read and check a folder's `report.json`, which someone else may have written."""
    path = results / CONTENTS
    if not path.exists():
        return None
    try:
        contents = Contents(**json.loads(path.read_bytes()))
        _check_names(contents)
        _check_labels(contents)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UserError(f"{path} is damaged ({error}). Restore it, or delete it.") from None
    return contents


def _check_names(contents: Contents) -> None:
    drawn = [study for request in contents.figures.values() for study in request["studies"]]
    tabulated = [request["study"] for request in contents.tables.values()]
    for study in [*contents.studies, *drawn, *tabulated]:
        require_plain_name("study", study)
    for name in contents.figures:
        require_plain_name("figure", name)
    for name in contents.tables:
        require_plain_name("table", name)


def _check_labels(contents: Contents) -> None:
    for name, request in contents.figures.items():
        with error_context(f"figure {name}"):
            for key in request.keys() & {"x_label", "y_label"}:
                check_label(request[key])
    by_owner = [owner for study in contents.styles.values() for owner in study.values()]
    for style in (style for owner in by_owner for style in owner.values()):
        if "label" in style:
            check_label(style["label"])
        if "color" in style and not re.fullmatch("#[0-9a-f]{6}", style["color"]):
            raise UserError(f"the color {style['color']!r} should be a code such as '#1f77b4'.")
