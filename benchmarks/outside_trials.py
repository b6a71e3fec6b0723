"""The time and memory that a whole run takes on a CSV file of a million trials that were run elsewhere.

python benchmarks/outside_trials.py full      every scheme in every cell, on the same seeds
python benchmarks/outside_trials.py ragged    a seed for each row, a tenth of the cells not run, and failures
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

ROWS = 1_000_000
GRID = {
    "method": ["ols", "huber", "lts", "mm"],
    "n": [100, 300, 1000, 3000, 10000],
    "d": [5, 20],
    "eps": [0, 0.01, 0.03, 0.1, 0.3],
}
CONFIG = """
studies:
  million:
    trials:
      path: trials.csv
      scheme: method
      seed: rep
      settings: {N: n, d: d, epsilon: eps}
      errors: {error: "abs(b - 0.5)"}
      metrics: {deviation: "b - 0.5", covered: "abs(b - 0.5) < 1.96 * se"}
    claims: ["million_claims:rate", "million_claims:wins"]
"""
CLAIMS = """
from robustsweep import beats, claim

rate = claim(schemes="mm")(lambda cell: (cell.d / cell.N) ** 0.5 + cell.epsilon)
wins = beats("mm", "ols")
"""


def trials(*, is_ragged: bool) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product(list(GRID.values()), names=list(GRID)).to_frame(index=False)
    if is_ragged:
        table = cells.sample(frac=0.9, random_state=rng).sample(ROWS, replace=True, random_state=rng)
        table["rep"] = np.arange(ROWS)
    else:
        table = cells.merge(pd.DataFrame({"rep": range(ROWS // len(cells))}), how="cross")
    table["se"] = np.sqrt(table.d / table.n) * np.where(table.method == "ols", 2, 1)
    table["b"] = 0.5 + table.eps + table.se * rng.standard_normal(ROWS)
    if is_ragged:
        table["b"] = table.b.mask((table.method == "lts").to_numpy() & (rng.random(ROWS) < 0.01))
    return table


def shared_memory(process: psutil.Process) -> int:
    """Return the bytes that a process and its descendants hold together. A shared page counts once."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
    return total


def measure(folder: Path, title: str) -> None:
    command = [sys.executable, "-m", "robustsweep", "run", "--cores", "1"]
    with (folder / "output.log").open("w") as log:
        start, together = time.perf_counter(), 0
        pid = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log).pid
        while not (ended := os.wait4(pid, os.WNOHANG))[0]:
            together = max(together, shared_memory(psutil.Process(pid)))
            time.sleep(0.1)
    _, status, usage = ended
    if status:
        sys.exit((folder / "output.log").read_text())
    print(
        f"{title}: {usage.ru_utime + usage.ru_stime:.1f} s of CPU, "
        f"{time.perf_counter() - start:.1f} s in all; "
        f"{usage.ru_maxrss / 1e3:.0f} MB in the largest process, {together / 1e6:.0f} MB in all together"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("layout", choices=["full", "ragged"])
    layout = parser.parse_args().layout
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        trials(is_ragged=layout == "ragged").to_csv(folder / "trials.csv", index=False)
        (folder / "config").mkdir()
        (folder / "config/config.yaml").write_text(CONFIG)
        (folder / "million_claims.py").write_text(CLAIMS)
        measure(folder, "First run")
        measure(folder, "With nothing to do")
        summary = pd.read_csv(folder / "results/million/summary.csv").query("metric == 'error'")
        print(f"{summary.trials.sum():,} trials in {len(summary)} cells, {summary.failures.sum():,} failed")


if __name__ == "__main__":
    main()
