"""The files whose edits can make something due, found without running any of the user's code."""

import itertools
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from robustsweep.core.errors import UserError
from robustsweep.sweep.fingerprint.codebase import Codebase
from robustsweep.sweep.fingerprint.dependencies import ON_DISK
from robustsweep.sweep.fingerprint.own_files import OwnFiles
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.receipts import read_receipt
from robustsweep.sweep.store.saved_plan import read_outline
from robustsweep.sweep.study.config import DEFAULT_CONFIG, named_results

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_]\w*")
_MOST_OTHER_FILES = 2000


class WatchedFiles:
    """
    Attributes:
        edited_by_hand: The config, the code, and the inputs that no job writes.
        all: Those, and whatever else the results depend on.
        others: After a failure that is not all known, so these are the study folder's other files, and the
            folders in which a missing module could appear.
    """

    def __init__(self, configs: list[Path], *, has_failed: bool) -> None:
        configs = configs or [DEFAULT_CONFIG]
        self.edited_by_hand = {*configs, *_code_files(configs)}
        self.all = set(self.edited_by_hand)
        store = Store(Path("results"))
        with suppress(UserError, OSError):
            store = Store(named_results(configs))
            self._add_dependencies(store)
        self.others = {
            *itertools.islice(_study_files(store), _MOST_OTHER_FILES if has_failed else 0)
        } - self.all

    def _add_dependencies(self, store: Store) -> None:
        outline = read_outline(store)
        if outline is None:
            return
        receipts = [
            found
            for job in outline.jobs.values()
            if job.receipt and (found := read_receipt(store, job.receipt))
        ]
        outputs = {(store.results / name).absolute() for receipt in receipts for name in receipt.files}
        own = OwnFiles(store.own_files)
        for recorded in (receipt.dependencies for receipt in receipts):
            for each in (*recorded.inputs, *recorded.context):
                if each.kind in ON_DISK and Path(each.name).absolute() not in outputs:
                    self.all.add(Path(each.name))
                    if (
                        each in recorded.inputs
                        and each.kind == "file"
                        and not own.is_written_in(outline.run, each.name)
                    ):
                        self.edited_by_hand.add(Path(each.name))


def _code_files(configs: list[Path]) -> list[Path]:
    """Search the config as text, since it may be faulty. A module with a syntax error is among the files."""
    codebase = Codebase()
    for config in filter(Path.is_file, configs):
        for root in set(_IMPORT_PATH.findall(config.read_text(errors="replace"))):
            with suppress(UserError):
                codebase.code([root])
    return [source.path for source in codebase.sources.read.values()]


def _study_files(store: Store) -> Iterator[Path]:
    yield from map(Path, filter(None, sys.path))
    for folder, folders, files in os.walk("."):
        skipped = (store.results.resolve(), Path(folder, "__pycache__").resolve())
        folders[:] = [
            name for name in folders if name[0] != "." and Path(folder, name).resolve() not in skipped
        ]
        yield Path(folder)
        yield from (Path(folder, name) for name in files if name[0] != ".")
