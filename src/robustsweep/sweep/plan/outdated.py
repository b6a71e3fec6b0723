"""Tells whether the stored results still match the study folder, without running any of the user's code."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.dependencies import UNSEEN, in_words
from robustsweep.sweep.fingerprint.snapshot import Snapshot
from robustsweep.sweep.store.config_records import ConfigRecord, read_records
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.receipts import read_receipt
from robustsweep.sweep.store.saved_plan import Outline, read_outline
from robustsweep.sweep.study.config import DEFAULT_CONFIG, contents_digest, named_results, read_configs


class Standing(NamedTuple):
    was_compared: bool  # False for a folder that was handed over without its study
    causes: list[str]  # why the results are, or may be, out of date


def standing(store: Store) -> Standing:
    outline = read_outline(store)
    if outline is None:
        return Standing(False, [])
    causes = ["the last run did not finish"] if _is_unfinished(store, outline) else []
    record = read_records(store).get(outline.config)
    folder = _study_folder(store, record) if record else None
    if record is None or folder is None:
        return Standing(False, causes)
    return Standing(True, causes + _edits(record, folder) + _changed_dependencies(store, outline, folder))


@contextmanager
def marking_page_if_refused(configs: list[Path], *, enabled: bool = True) -> Iterator[None]:
    """Mark the page as out of date if the run is refused, since an edit may have come first."""
    try:
        yield
    except UserError:
        with suppress(UserError, OSError):
            store = Store(named_results(configs or [DEFAULT_CONFIG]))
            if enabled and store.plan.is_file() and store.holds(store.page):
                was_compared, causes = standing(store)
                if causes or not was_compared:
                    mark_page_out_of_date(store)
        raise


def _is_unfinished(store: Store, outline: Outline) -> bool:
    """Say whether the last run planned a cube that it did not make."""
    cubes = [job for name, job in outline.jobs.items() if name.startswith("aggregate/") and job.due]
    receipts = (read_receipt(store, job.receipt or "") for job in cubes)
    return not outline.is_last or any(not each or each.dependencies.run != outline.run for each in receipts)


def _study_folder(store: Store, record: ConfigRecord) -> Path | None:
    """Find the folder from which these results were made. The results themselves have no say in it."""
    results = store.results.resolve()
    for folder in (Path.cwd(), *store.results.absolute().parents):
        if (folder / Path(record.results).expanduser()).resolve() != results:
            continue
        if record.files:
            is_there = all((folder / file).is_file() for file in record.files)
        else:
            is_there = folder == Path.cwd() or any(map(Codebase(folder).sources.is_users, record.code))
        if is_there:
            return folder
    return None


def _edits(record: ConfigRecord, folder: Path) -> list[str]:
    causes = []
    try:
        if (
            record.files
            and contents_digest(read_configs([folder / file for file in record.files])) != record.contents
        ):
            causes.append(f"{record} changed")
    except UserError:
        causes.append(f"{record} changed")
    try:
        code = dict(Codebase(folder).code(record.roots).reached)
    except UserError:
        return [*causes, "the code changed"]
    changed = sorted(
        name for name in code.keys() | record.code.keys() if code.get(name) != record.code.get(name)
    )
    return causes + ([f"{', '.join(changed)} changed"] if changed else [])


def _changed_dependencies(store: Store, outline: Outline, folder: Path) -> list[str]:
    snapshot = Snapshot(store.own_files, folder=folder)
    receipts = filter(
        None, (read_receipt(store, job.receipt) for job in outline.jobs.values() if job.receipt)
    )
    changes = [snapshot.changes(receipt.dependencies) for receipt in receipts]
    inputs = {each for found in changes for each in found.inputs}
    context = {each for found in changes for each in found.context} - {UNSEEN}
    return [
        *([f"{in_words(inputs)} changed"] if inputs else []),
        *([f"{in_words(context)} changed, and no replay has confirmed the trials since"] if context else []),
    ]
