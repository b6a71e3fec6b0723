"""Prints the robust neuron fit's error over the oracle's, from the cubes of robust_neuron.yaml.

    python benchmarks/robust_neuron.py [results/robust_neuron]

Exits with status 1 if a target is missed.
"""

import sys
from pathlib import Path

import pandas as pd
import xarray as xr

TARGETS = {"none": 1.1, "gross": 1.15, "leverage": 1.15, "gradient_cancel": 1.15}


def trials(cube: Path) -> pd.DataFrame:
    with xr.open_dataset(cube) as data:
        table = data[["weight_error", "status"]].to_dataframe().reset_index()
    table["attack"] = table["attack_name"].where(table["p"] < 1, "none")
    return table.fillna({"weight_error": float("inf")})


def main(results: Path) -> bool:
    table = pd.concat(map(trials, sorted(results.glob("*/cube.nc"))))
    cell = ["activation", "attack", "p", "d", "condition"]
    errors = table.pivot_table("weight_error", cell, "scheme", aggfunc="mean")
    worst = (
        (errors["robust"] / errors["oracle"]).groupby(["activation", "attack"]).max().unstack()[list(TARGETS)]
    )

    print("The largest ratio of mean errors over p, d and the condition number:\n")
    print("| Activation |", " | ".join(TARGETS), "|")
    print("|---" * (len(TARGETS) + 1) + "|")
    for activation, ratios in worst.iterrows():
        print(
            f"| {activation} |", " | ".join("" if pd.isna(ratio) else f"{ratio:.3f}" for ratio in ratios), "|"
        )
    print("| Target |", " | ".join(map(str, TARGETS.values())), "|")
    status = table.query("scheme == 'robust'")["status"]
    print(f"\n{len(status)} fits: {sum(status == 1)} stopped at the cap, {sum(status == 2)} failed.")
    return bool((worst.max() <= pd.Series(TARGETS)).all())


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1] if sys.argv[1:] else "results/robust_neuron")) else 1)
