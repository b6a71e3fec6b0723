"""The time of everyday runs, beside what a researcher would write by hand. Run it on an idle machine.

python benchmarks/daily_loop.py watch       from an edit of the starter's estimator to the page, under --watch
python benchmarks/daily_loop.py edit        the same from a cold start
python benchmarks/daily_loop.py unchanged   a run with nothing to do, beside that of the commit --release
python benchmarks/daily_loop.py studies     a first run of the studies of --config, beside them in memory
python benchmarks/daily_loop.py first       a first `snakemake cubes` of 15,000 trials, beside a bare loop
python benchmarks/daily_loop.py variants    60 variants of a quick scheme, beside the time in their fits

The two sides take turns, and each figure is the median of the repeats' ratios. All use one BLAS thread.
`watch` compares wall times, and the others CPU times.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import xarray as xr
import yaml
from by_hand import LARGE_SHARES, LARGE_TRIALS
from scale import CHECKOUT, measure, snakemake

from robustsweep.sweep.processes.settings import JOB_VARIABLES

ROBUSTSWEEP = (sys.executable, "-m", "robustsweep")
BY_HAND = (sys.executable, Path(__file__).with_name("by_hand.py"))
PLAIN = """import numpy as np


def least_squares(X, y):
    return np.linalg.lstsq(X, y)[0]


def ridge(X, y, penalty: float = 1.0):
    d = X.shape[1]
    return np.linalg.lstsq(np.vstack([X, penalty**0.5 * np.eye(d)]), np.append(y, np.zeros(d)))[0]
"""

Pairs = Iterator[tuple[float, float]]  # seconds: robustsweep's, and the other side's


def configure(folder: Path, **study: object) -> None:
    (folder / "plain.py").write_text(PLAIN)
    (folder / "config/config.yaml").write_text(
        yaml.safe_dump({"studies": {"timed": {"model": "neuron", **study}}})
    )


def edits(folder: Path, repeats: int) -> Iterator[None]:
    """Change a constant in the starter's estimator, before each step."""
    source = (folder / "my_estimators.py").read_text()
    for repeat in range(repeats):
        (folder / "my_estimators.py").write_text(source.replace("1e-12", f"{repeat + 2}e-12"))
        yield


def watch(folder: Path, arguments: argparse.Namespace) -> Pairs:
    command = [*ROBUSTSWEEP, "run", "--watch"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:

        def wait_for(start: bytes) -> None:
            next(line for line in process.stdout if line.startswith(start))

        try:
            wait_for(b"Watching")
            measure(folder, *BY_HAND, "script")
            for _ in edits(folder, arguments.repeats):
                edited = time.perf_counter()
                wait_for(b"Open ")
                seconds = time.perf_counter() - edited
                wait_for(b"Watching")
                time.sleep(2)  # Nobody edits again at once.
                yield seconds, measure(folder, *BY_HAND, "script").wall
        finally:
            process.terminate()


def edit(folder: Path, arguments: argparse.Namespace) -> Pairs:
    measure(folder, *ROBUSTSWEEP, "run")
    measure(folder, *BY_HAND, "script")
    for _ in edits(folder, arguments.repeats):
        yield measure(folder, *ROBUSTSWEEP, "run").cpu, measure(folder, *BY_HAND, "script").cpu


def unchanged(folder: Path, arguments: argparse.Namespace) -> Pairs:
    release = folder / "release"
    measure(folder, "git", "clone", "--quiet", CHECKOUT, release)
    measure(release, "git", "checkout", "--quiet", arguments.release)
    released = ("env", f"PYTHONPATH={release / 'src'}", *ROBUSTSWEEP)
    measure(release, *released, "init", "study")
    for repeat in range(-1, arguments.repeats):
        pair = measure(folder, *ROBUSTSWEEP, "run").cpu, measure(release / "study", *released, "run").cpu
        if repeat >= 0:
            yield pair


def studies(folder: Path, arguments: argparse.Namespace) -> Pairs:
    copy, config = folder / "studies", arguments.config.name
    for _ in range(arguments.repeats):
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(arguments.config.parent, copy)
        stored = measure(copy, *ROBUSTSWEEP, "run", "--configfile", config).cpu
        yield stored, measure(copy, *BY_HAND, "in_memory", config).cpu


def first(folder: Path, arguments: argparse.Namespace) -> Pairs:
    seeds = LARGE_TRIALS // len(LARGE_SHARES)
    configure(folder, p=LARGE_SHARES, N=5000, d=10, seeds=seeds, schemes="plain:least_squares")
    for _ in range(arguments.repeats):
        shutil.rmtree(folder / "results", ignore_errors=True)
        yield snakemake(folder, "cubes", "--cores", 2).cpu, measure(folder, *BY_HAND, "loop").cpu


def variants(folder: Path, arguments: argparse.Namespace) -> Pairs:
    scheme = {"name": "ridge", "estimator": "plain:ridge", "penalty": list(range(1, 61))}
    configure(folder, p=[0.8, 0.9, 0.95, 0.99], N=2000, d=5, seeds=30, schemes=[scheme])
    for _ in range(arguments.repeats):
        shutil.rmtree(folder / "results", ignore_errors=True)
        whole = measure(folder, *ROBUSTSWEEP, "run").cpu
        yield whole, xr.load_dataset(folder / "results/timed/cube.nc")["seconds"].sum().item()


if __name__ == "__main__":
    parts = {part.__name__: part for part in (watch, edit, unchanged, studies, first, variants)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--release", default="8b8d3bd")
    parser.add_argument("--config", type=Path)
    arguments = parser.parse_args()
    os.environ.update(JOB_VARIABLES)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), *ROBUSTSWEEP, "init", ".")
        pairs = list(parts[arguments.part](Path(scratch), arguments))
    ratios = [own / other for own, other in pairs]
    own, other = map(statistics.median, zip(*pairs, strict=True))
    print(f"{own:.1f} s against {other:.1f} s: {statistics.median(ratios):.2f} times", end=" ")
    print(f"({min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} repeats)")
