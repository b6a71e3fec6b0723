"""Plans what follows the trials: each study's cube, verdicts and figures, then the report."""

from dataclasses import replace

from robustsweep.report.contents import Contents
from robustsweep.sweep.fingerprint.digests import digest
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.trials import Job, TrialPlan
from robustsweep.sweep.store.job_specs import AggregateSpec, JudgeSpec, PlotSpec, ReportSpec, StageSpec
from robustsweep.sweep.store.receipts import is_fresh
from robustsweep.sweep.study.coordinates import cube_layout
from robustsweep.sweep.study.limits import PROCESS_BYTES
from robustsweep.sweep.study.sweep import Sweep

_STAGE_SECONDS: dict[type, float] = {AggregateSpec: 0.2, JudgeSpec: 0.5, PlotSpec: 2, ReportSpec: 0.3}


def plan_jobs(
    sweep: Sweep, sizing: JobSizing | None = None, *, measure: bool = False, stop_early: bool = False
) -> dict[str, Job]:
    """Each job comes after those that it waits for."""
    trials = TrialPlan(sweep, sizing, measure=measure, stop_early=stop_early)
    return trials.jobs | plan_stages(trials)


def plan_stages(plan: TrialPlan) -> dict[str, Job]:
    sweep, code = plan.sweep, plan.sweep.codebase.code
    jobs: dict[str, Job] = {}
    keys: dict[str, str] = {}

    def add(order: StageSpec, after: list[str], trials: int, inputs: list[str], roots: object = None) -> None:
        # Not `files`, so that the key does not depend on blocks or paths.
        fields = {
            name: getattr(value, "__dict__", value) for name, value in vars(order).items() if name != "files"
        }
        fields["code"] = [order.code.digest, roots]
        keys[order.job] = digest([fields, [keys[name] for name in after]])
        order = replace(order, key=keys[order.job], after={name: keys[name] for name in after})
        waits = bool(inputs) or any(jobs[name].due for name in after)
        due = waits or not is_fresh(sweep.store, order, sweep.codebase.files)
        seconds, memory = _STAGE_SECONDS[type(order)] + 2e-5 * trials, 3 * PROCESS_BYTES + 200 * trials
        summary = order.job.replace("/", " ")
        jobs[order.job] = Job(order, inputs, summary, seconds, memory, 100 * trials, due)

    for study in sweep.studies:
        name, model = study.name, study.model
        files = [plan.files_of(study, scheme) for scheme in study.schemes]
        aggregate = AggregateSpec(
            job=f"aggregate/{name}",
            folder=name,
            code=code([], ["core", "cube", "sweep"]),
            layout=cube_layout(study),
            cells=[cell.key for cell in study.cells],
            schemes=[scheme.key for scheme in study.schemes],
            timeout=sweep.config.trial_timeout,
            files=[finished + planned for finished, planned in files],
        )
        judge = JudgeSpec(
            job=f"judge/{name}",
            folder=name,
            code=code(study.claim_roots.values(), ["core", "cube", "theory"]),
            papers=[[paper, *claims] for paper, claims in model.model.theory.papers.items()],
            model=model.path,
            config_files=sweep.config_files,
            model_schemes=sorted(
                {one.variant.base_name for one in study.schemes} & {*model.model.schemes.estimators}
            ),
        )
        plot = PlotSpec(
            job=f"plot/{name}",
            folder=name,
            code=code([root for root, _ in study.figure_roots.values()], ["cube", "report", "theory"]),
            model=model.path,
            figures=list(model.model.presentation.figures),
            styles=study.styles,
        )
        add(aggregate, [], study.trials, sorted({path for _, planned in files for path in planned}))
        add(judge, [aggregate.job], study.trials, [], study.claim_roots)
        add(plot, [judge.job], study.trials, [], study.figure_roots)
    names = [study.name for study in sweep.studies]
    report = ReportSpec(
        job="report",
        folder=".",
        code=code([], ["cube", "report"]),
        contents=Contents(
            names, sweep.figures, sweep.tables, {each.name: each.styles for each in sweep.studies}
        ).as_json(),
    )
    add(report, [f"plot/{name}" for name in names], max(study.trials for study in sweep.studies), [])
    return jobs
