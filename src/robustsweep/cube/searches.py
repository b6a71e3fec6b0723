"""What a study's searches found, for its cube and for `attacks.csv`."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.core.csv_fields import write_csv
from robustsweep.core.yaml_text import format_yaml
from robustsweep.cube.records import FoundAttack, SearchedCell
from robustsweep.cube.statistics import quantile

_FROM_THE_SEARCH = (
    *("epsilon", "attack", "entry", "all_options", "picture"),
    *("search_error", "best_start", "best_start_error", "fits"),
)


def found_attack(
    cell: SearchedCell, scheme: str, winner: Mapping[str, Any], errors: Array, delta: float
) -> FoundAttack:
    """Score a search's stored winner by its `errors` on the study's seeds, where a failure is infinite."""
    return FoundAttack(
        scheme=scheme,
        cell=cell.coordinates,
        position=cell.position,
        floor=cell.floor,
        error=float(quantile(errors, 1 - delta)),
        median=float(quantile(errors, 0.5)),
        failures=int(np.isinf(errors).sum()),
        **{name: winner[name] for name in _FROM_THE_SEARCH},
    )


def as_attribute(found: Sequence[FoundAttack]) -> str:
    """Return the winners as JSON. Only each scheme's most harmful winner keeps its picture."""
    most_harmful = {each.scheme: each for each in sorted(found, key=lambda each: each.error)}
    return json.dumps(
        [
            {
                name: None if isinstance(value, float) and not math.isfinite(value) else value
                for name, value in each._asdict().items()
                if name != "picture" or each is most_harmful[each.scheme]
            }
            for each in found
        ]
    )


def write_attacks(path: Path, found: Sequence[FoundAttack], metric: str) -> None:
    rows = [
        {
            "scheme": each.scheme,
            **{"search" if name == "attack" else name: value for name, value in each.cell.items()},
            "metric": metric,
            "attack": format_yaml(each.entry),
            "error": each.error,
            "median": each.median,
            "failures": each.failures,
            "floor": each.floor,
            "search_error": each.search_error,
            "best_start": each.best_start and format_yaml(each.best_start),
            "best_start_error": each.best_start_error,
            "fits": each.fits,
        }
        for each in found
    ]
    write_csv(path, [rows[0].keys(), *(row.values() for row in rows)])
