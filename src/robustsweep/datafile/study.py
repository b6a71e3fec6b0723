"""Reads the `table:` entry of a study."""

import re
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, get_type_hints

from robustsweep.core.annotations import Array
from robustsweep.core.errors import UserError, unknown_name_error
from robustsweep.core.options import coerce
from robustsweep.datafile.reading import Reading
from robustsweep.datafile.table import read_table

_KEYS = ["path", "target", *(field.name for field in fields(Reading))]
_FLAG = re.compile(
    "--(" + "|".join(key.replace("_", "-") for key in _KEYS) + r")\b( \d+(?:,\d+)*| point| comma| semicolon)?"
)


def read_study_table(entry: str | dict, *, needs_target: bool) -> tuple[Array, list[str]]:
    """Return the table's numbers, with the target last, and notes on what was left out."""
    given = dict(entry) if isinstance(entry, Mapping) else {"path": entry}
    try:
        for key in given:
            if key not in _KEYS:
                raise unknown_name_error("key", key, _KEYS)
        path, target = given.pop("path", None), given.pop("target", None)
        if not isinstance(path, str) or not path:
            raise UserError("give a file's path, or a mapping such as {path: data.csv, columns: [a, b]}.")
        if needs_target and (target is None or isinstance(target, list | dict)):
            raise UserError(f"name the one column to predict, as in {{path: {path}, target: COLUMN}}.")
        if target is not None and not needs_target:
            raise UserError("this model has no target. Remove that key.")
        table = read_table(
            Path(path).expanduser(), reading_of(given), None if target is None else str(target)
        )
    except UserError as error:
        raise UserError(f"table: {with_flags_as_keys(str(error))}") from None
    return table.values, [with_flags_as_keys(note) for note in table.notes]


def reading_of(given: dict[str, Any]) -> Reading:
    """Check the keys of a config that say how to read a file."""
    hints = get_type_hints(Reading, include_extras=True)
    checked: dict[str, Any] = {}
    for key, value in given.items():
        if value is None:
            continue
        listed = value if isinstance(value, list) else [value]
        # YAML makes numbers of names such as 2019.
        if hints[key] == tuple[str, ...]:
            checked[key] = tuple(map(str, listed))
        elif hints[key] in (str, str | None):
            checked[key] = str(value)
        else:
            checked[key] = coerce(key, listed if key == "skip_rows" else value, hints[key])
    return Reading(**checked)


def with_flags_as_keys(message: str) -> str:
    """Rewrite the command's flags in a message as the keys of a config."""
    return _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}:{flag[2] or ''}`", message)
