"""Plans what follows the trials: each study's cube, verdicts and figures, then the report."""

from typing import Any

from robustsweep.sweep.coordinates import cube_layout
from robustsweep.sweep.fingerprint import code_behind, digest
from robustsweep.sweep.limits import PROCESS_BYTES
from robustsweep.sweep.plan import Job, TrialPlan
from robustsweep.sweep.publish import template_digest
from robustsweep.sweep.receipts import is_fresh
from robustsweep.sweep.studies import Study, module_of


def plan_stages(plan: TrialPlan) -> dict[str, Job]:
    sweep = plan.sweep
    jobs: dict[str, Job] = {}

    def add(
        job: str, order: dict[str, Any], roots: list[str], after: list[str], trials: int, **more: Any
    ) -> None:
        """`more` goes into the order but not its key, so that the key does not depend on blocks or paths."""
        code = code_behind(module_of(order["function"]), *roots)
        key = digest([order, code, [jobs[name].order["key"] for name in after]])
        inputs = more.pop("inputs", [])
        due = bool(inputs) or any(jobs[name].due for name in after) or not is_fresh(sweep.store, job, key)
        order = order | more | {"job": job, "key": key, "code": code}
        memory = 3 * PROCESS_BYTES + 200 * trials
        jobs[job] = Job(order, inputs, job.replace("/", " "), 4 + 2e-5 * trials, memory, 100 * trials, due)

    for study in sweep.studies:
        name = study.name
        catalog = f"robustsweep.{study.config.model}.catalog"
        files = [plan.files_of(study, scheme) for scheme in study.schemes]
        add(
            f"aggregate/{name}",
            _aggregate_order(plan, study),
            [],
            [],
            study.trials,
            files=[finished + planned for finished, planned in files],
            inputs=sorted({path for _, planned in files for path in planned}),
        )
        own_claims = [module_of(claim) for claim in study.config.claims or () if ":" in claim]
        add(
            f"judge/{name}",
            {"function": "robustsweep.sweep.publish:judge", "folder": name},
            ["robustsweep.theory.judge", catalog, study.model.claims, *own_claims],
            [f"aggregate/{name}"],
            study.trials,
        )
        add(
            f"plot/{name}",
            {"function": "robustsweep.sweep.publish:plot", "folder": name},
            ["robustsweep.report.study", catalog, *map(module_of, study.model.figures)],
            [f"judge/{name}"],
            study.trials,
        )
    names = [study.name for study in sweep.studies]
    add(
        "report",
        {
            "function": "robustsweep.sweep.publish:report",
            "folder": ".",
            "studies": names,
            "figures": list(sweep.figures.items()),
            "assets": template_digest(),
        },
        ["robustsweep.report.page"],
        [f"plot/{name}" for name in names],
        max(study.trials for study in sweep.studies),
    )
    return jobs


def _aggregate_order(plan: TrialPlan, study: Study) -> dict[str, Any]:
    cells = plan.sweep.cells[study.name]
    return {
        "function": "robustsweep.sweep.aggregate:aggregate",
        "folder": study.name,
        "cells": [cell.key for cell in cells],
        "schemes": [scheme.key for scheme in study.schemes],
        "timeout": plan.sweep.config.trial_timeout,
        **cube_layout(study, cells),
    }
