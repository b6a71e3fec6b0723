"""Why a scheme's trials are due, from what the store holds of the same requests."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from robustsweep.sweep.plan.trials import TrialPlan
from robustsweep.sweep.store.archive import FORMAT_VERSION, read_header
from robustsweep.sweep.store.index import finished_trials
from robustsweep.sweep.store.seeds import NO_SEEDS, Seeds
from robustsweep.sweep.study.keys import Scheme, fit_of, readable_name, request_of
from robustsweep.sweep.study.study import Study

_EARLIER_RELEASE = (
    "an earlier release of robustsweep stored its trials under other fingerprints, so they run once more; "
    "the old files stay until `robustsweep clean --yes`"
)


def reasons_due(plan: TrialPlan, study: Study, scheme: Scheme) -> Counter[str]:
    """How many trials are due for each reason."""
    missing = plan.missing_in(study, scheme)
    reasons: Counter[str] = Counter()
    if not missing:
        return reasons
    finished, fitted = plan.finished[scheme.key], plan.fitted[scheme.key]
    earlier = list(_earlier_runs(plan, scheme))
    if finished.damaged:
        unseen = "new, or in a damaged file"
    elif any(seeds for _, seeds in earlier):
        unseen = "new cell" if study.table is None else "new cell, or the table changed"
    else:
        unseen = _EARLIER_RELEASE if _ran_in_earlier_release(plan, scheme) else "new scheme"
    for cell, seeds in missing.items():
        for reason, covered in (
            ("stopped under a shorter trial_timeout", finished.stopped.get(cell, NO_SEEDS)),
            (
                "only the metrics changed, so the kept estimates are scored again",
                fitted.seeds.get(cell, NO_SEEDS),
            ),
            *(
                (f"{files} changed", by_cell.get(cell, NO_SEEDS))
                for files, by_cell in finished.outdated.items()
            ),
            *((reason, by_request.get(request_of(cell), NO_SEEDS)) for reason, by_request in earlier),
            ("new seeds" if cell in finished.seeds and not finished.damaged else unseen, seeds),
        ):
            if count := len(seeds & covered):
                reasons[reason] += count
                seeds -= covered
    return reasons


def _earlier_runs(plan: TrialPlan, scheme: Scheme) -> Iterator[tuple[str, dict[str, Seeds]]]:
    """For each version of the scheme's code, its own and then the latest first: what differs, what ran."""
    folders = plan.sweep.store.trials.glob(f"{request_of(scheme.key)}-*")
    now = scheme.fingerprints
    for folder in sorted(folders, key=lambda path: (path.name != scheme.key, -path.stat().st_mtime)):
        by_request: dict[str, Seeds] = defaultdict(Seeds)
        for cell, seeds in finished_trials([folder], 0).seeds.items():
            by_request[request_of(cell)] |= seeds
        was = _first_header(folder).get("fingerprints", now)
        if folder.name == scheme.key:
            yield "the generator or the attack changed", by_request
        elif fit_of(folder.name) == fit_of(scheme.key):
            yield (
                "the metrics changed" + ", and keep_estimates is off" * (not scheme.recipe.keep_estimates),
                by_request,
            )
        else:
            changed = sorted(name for name in now.keys() | was.keys() if was.get(name) != now.get(name))
            yield f"{', '.join(changed) or 'its code'} changed", by_request


def _ran_in_earlier_release(plan: TrialPlan, scheme: Scheme) -> bool:
    headers = map(_first_header, plan.sweep.store.trials.glob(f"{readable_name(scheme.variant)}.*"))
    return any(header and header["format_version"] < FORMAT_VERSION for header in headers)


def _first_header(folder: Path) -> dict[str, Any]:
    return next(filter(None, map(read_header, folder.glob("*.npz"))), {})
