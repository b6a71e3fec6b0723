"""The `plot` job: a study's figures and tables, from its cube and its verdicts."""

import sys
from functools import partial
from pathlib import Path

from robustsweep.core.model import load_model
from robustsweep.report.study import plot_study
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.stage import publish
from robustsweep.sweep.store.job_specs import PlotSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import RunSettings


def run(settings: RunSettings, spec: PlotSpec) -> None:
    publish(settings, spec, partial(_plot, settings.store, spec))
    # The figures' names depend on the study, so this flag stands for them in Snakemake.
    (settings.store.receipts / f"{spec.job}.done").touch()


def _plot(store: Store, spec: PlotSpec, out: Path) -> None:
    figures = {name: load_model(spec.model).presentation.figures[name].load() for name in spec.figures}
    plot_study(store.results / spec.folder, out, figures, spec.styles)


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
