"""The `judge`, `plot` and `report` jobs. Each imports only the libraries that it needs."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from robustsweep.core.model import load_model
from robustsweep.report.contents import Contents
from robustsweep.sweep.fingerprint.reads import new_read_log
from robustsweep.sweep.fingerprint.watcher import Watcher
from robustsweep.sweep.store.job_specs import JudgeSpec, PlotSpec, ReportSpec, StageSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.receipts import publishing


@contextmanager
def _publishing_users_code(store: Store, order: StageSpec) -> Iterator[Path]:
    """A claim or a figure may read a file of the study folder, as a trial may."""
    facts: dict[str, Any] = {}
    with publishing(store, order, facts) as out, new_read_log() as log:
        Watcher(log.path, store.results, order.code.named_files)
        yield out
        facts["reads"] = log.inputs()


def judge(store: Store, order: JudgeSpec) -> None:
    from robustsweep.theory.claim_index import CLAIM_TABLES, INDEX
    from robustsweep.theory.judge import judge_study

    with _publishing_users_code(store, order) as out:
        cube = store.results / order.folder / "cube.nc"
        judge_study(cube, out, load_model(order.model), order.config_files)
        # `robustsweep report` has no claim's code, so it could not make these again.
        store.judged(order.folder).mkdir(parents=True, exist_ok=True)
        for name in (*CLAIM_TABLES, INDEX):
            shutil.copy(out / name, store.judged(order.folder))


def plot(store: Store, order: PlotSpec) -> None:
    from robustsweep.report.study import plot_study

    with _publishing_users_code(store, order) as out:
        figures = {name: load_model(order.model).presentation.figures[name].load() for name in order.figures}
        plot_study(store.results / order.folder, out, figures, order.styles)


def report(store: Store, order: ReportSpec) -> None:
    from robustsweep.report.page.html import write_report

    with publishing(store, order) as out:
        write_report(store.results, Contents(**json.loads(order.contents)), out)
