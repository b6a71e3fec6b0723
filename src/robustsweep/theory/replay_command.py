"""The command that reruns the trial behind a violation."""

import math
import shlex
from collections.abc import Sequence

import numpy as np

from robustsweep.core.options import format_value
from robustsweep.cube.cells import Cell
from robustsweep.cube.reader import Cube
from robustsweep.theory.verdict import Verdict


def replay_command(verdict: Verdict, cell: Cell, cube: Cube, config_files: Sequence[str]) -> str:
    """Return the command for the seed at the judged quantile or median, or else for the worst seed."""
    values = cell.values(verdict.metric)
    if verdict.measure == "share":
        place = np.argmin(values) if np.isin(values, (0, 1)).all() else np.argmax(np.abs(values))
    elif verdict.measured == math.inf:
        place = np.argmax(values)
    else:
        level = (
            0.5
            if verdict.measure != "quantile"
            else 1 - np.nan_to_num(verdict.delta, nan=cell.settings["delta"])
        )
        place = np.argsort(np.abs(values), kind="stable")[math.ceil(round(level * (len(values) - 1), 9))]
    swept = [dim for dim, size in cube.sizes.items() if size > 1 and dim != "scheme"]
    coordinates = {**cell.place, "attack": cell.attack.label}
    names = [dim if dim in coordinates else "epsilon" for dim in swept]
    if cell.added:  # It may differ from the grid in a setting that has one value there.
        names = list(dict.fromkeys([*cell.place, *names]))
    words = [
        *("robustsweep", "replay", cube.study, cell.scheme.label),
        *(
            f"{name}={_typed(cell.settings[name] if name == 'epsilon' else coordinates[name])}"
            for name in names
        ),
        f"seed={cell.seeds[place]}",
        *(word for path in config_files for word in ("--configfile", path)),
    ]
    return shlex.join(words)


def _typed(value: object) -> str:
    return format_value(value if value == value else None)
