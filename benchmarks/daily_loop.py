"""The CPU time of everyday runs, beside what a researcher would write by hand. Run it on an idle machine.

python benchmarks/daily_loop.py edit        from an edit of the starter's estimator to the new page
python benchmarks/daily_loop.py first       a first `snakemake cubes` of 15,000 trials; needs xyzpy
python benchmarks/daily_loop.py one_share   the same at one ε, where no two trials have the same clean sample
python benchmarks/daily_loop.py variants    60 variants of a quick scheme, beside the time in their fits

The two sides take turns, and each figure is the median of the repeats' ratios. All use one BLAS thread.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import xarray as xr
import yaml
from by_hand import LARGE_SHARES, LARGE_TRIALS
from scale import measure, snakemake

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

Pairs = Iterator[tuple[float, float]]  # CPU seconds: robustsweep's, and the other side's


def configure(folder: Path, **study: object) -> None:
    (folder / "plain.py").write_text(PLAIN)
    (folder / "config/config.yaml").write_text(
        yaml.safe_dump({"studies": {"timed": {"model": "neuron", **study}}})
    )


def edit(folder: Path, repeats: int) -> Pairs:
    measure(folder, *ROBUSTSWEEP, "run")
    measure(folder, *BY_HAND, "script")
    source = (folder / "my_estimators.py").read_text()
    for repeat in range(repeats):
        (folder / "my_estimators.py").write_text(source.replace("1e-12", f"{repeat + 2}e-12"))
        yield measure(folder, *ROBUSTSWEEP, "run").cpu, measure(folder, *BY_HAND, "script").cpu


def first(folder: Path, repeats: int, shares: str = "five") -> Pairs:
    p = LARGE_SHARES[shares]
    configure(folder, p=p, N=5000, d=10, seeds=LARGE_TRIALS // len(p), schemes="plain:least_squares")
    for _ in range(repeats):
        shutil.rmtree(folder / "results", ignore_errors=True)
        yield snakemake(folder, "cubes", "--cores", 2).cpu, measure(folder, *BY_HAND, shares).cpu


def variants(folder: Path, repeats: int) -> Pairs:
    scheme = {"name": "ridge", "estimator": "plain:ridge", "penalty": list(range(1, 61))}
    configure(folder, p=[0.8, 0.9, 0.95, 0.99], N=2000, d=5, seeds=30, schemes=[scheme])
    for _ in range(repeats):
        shutil.rmtree(folder / "results", ignore_errors=True)
        whole = measure(folder, *ROBUSTSWEEP, "run").cpu
        yield whole, xr.load_dataset(folder / "results/timed/cube.nc")["seconds"].sum().item()


if __name__ == "__main__":
    parts = {"edit": edit, "first": first, "one_share": partial(first, shares="one"), "variants": variants}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    os.environ.update(JOB_VARIABLES)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), *ROBUSTSWEEP, "init", ".")
        pairs = list(parts[arguments.part](Path(scratch), arguments.repeats))
    ratios = [own / other for own, other in pairs]
    own, other = map(statistics.median, zip(*pairs, strict=True))
    print(f"{own:.1f} s against {other:.1f} s: {statistics.median(ratios):.2f} times", end=" ")
    print(f"({min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} repeats)")
