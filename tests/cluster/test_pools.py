"""What is asked of a queue, with stand-ins for its commands that record the request and start nothing."""

import logging
import os
import shlex
import stat
from contextlib import ExitStack
from pathlib import Path

import dask
import pytest
from snakemake_interface_common.exceptions import WorkflowError

from snakemake_executor_plugin_dask.packing import Size
from snakemake_executor_plugin_dask.pools import QUEUES, QueuePool

JOB = Size(1, 100)
SUBMIT = """#!/bin/sh
number=$(ls submitted | wc -l)
if [ "$number" -ge "$QUEUE_LIMIT" ]; then echo "too many jobs" >&2; exit 1; fi
cp "$1" submitted/$$
echo $$
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a pool on a Slurm that only takes notes, in a folder with an awkward name."""
    folder = tmp_path / "it's a $(folder)"
    for name in ("submitted", "cancelled", "bin", "private"):
        (folder / name).mkdir(parents=True)
    for name, script in (("sbatch", SUBMIT), ("scancel", '#!/bin/sh\ntouch "cancelled/$1"\n')):
        (folder / "bin" / name).write_text(script)
        (folder / "bin" / name).chmod(0o755)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("QUEUE_LIMIT", "100")

    def start_pool(kind="slurm", **settings):
        settings = {"cores": 2, "memory": "1GB", "disk": "1GB", "interface": "lo"} | settings
        stack.enter_context(dask.config.set({f"jobqueue.{kind}.{key}": settings[key] for key in settings}))
        return QueuePool(kind, folder / "private", logging.getLogger("pools"), stack)

    with ExitStack() as stack:
        start_pool.close = stack.close
        yield start_pool


def jobs(state):
    return {path.name for path in Path(state).iterdir()}


def test_workers_follow_demand_and_all_are_released(start):
    pool = start()
    pool.scale([JOB] * 5, present=[], busy=[])
    assert len(jobs("submitted")) == 3
    names = {name: job.job_id for name, job in pool.cluster.workers.items()}
    idle, pending, busy = sorted(names)

    pool.scale([], present=[idle, busy], busy=[busy])
    pool.idle_seconds = 0
    pool.scale([], present=[idle, busy], busy=[busy])
    assert jobs("cancelled") == {names[idle], names[pending]}

    start.close()
    assert jobs("cancelled") == jobs("submitted")


def test_a_lost_worker_is_replaced_at_once_and_only_once(start):
    pool = start()
    pool.scale([JOB], present=[], busy=[])
    first = list(pool.cluster.plan)
    pool.scale([], present=first, busy=first)
    for _ in range(3):
        pool.scale([JOB], present=[], busy=[])
    assert (len(jobs("submitted")), len(jobs("cancelled"))) == (2, 1)


def test_dasks_maximum_limits_the_workers(start):
    with dask.config.set({"distributed.adaptive.maximum": 2}):
        start().scale([JOB] * 20, present=[], busy=[])
    assert len(jobs("submitted")) == 2


def test_a_refused_submission_shows_the_queues_reason(start, monkeypatch):
    monkeypatch.setenv("QUEUE_LIMIT", "0")
    with pytest.raises(WorkflowError, match=r"(?s)Could not submit.*too many jobs"):
        start().scale([JOB] * 3, present=[], busy=[])


def test_a_limit_on_submissions_is_lived_with(start, monkeypatch):
    monkeypatch.setenv("QUEUE_LIMIT", "1")
    pool = start()
    for count in (1, 6, 6):
        pool.scale([JOB] * count, present=[], busy=[])
    assert len(pool.cluster.plan) == len(jobs("submitted")) == 1


def test_workers_get_private_keys_by_paths_that_survive_the_shell(start):
    start(**{"worker-extra-args": ["--lifetime", "1h"]}).scale([JOB], present=[], busy=[])
    (script,) = Path("submitted").iterdir()
    words = shlex.split(script.read_text().splitlines()[-1])
    key = Path(words[words.index("--tls-key") + 1])
    assert "PRIVATE KEY" in key.read_text()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "--lifetime" in words


@pytest.mark.parametrize("kind", ["htcondor", "moab", "oar", "pbs", "sge", "slurm"])
def test_each_kind_writes_a_script_for_tls(start, kind):
    assert "tls://127.0.0.1" in start(kind).cluster.job_script()


def test_a_misspelt_kind_lists_the_known_ones(start):
    assert {"lsf", "slurm"} <= QUEUES.keys()
    with pytest.raises(WorkflowError, match=r"'slrum'\. Choose from: local, .*slurm"):
        start("slrum")


@pytest.mark.parametrize(
    "setting", [{"cores": None}, {"cores": 1.5}, {"memory": "lots"}, {"interface": "nil9"}]
)
def test_a_bad_setting_is_placed(start, setting):
    with pytest.raises(WorkflowError, match=r"jobqueue\.slurm in dask's config"):
        start(**setting)
