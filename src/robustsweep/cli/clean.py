"""`robustsweep clean`: deletes the files that no config uses, or trials that should run again."""

import argparse
from contextlib import suppress
from pathlib import Path

from robustsweep.core.errors import resolve_name
from robustsweep.report.labels import counted
from robustsweep.sweep.plan.backlog import Backlog, SchemeBacklog
from robustsweep.sweep.plan.extension import with_all_additions
from robustsweep.sweep.plan.unused import UnusedFiles
from robustsweep.sweep.store.foreign_files import require_own_store
from robustsweep.sweep.store.index import ByCell
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.seeds import NO_SEEDS
from robustsweep.sweep.store.trial_files import TrialFile, seeds_by_cell
from robustsweep.sweep.study.keys import Scheme, fit_of
from robustsweep.sweep.study.limits import format_bytes
from robustsweep.sweep.study.sweep import load_sweep


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    if not sweep.store.root.is_dir():
        print(f"Nothing to clean: {sweep.store.results} holds no results.")
        return
    require_own_store(sweep.store)
    with lock_results(sweep.store, enabled=sweep.config.lock):
        sweep = with_all_additions(sweep)
        if arguments.failed or arguments.scheme:
            backlog = Backlog(sweep).with_earlier_trials_converted()
            _clean_trials(backlog, arguments.scheme, only_failed=arguments.failed, delete=arguments.yes)
        else:
            _clean_unused(Backlog(sweep), delete=arguments.yes)


def _clean_trials(backlog: Backlog, names: list[str], *, only_failed: bool, delete: bool) -> None:
    store, total = backlog.sweep.store, 0
    kind = "failed trials" if only_failed else "trials"
    for own in _chosen_schemes(backlog, names):
        scheme = own.scheme
        # A failure decides a search, so its winner goes too, and with it all the trials that scored it.
        repeated = [
            each
            for each in backlog.searches.searches.values()
            if each.scheme.search_key == scheme.search_key and each.cell.key in own.wanted
            if not only_failed or (each.header and each.header.failed)
        ]
        searched = {each.cell.key: own.wanted[each.cell.key] for each in repeated}
        # Other folders of the same fit hold its kept estimates, which would only be scored again.
        files = list(
            filter(None, map(TrialFile.checked, sorted(store.trials.glob(f"{fit_of(scheme.key)}-*/*.npz"))))
        )
        asked_for = {file: _stored(file, own.wanted, only_failed=only_failed) for file in files}
        removed = {file: asked_for[file] | _stored(file, searched, only_failed=False) for file in files}
        count, asked_count = _count(list(removed.values())), _count(list(asked_for.values()))
        if count:
            more = (
                f", and {count - asked_count:,} more whose search met failures" if count > asked_count else ""
            )
            print(f"{scheme.variant.label}: {asked_count:,} {kind}{more}")
            total += count
        if delete:
            for path in (path for each in repeated for path in each.path.parent.glob("*")):
                path.unlink()
            for file in (file for file in files if removed[file]):
                mark_page_out_of_date(store)
                file.remove(removed[file])
    if not total:
        print("Nothing to clean.")
    elif delete:
        print(f"Deleted {counted(total, 'trial')}. The next run computes them again.")
    else:
        print(f"Add --yes to delete these {total:,} trials, so that the next run computes them again.")


def _stored(file: TrialFile, wanted: ByCell, *, only_failed: bool) -> ByCell:
    """Find those of a file's trials that are among the `wanted`."""
    pieces = (
        [(cell, seed, seed + 1) for cell, seed in file.failed_trials()] if only_failed else file.header.pieces
    )
    stored = seeds_by_cell(pieces)
    return {cell: found for cell in stored if (found := stored[cell] & wanted.get(cell, NO_SEEDS))}


def _count(found: list[ByCell]) -> int:
    """Count once a trial that several files hold."""
    pieces = [(cell, *run) for each in found for cell, seeds in each.items() for run in seeds.runs]
    return sum(map(len, seeds_by_cell(pieces).values()))


def _chosen_schemes(backlog: Backlog, names: list[str]) -> list[SchemeBacklog]:
    """Return the named schemes. A name without options takes every variant, and no name takes them all."""

    def names_of(scheme: Scheme) -> list[str]:
        return [scheme.variant.label, scheme.variant.base_name, scheme.variant.name]

    schemes = [scheme for study in backlog.sweep.parts for scheme in study.schemes]
    known = dict.fromkeys(name for scheme in schemes for name in names_of(scheme))
    chosen = {resolve_name("scheme", name, known) for name in names}
    keys = dict.fromkeys(each.key for each in schemes if not names or chosen.intersection(names_of(each)))
    return [backlog.schemes[key] for key in keys]


def _clean_unused(backlog: Backlog, *, delete: bool) -> None:
    files, results = UnusedFiles(backlog), backlog.sweep.store.results
    unused = files.find()
    size = format_bytes(sum(path.stat().st_size for path in unused))
    for path in unused:
        print(path)
        if delete:
            _remove(path, results)
    for other in files.others:
        print(f"Kept for {other}: {', '.join(other.studies)}.")
        if other.studies and not other.exists:
            print(f"  No such config is here. To give those studies up, delete their folders from {results}.")
    if files.unclaimed:
        print(
            f"Kept, since another config may have made them: {', '.join(files.unclaimed)}, and all trials of "
            f"earlier releases. To give them up, delete those folders from {results}."
        )
    if not unused:
        print("Nothing to clean.")
    elif delete:
        print(f"Deleted {len(unused):,} files, {size}.")
    else:
        print(f"{len(unused):,} files, {size}, are unused. Add --yes to delete them.")


def _remove(path: Path, results: Path) -> None:
    path.unlink()
    with suppress(OSError):  # It stops at the first folder that is not empty.
        for folder in path.relative_to(results).parents[:-1]:
            (results / folder).rmdir()
