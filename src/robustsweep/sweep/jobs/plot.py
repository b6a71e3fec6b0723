"""The `plot` job: a study's figures and tables, from its cube and its verdicts."""

import sys
from functools import partial
from pathlib import Path

from robustsweep.core.model import load_model
from robustsweep.report.study import plot_study
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.stage import publish
from robustsweep.sweep.processes.side_by_side import side_by_side
from robustsweep.sweep.store.job_specs import PlotSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import RunSettings


def run(settings: RunSettings, spec: PlotSpec) -> None:
    cores = settings.cores if spec.code.is_builtin else 1  # A user's figure is drawn in one watched process.
    publish(settings, spec, partial(_plot, settings.store, spec, cores))
    # The figures' names depend on the study, so this flag stands for them in Snakemake.
    (settings.store.receipts / f"{spec.job}.done").touch()


def _plot(store: Store, spec: PlotSpec, cores: int, out: Path) -> None:
    figures = {name: load_model(spec.model).presentation.figures[name].load() for name in spec.figures}
    plot_study(
        store.results / spec.folder, out, figures, spec.styles, run_saves=partial(side_by_side, cores=cores)
    )


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
