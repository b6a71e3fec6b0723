"""The `judge` job: a study's summaries and verdicts, from its cube."""

import shutil
import sys
from functools import partial
from pathlib import Path

from robustsweep.core.model import load_model
from robustsweep.sweep.jobs import entry
from robustsweep.sweep.jobs.stage import publish
from robustsweep.sweep.store.job_specs import JudgeSpec
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import RunSettings
from robustsweep.theory.claim_index import CLAIM_TABLES, INDEX
from robustsweep.theory.files import judge_study


def run(settings: RunSettings, spec: JudgeSpec) -> None:
    publish(settings, spec, partial(_judge, settings.store, spec))


def _judge(store: Store, spec: JudgeSpec, out: Path) -> None:
    model = load_model(spec.model) if spec.model else None
    judge_study(store.results / spec.folder / "cube.nc", out, model, spec.config_files)
    # `robustsweep report` has no claim's code, so it could not make these again.
    store.judged(spec.folder).mkdir(parents=True, exist_ok=True)
    for name in (*CLAIM_TABLES, INDEX):
        shutil.copy(out / name, store.judged(spec.folder))


if __name__ == "__main__":
    entry.main(run, *sys.argv[1:])
