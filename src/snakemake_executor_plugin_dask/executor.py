"""Snakemake's side of the plugin. Dask is imported only once a job has to run."""

import os
import re
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.remote import RemoteExecutor
from snakemake_interface_executor_plugins.jobs import JobExecutorInterface
from snakemake_interface_executor_plugins.logging import LoggerExecutorInterface
from snakemake_interface_executor_plugins.workflow import WorkflowExecutorInterface

from snakemake_executor_plugin_dask.packing import Size

if TYPE_CHECKING:
    from snakemake_executor_plugin_dask.dispatch import Dispatcher

# How often to look for new and lost workers. A job that ends or is submitted is seen at once.
POLL_SECONDS = 0.5
# Each job runs inside another Snakemake, whose opening lines would bury the job's own error.
BANNER = re.compile(r"^SNAKEMAKE\n=+\n(  .*\n)+\n", re.MULTILINE)


class Executor(RemoteExecutor):
    def __init__(self, workflow: WorkflowExecutorInterface, logger: LoggerExecutorInterface) -> None:
        # Not in __post_init__: the base class starts its polling thread before that.
        self.dispatcher: Dispatcher | None = None
        self.wake_up = threading.Event()
        self.stack = ExitStack()
        super().__init__(workflow, logger)

    def __post_init__(self) -> None:
        if self.executor_settings.cluster and self.executor_settings.address:
            raise WorkflowError("Give either --dask-cluster or --dask-address, not both.")

    def _connect(self) -> "Dispatcher":
        from snakemake_executor_plugin_dask.dispatch import Dispatcher
        from snakemake_executor_plugin_dask.pools import LocalPool, Pool, QueuePool, RunningPool

        settings = self.executor_settings
        pool: Pool
        if settings.address:
            self.logger.info(f"Connecting to the dask scheduler at {settings.address}.")
            pool = RunningPool(settings.address, self.stack)
        elif settings.cluster in (None, "local"):
            pool = LocalPool(self.stack)
        else:
            # Half of the timeout leaves time to replace a worker that never connects.
            startup_seconds = settings.worker_timeout / 2
            pool = QueuePool(settings.cluster, Path(self.tmpdir), self.logger, self.stack, startup_seconds)
        self.logger.info(f"Running jobs through the dask scheduler at {pool.client.scheduler.address}.")
        return Dispatcher(pool, settings.worker_timeout, self.logger, self.wake_up.set)

    def additional_general_args(self) -> str:
        return "--quiet rules progress host"

    def run_job(self, job: JobExecutorInterface) -> None:
        from snakemake_executor_plugin_dask.dispatch import Task

        self.dispatcher = self.dispatcher or self._connect()
        task = Task(
            name=f"job {job.jobid} ({job.name})",
            need=Size(job.threads, float(job.resources.get("mem_mb") or 0)),
            command=self.format_job_exec(job),
            folder=os.fspath(self.workflow.workdir_init),
            variables=self.envvars(),
        )
        self.report_job_submission(SubmittedJobInfo(job, aux={"task": task}))
        self.wake_up.set()

    async def check_active_jobs(self, active_jobs: list[SubmittedJobInfo]) -> AsyncIterator[SubmittedJobInfo]:
        if self.dispatcher is None:
            return
        tasks = [info.aux["task"] for info in active_jobs]
        try:
            self.dispatcher.advance(tasks)
        except WorkflowError as error:
            # Raising it would print it twice.
            self.workflow.scheduler.executor_error_callback(error)
            return
        for info, task in zip(active_jobs, tasks, strict=True):
            if not task.done:
                yield info
            elif task.error is None:
                self.report_job_success(info)
            else:
                self.logger.error(BANNER.sub("", task.error))
                self.report_job_error(info)

    async def sleep(self) -> None:
        # Blocking is harmless: nothing else runs on the polling thread's event loop.
        self.wake_up.wait(POLL_SECONDS)
        self.wake_up.clear()

    def cancel_jobs(self, active_jobs: list[SubmittedJobInfo]) -> None:
        """Do nothing, since `shutdown` follows, and closing the client ends every task's job."""

    def shutdown(self) -> None:
        with self.stack:
            super().shutdown()
