"""The wheel carries the workflow: a study runs outside the checkout, on the installed package alone."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def run(*command):
    subprocess.run(list(map(str, command)), check=True)


@pytest.fixture
def clone(tmp_path):
    """A repository with the working tree's files, committed or not."""
    clone = tmp_path / "clone"
    for folder in ("src", "workflow", "profiles"):
        shutil.copytree(REPOSITORY / folder, clone / folder)
    for name in ("pyproject.toml", "README.md", "Snakefile", ".gitignore"):
        shutil.copy(REPOSITORY / name, clone)
    run("git", "init", "--quiet", clone)
    run("git", "-C", clone, "add", ".")
    run(
        "git",
        "-C",
        clone,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "commit",
        "-qm",
        "All",
    )
    return clone


def init_and_run(study, environment):
    shutil.rmtree(study.path)
    run(environment / "bin/robustsweep", "init", study.path)
    assert {path.name for path in study.path.iterdir()} == {
        "Snakefile",
        "config",
        "profiles",
        "my_estimators.py",
        "my_claims.py",
        "README.md",
        ".gitignore",
        "requirements.txt",
    }
    python = environment / "bin/python"
    home = Path(study.run(python, "-c", "import robustsweep; print(robustsweep.__path__[0])").strip())
    assert home.is_relative_to(environment)
    assert (home / "py.typed").exists()
    study.run(environment / "bin/robustsweep", "run")
    assert "mine" in (study.path / "results/report.html").read_text()
    assert (study.cube("first").status < 2).all()


@pytest.mark.slow
def test_a_wheel_runs_a_study(study, clone, tmp_path):
    """Offline: the dependencies are borrowed from this environment, but not the checkout's package."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path, clone)
    shutil.rmtree(clone)
    environment = tmp_path / "environment"
    venv.create(environment)
    run(*pip, "--python", environment / "bin/python", "install", "--no-deps", *tmp_path.glob("*.whl"))
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    init_and_run(study, environment)
    assert "0 failed: []" in study.follow("docs/cube.md")


@pytest.mark.install
def test_a_git_url_runs_a_study_in_a_clean_environment(study, clone, tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment, with_pip=True)
    pins = REPOSITORY / "envs/requirements.txt"
    run(environment / "bin/pip", "install", "--quiet", "--constraint", pins, f"git+{clone.as_uri()}")
    shutil.rmtree(clone)
    init_and_run(study, environment)
