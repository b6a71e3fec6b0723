"""`robustsweep plan`: the trials done and to do, why each is due, and what the run will cost."""

import argparse
from collections import Counter
from datetime import timedelta

from robustsweep.sweep.archive import read_header
from robustsweep.sweep.coverage import finished_trials, request_of
from robustsweep.sweep.limits import spell_bytes
from robustsweep.sweep.plan import TrialPlan
from robustsweep.sweep.stages import plan_stages
from robustsweep.sweep.studies import Scheme, Study, load_sweep


def run(arguments: argparse.Namespace) -> None:
    plan = TrialPlan(load_sweep(arguments.configfile))
    stages = plan_stages(plan)
    studies = plan.sweep.studies
    width = max(len(scheme.variant.label) for study in studies for scheme in study.schemes) + 2
    for study in studies:
        print(f"{study.name}\n  {'scheme':<{width + 4}}{'done':>10}{'to do':>10}  why")
        for scheme in study.schemes:
            reasons = _reasons(plan, study, scheme)
            done = study.trials // len(study.schemes) - reasons.total()
            why = "; ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
            print(f"  {scheme.variant.label:<{width + 4}}{done:>10,}{reasons.total():>10,}  {why}".rstrip())
        if due := [rule for rule in ("aggregate", "judge", "plot") if stages[f"{rule}/{study.name}"].due]:
            print(f"  then: {', '.join(due)}")
        for note in study.notes:
            print(f"  note: {note}")

    jobs = [job for job in (plan.jobs | stages).values() if job.due]
    to_do = sum(seeds.bit_count() for missing in plan.missing.values() for seeds in missing.values())
    print(f"\nTo do: {to_do:,} trials in {len(jobs):,} jobs. A trial that studies share is counted once.")
    if jobs:
        print(f"Estimated CPU time: {timedelta(seconds=round(sum(job.seconds + 1 for job in jobs)))}")
        print(f"Estimated memory:   {spell_bytes(max(job.memory for job in jobs))} for the largest job")
        print(f"Estimated disk:     {spell_bytes(sum(job.disk for job in jobs))} more")


def _reasons(plan: TrialPlan, study: Study, scheme: Scheme) -> Counter[str]:
    missing = plan.missing_in(study, scheme)
    reasons: Counter[str] = Counter()
    if not missing:
        return reasons
    finished = plan.finished[scheme.key]
    # Seeds that were run for the same request, with other code behind the data or the scheme.
    other_data: dict[str, int] = {}
    other_code: dict[str, int] = {}
    changed: set[str] = set()
    for folder in sorted(
        plan.sweep.store.trials.glob(f"{request_of(scheme.key)}-*"), key=lambda path: path.stat().st_mtime
    ):
        same = folder.name == scheme.key
        earlier = other_data if same else other_code
        for cell, seeds in (finished if same else finished_trials(folder, 0)).seeds.items():
            earlier[request_of(cell)] = earlier.get(request_of(cell), 0) | seeds
        if not same and (header := next(filter(None, map(read_header, folder.glob("*.npz"))), None)):
            was = header["code"]["modules"] | header["code"]["packages"]
            now = scheme.code["modules"] | scheme.code["packages"]
            changed = {name for name in now if was.get(name) != now[name]}
    for cell, seeds in missing.items():
        if finished.damaged:
            rest = "new, or in a damaged file"
        else:
            rest = (
                "new seeds"
                if cell in finished.seeds
                else "new cell"
                if finished.seeds or other_code
                else "new scheme"
            )
        for reason, covered in (
            ("stopped under a shorter trial_timeout", finished.stopped.get(cell, 0)),
            ("the generator or the attack changed", other_data.get(request_of(cell), 0)),
            (f"{', '.join(sorted(changed)) or 'its code'} changed", other_code.get(request_of(cell), 0)),
            (rest, seeds),
        ):
            if seeds & covered:
                reasons[reason] += (seeds & covered).bit_count()
                seeds &= ~covered
    return reasons
