"""`robustsweep clean`: the files that a config no longer uses, among those that robustsweep wrote."""

import argparse
from contextlib import suppress
from pathlib import Path

from robustsweep.sweep.archive import read_header
from robustsweep.sweep.limits import spell_bytes
from robustsweep.sweep.receipts import read_receipt
from robustsweep.sweep.studies import Sweep, load_sweep


def run(arguments: argparse.Namespace) -> None:
    sweep = load_sweep(arguments.configfile)
    if not sweep.store.root.is_dir():
        print(f"Nothing to clean: {sweep.store.results} holds no results.")
        return
    with sweep.store.lock():
        unused = unused_files(sweep)
        size = spell_bytes(sum(path.stat().st_size for path in unused))
        for path in unused:
            print(path)
            if arguments.yes:
                _remove(path, sweep.store.results)
    if not unused:
        print("Nothing to clean.")
    elif arguments.yes:
        print(f"Deleted {len(unused):,} files, {size}.")
    else:
        print(f"{len(unused):,} files, {size}, are unused by this config. Add --yes to delete them.")


def unused_files(sweep: Sweep) -> list[Path]:
    store = sweep.store
    # How many seeds are wanted of each cell, by scheme, and under None by any scheme.
    wanted: dict[tuple[str | None, str], int] = {}
    for study in sweep.studies:
        for scheme in [None, *(scheme.key for scheme in study.schemes)]:
            for cell in sweep.cells[study.name]:
                wanted[scheme, cell.key] = max(wanted.get((scheme, cell.key), 0), study.config.seeds)

    def is_used(path: Path, scheme: str | None) -> bool:
        header = read_header(path, verify=scheme is not None)
        return header is not None and any(
            start < wanted.get((scheme, cell), 0) for cell, start, _ in header["pieces"]
        )

    tables = {cells[0].recipe["table"] for cells in sweep.cells.values()}
    unused = [
        *(path for path in store.data.glob("*.npz") if not is_used(path, None)),
        *(path for path in store.trials.glob("*/*.npz") if not is_used(path, path.parent.name)),
        *(path for path in store.tables.glob("*.npy") if path.stem not in tables),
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
    for path in store.receipts.glob("*/*.json"):
        if path.stem not in sweep.cells:
            receipt = read_receipt(path)
            unused += [store.results / name for name in (receipt["files"] if receipt else ())]
            unused += [path, path.with_suffix(".done"), store.logs / path.parent.name / f"{path.stem}.log"]
    return sorted({path for path in unused if path.is_file()})


def _remove(path: Path, results: Path) -> None:
    path.unlink()
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in path.relative_to(results).parents[:-1]:
            (results / folder).rmdir()
