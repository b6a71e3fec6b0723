"""The dask executor through Snakemake, on a toy workflow."""

import signal
import stat
import subprocess

import psutil
import pytest

SNAKEFILE = """
rule wait:
    output: "{name}.txt"
    shell: "echo $$ > {output}.new; mv {output}.new {wildcards.name}.pid; "
           "until test -e {wildcards.name}.go; do sleep 0.05; done; "
           "if test -s {wildcards.name}.go; then cat {wildcards.name}.go >&2; exit 1; fi; touch {output}"
"""
DASK = ("snakemake", "--executor", "dask", "--jobs", "2")


@pytest.fixture
def toy(study):
    study.write("Snakefile", SNAKEFILE)
    return study


def wait_for_jobs(toy, run, *names):
    files = [toy.path / f"{name}.pid" for name in names]
    toy.wait_for(lambda: run.poll() is not None or all(file.exists() for file in files))
    assert run.poll() is None, run.log.read_text()
    return [int(file.read_text()) for file in files]


@pytest.mark.slow
def test_a_local_cluster_keeps_to_loopback_shows_a_jobs_error_and_leaves_nothing(toy, is_alive):
    toy.env["DASK_JOBQUEUE__LOCAL__CORES"] = "2"
    run = toy.start(*DASK, "good.txt", "bad.txt", "--dask-cluster", "local")
    wait_for_jobs(toy, run, "good", "bad")
    main = psutil.Process(run.pid)
    family = {main.pid, *(child.pid for child in main.children(recursive=True))}
    listening = [
        socket.laddr.ip
        for socket in psutil.net_connections()
        if socket.pid in family and socket.status == psutil.CONN_LISTEN
    ]
    assert set(listening) == {"127.0.0.1"}

    toy.write("good.go", "")
    toy.write("message", "the job's own error\n")
    (toy.path / "message").rename(toy.path / "bad.go")
    assert run.wait(300) == 1
    output = run.log.read_text()
    assert "the job's own error" in output
    assert "scheduler at tls://127.0.0.1" in output
    assert output.count("Workflow ID") <= 1  # older Snakemakes have no banner
    assert "Traceback" not in output
    assert [path.name for path in toy.path.glob("*.txt")] == ["good.txt"]
    toy.wait_for(lambda: not any(map(is_alive, family)), 60)


@pytest.mark.cluster
def test_queue_workers_use_tls_follow_demand_and_end_with_a_killed_snakemake(
    toy, slurm_jobs, slurm_workers, is_alive
):
    toy.env |= slurm_workers
    run = toy.start(*DASK, "short.txt", "long.txt", "--dask-cluster", "slurm")
    _, pid = wait_for_jobs(toy, run, "short", "long")
    assert slurm_jobs("%C %m") == ["1 4G"] * 2
    assert "scheduler at tls://" in run.log.read_text()
    (key,) = toy.path.rglob("key.pem")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]

    toy.write("short.go", "")
    toy.wait_for(lambda: len(slurm_jobs()) == 1)
    assert is_alive(pid)

    run.send_signal(signal.SIGKILL)
    toy.wait_for(lambda: not is_alive(pid) and not slurm_jobs())


@pytest.mark.cluster
def test_the_only_worker_is_replaced_when_slurm_cancels_it(toy, slurm_jobs, slurm_workers, is_alive):
    toy.env |= slurm_workers
    run = toy.start(*DASK, "a.txt", "--dask-cluster", "slurm")
    (pid,) = wait_for_jobs(toy, run, "a")
    subprocess.run(["scancel", *slurm_jobs()], check=True)
    toy.wait_for(lambda: not is_alive(pid))
    toy.write("a.go", "")
    assert run.wait(300) == 0, run.log.read_text()
    assert len(list(toy.path.glob(".snakemake/dask/*.err"))) == 2


@pytest.mark.cluster
def test_a_worker_that_fails_to_start_is_replaced_and_jobs_get_declared_variables(
    study, slurm_jobs, slurm_workers
):
    study.write("Snakefile", 'envvars: "WORD"\nrule:\n    output: "out"\n    shell: "echo $WORD > out"')
    prologue = ["mkdir failed-once && exit 1", "unset WORD"]
    study.env |= slurm_workers | {"DASK_JOBQUEUE__SLURM__JOB_SCRIPT_PROLOGUE": repr(prologue)}
    output = study.run("env", "WORD=declared", *DASK, "--dask-cluster", "slurm")
    assert output.count("died before it connected") == 1
    assert (study.path / "out").read_text() == "declared\n"


@pytest.mark.cluster
def test_a_worker_that_is_cancelled_in_the_queue_is_replaced(toy, slurm_jobs, slurm_workers):
    toy.env |= slurm_workers | {"DASK_JOBQUEUE__SLURM__JOB_EXTRA_DIRECTIVES": "['--hold']"}
    toy.write("a.go", "")
    run = toy.start(*DASK, "a.txt", "--dask-cluster", "slurm")
    toy.wait_for(slurm_jobs)
    subprocess.run(["scancel", *slurm_jobs()], check=True)
    toy.wait_for(slurm_jobs, 60)
    subprocess.run(["scontrol", "release", *slurm_jobs()], check=True)
    assert run.wait(300) == 0, run.log.read_text()


@pytest.mark.cluster
def test_workers_that_never_start_are_given_up_and_released(toy, slurm_jobs, slurm_workers):
    toy.env |= slurm_workers | {"DASK_JOBQUEUE__SLURM__JOB_EXTRA_DIRECTIVES": "['--hold']"}
    output = toy.run(*DASK, "a.txt", "--dask-cluster", "slurm", "--dask-worker-timeout", "2", ok=False)
    assert output.count("No dask worker started within 2 s") == 1
    assert "Traceback" not in output
    assert not slurm_jobs()
    assert not list(toy.path.rglob("*.pem"))


@pytest.mark.cluster
def test_a_partition_that_does_not_exist_is_named_by_slurm(toy, slurm_jobs, slurm_workers):
    toy.env |= slurm_workers | {"DASK_JOBQUEUE__SLURM__QUEUE": "nowhere"}
    output = toy.run(*DASK, "a.txt", "--dask-cluster", "slurm", ok=False)
    assert "invalid partition specified: nowhere" in output
    assert "Traceback" not in output
