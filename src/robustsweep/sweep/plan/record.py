"""Describes a sweep for the other configs that share its results folder, and for `robustsweep report`."""

from pathlib import Path

from robustsweep.report.labels import file_stem
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.plan.searches import search_folder
from robustsweep.sweep.store.config_records import ConfigRecord, StudyRecord
from robustsweep.sweep.study.study import Study
from robustsweep.sweep.study.sweep import Sweep


def config_record(sweep: Sweep) -> ConfigRecord:
    # `robustsweep.run` saves each dict under a new name in the store, so there the studies name the config.
    files = [
        path.as_posix() for path in sweep.paths if path.parent.resolve() != sweep.store.configs.resolve()
    ]
    studies = {study.name: _study_record(sweep, study) for study in sweep.studies}
    roots = {root for study in sweep.studies for root in _roots(study)}
    for each in sweep.outside:
        studies[each.name] = StudyRecord(each.digest, [], [], (0, 0), [], None)
        roots.update(each.claim_roots)
    requests = {
        **{f"figures/{file_stem(name)}": each for name, each in sweep.figures.items()},
        **{f"tables/{name}": each for name, each in sweep.tables.items()},
    }
    return ConfigRecord(
        name=digest([files, None if files else sorted(studies)]),
        files=files,
        results=Path(sweep.config.results).as_posix(),
        contents=sweep.contents,
        roots=sorted(roots),
        code=dict(sweep.codebase.code(roots).reached),
        studies=studies,
        outputs={name: digest(request) for name, request in requests.items()},
    )


def _study_record(sweep: Sweep, study: Study) -> StudyRecord:
    added = sweep.added_by(study)
    searched = [pair for part in (study, *added) for pair in part.searched]
    return StudyRecord(
        digest=study.digest,
        schemes=[scheme.key for scheme in study.schemes],
        cells=[cell.key for cell in study.cells],
        seeds=(study.seeds.start, study.seeds.stop),
        searches=[search_folder(sweep, scheme, cell).name for scheme, cell in searched],
        table=study.cells[0].recipe.table,
        added=[(one.schemes[0].key, one.cells[0].key, one.seeds.start, one.seeds.stop) for one in added],
    )


def _roots(study: Study) -> set[str]:
    codes = {cell.code for cell in study.cells}.union(
        *([each.fit_code, each.metrics_code] for each in study.schemes)
    )
    return {
        *(root for code in codes for root in code.roots),
        *study.claim_roots.values(),
        *(root for root, _ in study.figure_roots.values()),
    }
