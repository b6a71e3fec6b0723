"""All that the Snakemake rules know: which jobs there are, what each needs, and how it is started.

Everything happens while the Snakefile is parsed, since a user may replace Snakemake's hooks or turn them off.
"""

import atexit
import math
import os
import shlex
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robustsweep.core.errors import UserError
from robustsweep.sweep.processes.settings import JOB_VARIABLES
from robustsweep.sweep.schedulers.shipped import ANNOUNCE_TO, STOP_EARLY, shipped
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.saved_plan import JobOutline, saved_outline
from robustsweep.sweep.store.writing import replacing, write_json

if TYPE_CHECKING:
    from robustsweep.sweep.study.sweep import Sweep

_RERUN_HINT = (
    "robustsweep: forcing a rule does not repeat finished trials. To repeat them, first run "
    "`robustsweep clean --scheme NAME --yes`, or `robustsweep clean --failed --yes` for those that failed."
)
_CLOCK_STEP = 2  # seconds, on the coarsest file systems
_runs_in_this_process: dict[Path, Callable[[], None]] = {}  # by results folder, how to end each

Wildcards = Any


class Run:
    """Plans the sweep. Unless this is a dry run, it also takes the lock and saves the plan."""

    store: Store
    variable = "ROBUSTSWEEP_RESULTS"  # tells a cluster job where the saved plan is

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self._has_read_late_settings = False
        if workflow.is_main_process:
            with _as_one_message():
                self._plan()
            os.environ[self.variable] = str(self.store.results)
        else:
            self.store = Store(Path(os.environ[self.variable]))
            self.plan, self._marker = saved_outline(self.store), self.store.run_marker
        self.results, self.studies = self.store.results, self.plan.studies
        self.rules = shipped("workflow/rules")
        # The interpreter that parses the Snakefile has robustsweep, whatever PATH says.
        variables = " ".join(f"{name}={value}" for name, value in JOB_VARIABLES.items())
        self.python = f"{variables} {shlex.quote(sys.executable)} -u"
        self.closing = f"{self.python} -m robustsweep.sweep.jobs.finish {shlex.quote(str(self.results))}"

    def _load(self) -> "Sweep":
        # Cluster jobs never plan, and need not import these.
        from robustsweep.sweep.plan.outdated import marking_page_if_refused
        from robustsweep.sweep.study.sweep import load_sweep

        command_line = self.workflow.config_settings
        paths = list(map(Path, command_line.configfiles or ()))
        if (
            "studies" not in command_line.overwrite_config
        ):  # A `configfile:` line in the Snakefile may have them.
            paths = [path for path in map(Path, self.workflow.configfiles) if path not in paths] + paths
        with marking_page_if_refused(paths, enabled=not self.workflow.output_settings.dryrun):
            return load_sweep(paths, command_line.config)

    def _plan(self) -> None:
        from robustsweep.sweep.plan.blocks import JobSizing
        from robustsweep.sweep.plan.rounds import Rounds

        sweep, limits = self._load(), self.workflow.resource_settings
        self.store = sweep.store
        workers = limits.nodes or limits.cores  # Snakemake calls a cluster's `--jobs` nodes.
        sizing = JobSizing(workers) if workers else JobSizing()
        self._rounds = Rounds(sweep, sizing, stop_early=bool(os.environ.get(STOP_EARLY)))
        if self.workflow.output_settings.dryrun:
            self.plan, self._folder = self._rounds.preview(), tempfile.TemporaryDirectory()
            self._marker = Path(self._folder.name) / "run"
            self._marker.write_text(uuid.uuid4().hex)
            return
        # An earlier workflow of this process, through Snakemake's API, still holds the lock.
        _runs_in_this_process.pop(self.store.results.resolve(), lambda: None)()
        _runs_in_this_process[self.store.results.resolve()] = atexit.register(self._rounds.begin().close)
        self._marker = self.store.run_marker
        self._plan_next_round()
        if listener := os.environ.pop(ANNOUNCE_TO, None):
            with replacing(Path(listener)) as partial:
                partial.write_bytes(os.fsencode(self.store.results.absolute()))

    def _plan_next_round(self) -> None:
        self.plan = self._rounds.plan_next()
        for line in self._rounds.news:
            print(line, file=sys.stderr)
        self._mark_start()

    def _mark_start(self) -> None:
        """Snakemake redoes a job if an input is newer than its output, and differs from the last time."""
        self._marker.write_text(uuid.uuid4().hex)
        earlier = self._marker.stat().st_mtime - _CLOCK_STEP
        if self.plan.is_last:
            due = [output for job, output in self._stage_outputs().items() if self._is_due(job)]
        else:  # Snakemake would not make a missing file for the sake of a cube that exists.
            due = [self.store.scratch / f"round-{self.plan.round}.done"]
            due[0].touch()
        for output in due:
            if output.exists() and output.stat().st_mtime > earlier:
                os.utime(output, (earlier, earlier))

    def _stage_outputs(self) -> dict[str, Path]:
        """Name one output of each stage, which is enough, since Snakemake looks at the oldest."""
        results = self.store.results
        outputs = {"report": self.store.page}
        for study in self.plan.studies:
            outputs[f"aggregate/{study}"] = results / study / "cube.nc"
            outputs[f"judge/{study}"] = results / study / "verdicts.csv"
            outputs[f"plot/{study}"] = self.store.receipts / f"plot/{study}.done"
        return outputs

    @property
    def cubes_are_settled(self) -> bool:
        """Whether `snakemake cubes` has nothing to do, and nothing to fail for."""
        from robustsweep.sweep.jobs.finish import hopeless_schemes

        due = any(self._is_due(f"aggregate/{study}") for study in self.studies)
        return not due and not any(hopeless_schemes(self.store, study) for study in self.studies)

    def _read_late_settings(self) -> None:
        """Snakemake says what is forced, and how often it retries a job, only after parsing."""
        if self._has_read_late_settings or not self._runs_jobs:
            return
        self._has_read_late_settings, forced = True, self.workflow.dag_settings
        if forced.forceall or any(str(rule) in ("estimate", "generate") for rule in forced.forcerun):
            print(_RERUN_HINT, file=sys.stderr)
        if not self.workflow.output_settings.dryrun:
            write_json(self.store.retries, self.workflow.execution_settings.retries)

    def round_inputs(self, wildcards: Wildcards) -> list[str]:
        """List the files that a round waits for."""
        if int(wildcards.number) != self.plan.round:
            return []
        return [str(self._marker), *(job.output for job in self.plan.jobs.values() if job.output)]

    # Each method below takes a job's name as a pattern over the rule's wildcards.

    def _job(self, pattern: str, wildcards: Wildcards) -> JobOutline:
        """Snakemake may ask about a job of another round, which then has nothing to wait for."""
        name = pattern.format(**wildcards)
        return self.plan.jobs.get(name) or JobOutline([], [], name, 0, 1e6, False, 0)

    def inputs(self, pattern: str) -> Callable[[Wildcards], list[str]]:
        """List the files that a job waits for."""
        return lambda wildcards: self._job(pattern, wildcards).inputs

    def stage_inputs(self, pattern: str, checkpoints: Any) -> Callable[[Wildcards], list[str]]:
        """List them for a job whose outputs have fixed names, and so may exist although it is due.

        They are known only in the last round.
        """

        def find(wildcards: Wildcards) -> list[str]:
            self._read_late_settings()
            while not self.plan.is_last and self._runs_jobs:
                checkpoints.check.get(number=self.plan.round)
                with _as_one_message():
                    self._plan_next_round()
            job = self._job(pattern, wildcards)
            return [*job.inputs, str(self._marker)] if job.due else job.inputs

        return find

    def _is_due(self, stage: str) -> bool:
        return not self.plan.is_last or self.plan.jobs[stage].due

    @property
    def _runs_jobs(self) -> bool:
        """False under `snakemake --report`, `--dag` and the like."""
        return self.workflow.is_main_process and self.workflow.executor_plugin is not None

    def figures_to_report(self, flag: Callable[..., str]) -> Callable[[Wildcards], list[str]]:
        """List the figures for `snakemake --report`. Their names are known only once they are drawn."""

        def find(_: Wildcards) -> list[str]:
            if self.workflow.executor_plugin is not None:  # Jobs are to run, and may replace those files.
                return []
            if self._is_due("report"):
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

    def arguments(self, pattern: str) -> Callable[[Wildcards], str]:
        return lambda wildcards: shlex.join([str(self.results), pattern.format(**wildcards)])

    def summary(self, pattern: str) -> Callable[[Wildcards], str]:
        return lambda wildcards: self._job(pattern, wildcards).summary

    def mem_mb(self, pattern: str) -> Callable[[Wildcards, int], int]:
        """Ask for twice as much on each retry."""

        def find(wildcards: Wildcards, attempt: int) -> int:
            return math.ceil(self._job(pattern, wildcards).memory / 1e6) * 2 ** (attempt - 1)

        return find

    def minutes(self, pattern: str) -> Callable[[Wildcards, int], int]:
        """Leave room for a guess that is four times too low, and for one trial that hangs."""

        def find(wildcards: Wildcards, attempt: int) -> int:
            seconds = 300 + 4 * self._job(pattern, wildcards).seconds + self.plan.timeout
            return math.ceil(seconds / 60) * attempt**2

        return find


@contextmanager
def _as_one_message() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        sys.exit(f"robustsweep: {error}")
