import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import pytest

from robustsweep.core.errors import UserError
from robustsweep.sweep.processes.supervise import Plain, Stopped, Supervisor


def supervise(prepare, items, timeout):
    with closing(Supervisor(Plain(prepare), timeout)) as supervisor:
        yield from supervisor.run(items)


def work(item):
    if item == "hang":
        time.sleep(100)
    if item == "die":
        os._exit(7)
    if item == "refuse":
        raise UserError("no")
    return item


def test_a_hang_or_a_death_costs_only_its_own_item():
    large = "x" * 300_000
    assert list(supervise(lambda: work, ["die", 1, "hang", large, "die", "die", 2], timeout=2)) == [
        Stopped("killed its process (exit code 7)"),
        1,
        Stopped("stopped at the trial_timeout of 2 s"),
        large,
        Stopped("killed its process (exit code 7)"),
        Stopped("killed its process (exit code 7)"),
        2,
    ]


def test_one_death_that_does_not_recur_is_not_the_items_fault(tmp_path):
    def unlucky(item):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return item

    assert list(supervise(lambda: unlucky, range(3000), timeout=60)) == list(range(3000))


def test_an_error_outside_a_trial_ends_the_job():
    with pytest.raises(UserError, match="no"):
        list(supervise(lambda: work, [1, "refuse"], timeout=60))


def test_time_spent_suspended_does_not_count():
    script = """
import os, signal, time
from robustsweep.sweep.processes.supervise import Plain, Supervisor

def work(item):
    time.sleep(0.2)
    os.killpg(0, signal.SIGSTOP)
    time.sleep(0.2)
    return item

supervisor = Supervisor(Plain(lambda: work), timeout=2)
print(*supervisor.run(["done"]))
supervisor.close()
"""
    job = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, process_group=0)
    os.waitpid(job.pid, os.WUNTRACED)
    time.sleep(2.5)
    os.killpg(job.pid, signal.SIGCONT)
    assert job.communicate()[0].strip() == b"done"


def test_a_slow_import_counts_against_no_item():
    assert list(supervise(lambda: time.sleep(1.5) or work, [1], timeout=1)) == [1]


def test_a_death_is_put_down_to_memory_if_the_kernel_killed_for_that(monkeypatch):
    monkeypatch.setattr("robustsweep.sweep.processes.supervise.out_of_memory_kills", iter(range(99)).__next__)
    first, died, last = supervise(lambda: work, [1, "die", 2], timeout=60)
    assert (first, died.is_out_of_memory, last) == (1, True, 2)
