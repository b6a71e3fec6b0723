"""Resolves a study whose trials were run elsewhere, and are read from a table."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustsweep.core.annotations import Positive
from robustsweep.core.errors import UserError, error_context
from robustsweep.core.model import claim_at
from robustsweep.core.options import coerce
from robustsweep.core.shares import complement
from robustsweep.cube.records import AttackRecord, SchemeRecord
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.fingerprint.files import file_digest
from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import read_json
from robustsweep.sweep.study.config import Delta, Names, Section, StudyConfig, nonempty, validated
from robustsweep.sweep.study.outline import StudyOutline

if TYPE_CHECKING:
    from robustsweep.cube.outside import OutsideCube

_NEED_A_MODEL = {*StudyConfig.model_fields, "until_decided", "n", "d", "p", "epsilon"}
_INSTEAD = {
    **dict.fromkeys(
        ("n", "d", "p", "epsilon", "attack"),
        "If the table has it, name its column in the `settings` of `trials`",
    ),
    "metrics": "Name the table's metrics inside `trials`",
    "schemes": "The schemes are those of the table. A figure's or a table's own `schemes` shows only some",
    "model": "Keep one of the two",
    "until_decided": "A conclusion says which trials to add to the table",
}


class OutsideConfig(Section):
    trials: Any
    claims: Names | None = None
    delta: Any = 0.1
    target_error: Positive | None = None
    breakdown_error: Positive | None = None


@dataclass(frozen=True, kw_only=True)
class OutsideStudy:
    name: str
    digest: str  # of the study as it is written
    config: dict[str, Any]
    file: Dependencies
    outline: StudyOutline
    trials: int
    notes: list[str]
    cube: "OutsideCube | None"  # if the plan had to read the table, so that its job need not

    @property
    def claim_roots(self) -> dict[str, str]:
        return {name: name for name in self.config["claims"] or ()}

    @property
    def styles(self) -> dict[str, Any]:
        return {}


def is_from_outside(given: Any) -> bool:
    """Return whether a config's study has the key `trials`, in place of a model."""
    return isinstance(given, Mapping) and any(str(key).lower() == "trials" for key in given)


def outside_study(
    name: str, given: Mapping[Any, Any], store: Store, snapshot: Snapshot, shapes: dict[str, Any]
) -> OutsideStudy:
    """Check the study and its table. What the plan needs of the table is added to `shapes`, for the store."""
    config = _checked(given)
    path = config["trials"]["path"]
    version = file_digest(path)
    readers = [
        snapshot.digest(Dependency("robustsweep", folder)) for folder in ("core", "cube", "datafile", "sweep")
    ]
    key = digest(["trials", name, config["trials"], config["delta"], version, readers])
    # The table is read again only if it has changed.
    stored = read_json(store.shape(key))
    cube = None if stored else read_cube(name, config)
    stored = _summary(cube) if cube else stored
    if file_digest(path) != version:
        raise UserError(f"{path} changed while it was read. Run the command again.")
    shapes[key], outline = stored, stored["outline"]
    records = {
        "schemes": [SchemeRecord(*each) for each in outline["schemes"]],
        "attacks": [AttackRecord(*each) for each in outline["attacks"]],
    }
    return OutsideStudy(
        name=name,
        digest=digest(repr(given)),
        config=config,
        file=Dependencies({Dependency("file", path): version}),
        outline=StudyOutline(**outline | records),
        trials=stored["trials"],
        notes=stored["notes"],
        cube=cube,
    )


def read_cube(name: str, config: Mapping[str, Any]) -> "OutsideCube":
    """Read the table that a study's checked keys name."""
    from robustsweep.cube.outside import OutsideCube  # pandas and netCDF4 are slow to import
    from robustsweep.datafile.trials import read_trials

    entry = dict(config["trials"])
    path = entry.pop("path")
    with error_context(f"trials: {path}"):
        return OutsideCube(read_trials(Path(path), entry), name, config)


def checked_delta(given: Any) -> float | list[float]:
    """Return δ, or its values in ascending order if it is an axis."""
    values = sorted({coerce("delta", each, Delta) for each in nonempty("delta", given)})
    return values if isinstance(given, list) else values[0]


def _checked(given: Mapping[Any, Any]) -> dict[str, Any]:
    for key in (str(key).lower() for key in given):
        if key in _NEED_A_MODEL - OutsideConfig.model_fields.keys():
            raise UserError(
                f"a study with `trials` runs nothing, so it cannot have `{key}`. "
                f"{_INSTEAD.get(key, 'Remove it')}."
            )
    config = validated(OutsideConfig, given)
    entry = config.trials if isinstance(config.trials, Mapping) else {"path": config.trials}
    entry = {"path" if str(key).lower() == "path" else str(key): value for key, value in entry.items()}
    if not isinstance(entry.get("path"), str):
        raise UserError(
            "trials should name a table and its columns, as in "
            "{path: trials.csv, scheme: method, seed: rep, errors: {error: mse}}."
        )
    with error_context("claims"):
        for claim in config.claims or ():
            if ":" not in claim:
                raise UserError(f"name {claim!r} as module:name, since this study has no model.")
            claim_at(claim)
    path = os.path.expanduser(entry["path"])  # noqa: PTH111
    return config.model_dump() | {"trials": entry | {"path": path}, "delta": checked_delta(config.delta)}


def _summary(cube: "OutsideCube") -> dict[str, Any]:
    layout = cube.layout
    values = layout.settings | {"attack": [attack.label for attack in layout.attacks]}
    outline = StudyOutline(
        name=layout.study,
        axes=[axis for axis in layout.axes if axis not in layout.absent],
        values={name: own for name, own in values.items() if name not in layout.absent},
        tied=[],
        epsilons=list(map(complement, layout.settings["p"])),
        schemes=layout.schemes,
        attacks=layout.attacks,
    )
    trials = sum(count for _, count, _, _ in cube.counts())
    return {"outline": asdict(outline), "trials": trials, "notes": layout.notes}
