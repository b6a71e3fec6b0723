"""Where workers come from: a scheduler that already runs, this machine, or a queue.

A running scheduler is neither scaled nor closed. A local cluster listens on loopback only. A queue worker
that dies before it connects is replaced, after a pause that grows while they keep dying. If the queue refuses
a worker, its reason is shown, and the run goes on if it has others.
"""

import asyncio
import itertools
import logging
import shlex
import signal
import sys
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import dask
import dask_jobqueue
from dask.system import CPU_COUNT
from dask.utils import parse_bytes, parse_timedelta
from distributed import Client, LocalCluster, Security, Worker, WorkerPlugin
from distributed.core import Status, rpc
from distributed.system import MEMORY_LIMIT
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.logging import LoggerExecutorInterface

from snakemake_executor_plugin_dask.credentials import QueueSecurity
from snakemake_executor_plugin_dask.packing import Size, workers_needed
from snakemake_executor_plugin_dask.queues import QUEUES
from snakemake_executor_plugin_dask.startup import StartupWatch

# Dask starts an HTTP server even with no dashboard. It is kept on loopback, with nothing to serve.
LOOPBACK = "127.0.0.1"
HTTP_ADDRESS = f"{LOOPBACK}:0"
OWN_CLUSTER_CONFIG: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.nanny.pre-spawn-environ": {},
}


class Pool:
    """A client and its workers. Whatever must be closed goes onto the `ExitStack` that a pool is given."""

    client: Client
    worker_size: Size | None = None  # None if each worker reports its own size

    def scale(self, waiting: Sequence[Size], present: Collection[str], busy: Collection[str]) -> None:
        """Add or release workers, given the waiting jobs and the workers' names. Only a queue does so."""

    def advice(self) -> str:
        """Say what to check when no worker comes."""
        return f"Start workers for the scheduler at {self.client.scheduler.address}."


class RunningPool(Pool):
    """Someone else's scheduler, which is neither scaled nor closed."""

    def __init__(self, address: str, stack: ExitStack) -> None:
        try:
            asyncio.run(_check_scheduler(address))
            self.client = stack.enter_context(Client(address, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise WorkflowError(
                f"Cannot reach a dask scheduler at {address}: {error}\n"
                "Check --dask-address, and that the scheduler is running. "
                "A tls:// address needs distributed.comm.tls in dask's config."
            ) from None


async def _check_scheduler(address: str) -> None:
    """Check that a scheduler answers. A `Client` would hang on a port that accepts and then stays silent."""
    seconds = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        try:
            await asyncio.wait_for(scheduler.identity(n_workers=0), seconds)
        except TimeoutError:
            raise OSError(f"no answer within {seconds:g} s (distributed.comm.timeouts.connect).") from None


class LocalPool(Pool):
    """One worker that stands for this machine. Jobs are processes of their own, so one is enough."""

    def __init__(self, stack: ExitStack) -> None:
        stack.enter_context(dask.config.set(OWN_CLUSTER_CONFIG))
        self.worker_size = _configured_size("local", cores=CPU_COUNT, memory=MEMORY_LIMIT)
        cluster = LocalCluster(
            n_workers=1,
            threads_per_worker=self.worker_size.threads,
            memory_limit=0,
            plugins=[_LeaveCtrlCToSnakemake()],
            host=LOOPBACK,
            security=True,  # other users of this machine can reach loopback
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": HTTP_ADDRESS},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        self.client = stack.enter_context(Client(cluster, set_as_default=False))

    def advice(self) -> str:
        return "The local worker died and did not restart."


class _LeaveCtrlCToSnakemake(WorkerPlugin):
    """Makes the local worker ignore Ctrl-C, of which it would die with a traceback."""

    def setup(self, worker: Worker) -> None:
        signal.signal(signal.SIGINT, lambda *_: None)  # not SIG_IGN, which jobs would inherit


class QueuePool(Pool):
    """Workers submitted by dask-jobqueue, one a queue job, as many as the waiting jobs need.

    Dask's `Adaptive` is not used: it counts tasks rather than their sizes, retires busy workers, and only
    logs a refused submission.
    """

    worker_size: Size

    def __init__(
        self,
        kind: str,
        private: Path,
        logger: LoggerExecutorInterface,
        stack: ExitStack,
        startup_seconds: float = 300,
    ) -> None:
        if kind not in QUEUES:
            kinds = ", ".join(["local", *sorted(QUEUES)])
            raise WorkflowError(f"Unknown --dask-cluster {kind!r}. Choose from: {kinds}.")
        stack.enter_context(dask.config.set(OWN_CLUSTER_CONFIG))
        self.kind = kind
        self.logger = logger
        self.worker_size = _configured_size(kind)
        self.logs = Path(self._setting("log-directory") or ".snakemake/dask")
        self.started = time.time()
        adaptive = dask.config.get("distributed.adaptive")
        self.minimum, self.maximum = adaptive["minimum"], adaptive["maximum"]
        self.idle_seconds = parse_timedelta(adaptive["interval"]) * adaptive["wait-count"]
        self.numbers = itertools.count()
        self.job_ids: dict[str, str] = {}
        self.arrived: set[str] = set()
        self.last_needed: dict[str, float] = {}
        self.startup = StartupWatch(kind, private, startup_seconds)
        try:
            self.cluster = stack.enter_context(self._start(private))
        except (ValueError, RuntimeError) as error:
            raise WorkflowError(f"Check jobqueue.{kind} in dask's config: {error}") from None
        self.client = stack.enter_context(Client(self.cluster, set_as_default=False))

    def _setting(self, name: str) -> Any:
        return dask.config.get(f"jobqueue.{self.kind}.{name}", None)

    def _start(self, private: Path) -> dask_jobqueue.JobQueueCluster:
        security = QueueSecurity(private)
        no_dashboard = ["--no-dashboard", "--dashboard-address", HTTP_ADDRESS]
        return QUEUES[self.kind](
            processes=1,
            nanny=False,
            python=self._setting("python") or shlex.quote(sys.executable),
            security=security,
            log_directory=str(self.logs),
            worker_extra_args=[*(self._setting("worker-extra-args") or []), *no_dashboard],
            scheduler_options={
                **(self._setting("scheduler-options") or {}),
                "protocol": "tls://",
                "security": security,
                "dashboard": False,
                "dashboard_address": HTTP_ADDRESS,
            },
            silence_logs=logging.CRITICAL,
        )

    def scale(self, waiting: Sequence[Size], present: Collection[str], busy: Collection[str]) -> None:
        self._release_dead(present)
        wanted = len(busy) + workers_needed(waiting, self.worker_size)
        wanted = min(max(wanted, self.minimum), self.maximum)
        if wanted > len(self.cluster.plan) and self.startup.may_submit():
            self.cluster.sync(self._grow, wanted)

        now = time.monotonic()
        by_use = sorted(self.cluster.plan, key=lambda name: (name not in busy, name not in present, name))
        for rank, name in enumerate(by_use):
            if rank < wanted or name in busy or name not in self.last_needed:
                self.last_needed[name] = now
        self._release({name for name in by_use if now - self.last_needed[name] > self.idle_seconds})

    def _release_dead(self, present: Collection[str]) -> None:
        if not self.arrived.issuperset(present):
            self.arrived.update(present)
            self.startup.note_arrival()
        self._release(self.cluster.plan & self.arrived.difference(present))
        awaited = {name: self.job_ids[name] for name in self.cluster.plan - self.arrived}
        if dead := self.startup.dead(awaited):
            jobs = ", ".join(sorted(awaited[name] for name in dead))
            self.logger.info(
                f"A dask worker died before it connected ({self.kind} job {jobs}), and will be replaced. "
                f"The workers' logs are in {self.logs}."
            )
            self._release(dead)

    def _worker_spec(self, name: str) -> dict[str, Any]:
        spec = self.cluster.new_spec
        own = self._setting("job-script-prologue") or self._setting("env-extra") or []
        prologue = [*self.startup.prologue(name), *own]
        return spec | {"options": spec["options"] | {"job_script_prologue": prologue}}

    async def _grow(self, count: int) -> None:
        # `cluster.scale` would reuse a released worker's name, and the new one would then look lost.
        while len(self.cluster.worker_spec) < count:
            name = f"worker-{next(self.numbers)}"
            self.cluster.worker_spec[name] = self._worker_spec(name)
        try:
            await self.cluster
        except (OSError, RuntimeError, ValueError) as error:
            refused = {name: job for name, job in self.cluster.workers.items() if job.job_id is None}
            for job in refused.values():
                job.status = Status.failed  # or the cluster refuses to close
            await self.cluster.scale_down(set(refused))
            message = f"Could not submit a dask worker to {self.kind}: {str(error).strip()}"
            if not self.cluster.plan:
                raise WorkflowError(f"{message}\nCheck jobqueue.{self.kind} in dask's config.") from None
            # Most queues limit the jobs that one user may submit.
            self.maximum = len(self.cluster.plan)
            self.logger.info(f"{message}\nGoing on with at most {self.maximum}.")
        self.job_ids |= {name: job.job_id for name, job in self.cluster.workers.items()}

    def _release(self, names: set[str]) -> None:
        if names:
            self.cluster.sync(self.cluster.scale_down, names)

    def advice(self) -> str:
        advice = (
            f"The {self.kind} queue may be busy. If not, read the workers' logs in {self.logs}, "
            f"and check jobqueue.{self.kind} in dask's config: its `interface` must be a network on which "
            f"the nodes can reach {self.cluster.scheduler_address}."
        )
        written = {log: log.stat() for log in self.logs.glob("*") if log.is_file()}
        recent = [log for log, stat in written.items() if stat.st_size and stat.st_mtime >= self.started]
        if not recent:
            return advice
        newest = max(recent, key=lambda log: written[log].st_mtime)
        return "\n".join([advice, f"{newest} ends:", *newest.read_text(errors="replace").splitlines()[-10:]])


def _configured_size(kind: str, cores: int | None = None, memory: int | None = None) -> Size:
    section = f"jobqueue.{kind}"
    cores = dask.config.get(f"{section}.cores", None) or cores
    memory = dask.config.get(f"{section}.memory", None) or memory
    try:
        if isinstance(cores, int) and cores > 0 and memory:
            return Size(cores, parse_bytes(memory) / 1e6)
    except ValueError:
        pass
    raise WorkflowError(
        f"--dask-cluster {kind} needs the size of one worker, but {section} in dask's config has "
        f"cores: {cores} and memory: {memory}. Put this, say, into ~/.config/dask/jobqueue.yaml:\n"
        f"jobqueue:\n  {kind}:\n    cores: 4\n    memory: 16GB"
    )
