"""The coordinates and attributes of a study's cube, as plain values."""

import json
from typing import Any

from robustsweep.sweep.fingerprint import merged
from robustsweep.sweep.studies import LEADING_AXES, Cell, Study
from robustsweep.sweep.variants import Variant, spell


def cube_layout(study: Study, cells: list[Cell]) -> dict[str, Any]:
    """`coordinates` maps a name to its dimension, or None for a scalar, and its values."""
    schemes = [scheme.variant for scheme in study.schemes]
    along_scheme = {
        **_option_columns("scheme", schemes),
        "scheme": [scheme.label for scheme in schemes],
        "estimator": [scheme.name for scheme in schemes],
        "oracle": [scheme.oracle for scheme in schemes],
        "told_clean_fraction": [scheme.told_clean_fraction for scheme in schemes],
    }
    along_attack = {
        **_option_columns("attack", study.attacks),
        "attack": [attack.label for attack in study.attacks],
        "attack_name": [attack.name for attack in study.attacks],
    }
    attack_axis = "attack" if "attack" in study.axes else None
    config = study.config.model_dump() | {
        **{name: values if name in study.axes else values[0] for name, values in study.settings.items()},
        "schemes": [
            {"name": one.label, "estimator": one.name, "oracle": one.oracle, **one.resolved}
            for one in schemes
        ],
        "attack": [{"name": attack.name, **attack.resolved} for attack in study.attacks],
    }
    code = merged([*(cell.code for cell in cells), *(scheme.code for scheme in study.schemes)])
    table = {"table": cells[0].recipe["table"]} if study.table is not None else {}
    return {
        "dimensions": [*LEADING_AXES, "scheme", "seed", *study.axes[len(LEADING_AXES) :]],
        "seeds": study.config.seeds,
        "coordinates": {
            **{
                name: (name if name in study.axes else None, values)
                for name, values in study.settings.items()
            },
            **{name: ("scheme", values) for name, values in along_scheme.items()},
            **{name: (attack_axis, values) for name, values in along_attack.items()},
        },
        "errors": list(study.data.errors.items()),
        "estimate_axes": dict(study.data.axes),
        "attributes": {
            "study": study.name,
            "model": study.config.model,
            "errors": json.dumps(list(study.data.errors)),
            "config": json.dumps(config, sort_keys=True),
            "fingerprints": json.dumps(code["modules"] | code["packages"] | table, sort_keys=True),
            "notes": json.dumps(study.notes),
        },
    }


def _option_columns(prefix: str, variants: list[Variant]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for option in sorted({option for variant in variants for option in variant.given}):
        values = [variant.given.get(option) for variant in variants]
        if all(value is None or type(value) in (int, float) for value in values):
            columns[f"{prefix}_{option}"] = [None if value is None else float(value) for value in values]
        else:
            columns[f"{prefix}_{option}"] = ["" if value is None else spell(value) for value in values]
    return columns | {
        f"{prefix}_options": [json.dumps(variant.resolved, sort_keys=True) for variant in variants]
    }
