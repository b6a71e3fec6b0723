"""`robustsweep clean`: deletes the files that a config no longer uses, or trials that should run again."""

import argparse
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from robustsweep.core.errors import resolve_name
from robustsweep.sweep.plan.searches import SearchPlan
from robustsweep.sweep.plan.trials import TrialPlan
from robustsweep.sweep.store.archive import read_header
from robustsweep.sweep.store.index import changed_inputs
from robustsweep.sweep.store.job_specs import EstimateSpec
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.page_notice import mark_page_out_of_date
from robustsweep.sweep.store.receipts import read_receipt
from robustsweep.sweep.store.removal import remove_trials, stored_trials
from robustsweep.sweep.store.seeds import Seeds
from robustsweep.sweep.study.keys import Scheme, fit_of
from robustsweep.sweep.study.limits import spell_bytes
from robustsweep.sweep.study.sweep import Sweep, load_sweep


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    if not sweep.store.root.is_dir():
        print(f"Nothing to clean: {sweep.store.results} holds no results.")
        return
    with lock_results(sweep.store, enabled=sweep.config.lock):
        if arguments.failed or arguments.scheme:
            _clean_trials(sweep, arguments.scheme, only_failed=arguments.failed, delete=arguments.yes)
        else:
            _clean_unused(sweep, delete=arguments.yes)


def _clean_trials(sweep: Sweep, names: list[str], *, only_failed: bool, delete: bool) -> None:
    total, searches = 0, SearchPlan(sweep).searches.values()
    for scheme, wanted in _chosen_schemes(sweep, names):
        # A failure decides a search, so its winner goes too, and with it all the trials that scored it.
        repeated = [
            each
            for each in searches
            if each.scheme.search_key == scheme.search_key
            and each.cell.key in wanted
            and (not only_failed or (each.header and each.header["failed"]))
        ]
        searched = {each.cell.key: wanted[each.cell.key] for each in repeated}
        # Other folders of the same fit hold its kept estimates, which would only be scored again.
        paths = sorted(sweep.store.trials.glob(f"{fit_of(scheme.key)}-*/*.npz"))
        found = {path: stored_trials(path, wanted, only_failed=only_failed) for path in paths}
        asked_for = len(set().union(*found.values()))
        for path in paths if searched else ():
            found[path] |= stored_trials(path, searched, only_failed=False)
        for path in (path for each in repeated for path in each.path.parent.glob("*") if delete):
            path.unlink()
        if count := len(set().union(*found.values())):
            more = f", and {count - asked_for:,} more whose search met failures" * (count > asked_for)
            print(f"{scheme.variant.label}: {asked_for:,} {'failed ' * only_failed}trials{more}")
            total += count
        for path, trials in found.items():
            if delete and trials:
                mark_page_out_of_date(sweep.store)
                remove_trials(path, trials)
    if not total:
        print("Nothing to clean.")
    elif delete:
        print(f"Deleted {total:,} trials. The next run computes them again.")
    else:
        print(f"Add --yes to delete these {total:,} trials, so that the next run computes them again.")


def _chosen_schemes(sweep: Sweep, names: list[str]) -> list[tuple[Scheme, dict[str, Seeds]]]:
    """Each with the seeds wanted of it, by cell. A name without options takes every variant."""

    def names_of(scheme: Scheme) -> list[str]:
        return [scheme.variant.label, scheme.variant.base_name, scheme.variant.name]

    known = dict.fromkeys(
        name for study in sweep.studies for each in study.schemes for name in names_of(each)
    )
    chosen = {resolve_name("scheme", name, known) for name in names}
    found: dict[str, tuple[Scheme, dict[str, Seeds]]] = {}
    for study in sweep.studies:
        for scheme in study.schemes:
            if not names or chosen.intersection(names_of(scheme)):
                _, wanted = found.setdefault(scheme.key, (scheme, defaultdict(Seeds)))
                for cell in study.cells:
                    wanted[cell.key] |= study.seed_set
    return list(found.values())


def _clean_unused(sweep: Sweep, *, delete: bool) -> None:
    unused = unused_files(sweep)
    size = spell_bytes(sum(path.stat().st_size for path in unused))
    for path in unused:
        print(path)
        if delete:
            _remove(path, sweep.store.results)
    if not unused:
        print("Nothing to clean.")
    elif delete:
        print(f"Deleted {len(unused):,} files, {size}.")
    else:
        print(f"{len(unused):,} files, {size}, are unused by this config. Add --yes to delete them.")


def unused_files(sweep: Sweep) -> list[Path]:
    store, files = sweep.store, sweep.codebase.files
    plan = TrialPlan(sweep)
    # The seeds that are wanted of each cell: by scheme, and under None by any scheme.
    wanted: dict[tuple[str | None, str], Seeds] = defaultdict(Seeds)
    for study in sweep.studies:
        for scheme in [None, *(scheme.key for scheme in study.schemes)]:
            for cell in study.cells:
                wanted[scheme, cell.key] |= study.seed_set
    orders = (job.order for job in plan.jobs.values() if isinstance(job.order, EstimateSpec))
    to_score = {Path(path) for order in orders for paths in order.fitted.values() for path in paths}

    def is_used(path: Path, scheme: str | None) -> bool:
        header = read_header(path, verify=scheme is not None)
        pieces = (
            header["pieces"] if header and not changed_inputs(header, files, plan.searches.winners) else ()
        )
        return path in to_score or any(
            wanted[scheme, cell] & Seeds([(start, stop)]) for cell, start, stop in pieces
        )

    tables = {study.cells[0].recipe.table for study in sweep.studies}
    unused = [
        *(path for path in store.data.glob("*.npz") if not is_used(path, None)),
        *(path for path in store.trials.glob("*/*.npz") if not is_used(path, path.parent.name)),
        *(path for path in store.tables.glob("*.npy") if path.stem not in tables),
        *(path for path in store.shapes.glob("*.json") if path.stem not in sweep.shapes),
        *store.root.rglob(".*.partial"),
        *store.scratch.rglob("*"),
    ]
    unused += [
        store.logs
        / ("generate" if path.parent == store.data else f"estimate/{path.parent.name}")
        / f"{path.stem}.log"
        for path in unused
        if path.suffix == ".npz"
    ]
    searches = plan.searches.searches
    for path in store.searches.glob("*/*"):
        search = searches.get(path.parent.name)
        # A search that is due goes on from its checkpoint.
        if not (search and (path == search.path or (search.winner is None and path.suffix != ".npz"))):
            unused += [path, store.logs / "search" / path.parent.name / f"{path.stem}.log"]
    for path in store.receipts.glob("*/*.json"):
        if path.stem not in {study.name for study in sweep.studies}:
            receipt = read_receipt(path)
            unused += [store.results / name for name in (receipt["files"] if receipt else ())]
            unused += store.judged(path.stem).glob("*")
            unused += [path, path.with_suffix(".done"), store.logs / path.parent.name / f"{path.stem}.log"]
    return sorted({path for path in unused if path.is_file()})


def _remove(path: Path, results: Path) -> None:
    path.unlink()
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in path.relative_to(results).parents[:-1]:
            (results / folder).rmdir()
