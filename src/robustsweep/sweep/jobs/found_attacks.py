"""What a study's searches found, for its cube and for `attacks.csv`."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from robustsweep.core.annotations import Array
from robustsweep.core.csv_fields import csv_field
from robustsweep.sweep.store.job_specs import SearchedCell
from robustsweep.theory.uncertainty import quantile


def found_attack(
    cell: SearchedCell, scheme: str, winner: dict[str, Any], errors: Array, delta: float
) -> dict[str, Any]:
    """`errors` are those on the study's seeds, with infinity for a failure."""
    return winner | {
        "scheme": scheme,
        "cell": cell.coordinates,
        "position": cell.position,
        "floor": cell.floor,
        "error": float(quantile(errors, 1 - delta)),
        "median": float(quantile(errors, 0.5)),
        "failures": int(np.isinf(errors).sum()),
    }


def for_the_cube(found: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Only each scheme's most harmful winner keeps its picture. JSON has no NaN or infinity."""
    most_harmful = {each["scheme"]: each for each in sorted(found, key=lambda each: each["error"])}
    private = ("id", "options", "scheme_ever_finished")
    return [
        {
            key: None if isinstance(value, float) and not math.isfinite(value) else value
            for key, value in each.items()
            if key not in private and (key != "picture" or each is most_harmful[each["scheme"]])
        }
        for each in found
    ]


def write_attacks(path: Path, found: Iterable[dict[str, Any]], metric: str) -> None:
    rows = [
        {
            "scheme": each["scheme"],
            **{"search" if name == "attack" else name: value for name, value in each["cell"].items()},
            "metric": metric,
            "attack": as_config(each["entry"]),
            **{name: each[name] for name in ("error", "median", "failures", "floor", "search_error")},
            "best_start": each["best_start"] and as_config(each["best_start"]),
            **{name: each[name] for name in ("best_start_error", "fits")},
        }
        for each in found
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(rows[0])
        writer.writerows(map(csv_field, row.values()) for row in rows)


def as_config(entry: dict[str, Any]) -> str:
    return yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=math.inf).strip()
