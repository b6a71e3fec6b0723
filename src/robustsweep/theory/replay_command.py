"""The command that reruns the trial behind a violation."""

import math
import shlex
from collections.abc import Sequence

import numpy as np

from robustsweep.core.options import format_value
from robustsweep.theory.verdict import Verdict


def replay_command(verdict: Verdict, config_files: Sequence[str]) -> str:
    """Return the command for the seed at the judged quantile or median, or for a probability the worst."""
    cell = verdict.witness
    assert cell is not None
    cube = cell.cube
    values = cube.values(verdict.metric)[cell.index]
    if verdict.measure == "share":
        place = np.argmin(values) if np.isin(values, (0, 1)).all() else np.argmax(np.abs(values))
    else:
        level = 0.5 if math.isnan(verdict.delta) else 1 - verdict.delta
        place = np.argsort(np.abs(values), kind="stable")[math.ceil(round(level * (len(values) - 1), 9))]
    dims = [dim for dim, size in cube.sizes.items() if size > 1 and dim != "scheme"]
    words = [
        *("robustsweep", "replay", cube.study, cell.scheme),
        *(
            f"{dim}={format_value(value if value == value else None)}"
            for dim, value in zip(dims, cell.key(dims), strict=True)
        ),
        f"seed={cube.coordinate('seed')[place]}",
        *(word for path in config_files for word in ("--configfile", path)),
    ]
    return shlex.join(words)
