"""The accuracy and speed of relu_network's `robust`. Exits with status 1 if a target is missed.

    OPENBLAS_NUM_THREADS=1 python benchmarks/robust_network.py [accuracy | speed] [--results FOLDER]

`accuracy` reads the cubes of robust_network.yaml. `speed` compares CPU times within this run.
"""

import argparse
import resource
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
import yaml
from paper_schemes import Trial, seconds

ERRORS = ["covariance_error", "bias_error"]
STUDIES = list(yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())["studies"])


def table(header: list[str], rows: Iterable[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print()


def pair(errors: xr.DataArray, digits: int = 3) -> str:
    return " / ".join(f"{value:.{digits}f}" for value in errors.values.ravel())


def mean_errors(results: Path, study: str) -> xr.DataArray:
    """Both errors, averaged over seeds. A failed trial is an infinite error."""
    with xr.open_dataset(results / study / "cube.nc") as cube:
        errors = cube[ERRORS].to_dataarray("error").fillna(np.inf)
        return errors.mean("seed").assign_attrs(seeds=cube.sizes["seed"])


def against_the_oracle(results: Path) -> bool:
    rows, met = [], True
    for study in STUDIES[: STUDIES.index("attacks_d_5")]:
        errors = mean_errors(results, study)
        robust = errors.sel(scheme="robust")
        cells = [dimension for dimension in robust.dims if dimension != "error"]
        ratio = (robust / errors.sel(scheme="censored_oracle")).max(cells)
        met &= bool(ratio.max() <= 1.15)
        rows.append([f"`{study}`", str(errors.seeds), pair(robust.max(cells)), pair(ratio, 2)])
    table(["Study", "Seeds", "Largest error", "Largest ratio to the oracle (target 1.15)"], rows)

    errors = mean_errors(results, "vary_N").sel(scheme="robust").squeeze()
    slopes = np.polyfit(np.log(errors.N), np.log(errors.transpose("N", "error")), 1)[0]
    print("Exponent in N (target −0.5): {:.2f} / {:.2f}\n".format(*slopes))
    return met and bool(np.all(np.abs(slopes + 0.5) < 0.1))


def under_each_attack(results: Path) -> bool:
    errors = xr.concat([mean_errors(results, f"attacks_d_{d}") for d in (5, 50)], "d", coords="minimal")
    columns = [(scheme, d) for scheme in ("robust", "censored") for d in (5, 50)]
    table(
        ["Attack", *(f"`{scheme}`, d = {d}" for scheme, d in columns)],
        (
            [f"`{attack}`", *(large(errors.sel(attack=attack, scheme=s, d=d)) for s, d in columns)]
            for attack in errors.attack.values
        ),
    )
    return bool(errors.sel(scheme="robust").max() <= 0.15)


def large(errors: xr.DataArray) -> str:
    return " / ".join(f"{value:.3f}" if value < 1 else f"{value:.2g}" for value in errors.values.ravel())


def worst_cases(results: Path) -> None:
    """For each family of attacks, the larger of the two errors at its worst strength."""
    studies = [study for study in STUDIES if study.startswith("strengths_")]
    worst: dict[str, dict[str, str]] = {}
    for study in studies:
        errors = mean_errors(results, study).max("error").squeeze()
        for attack in errors.sortby(errors).attack.values:
            family, _, option = attack.rpartition(":")[2].rstrip("]").partition("[")
            strength = f" at {option.partition('=')[2]}" if option else ""
            worst.setdefault(family, {})[study] = f"{errors.sel(attack=attack).item():.3f}{strength}"
    rows = ([f"`{family}`", *(worst[family][study] for study in studies)] for family in sorted(worst))
    table(["Attack", *(f"`{study}`" for study in studies)], rows)


def accuracy(results: Path) -> bool:
    met = [against_the_oracle(results), under_each_attack(results)]
    worst_cases(results)
    return all(met)


def speed() -> bool:
    attacks = ["far", "zeros", "point_mass", "shift", "correlated", "cauchy"]
    cases = [("gaussian", 1.0), ("gaussian", 0.95), ("gaussian", 0.7), *((name, 0.9) for name in attacks)]
    seeds = {5: 10, 50: 2, 500: 1}
    rows, worst = [], 0.0
    for attack, p in cases:
        rows.append([f"`{attack}`, p = {p:g}"])
        for d, count in seeds.items():
            if d == 500 and attack != "gaussian":
                rows[-1].append("")
                continue
            trials = (Trial("relu_network", attack, seed, p=p, N=20_000, d=d) for seed in range(count))
            times = [seconds(partial(t.fit, "robust"), t.draw, repeats=3 if d == 5 else 1) for t in trials]
            fit, draw = np.mean(times, axis=0)
            worst = max(worst, fit / draw)
            rows[-1].append(f"{fit / draw:.1f} ({fit * 1e3:,.0f} ms)")
    table(["Fit / draw (target 20)", *(f"d = {d}" for d in seeds)], rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.2f} GB")
    return worst <= 20


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=["accuracy", "speed"], help="default: both")
    parser.add_argument("--results", type=Path, default=Path("results/robust_network"))
    arguments = parser.parse_args()
    parts = {"accuracy": partial(accuracy, arguments.results), "speed": speed}
    missed = [name for name, part in parts.items() if arguments.part in (None, name) and not part()]
    sys.exit(f"Missed a target for {' and '.join(missed)}." if missed else 0)
