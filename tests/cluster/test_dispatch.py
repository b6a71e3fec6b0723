"""Shell commands through the dispatcher, on a real scheduler in this process."""

import logging
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import dask
import pytest
from distributed import LocalCluster
from snakemake_interface_common.exceptions import WorkflowError

from snakemake_executor_plugin_dask.dispatch import Dispatcher, Task
from snakemake_executor_plugin_dask.packing import Size, workers_needed
from snakemake_executor_plugin_dask.pools import RunningPool

SMALL = Size(1, 100)
# Writes the id of a grandchild, which a plain kill of the command would leave running.
LINGER = "test -e pid && exit; sleep 1000 & echo $! > new; mv new pid; wait"


class Bench:
    """A scheduler with no worker yet, and a dispatcher that is connected to it."""

    def __init__(self, folder, stack):
        self.folder = folder
        self.cluster = LocalCluster(
            n_workers=0,
            processes=False,
            threads_per_worker=4,
            memory_limit="4GB",
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(self.cluster)
        self.connection = stack.enter_context(ExitStack())
        pool = RunningPool(self.cluster.scheduler_address, self.connection)
        self.dispatcher = Dispatcher(pool, 300, logging.getLogger("dispatch"), wake=lambda: None)
        self.tasks = []

    def add(self, command, need=SMALL, **variables):
        self.tasks.append(Task("the job", need, command, str(self.folder), variables))
        return self.tasks[-1]

    def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            self.dispatcher.advance([task for task in self.tasks if not task.done])
            time.sleep(0.02)

    def lingering_process(self):
        self.until((self.folder / "pid").exists)
        return int((self.folder / "pid").read_text())


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield Bench(tmp_path, stack)


def test_a_job_runs_in_its_folder_with_its_variables(bench):
    bench.cluster.scale(1)
    task = bench.add('printf %s "$WORD" > out', WORD="it's $(text)")
    bench.until(lambda: task.done)
    assert task.error is None
    assert (bench.folder / "out").read_text() == "it's $(text)"


def test_a_failed_job_shows_the_end_of_its_output(bench):
    bench.cluster.scale(1)
    task = bench.add(r"seq 100000; printf 'the \377 cause' >&2; exit 3")
    bench.until(lambda: task.done)
    assert "status 3" in task.error
    assert task.error.endswith("100000\nthe \ufffd cause")


@pytest.mark.parametrize(
    ("need", "at_once"), [(SMALL, 4), (Size(2, 100), 2), (Size(3, 100), 1), (Size(1, 1200), 3)]
)
def test_a_worker_runs_as_many_jobs_as_its_threads_and_memory_hold(bench, need, at_once):
    bench.cluster.scale(1)
    tasks = [bench.add(f"touch began{i}; until test -e go; do sleep 0.05; done", need) for i in range(5)]
    bench.until(lambda: len(list(bench.folder.glob("began*"))) >= at_once)
    assert sum(task.future is not None for task in tasks) == at_once
    (bench.folder / "go").touch()
    bench.until(lambda: all(task.done for task in tasks))
    assert [task.error for task in tasks] == [None] * 5


@pytest.mark.parametrize("need", [Size(5, 100), Size(1, 4001)])
def test_a_job_that_no_worker_holds_is_refused(bench, need):
    bench.cluster.scale(1)
    large, small = bench.add("true", need), bench.add("true")
    bench.until(lambda: large.done and small.done)
    assert f"needs {need}, and the largest has 4 threads and 4000 MB" in large.error
    assert small.error is None


def test_workers_are_counted_by_the_sizes_of_the_jobs():
    worker = Size(4, 1000)
    assert workers_needed([], worker) == 0
    assert workers_needed([SMALL] * 9, worker) == 3
    assert workers_needed([Size(1, 600)] * 3, worker) == 3
    assert workers_needed([Size(3, 100), Size(3, 100), SMALL, SMALL], worker) == 2


def test_leaving_a_running_scheduler_ends_the_job_and_spares_the_workers(bench, study, is_alive):
    bench.cluster.scale(1)
    bench.add(LINGER)
    pid = bench.lingering_process()
    bench.connection.close()
    study.wait_for(lambda: not is_alive(pid), 60)
    assert len(bench.cluster.scheduler.workers) == 1


def test_a_killed_worker_takes_its_job_with_it_and_another_runs_it(bench, study, is_alive):
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    address = bench.cluster.scheduler_address
    worker = study.start(
        sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny", *loopback
    )
    task = bench.add(LINGER)
    pid = bench.lingering_process()
    os.kill(worker.pid, signal.SIGKILL)
    study.wait_for(lambda: not is_alive(pid), 60)
    bench.cluster.scale(1)
    bench.until(lambda: task.done)
    assert (task.error, task.lost_workers) == (None, 1)


def test_a_job_that_loses_too_many_workers_fails(bench, is_alive):
    bench.cluster.scale(1)
    task = bench.add(LINGER)
    pid = bench.lingering_process()
    with dask.config.set({"distributed.scheduler.allowed-failures": 0}):
        bench.cluster.sync(bench.cluster.workers[0].close)
        bench.until(lambda: task.done and not is_alive(pid))
    assert "died while running the job" in task.error


def test_a_scheduler_with_no_workers_is_given_up(bench):
    bench.dispatcher.worker_timeout = 0.1
    bench.add("true")
    with pytest.raises(WorkflowError, match=r"No dask worker started within 0\.1 s.*Start workers"):
        bench.until(lambda: False)


def test_a_scheduler_that_goes_away_ends_the_run(bench):
    bench.add("true")
    bench.cluster.close()
    with pytest.raises(WorkflowError, match="Lost the connection"):
        bench.until(lambda: False)


@pytest.mark.parametrize("listening", [False, True], ids=["refusing", "silent"])
def test_an_unreachable_scheduler_is_named(listening):
    with socket.socket() as held, dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        held.bind(("127.0.0.1", 0))
        if listening:
            held.listen()
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        with pytest.raises(WorkflowError, match=f"Cannot reach a dask scheduler at {address}"):
            RunningPool(address, ExitStack())


def test_importing_the_plugin_does_not_import_dask():
    code = "import sys, snakemake_executor_plugin_dask; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    assert {"dask", "distributed", "dask_jobqueue"}.isdisjoint(modules.split())
