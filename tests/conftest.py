"""Throwaway study folders, run through the real commands."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path
from unittest import mock

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import psutil
import pytest
import xarray as xr
import yaml

from robustsweep.cli import main

from edit_sequences import directly

REPOSITORY = Path(__file__).parents[1]
BIN = Path(sys.executable).parent


class StudyFolder:
    """A folder like the one that `robustsweep init` makes."""

    def __init__(self, path):
        self.path = path
        self.env = dict(os.environ, PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")
        self.started = []
        path.mkdir(parents=True)
        shutil.copy(REPOSITORY / "Snakefile", path)
        shutil.copytree(REPOSITORY / "profiles", path / "profiles")

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def copy(self, folder):
        shutil.copytree(folder, self.path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".snakemake"))

    def main(self, *arguments):
        """The output of a `robustsweep` command, run in this process to save its start."""
        with (
            chdir(self.path),
            mock.patch("sys.path", list(sys.path)),
            redirect_stdout(io.StringIO()) as output,
        ):
            main(arguments)
        return output.getvalue()

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def configure(self, top=None, **study):
        """One small study named `small`, with these keys changed."""
        small = {"model": "relu_network", "p": 0.9, "N": 300, "d": 2, "seeds": 2, "schemes": ["gd_median"]}
        config = {"studies": {"small": small | {"claims": []} | study}, **(top or {})}
        self.write("config/config.yaml", yaml.safe_dump(config, sort_keys=False))

    def use_own_copy_of_the_package(self):
        """So that a test can edit built-in code, under `src/robustsweep`."""
        shutil.copytree(REPOSITORY / "src/robustsweep", self.path / "src/robustsweep")
        shutil.copytree(REPOSITORY / "workflow", self.path / "workflow")
        self.env["PYTHONPATH"] = str(self.path / "src")

    def start(self, *command, **popen):
        """In a process group of its own, with its output in `process.log`."""
        log = self.path.parent / f"{self.path.name}-{len(self.started)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                command,
                cwd=self.path,
                env=self.env,
                stdout=file,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                **popen,
            )
        process.log = log
        self.started.append(process)
        return process

    def run(self, *command, ok=True, **popen):
        """The command's output. It must succeed, or fail if `ok` is false."""
        process = self.start(*command, **popen)
        process.wait(900)
        output = process.log.read_text()
        assert (process.returncode == 0) == ok, output
        return output

    def snakemake(self, *arguments, cores=2, **options):
        return self.run("snakemake", *arguments, "--cores", str(cores), **options)

    def sweep(self, *arguments, **options):
        return self.run("robustsweep", "run", *arguments, **options)

    def follow(self, page, languages=("python", "yaml", "sh")):
        """Do as a page of the docs shows: save blocks that start with `# file.name`, and run the rest."""
        outputs = []
        for language, block in re.findall(r"```(\w+)\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL):
            if language not in languages:
                continue
            if named := re.match(r"# (\S+\.\w+)\n", block):
                self.write(named[1], block)
            elif language == "yaml":
                self.write("config/config.yaml", block)
            else:
                outputs.append(self.run(*{"python": ["python"], "sh": ["sh", "-e"]}[language], "-c", block))
        return "".join(outputs)

    def run_directly(self, *configs, ok=True):
        """The jobs up to the summaries, without Snakemake's seconds of start-up. Returns their output."""
        status = os.waitpid(directly(self.path, configs), 0)[1]
        output = (self.path / "run.log").read_text()
        assert (status == 0) == ok, output
        return output

    def cube(self, name="small"):
        return xr.load_dataset(self.path / "results" / name / "cube.nc")

    def trial_files(self):
        """Each with its modification time, which changes if its job is repeated."""
        return {path: path.stat().st_mtime_ns for path in self.path.glob("results/store/trials/*/*.npz")}

    @staticmethod
    def wait_for(condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.05)

    def stop(self):
        for process in self.started:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@pytest.fixture(scope="module")
def new_study(tmp_path_factory):
    """Makes empty study folders, and ends what they left running."""
    made = []

    def make():
        made.append(StudyFolder(tmp_path_factory.mktemp("run") / "study"))
        return made[-1]

    yield make
    for folder in made:
        folder.stop()


@pytest.fixture
def study(new_study):
    folder = new_study()
    yield folder
    folder.stop()
