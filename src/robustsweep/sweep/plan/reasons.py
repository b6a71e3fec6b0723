"""Why a scheme's trials are due, from what the store holds of the same requests."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from robustsweep.sweep.plan.backlog import SchemeBacklog
from robustsweep.sweep.store.archive import FORMAT_VERSION, read_any_header
from robustsweep.sweep.store.index import ByCell
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.seeds import NO_SEEDS, Seeds
from robustsweep.sweep.study.keys import Scheme, fit_of, request_of
from robustsweep.sweep.study.study import Study


def reasons_due(store: Store, study: Study, own: SchemeBacklog) -> Counter[str]:
    """Count a study's trials of this scheme that are due, for each reason."""
    reasons: Counter[str] = Counter()
    missing = _within(study, own.missing)
    if not missing:
        return reasons
    index, earlier = own.index, list(_other_versions(store, own.scheme))
    if index.damaged:
        unseen = "new, or in a damaged file"
    elif any(seeds for _, seeds in earlier):
        unseen = "new cell" if study.table is None else "new cell, or the table changed"
    else:
        unseen = "new scheme"
    for cell, seeds in missing.items():
        for reason, covered in (
            (
                "only the metrics changed, so the kept estimates are scored again",
                own.kept.seeds.get(cell, NO_SEEDS),
            ),
            *((reason, by_cell.get(cell, NO_SEEDS)) for reason, by_cell in index.outdated.items()),
            *((reason, by_request.get(request_of(cell), NO_SEEDS)) for reason, by_request in earlier),
            ("new seeds" if cell in index.seeds and not index.damaged else unseen, seeds),
        ):
            if count := len(seeds & covered):
                reasons[reason] += count
                seeds -= covered
    return reasons


def reason_pending(study: Study, own: SchemeBacklog) -> str | None:
    """Say why a replay must confirm some of a study's stored trials of this scheme."""
    count = sum(map(len, _within(study, own.pending).values()))
    if not count:
        return None
    cause = own.to_replay[0].cause if own.to_replay else "robustsweep changed"
    return f"{cause}, so a replay must confirm {count:,}"


def _within(study: Study, seeds: ByCell) -> ByCell:
    wanted = study.seed_set
    return {cell.key: found for cell in study.cells if (found := wanted & seeds.get(cell.key, NO_SEEDS))}


def _other_versions(store: Store, scheme: Scheme) -> Iterator[tuple[str, ByCell]]:
    """Yield what differs and what ran, for the present code and then each earlier one, latest first."""
    folders = store.trials.glob(f"{request_of(scheme.key)}-*")
    now = scheme.fingerprints
    for folder in sorted(folders, key=lambda path: (path.name != scheme.key, -path.stat().st_mtime)):
        headers = list(filter(None, map(read_any_header, folder.glob("*.npz"))))
        by_request: ByCell = defaultdict(Seeds)
        for cell, start, stop in (piece for header in headers for piece in header["pieces"]):
            by_request[request_of(cell)] |= Seeds([(start, stop)])
        if not headers:
            continue
        was = headers[0].get("fingerprints", now)
        names = now.keys() | (was.keys() if headers[0]["format_version"] == FORMAT_VERSION else set())
        changed = sorted(name for name in names if was.get(name) != now.get(name))
        if folder.name == scheme.key:
            yield "the generator or the attack changed", by_request
        elif fit_of(folder.name) == fit_of(scheme.key):
            kept = "its fits could not be kept" if scheme.recipe.keep_estimates else "keep_estimates is off"
            yield f"the metrics changed, and {kept}", by_request
        elif changed or not scheme.is_revised:
            yield f"{', '.join(changed) or 'its code or its inputs'} changed", by_request
        else:
            yield "robustsweep has revised the method", by_request
