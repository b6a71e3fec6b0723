"""Judges one study's cube, and writes its tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from robustsweep.core.claim import Claim
from robustsweep.core.csv_fields import write_csv
from robustsweep.core.model import Model, claim_at, find_claims
from robustsweep.cube.added_trials import added_to, with_added
from robustsweep.cube.reader import open_cube
from robustsweep.theory.claim_index import listings, write_index
from robustsweep.theory.claim_tables import claim_tables, names_its_claims
from robustsweep.theory.crossings import breakdown, sample_size
from robustsweep.theory.summary import differences, summary, worst_case

SUMMARY_TABLES = ("summary", "breakdown", "sample_size", "differences", "worst_case")


def judge_study(
    cube: Path,
    out: Path,
    model: Model | None,
    config_files: Sequence[str] = (),
    claims: Mapping[str, Claim] | None = None,
) -> None:
    """Write the conclusions, the verdicts, their curves and the summary tables into the folder `out`.

    The claims are by default those that the cube's config names.
    """
    out.mkdir(parents=True, exist_ok=True)
    with open_cube(cube, model.schemes.estimators if model else ()) as study:
        if claims is None:
            named = study.config.get("claims")
            claims = find_claims(model, named) if model else {path: claim_at(path) for path in named or ()}
        added = added_to(with_added(study.dataset, cube))
        judged = claim_tables(
            study,
            claims,
            None if study.is_from_outside else config_files,
            mentions_all=names_its_claims(study),
            added=added,
        )
        for name in ("conclusions", "verdicts", "curves"):
            write_csv(out / f"{name}.csv", getattr(judged, name))
        write_index(out, cube, listings(claims, model), judged.records)
        sized = {} if study.is_of_table or not model else {**model.theory.claims(), **claims}
        tables = (
            summary(study),
            breakdown(study),
            sample_size(study, sized),
            differences(study),
            worst_case(study),
        )
        for name, table in zip(SUMMARY_TABLES, tables, strict=True):
            write_csv(out / f"{name}.csv", table)
