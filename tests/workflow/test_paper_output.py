"""Labels, figures and tables from the config alone, and rebuilding them from the results alone."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from robustsweep.report.style import DPI

MINE = """
import numpy as np
import private_package
from robustsweep import beats

def middle(X):
    return np.median(X, axis=0)

wins = beats("mine", "sample_mean")
"""
PLAIN_TEXT = r"100% A&B_c \input{x} <b>"
STUDY = {"model": "mean", "p": [0.8, 0.9, 0.95], "N": [50, 200], "seeds": 12, "claims": "mine:wins"}
OUTPUT = {
    "figures": {
        "one": {"studies": "small", "axis": "N", "cells": {"epsilon": 0.1}, "width": "column"},
        "two": {"studies": "small", "statistic": 0.9, "relative_to": "oracle", "width": "page"},
    },
    "tables": {
        "narrow": {"study": "small", "width": "column"},
        "wide": {"study": "small", "relative_to": "oracle", "width": "page"},
    },
}


@pytest.fixture(scope="module")
def styled(new_study):
    """A study that was run plainly, and then given its labels, figures and tables."""
    study = new_study()
    study.write("mine.py", MINE)
    study.write("private_package.py", "")
    mine = {"name": "mine", "estimator": "mine:middle"}
    study.configure(**STUDY, attack=["shift", "shell"], schemes=[mine, "sample_mean", "oracle"])
    study.run_directly()
    study.trials_before = study.trial_files()
    schemes = [
        mine | {"label": r"$\hat\mu_{\mathrm{med}}$", "color": "#00ff00"},
        {"estimator": "sample_mean", "label": PLAIN_TEXT},
        "oracle",
    ]
    study.configure(OUTPUT, **STUDY, attack=[{"name": "shift", "label": "Moved"}, "shell"], schemes=schemes)
    study.sweep()
    return study


def test_styling_reruns_no_trial(styled):
    assert styled.trial_files() == styled.trials_before


def test_figures_have_the_chosen_width_and_colour(styled):
    one, two = (imread(styled.path / f"results/figures/{name}.png")[..., :3] for name in ("one", "two"))
    assert one.shape[1] / DPI == pytest.approx(3.15, abs=0.01)
    assert two.shape[1] / DPI == pytest.approx(6.45, abs=0.01)
    assert (one == [0, 1, 0]).all(axis=-1).any()


def test_a_table_has_means_with_standard_errors_and_the_best_in_bold(styled):
    table = pd.read_csv(styled.path / "results/tables/narrow.csv").set_index(["scheme", "p", "N", "attack"])
    errors = styled.cube().mean_error.squeeze("d").to_series().groupby(table.index.names)
    np.testing.assert_allclose(table.value, errors.mean()[table.index])
    np.testing.assert_allclose(table.standard_error, errors.sem()[table.index])
    best = errors.mean().drop("oracle").groupby(["p", "N", "attack"]).idxmin()
    assert set(table.index[table.best]) == set(best)

    source = (styled.path / "results/tables/narrow.tex").read_text()
    bold = re.findall(r"\\textbf\{\\boldmath ([\d.]+) \([\d.]+\)\}", source)
    assert sorted(map(float, bold)) == pytest.approx(sorted(table.value[table.best]), rel=0.01)


def test_only_marked_text_is_mathematics(styled):
    source = (styled.path / "results/tables/narrow.tex").read_text()
    assert r"$\hat\mu_{\mathrm{med}}$" in source and "Moved" in source
    assert r"100\% A\&B\_" in source and r"\input" not in source
    assert r"100% A&amp;B_c \input{x} &lt;b&gt;" in (styled.path / "results/report.html").read_text()


@pytest.mark.install
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_they_fit_a_two_column_article(styled, preamble):
    styled.write(
        "paper.tex",
        rf"\documentclass[twocolumn]{{article}}\usepackage{{graphicx}}{preamble}\begin{{document}}"
        r"\begin{table}\input{results/tables/narrow}\end{table}"
        r"\begin{table*}\input{results/tables/wide}\end{table*}"
        r"\begin{figure*}\includegraphics{results/figures/two.pdf}\end{figure*}"
        r"\noindent\includegraphics{results/figures/one.pdf}\end{document}",
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=styled.path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout[-1500:]


@pytest.mark.slow
def test_the_results_alone_rebuild_the_same_files(styled, study):
    """Without the user's modules, and without the store, which `.gitignore` leaves out."""
    original, copy = styled.path / "results", study.path / "handed over"
    rebuilt = ("store", "figures", "tables", "report.html")
    shutil.copytree(original, copy, ignore=shutil.ignore_patterns(*rebuilt))
    for summary in copy.glob("*/summary.csv"):  # as a spreadsheet may save it
        summary.write_text(summary.read_text().replace(",", ";"))
    assert "mine beats sample_mean" in study.run("robustsweep", "report", "handed over")
    for path in original.rglob("*.*"):
        if "store" not in path.parts:
            assert (copy / path.relative_to(original)).read_bytes() == path.read_bytes(), path


def test_a_folder_without_results_is_refused(study):
    with pytest.raises(SystemExit, match=r"holds no STUDY/cube\.nc"):
        study.main("report", "profiles")


@pytest.mark.parametrize(
    ("output", "style", "message"),
    [
        ({}, {"label": "costs $5"}, "without its pair"),
        ({}, {"label": r"$\input{x}$"}, "cannot read"),
        ({}, {"label": r"$a \lessthan b$"}, r"Unknown symbol: \\lessthan"),
        ({}, {"color": None}, "needs its quotes"),
        ({}, {"label": ["a", "b"]}, "2 values for 1 variants"),
        ({"axis": "sigma"}, {}, "unknown axis"),
        ({"cells": {"N": 51}}, {}, "unknown value of N"),
        ({"relative_to": "oracle"}, {}, "unknown scheme"),
        ({"statistic": "mode"}, {}, "should be mean, median"),
        ({"width": 8.5}, {}, "a length with its unit"),
    ],
)
def test_a_mistake_is_named_before_any_trial(study, output, style, message):
    figures = {"figures": {"f": {"studies": "small"} | output}}
    study.configure(figures, **STUDY | {"claims": []}, schemes=[{"estimator": "median"} | style])
    with pytest.raises(SystemExit, match=message):
        study.main("plan")
