"""What a cube says about how it was made, and about the trials that failed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from robustsweep.core.status import CAPPED, FAILED, NOT_RUN
from robustsweep.cube.reader import Cube
from robustsweep.report.labels import seed_count, setting, settings
from robustsweep.report.study_view import StudyView, swept

MOST_MESSAGES = 3  # for each scheme


@dataclass(frozen=True)
class SchemeRow:
    name: str
    estimator: str
    given: str  # what it knows beyond the contaminated rows
    options: str
    trials: int
    capped: int
    failed: int
    messages: list[tuple[int, str]]  # the commonest reasons for failure, with their counts


@dataclass(frozen=True)
class Provenance:
    model: str
    design: str
    notes: list[str]  # such as the rows that were left out of a table
    schemes: list[SchemeRow]
    versions: dict[str, list[str]]
    config: str
    fingerprints: str

    @property
    def trials(self) -> int:
        return sum(scheme.trials for scheme in self.schemes)

    @property
    def failed(self) -> int:
        return sum(scheme.failed for scheme in self.schemes)


def provenance(study: StudyView) -> Provenance:
    cube = study.cube
    grids = []
    for dim in swept(cube.sizes):
        values = study.ascending(dim, study.shown_values(dim))
        grids.append(f"{study.shown_name(dim)} ∈ {{{'; '.join(map(setting, values))}}}")
    seeds = seed_count(cube.trial_counts)
    if not cube.trial_counts.all():
        seeds += "; not every scheme was run in every cell"
    if not cube.is_from_outside and (first_seed := cube.coordinate("seed")[0]):
        seeds += f" from {first_seed}"
    return Provenance(
        model=f"Trials from {cube.config['trials']['path']}" if cube.is_from_outside else cube.model,
        design=", ".join(filter(None, [*grids, settings(study.fixed_settings()), seeds])),
        notes=cube.notes,
        schemes=[_scheme_row(cube, position, label) for position, label in enumerate(cube.schemes)],
        versions=cube.versions,
        config=_line_for_each_key(cube.config),
        fingerprints=_line_for_each_key(cube.fingerprints),
    )


def _scheme_row(cube: Cube, position: int, label: str) -> SchemeRow:
    scheme = cube.schemes[label]
    status, failure = (
        cube.dataset.variables[name].isel(scheme=position).values for name in ("status", "failure")
    )
    indices, counts = np.unique(failure[status == FAILED], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_MESSAGES]
    given = ""
    if scheme.oracle:
        given = "the clean rows only"
    elif scheme.told_clean_fraction:
        given = "the share of clean rows"
    return SchemeRow(
        name=label,
        estimator=scheme.estimator,
        given=given,
        options=", ".join(f"{name}={_as_json(value)}" for name, value in scheme.options.items()),
        trials=int((status != NOT_RUN).sum()),
        capped=int((status == CAPPED).sum()),
        failed=int(counts.sum()),
        messages=[(int(counts[rank]), cube.failure_messages[int(indices[rank])]) for rank in commonest],
    )


def _line_for_each_key(mapping: Mapping[str, Any]) -> str:
    return "\n".join(f"{key}: {_as_json(value)}" for key, value in mapping.items())


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
