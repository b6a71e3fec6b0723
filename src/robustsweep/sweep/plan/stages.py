"""Plans what follows the trials: each study's cube, verdicts and figures, then the report."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from robustsweep.report.contents import Contents
from robustsweep.sweep.fingerprint.code import Code
from robustsweep.sweep.fingerprint.dependencies import Dependencies, Dependency
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.plan.backlog import Backlog
from robustsweep.sweep.plan.job import Job, Jobs
from robustsweep.sweep.store.config_records import other_records
from robustsweep.sweep.store.index import TrialRun, runs_within
from robustsweep.sweep.store.job_specs import (
    AggregateSpec,
    JudgeSpec,
    OutsideSpec,
    PlotSpec,
    ReportSpec,
    StageSpec,
    StoredRun,
)
from robustsweep.sweep.store.receipts import is_fresh
from robustsweep.sweep.study.coordinates import cube_layout
from robustsweep.sweep.study.keys import Scheme
from robustsweep.sweep.study.limits import PROCESS_BYTES
from robustsweep.sweep.study.outside import OutsideStudy
from robustsweep.sweep.study.study import Study

_SECONDS = {"aggregate": 0.2, "judge": 0.5, "plot": 2, "report": 0.3}
# A stage is quick, so any change to robustsweep's folders or the libraries behind it simply repeats it.
_FOLDERS = {
    "aggregate": ("core", "cube", "datafile", "sweep"),
    "judge": ("core", "cube", "theory", "models"),
    "plot": ("cube", "theory", "report", "models"),
    "report": ("cube", "theory", "report"),
}
_LIBRARIES = ("numpy", "scipy", "netCDF4", "xarray", "pandas", "matplotlib")
# These say how a stage's result is reached. They do not change it.
_NOT_IN_KEY = ("runs", "added_runs", "inherited", "awaited", "others_files", "code", "cube")


PlannedRuns = Mapping[str, Mapping[str, list[TrialRun]]]  # of this run's jobs, by scheme and cell


class StagePlan:
    def __init__(self, backlog: Backlog, planned: PlannedRuns) -> None:
        self._backlog, self._sweep = backlog, backlog.sweep
        self._keys: dict[str, str] = {}
        self.jobs: Jobs = {}
        for outside in self._sweep.outside:
            self._add_outside(outside)
        for study in self._sweep.studies:
            name = study.name
            self._add(
                aggregate_spec(backlog, planned, study), [], study.trials, is_pending=self._is_pending(study)
            )
            self._add(self._judge(study), [f"aggregate/{name}"], study.trials, study.claim_roots)
            self._add(self._plot(study), [f"judge/{name}"], study.trials, study.figure_roots)
        studies = self._sweep.all_studies
        plots = [f"plot/{study.name}" for study in studies]
        self._add(self._report(), plots, max(study.trials for study in studies))

    def _add_outside(self, study: OutsideStudy) -> None:
        cube = OutsideSpec(
            **_names("aggregate", study),
            code=Code(),
            inherited=self._sweep.inherited([], [study.file]),
            config=study.config,
            files=study.file.files,
            cube=study.cube,
        )
        code = self._code(study.claim_roots)
        judge = JudgeSpec(
            **_names("judge", study), code=code, model="", model_schemes=[], papers=[], config_files=[]
        )
        plot = PlotSpec(**_names("plot", study), code=Code(), model="", figures=[], styles=study.styles)
        self._add(cube, [], study.trials)
        self._add(judge, [cube.job], study.trials, study.claim_roots)
        self._add(plot, [judge.job], study.trials)

    def _add(
        self,
        spec: StageSpec,
        after: list[str],
        trials: int,
        roots: object = None,
        *,
        is_pending: bool = False,
    ) -> None:
        fields = {
            name: getattr(value, "__dict__", value)
            for name, value in vars(spec).items()
            if name not in _NOT_IN_KEY
        }
        context = [
            *(Dependency("robustsweep", folder) for folder in _FOLDERS[spec.rule]),
            *(Dependency("library", name) for name in _LIBRARIES),
        ]
        earlier = {name: self._keys[name] for name in after}
        key = digest(
            [fields, spec.code.digest, roots, earlier, list(map(self._sweep.snapshot.digest, context))]
        )
        self._keys[spec.job], spec = key, replace(spec, key=key, after=earlier)
        waits = is_pending or bool(spec.awaited) or any(self.jobs[name].due for name in after)
        self.jobs[spec.job] = Job(
            spec,
            spec.job.replace("/", " "),
            _SECONDS[spec.rule] + 2e-5 * trials,
            3 * PROCESS_BYTES + 200 * trials,
            100 * trials,
            due=waits or not is_fresh(self._sweep.store, spec, self._sweep.snapshot),
        )

    def _is_pending(self, study: Study) -> bool:
        pending = (self._backlog.schemes[scheme.key].pending for scheme in study.schemes)
        return any(
            study.seed_set & each[cell.key]
            for each in pending
            if each
            for cell in study.cells
            if cell.key in each
        )

    def _judge(self, study: Study) -> JudgeSpec:
        model = study.model.model
        return JudgeSpec(
            **_names("judge", study),
            code=self._code(study.claim_roots.values()),
            papers=[[paper, *claims] for paper, claims in model.theory.papers.items()],
            model=study.model.path,
            config_files=self._sweep.config_files,
            model_schemes=sorted(
                {one.variant.base_name for one in study.schemes} & {*model.schemes.estimators}
            ),
        )

    def _plot(self, study: Study) -> PlotSpec:
        figures = list(study.model.model.presentation.figures)
        return PlotSpec(
            **_names("plot", study),
            code=self._code([root for root, _ in study.figure_roots.values()] if figures else []),
            model=study.model.path,
            figures=figures,
            styles=study.styles,
        )

    def _report(self) -> ReportSpec:
        sweep, record = self._sweep, self._backlog.record
        styles = {study.name: study.styles for study in sweep.all_studies}
        return ReportSpec(
            job="report",
            folder=".",
            receipt=f"report/{record.name}",
            code=Code(),
            contents=Contents(list(styles), sweep.figures, sweep.tables, styles).as_json(),
            others_files=[
                file for other in other_records(sweep.store, record) for file in other.output_files
            ],
        )

    def _code(self, roots: Iterable[str]) -> Code:
        return self._sweep.codebase.code(roots)


def aggregate_spec(backlog: Backlog, planned: PlannedRuns, study: Study) -> AggregateSpec:
    cells = [cell.key for cell in study.cells]
    sources, awaited = list[Dependencies](), set[str]()
    runs: dict[str, list[list[TrialRun]]] = {variant.label: [[] for _ in cells] for variant in study.variants}

    def runs_of(part: Study, scheme: Scheme) -> dict[str, list[TrialRun]]:
        index, own = backlog.schemes[scheme.key].index, [cell.key for cell in part.cells_of(scheme)]
        stored = runs_within(index.runs, own, part.seeds)
        due = runs_within(planned.get(scheme.key, {}), own, part.seeds)
        sources.extend(index.dependencies_of(stored))
        awaited.update(run.path for each in due.values() for run in each)
        return {cell: stored.get(cell, []) + due.get(cell, []) for cell in own}

    for scheme in study.schemes:
        by_cell = runs_of(study, scheme)
        for number, cell in enumerate(cells):
            if study.runs_in(scheme, number):
                runs[scheme.variant.label][number] = by_cell[cell]
    added, config = backlog.sweep.additions.get(study.name), backlog.sweep.config
    parts = backlog.sweep.added_by(study)
    added_runs = [StoredRun(*item) for part in parts for item in runs_of(part, part.schemes[0]).items()]
    codes = [backlog.sweep.code_of(study.cells, scheme) for scheme in study.schemes]
    return AggregateSpec(
        **_names("aggregate", study),
        code=Code(),
        inherited=backlog.sweep.inherited([], [*sources, study.table_file]),
        awaited=sorted(awaited),
        layout=cube_layout(study),
        cells=cells,
        places=[cell.in_words for cell in study.cells],
        schemes=[[each.key for each in study.schemes if each.variant.label == label] for label in runs],
        libraries=sorted({name for code in codes for name in code.libraries}),
        runs=list(runs.values()),
        history=added.history.as_text() if added else "",
        limits=[config.memory_limit, config.trial_timeout] if added else [],
        added_runs=added_runs,
    )


def _names(rule: str, study: Study | OutsideStudy) -> dict[str, Any]:
    return {"job": f"{rule}/{study.name}", "receipt": f"{rule}/{study.name}", "folder": study.name}
