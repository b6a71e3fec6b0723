"""What a study's searches found, for its cube and for `attacks.csv`."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robustsweep.core.annotations import Array, Mask
from robustsweep.core.csv_fields import write_csv
from robustsweep.core.yaml_text import format_yaml
from robustsweep.cube.records import FoundAttack, SearchedCell
from robustsweep.cube.statistics import quantile

_FROM_THE_SEARCH = (
    *("epsilon", "attack", "entry", "all_options", "picture", "metric", "simplest", "description"),
    *("search_error", "best_start", "best_start_error", "fits"),
)


def found_attack(
    cell: SearchedCell, scheme: str, winner: Mapping[str, Any], errors: Array, has_failed: Mask, delta: float
) -> FoundAttack:
    """Score a search's stored winner by its `errors` on the study's seeds. A failure counts as infinite."""
    is_unbounded = np.isinf(errors)
    errors = np.where(has_failed, np.inf, np.abs(errors))
    return FoundAttack(
        scheme=scheme,
        cell=cell.coordinates,
        position=cell.position,
        floor=cell.floor,
        error=float(quantile(errors, 1 - delta)),
        median=float(quantile(errors, 0.5)),
        failures=int(has_failed.sum()),
        breaks_down=bool(is_unbounded.any() and np.isinf(quantile(errors, 1 - delta))),
        **{name: winner[name] for name in _FROM_THE_SEARCH},
    )


def most_harmful(found: Sequence[FoundAttack]) -> list[FoundAttack]:
    """Return the winner with the largest error for each scheme and metric. Of equals, the least ε wins."""
    groups: dict[tuple[str, str], list[FoundAttack]] = defaultdict(list)
    for each in found:
        groups[each.scheme, each.metric].append(each)
    return [max(own, key=lambda each: (each.error, -each.epsilon)) for own in groups.values()]


def as_attribute(found: Sequence[FoundAttack]) -> str:
    """Return the winners as JSON. Only the most harmful ones keep their pictures."""
    pictured = set(map(id, most_harmful(found)))
    return json.dumps(
        [
            {
                name: None if isinstance(value, float) and not math.isfinite(value) else value
                for name, value in each._asdict().items()
                if name != "picture" or id(each) in pictured
            }
            for each in found
        ]
    )


def from_attribute(text: str, first_error: str) -> list[FoundAttack]:
    """Read the winners. JSON has no infinity, so an infinite error is stored as null."""
    found = []
    for stored in json.loads(text):
        fields = {
            name: stored.get(name, FoundAttack._field_defaults.get(name)) for name in FoundAttack._fields
        }
        fields["metric"] = fields["metric"] or first_error
        fields["description"] = fields["description"] or f"the attack {fields['attack']}"
        fields |= {name: math.inf for name in ("error", "median") if fields[name] is None}
        found.append(FoundAttack(**fields))
    return found


def write_attacks(path: Path, found: Sequence[FoundAttack]) -> None:
    rows = [
        {
            "scheme": each.scheme,
            **{"search" if name == "attack" else name: value for name, value in each.cell.items()},
            "metric": each.metric,
            "attack": format_yaml(each.entry),
            "error": each.error,
            "breaks_down": each.breaks_down,
            "description": each.description,
            "simplest": each.simplest and format_yaml(each.simplest),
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
