"""What the workflow costs beyond its trials. Run from the checkout, on an idle machine.

python benchmarks/scale.py overhead    100,000 trials of 4 ms: the workflow's CPU time beside a bare loop's
python benchmarks/scale.py cores       the same trials on one core, then on two
python benchmarks/scale.py million     config/large.yaml: plan it, run it, and rerun it with nothing to do
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from robustsweep.core.draw import LastSample, Sampler
from robustsweep.core.scoring import Scorer
from robustsweep.core.trial import Fitter
from robustsweep.sweep.jobs.finish import scheme_counts
from robustsweep.sweep.plan.blocks import JobSizing
from robustsweep.sweep.plan.rounds import Rounds
from robustsweep.sweep.processes.settings import JOB_VARIABLES, reuse_freed_memory
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.study.sweep import load_sweep

CHECKOUT = Path(__file__).parents[1]
TRIAL_SECONDS = 0.004
LARGE = CHECKOUT / "config/large.yaml"


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_mb: float


def measure(folder: Path, *command: object) -> Usage:
    """Of a command and all its descendants."""
    with (folder / "output.log").open("w") as log:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit((folder / "output.log").read_text())
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def snakemake(folder: Path, *arguments: object, snakefile: Path = CHECKOUT / "Snakefile") -> Usage:
    return measure(folder, sys.executable, "-m", "snakemake", "--snakefile", snakefile, *arguments)


def bare_loop(config: Path) -> float:
    """The CPU seconds to draw, fit and score each trial, with no job, file or process around it."""
    sweep = load_sweep([config])
    (study,) = sweep.studies
    model, recipe = study.model.model, study.schemes[0].recipe
    fitter, scorer = Fitter(model, recipe), Scorer(model, recipe)
    reuse_freed_memory()
    start = time.process_time()
    samplers, last = [Sampler(model, cell.recipe) for cell in study.cells], LastSample()
    for seed in study.seeds:
        for sampler in samplers:
            data = sampler.draw(seed, last=last)
            scorer.result(sampler, data, fitter.attempt(sampler, data, seed), seed)
    return time.process_time() - start


def overhead_config(folder: Path, trials: int) -> Path:
    """N is set so that a trial takes about 4 ms on this machine."""
    p, config = [0.95, 0.96, 0.97, 0.98], folder / "config.yaml"

    def written(N: int, count: int) -> Path:
        study = {"model": "relu_network", "p": p, "N": N, "d": 5, "schemes": "gd_median"}
        config.write_text(yaml.safe_dump({"studies": {"overhead": study | {"seeds": count // len(p)}}}))
        return config

    N = 2000
    for _ in range(4):
        N = round(N * TRIAL_SECONDS / (bare_loop(written(N, 1000)) / 1000))
    return written(N, trials)


def overhead(folder: Path, trials: int) -> None:
    """Side by side on a core each, so that a shared machine's drifting speed affects both alike."""
    config = overhead_config(folder, trials)
    loop = subprocess.Popen([sys.executable, __file__, "bare", "--config", config], stdout=subprocess.PIPE)
    whole = snakemake(folder, "--cores", 1, "--configfile", config).cpu
    bare = float(loop.communicate()[0])
    print(f"bare loop: {bare:.0f} s CPU, {1000 * bare / trials:.2f} ms for each of {trials:,} trials")
    print(f"workflow: {whole:.0f} s CPU, {whole / bare:.2f} of the loop")


def cores(folder: Path, trials: int) -> None:
    run = ["--configfile", overhead_config(folder, trials), "--config"]
    one, two = (snakemake(folder, "--cores", count, *run, f"results=on{count}").wall for count in (1, 2))
    print(f"one core {one:.0f} s, two {two:.0f} s: {one / two:.2f} times as fast")


def million(folder: Path) -> None:
    large = ["--cores", "all", "--configfile", LARGE]
    empty = folder / "empty.smk"
    empty.write_text("rule nothing:\n    input: []\n")

    def against_start_up(what: str, *arguments: object) -> None:
        start_up = min(snakemake(folder, "--cores", 1, "--dry-run", snakefile=empty).wall for _ in range(3))
        wall = min(snakemake(folder, *arguments).wall for _ in range(3))
        print(f"{what}: {wall:.1f} s, {wall / start_up:.2f} of Snakemake's {start_up:.1f} s start-up")

    against_start_up("plan", *large, "--dry-run", "--config", "results=unused")
    fresh = Rounds(load_sweep([LARGE], {"results": str(folder / "unused")}), JobSizing()).preview()
    print(f"jobs: {len(fresh.jobs):,}")
    whole = snakemake(folder, *large)
    store, (study,) = Store(folder / "results/large"), fresh.studies
    trials, failed = (sum(each[key] for each in scheme_counts(store, study)) for key in ("trials", "failed"))
    print(f"run: {trials:,} trials, {failed:,} failed, {whole.cpu:.0f} s CPU, peak {whole.peak_mb:.0f} MB")
    against_start_up("rerun with nothing to do", *large)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["overhead", "cores", "million", "bare"])
    parser.add_argument("--trials", type=int, default=100_000, help="for overhead and cores")
    parser.add_argument("--folder", type=Path, help="for million: keep the results here, and resume them")
    parser.add_argument("--config", type=Path, help="for bare, which overhead calls")
    arguments = parser.parse_args()
    os.environ.update(JOB_VARIABLES)  # for the processes that this one starts
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "overhead":
            overhead(Path(scratch), arguments.trials)
        elif arguments.part == "cores":
            cores(Path(scratch), arguments.trials)
        elif arguments.part == "million":
            million(arguments.folder or Path(scratch))
        else:
            print(bare_loop(arguments.config))
