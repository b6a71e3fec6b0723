"""All that the Snakemake rules know: which jobs there are, what each needs, and how it is started.

Everything happens while the Snakefile is parsed, since a user may replace Snakemake's hooks or turn them off.
"""

import math
import os
import shlex
import sys
import tempfile
import uuid
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.store.lock import lock_results
from robustsweep.sweep.store.paths import Store, read_json, replacing
from robustsweep.sweep.store.saved_plan import outline, save_plan

if TYPE_CHECKING:
    from robustsweep.sweep.study.sweep import Sweep

_RERUN_HINT = (
    "robustsweep: forcing a rule does not repeat finished trials. To repeat them, first run "
    "`robustsweep clean --scheme NAME --yes`, or `robustsweep clean --failed --yes` for those that failed."
)
# Environment variables that `robustsweep run` sets. The results folder is written to the first's file.
ANNOUNCE_TO, STOP_EARLY = "ROBUSTSWEEP_ANNOUNCE_TO", "ROBUSTSWEEP_STOP_EARLY"
_CLOCK_STEP = 2  # seconds, on the coarsest file systems

# A workflow that uses the sweep as a module parses it once for each `use rule`, and may use several sweeps.
_runs: "weakref.WeakSet[Run]" = weakref.WeakSet()


def shipped(name: str) -> Path:
    """A file or folder of the workflow: inside the package in a wheel, at the root in a checkout."""
    package = Path(__file__).parents[1]
    return (package / "shipped" if (package / "shipped").is_dir() else package.parents[1]) / name


class Run:
    """Plans the sweep. Unless this is a dry run, it also takes the lock and saves the plan."""

    store: Store

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self._has_hinted = False
        # Tells a cluster job where the saved plan is.
        self.variable = f"ROBUSTSWEEP_RESULTS_{sum(run.workflow is workflow for run in _runs)}"
        if workflow.is_main_process:
            try:
                self._plan(self._load())
            except (UserError, OSError) as error:
                sys.exit(f"robustsweep: {error}")
            os.environ[self.variable] = str(self.store.results)
        else:
            self.store = Store(Path(os.environ[self.variable]))
            self.plan, self._marker = read_json(self.store.plan), self.store.run_marker
        _runs.add(self)
        self.results = self.store.results
        self.studies = self.plan["studies"]
        self.rules = shipped("workflow/rules")
        # The interpreter that parses the Snakefile has robustsweep, whatever PATH says.
        python, results = shlex.quote(sys.executable), shlex.quote(str(self.results))
        self.command = f"{python} -u -m robustsweep.sweep.jobs.main {results}"
        self.closing = f"{python} -m robustsweep.sweep.jobs.finish {results}"

    def _load(self) -> "Sweep":
        from robustsweep.sweep.study.sweep import (
            load_sweep,  # cluster jobs never plan, and need not import it
        )

        command_line = self.workflow.config_settings
        if "studies" in self.workflow.config and "studies" not in command_line.overwrite_config:
            return load_sweep(None, self.workflow.config)  # from `configfile:`, or a module's `config:`
        paths = [Path(os.path.relpath(path)) for path in command_line.configfiles or ()]
        return load_sweep(paths, command_line.config)

    def _plan(self, sweep: "Sweep") -> None:
        from robustsweep.sweep.plan.stages import plan_jobs

        self.store = sweep.store
        twin = next(
            (run for run in _runs if run.store.results.resolve() == self.store.results.resolve()), None
        )
        self._config = sweep.config
        if twin and twin.workflow is self.workflow:
            if twin._config != self._config:
                raise UserError(f"two modules use {self.store.results}. Give each its own `results` folder.")
            self.plan, self._marker = twin.plan, twin._marker
        elif self.workflow.output_settings.dryrun:
            self.plan = outline(sweep, plan_jobs(sweep, self._sizing()))
            self._folder = tempfile.TemporaryDirectory()
            self._marker = Path(self._folder.name) / "run"
            self._marker.write_text(uuid.uuid4().hex)
        else:
            # An earlier workflow of this process, through Snakemake's API, may not have been collected yet.
            self._lock: Any = getattr(twin, "_lock", None) or lock_results(
                self.store, enabled=sweep.config.lock
            )
            jobs = plan_jobs(sweep, self._sizing(), measure=True, stop_early=bool(os.environ.get(STOP_EARLY)))
            save_plan(sweep, jobs)
            self.plan, self._marker = outline(sweep, jobs), self.store.run_marker
            self._mark_start()
            if listener := os.environ.pop(ANNOUNCE_TO, None):
                with replacing(Path(listener)) as partial:
                    partial.write_bytes(os.fsencode(self.store.results.absolute()))

    def _sizing(self) -> JobSizing:
        """Snakemake calls a cluster's `--jobs` nodes. Neither number need be given."""
        limits = self.workflow.resource_settings
        workers = limits.nodes or limits.cores
        return JobSizing(workers) if workers else JobSizing()

    def _mark_start(self) -> None:
        """Snakemake redoes a job if an input is newer than its output, and differs from the last time."""
        self._marker.write_text(uuid.uuid4().hex)
        earlier = self._marker.stat().st_mtime - _CLOCK_STEP
        for job, output in self._stage_outputs().items():
            if self.plan["jobs"][job]["due"] and output.exists() and output.stat().st_mtime > earlier:
                os.utime(output, (earlier, earlier))

    def _stage_outputs(self) -> dict[str, Path]:
        """One for each stage is enough, since Snakemake looks at the oldest."""
        results = self.store.results
        outputs = {"report": results / "report.html"}
        for study in self.plan["studies"]:
            outputs[f"aggregate/{study}"] = results / study / "cube.nc"
            outputs[f"judge/{study}"] = results / study / "verdicts.csv"
            outputs[f"plot/{study}"] = self.store.receipts / f"plot/{study}.done"
        return outputs

    @property
    def cubes_are_settled(self) -> bool:
        """Whether `snakemake cubes` has nothing to do, and nothing to fail for."""
        from robustsweep.sweep.jobs.finish import hopeless_schemes

        due = any(self.plan["jobs"][f"aggregate/{study}"]["due"] for study in self.studies)
        return not due and not any(hopeless_schemes(self.store, study) for study in self.studies)

    def _hint_if_forced(self) -> None:
        """Snakemake says what is forced only after parsing."""
        forced = getattr(self.workflow, "dag_settings", None)
        if forced and self.workflow.is_main_process and not self._has_hinted:
            self._has_hinted = True
            if forced.forceall or any(
                str(rule).endswith(("estimate", "generate")) for rule in forced.forcerun
            ):
                print(_RERUN_HINT, file=sys.stderr)

    # Each method below takes a job's name as a pattern over the rule's wildcards.

    def _job(self, pattern: str, wildcards: Any) -> dict[str, Any]:
        return self.plan["jobs"][pattern.format(**wildcards)]

    def inputs(self, pattern: str) -> Callable[[Any], list[str]]:
        """The files that a job waits for."""
        return lambda wildcards: self._job(pattern, wildcards)["inputs"]

    def stage_inputs(self, pattern: str) -> Callable[[Any], list[str]]:
        """The same for a job whose outputs have fixed names, and so may exist although it is due."""

        def find(wildcards: Any) -> list[str]:
            self._hint_if_forced()
            job = self._job(pattern, wildcards)
            return job["inputs"] + [str(self._marker)] * job["due"]

        return find

    def figures_to_report(self, flag: Callable[..., str]) -> Callable[[Any], list[str]]:
        """For `snakemake --report`, the figures. Their names are known only once they are drawn."""

        def find(_: Any) -> list[str]:
            if self.workflow.executor_plugin is not None:  # jobs are to run, and may replace those files
                return []
            if self.plan["jobs"]["report"]["due"]:
                print(
                    "robustsweep: a report leaves out the figures, which are out of date. Run the sweep.",
                    file=sys.stderr,
                )
                return []
            folders = {
                "For the paper": self.results,
                **{f"Study {name}": self.results / name for name in self.studies},
            }
            return [
                flag(str(path), category=category, labels={"figure": path.stem})
                for category, folder in folders.items()
                for path in sorted(folder.glob("figures/*.png"))
            ]

        return find

    def shell(self, pattern: str) -> Callable[[Any], str]:
        return lambda wildcards: f"{self.command} {shlex.quote(pattern.format(**wildcards))}"

    def summary(self, pattern: str) -> Callable[[Any], str]:
        return lambda wildcards: self._job(pattern, wildcards)["summary"]

    def mem_mb(self, pattern: str) -> Callable[[Any, int], int]:
        """Twice as much on each retry."""

        def find(wildcards: Any, attempt: int) -> int:
            return math.ceil(self._job(pattern, wildcards)["memory"] / 1e6) * 2 ** (attempt - 1)

        return find

    def minutes(self, pattern: str) -> Callable[[Any, int], int]:
        """Room for a guess that is four times too low, and for one trial that hangs."""

        def find(wildcards: Any, attempt: int) -> int:
            seconds = 300 + 4 * self._job(pattern, wildcards)["seconds"] + self.plan["trial_timeout"]
            return math.ceil(seconds / 60) * attempt**2

        return find
