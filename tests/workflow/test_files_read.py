"""Whatever a trial reads, loads or hands to a child process counts in its fingerprint."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from edit_sequences import directly, write_netcdf, write_parquet, write_sqlite

HEAD = "import ctypes, glob, importlib.util, os, runpy, subprocess, sys, tempfile\nimport numpy as np\n"
# Each scheme finds a number K, in the file that is named beside it.
WAYS = {
    "opened": ("float(open('k.txt').read())", "k.txt", "{}"),
    "linked": ("np.loadtxt('link.txt')", "../outside.txt", "{}"),
    "by_path": ("runpy.run_path('their-code/a.py')['K']", "their-code/a.py", "K = {}"),
    "hidden_import": ("__import__('hid' + 'den').K", "hidden.py", "K = {}"),
    "sourced": (
        "float(subprocess.check_output('sh outer.sh', shell=True, cwd='sh'))",
        "sh/my part.sh",
        "echo {}",
    ),
    "childs_import": (
        "float(subprocess.check_output([sys.executable, '-SBm', 'tool']))",
        "lib/k.py",
        "K = {}",
    ),
    "entered": ("float(subprocess.check_output('cd in && sh k.sh', shell=True))", "in/k.sh", "echo {}"),
    "piped": ("float(subprocess.check_output(['sh'], input=b'. ./piped.sh'))", "piped.sh", "echo {}"),
    "loaded": ("ctypes.CDLL('./lib' + 'k.' + 'so').k()", "libk.so", "int k() {{ return {}; }}"),
    "globbed": ("float(subprocess.check_output('cat deep/*/*', shell=True))", "deep/er/k", "{}"),
    "under_results": ("np.loadtxt('results/pilot/k.txt')", "results/pilot/k.txt", "{}"),
}
EXTENSION = """
#include <Python.h>
static PyObject *k(PyObject *self, PyObject *none) {{ return PyLong_FromLong({}); }}
static PyMethodDef methods[] = {{{{"k", k, METH_NOARGS, 0}}, {{0}}}};
static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "_fast", 0, -1, methods}};
PyMODINIT_FUNC PyInit__fast(void) {{ return PyModule_Create(&module); }}
"""


def put(study, name, text):
    if name.endswith(".so"):
        include = f"-I{sysconfig.get_path('include')}"
        command = ["cc", "-shared", "-fPIC", include, "-xc", "-", "-o", study.path / name]
        subprocess.run(command, input=text, text=True, check=True)
    else:
        study.write(name, text)


def scheme(name, expression):
    return f"def {name}(X):\n    return Fit(X[0], details={{'K': {expression}}})\n"


def write_schemes(study, expressions):
    schemes = "".join(scheme(name, expression) for name, expression in expressions.items())
    study.write("mine.py", f"{HEAD}from robustsweep import Fit\n{schemes}")


def configure(study, schemes, **keys):
    study.configure(model="mean", N=20, schemes=schemes, **keys)


def found(study):
    return dict(zip(study.cube().scheme.values, study.cube().K.mean("seed").values.ravel(), strict=True))


@pytest.mark.slow
def test_each_way_to_reach_a_file_reruns_that_scheme_alone(study):
    for name, (expression, file, text) in WAYS.items():
        study.write(f"{name}.py", f"{HEAD}from robustsweep import Fit\n{scheme('fit', expression)}")
        put(study, file, text.format(1))
    (study.path / "link.txt").symlink_to("../outside.txt")
    study.write("sh/outer.sh", '. "./my part.sh"')
    study.write("tool.py", "from lib import k\nprint(k.K)")
    study.write("lib/__init__.py", "")
    entries = [{"name": name, "estimator": f"{name}:fit"} for name in WAYS]
    configure(study, entries)
    study.run_directly()
    assert found(study) == dict.fromkeys(WAYS, 1)
    assert "To do: 0 trials" in study.main("plan")

    for _, file, text in WAYS.values():
        put(study, file, text.format(2))
    lines = {line.split()[0]: line for line in study.main("plan").splitlines() if line}
    for name, (_, file, _) in WAYS.items():
        assert lines[name].endswith(f"  {file.replace('../outside', 'link')} changed (2)")
    study.run_directly()
    assert found(study) == dict.fromkeys(WAYS, 2)


def test_a_compiled_submodule_runs_and_counts(study):
    study.write("pkg/__init__.py", "from .core import fit")
    study.write(
        "pkg/core.py", f"from pkg import _fast\nfrom robustsweep import Fit\n{scheme('fit', '_fast.k()')}"
    )
    configure(study, ["pkg:fit"])
    for value in (1, 2):
        put(study, "pkg/_fast.so", EXTENSION.format(value))
        study.run_directly()
        assert found(study) == {"pkg:fit": value}


SCRATCH = """
import os, subprocess, uuid, warnings
import numpy as np

def fit(X):
    warnings.warn("Python reads this file to quote this line")
    np.savetxt("in.txt", X)
    answer = f"{uuid.uuid4().hex}.txt"
    subprocess.run(f"head -1 in.txt | tee out.txt > {answer}; date >> log.txt", shell=True, check=True)
    mean = np.loadtxt(answer) + 0 * np.loadtxt("out.txt")
    os.remove(answer)
    return mean
"""


def test_scratch_files_and_quoted_source_do_not_count(study):
    study.write("mine.py", SCRATCH)
    for seeds in (2, 4):
        configure(study, ["mine:fit"], seeds=seeds)
        study.run_directly()
    for name in ("in.txt", "out.txt", "log.txt"):
        study.write(name, "other")
    study.write("mine.py", SCRATCH + "\ndef other(X): pass\n")
    assert "To do: 0 trials" in study.main("plan")


def test_a_file_that_is_only_looked_for_counts(study):
    looks = {"by_os": "os.path.exists('flag')", "by_pathlib": "pathlib.Path('flag').is_file()"}
    schemes = "".join(scheme(name, f"float({look})") for name, look in looks.items())
    study.write("mine.py", f"{HEAD}import pathlib\nfrom robustsweep import Fit\n{schemes}")
    configure(study, [f"mine:{name}" for name in looks])
    for exists in (False, True, False):
        study.write("flag", "") if exists else (study.path / "flag").unlink(missing_ok=True)
        study.run_directly()
        assert set(found(study).values()) == {float(exists)}


def test_the_size_and_time_of_a_file_that_is_never_opened_count(study):
    looks = {
        "by_size": "os.path.getsize('k.txt')",
        "by_time": "os.path.getmtime('k.txt') / 1e9",
        "by_child": "float(subprocess.check_output(['stat', '-c', '%s', 'k.txt']))",
    }
    write_schemes(study, looks)
    configure(study, [f"mine:{name}" for name in looks])
    for k in (1, 2):
        study.write("k.txt", "x" * k)
        os.utime(study.path / "k.txt", (k * 1e9, k * 1e9))
        study.run_directly()
        assert (k == study.cube().K).all()


def test_a_missing_or_new_file_counts(study):
    study.write("parts/a", "")
    count = "len(os.listdir('parts')) * float(open('k.txt').read())"
    study.write("mine.py", f"{HEAD}from robustsweep import Fit\n{scheme('fit', count)}")
    configure(study, ["mine:fit"])
    assert "FileNotFoundError" in study.run_directly(ok=False)
    for name, expected in (("k.txt", 3), ("parts/b", 6)):
        study.write(name, "3")
        study.run_directly()
        assert found(study) == {"mine:fit": expected}


def test_a_file_that_is_edited_in_mid_job_gives_no_mixture(study):
    wait = "open('../started', 'w'), [time.sleep(0.01) for _ in iter(lambda: open('k.txt').read(), '2')]"
    expression = f"[float(open('k.txt').read()), {wait}][0]"
    study.write("k.txt", "1")
    study.write("mine.py", f"{HEAD}import time\nfrom robustsweep import Fit\n{scheme('fit', expression)}")
    configure(study, ["mine:fit"])
    run = directly(study.path)
    study.wait_for((study.path / "../started").exists)
    study.write("new.txt", "2")
    (study.path / "new.txt").replace(study.path / "k.txt")
    assert os.waitpid(run, 0)[1] == 0
    assert found(study) == {"mine:fit": 2}


def test_a_claim_that_reads_a_file_is_judged_again(study):
    study.write("rate.txt", "-0.5")
    study.write(
        "mine.py",
        "from robustsweep import claim\n@claim(schemes='median', axes={'N': float('inf')})\n"
        "def rate(cell):\n    return cell.N ** float(open('rate.txt').read())\n",
    )
    study.configure(model="mean", N=[20, 80, 320], seeds=5, schemes=["median"], claims=["mine:rate"])
    study.run_directly()
    assert "then: plot" in study.main("plan")
    study.write("rate.txt", "-1")
    assert "then: judge, plot" in study.main("plan")


def test_depends_names_a_missing_file(study):
    configure(study, [{"estimator": "median", "depends": ["fit.R"]}])
    with pytest.raises(SystemExit, match=r"study small: depends names 'fit\.R', but"):
        study.main("plan")


def test_compiled_readers_are_seen_outside_the_study_and_in_one_cell_only(study):
    readers = {
        "netcdf": "float(netCDF4.Dataset(f'../k{len(X)}.nc')['k'][...])",
        "parquet": "pq.read_table(f'../k{len(X)}.parquet')[0][0].as_py()",
        "sqlite": "sqlite3.connect(f'file:../k{len(X)}.db?mode=ro', uri=True)"
        ".execute('select k from t').fetchone()[0]",
    }
    schemes = "".join(scheme(name, read) for name, read in readers.items())
    study.write(
        "mine.py", f"import netCDF4, sqlite3, pyarrow.parquet as pq\nfrom robustsweep import Fit\n{schemes}"
    )
    study.configure(model="mean", N=[20, 21], schemes=[f"mine:{name}" for name in readers])
    for values in ({20: 1, 21: 1}, {21: 2}):
        for N, value in values.items():
            for suffix, write in (("nc", write_netcdf), ("parquet", write_parquet), ("db", write_sqlite)):
                write(study.path.parent / f"k{N}.{suffix}", value)
        study.run_directly()
        assert study.cube().K.max("seed").squeeze().values.tolist() == [[1] * 3, [values[21]] * 3]
        assert "replay" not in study.run_directly()


def test_a_file_that_a_child_only_looks_for_counts(study):
    study.write(
        "mine.py",
        f"{HEAD}from robustsweep import Fit\n" + scheme("fit", "float(os.system('[ -e ../flag ]') == 0)"),
    )
    configure(study, ["mine:fit"])
    for expected in (0, 1):
        study.run_directly()
        assert found(study) == {"mine:fit": expected}
        study.write("../flag", "")


CACHE = """
import json, os
from robustsweep import Fit

def fit(X):
    known = json.load(open("cache.json")) if os.path.exists("cache.json") else {}
    known.setdefault(str(len(X)), 1)
    with open("cache.json", "w") as file:
        json.dump(known, file)
    return Fit(X[0], details={"K": known[str(len(X))]})
"""


def test_a_cache_that_trials_add_to_counts_only_when_someone_else_edits_it(study):
    study.write("mine.py", CACHE)
    for sizes in ([20], [20, 30], [20, 30, 40]):
        study.configure(model="mean", N=sizes, schemes=["mine:fit"])
        assert "To do: 2 trials" in study.main("plan")
        study.run_directly()
    study.edit("cache.json", '"20": 1', '"20": 5')
    study.run_directly()
    assert study.cube().K.max("seed").values.ravel().tolist() == [5, 1, 1]
    assert "To do: 0 trials in 2 jobs" in study.main("plan")


def test_variables_count_and_only_their_digests_are_stored(study, monkeypatch):
    reads = {
        "in_call": "len(os.getenv('K_IN_CALL', ''))",
        "in_child": "float(subprocess.check_output('echo ${#K_IN_CHILD}', shell=True))",
        "from_copy": "len(dict(os.environ).get('K_FROM_COPY', ''))",
    }
    write_schemes(study, reads)
    study.write(
        "early.py",
        f"{HEAD}from robustsweep import Fit\nK = os.environ['K_ON_IMPORT']\n{scheme('fit', 'len(K)')}",
    )
    configure(study, [*(f"mine:{name}" for name in reads), "early:fit"])
    for secret in ("hunter2", "correct horse"):
        for name in (*reads, "on_import"):
            monkeypatch.setenv(f"K_{name.upper()}", secret)
        study.run_directly()
        assert set(found(study).values()) == {len(secret)}
        assert not any(
            secret.encode() in path.read_bytes()
            for path in study.path.glob("results/**/*.*")
            if path.is_file()
        )
    monkeypatch.setenv("UNRELATED", "1")
    plan = study.main("plan")
    assert "To do: 0 trials" in plan and plan.count("the environment changed") == 2
    monkeypatch.setenv("K_IN_CALL", "x")
    assert "$K_IN_CALL changed (2)" in study.main("plan")


def test_where_the_kernel_cannot_report_each_run_replays_what_may_read_unseen(study, monkeypatch):
    monkeypatch.setattr("robustsweep.sweep.jobs.trial_process.install_filter", lambda: None)
    reads = {"child": "float(subprocess.check_output(['cat', 'k.txt']))", "plain": "np.loadtxt('k.txt')"}
    write_schemes(study, reads)
    configure(study, [f"mine:{name}" for name in reads])
    for value in (1, 2):
        study.write("k.txt", str(value))
        study.run_directly()
        assert set(found(study).values()) == {value}
    again = study.run_directly()
    assert "replay/child" in again and "plain" not in again and "estimate" not in again


def test_a_setuid_program_runs_without_the_filter(study):
    program = Path(shutil.copy("/bin/grep", study.path / "privileged"))
    program.chmod(0o4755)
    flag = "float(subprocess.check_output(['./privileged', 'NoNewPrivs', '/proc/self/status']).split()[1])"
    study.write("mine.py", f"{HEAD}from robustsweep import Fit\n{scheme('fit', flag)}")
    configure(study, ["mine:fit"])
    study.run_directly()
    assert found(study) == {"mine:fit": float("NoNewPrivs:\t1" in Path("/proc/self/status").read_text())}
