"""What a cube says about how it was made, and about the trials that failed."""

import json
from dataclasses import dataclass

import numpy as np
import xarray as xr

from robustsweep.core.status import CAPPED, FAILED
from robustsweep.report.design import as_configured, ascending, fixed_settings, swept
from robustsweep.report.labels import counted, setting, settings

MOST_MESSAGES = 3  # for each scheme


@dataclass(frozen=True)
class SchemeRecord:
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
    schemes: list[SchemeRecord]
    versions: dict[str, list[str]]
    config: str
    fingerprints: str

    @property
    def trials(self) -> int:
        return sum(scheme.trials for scheme in self.schemes)

    @property
    def failed(self) -> int:
        return sum(scheme.failed for scheme in self.schemes)


def provenance(cube: xr.Dataset) -> Provenance:
    grids = [
        f"{name} ∈ {{{'; '.join(map(setting, ascending(name, values)))}}}"
        for name, values in (as_configured(cube, dim) for dim in swept(cube["status"]))
    ]
    seeds, first_seed = counted(cube.sizes["seed"], "seed"), int(cube["seed"][0])
    design = [*grids, settings(fixed_settings(cube)), seeds + f" from {first_seed}" * (first_seed > 0)]
    return Provenance(
        model=cube.attrs["model"],
        design=", ".join(filter(None, design)),
        notes=json.loads(cube.attrs.get("notes", "[]")),
        schemes=[_scheme_record(cube.isel(scheme=index)) for index in range(cube.sizes["scheme"])],
        versions=json.loads(cube.attrs["versions"]),
        config=_indented(cube.attrs["config"]),
        fingerprints=_indented(cube.attrs["fingerprints"]),
    )


def _scheme_record(cube: xr.Dataset) -> SchemeRecord:
    status = cube["status"].values
    failed = status == FAILED
    messages = json.loads(cube.attrs["failure_messages"])
    indices, counts = np.unique(cube["failure"].values[failed], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:MOST_MESSAGES]
    given = (
        "the clean rows only"
        if cube["oracle"]
        else "the share of clean rows"
        if cube["told_clean_fraction"]
        else ""
    )
    options = json.loads(cube["scheme_options"].item())
    return SchemeRecord(
        name=cube["scheme"].item(),
        estimator=cube["estimator"].item(),
        given=given,
        options=", ".join(
            f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items()
        ),
        trials=status.size,
        capped=int((status == CAPPED).sum()),
        failed=int(failed.sum()),
        messages=[(int(counts[rank]), messages[int(indices[rank])]) for rank in commonest],
    )


def _indented(text: str) -> str:
    """JSON with a line for each top-level key."""
    return "\n".join(
        f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in json.loads(text).items()
    )
