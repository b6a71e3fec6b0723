"""Conclusions through a real run: their commands and their config must work as pasted."""

import re
import shlex

import pandas as pd
import pytest
import yaml

CLAIMS = """
import math
from robustsweep import beats, claim, with_probability

@claim(schemes="least_squares")
def true_sum(cell):
    return cell.noise * (math.sqrt(cell.d / cell.N) + cell.epsilon)

@claim(schemes="least_squares")
def false_tuple(cell):
    return cell.noise * math.sqrt(cell.d / cell.N), cell.noise * cell.epsilon**5

@with_probability(0.8)
def small(cell):
    return 4 * cell.noise * math.sqrt(cell.d / (cell.p * cell.N))

oracle_wins = beats("oracle", "least_squares")
oracle_loses = beats("least_squares", "oracle")
"""
STUDY = {
    "model": "neuron",
    "p": [0.7, 0.9, 0.97, 0.99, 1.0],
    "N": [100, 1000, 10000],
    "d": 2,
    "seeds": {"start": 7, "count": 50},
    "attack": [{"name": "rival", "strength": 4}],
    "schemes": ["least_squares", "oracle"],
    "claims": [
        f"mine:{name}" for name in ("true_sum", "false_tuple", "small", "oracle_wins", "oracle_loses")
    ],
}


def conclusions(study, **changes):
    study.write("mine.py", CLAIMS)
    study.write("my config.yaml", yaml.safe_dump({"studies": {"s": STUDY | changes}}))
    study.snakemake("results/s/conclusions.csv", "--configfile", "my config.yaml")
    return pd.read_csv(study.path / "results/s/conclusions.csv", index_col=["claim", "scheme"])


@pytest.mark.slow
def test_a_remedy_settles_a_claim_and_a_violation_replays(study):
    open_question = conclusions(study, N=10000).loc["mine:false_tuple", "least_squares"]
    assert open_question.verdict == "inconclusive"
    pasted = yaml.safe_load("\n".join(re.findall("`(.*?)`", open_question.reason)))

    found = conclusions(study, **pasted)
    assert found.verdict.to_dict() == {
        ("mine:false_tuple", "least_squares"): "violated",
        ("mine:oracle_loses", "least_squares"): "violated",
        ("mine:oracle_wins", "oracle"): "holds",
        ("mine:small", "least_squares"): "violated",
        ("mine:small", "oracle"): "holds",
        ("mine:true_sum", "least_squares"): "tight",
    }
    assert "O(noise·(sqrt(d/N) + ε))" in found.reason["mine:true_sum"].item()
    for reason in found.reason[found.verdict == "violated"]:
        words = shlex.split(re.search("`(robustsweep .*?)`", reason)[1])
        cell = {name: float(value) for name, value in re.findall(r"\b(p|N|seed)=([\d.]+)", " ".join(words))}
        stored = study.cube("s").weight_error.sel(scheme="least_squares", **cell).item()
        assert float(re.search(r"weight_error: (\S+)", study.main(*words[1:]))[1]) == stored
