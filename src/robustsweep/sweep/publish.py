"""The `judge`, `plot` and `report` jobs. Each imports by name, so that it depends only on its own code."""

from importlib import import_module
from pathlib import Path
from typing import Any

from robustsweep.sweep.fingerprint import digest, source_digest
from robustsweep.sweep.frozen import changed_during_run
from robustsweep.sweep.receipts import publishing
from robustsweep.sweep.store import Store

_TEMPLATES = Path(__file__).parents[1] / "report/templates"


def template_digest() -> str:
    return digest([source_digest(path.read_bytes(), path) for path in sorted(_TEMPLATES.glob("[!.]*"))])


def judge(store: Store, order: dict[str, Any]) -> None:
    with publishing(store, order) as out:
        import_module("robustsweep.theory.judge").judge_study(
            store.results / order["folder"] / "cube.nc", out
        )


def plot(store: Store, order: dict[str, Any]) -> None:
    with publishing(store, order) as out:
        import_module("robustsweep.report.study").plot_study(store.results / order["folder"], out)


def report(store: Store, order: dict[str, Any]) -> None:
    with publishing(store, order) as out:
        page = import_module("robustsweep.report.page")
        before = template_digest()
        page.write_report(store.results, order["studies"], dict(order["figures"]), out)
        if {before, template_digest()} != {order["assets"]}:
            raise changed_during_run("the report's template")
