import subprocess
import time

import psutil
import pytest


@pytest.fixture
def is_alive():
    def check(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return check


@pytest.fixture
def slurm_jobs():
    """Lists fields of Slurm's unfinished jobs. Fails outside `with-slurm`, to spare a real queue."""
    if psutil.Process(1).cmdline()[2:3] != ["--isolated"]:
        pytest.fail("run this test under tests/cluster/with-slurm, as `make test-cluster` does")

    def query(fields="%i"):
        command = ["squeue", "--noheader", "--format", fields]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()

    yield query
    for job in query():
        subprocess.run(["scancel", job], check=False)
    deadline = time.monotonic() + 120
    while query() and time.monotonic() < deadline:
        time.sleep(0.1)


@pytest.fixture
def slurm_workers():
    """Dask's config for small workers on that Slurm, as environment variables."""
    return {
        "DASK_JOBQUEUE__SLURM__CORES": "1",
        "DASK_JOBQUEUE__SLURM__MEMORY": "4GB",
        "DASK_JOBQUEUE__SLURM__INTERFACE": "lo",
    }
