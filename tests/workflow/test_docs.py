"""The docs' examples, run as a reader would."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.slow
def test_the_tutorial(study):
    output = " ".join(study.follow("docs/tutorial.md").split())
    assert "lad breaks down at ε = 0.1" in output
    verdicts = pd.read_csv(study.path / "results/line/conclusions.csv", index_col="scheme").verdict
    assert verdicts.to_dict() == {"lad": "violated", "median": "holds"}
    assert (study.path / "paper/figures/main.pdf").exists()
    assert "$L_1$" in (study.path / "paper/tables/errors.tex").read_text()


@pytest.mark.slow
def test_the_readme(study):
    study.follow("README.md", ["python", "yaml"])
    assert "least_absolute breaks down" in study.sweep()
    assert pd.read_csv(study.path / "results/line/conclusions.csv").verdict.tolist() == ["violated"]


@pytest.mark.slow
def test_adding_an_estimator_and_an_attack(study):
    assert "weight_error: " in study.follow("docs/estimators.md")
    cube = study.cube("mine")
    assert cube.attack.values.tolist() == ["gross", "mine:flipped[strength=2]"]
    assert (cube.weight_error.sel(scheme="trimmed[rounds=10]", attack="gross") < 0.2).all()
    assert np.load(study.path / "trial.npz")["X"].shape == (1000, 5)


@pytest.mark.slow
def test_studying_a_table_and_editing_it(study):
    page = (REPOSITORY / "docs/fitting.md").read_text()
    study.run("python", "-c", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    study.follow("docs/fitting.md", ["yaml"])
    output = " ".join(study.sweep().split())
    assert "town" in output and "Use robust for this table." in output
    page = (study.path / "results/report.html").read_text()
    assert "No claim was judged" not in page
    assert page.rindex("Use robust for this table.") > page.index("Ranking and recommendation")
    error = study.cube("houses").heldout_error.sel(p=0.8).median("seed")
    assert (error.sel(scheme="robust") < 1.2 * error.sel(scheme="oracle")).all()
    assert (error.sel(scheme="least_squares") > 2 * error.sel(scheme="oracle")).all()

    houses = pd.read_csv(study.path / "houses.csv")
    houses.loc[0, "price"] += 1
    houses.to_csv(study.path / "houses.csv", index=False)
    assert "To do: 240 trials" in study.main("plan")


def test_adding_a_claim(study):
    page = (REPOSITORY / "docs/claims.md").read_text()
    study.write("my_claims.py", re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    study.follow("docs/claims.md", ["yaml"])

    def conclusions():
        return pd.read_csv(
            study.path / "results/parametric/conclusions.csv", index_col="claim"
        ).verdict.to_dict()

    study.run_directly()
    trials = study.trial_files()
    assert set(conclusions().values()) <= {"tight", "holds"}
    assert len(conclusions()) == 3

    study.edit("my_claims.py", "cell.p * cell.N", "cell.p * cell.N**2")
    study.run_directly()
    assert conclusions()["my_claims:root_n"] == "violated"
    assert study.trial_files() == trials


def test_adding_metrics(study):
    study.follow("docs/models.md")
    study.run_directly()
    covered = study.cube("coverage").covered.mean(["seed", "N"])
    assert covered.sel(noise_law="normal") > 0.9 > 0.7 > covered.sel(noise_law="cauchy")


@pytest.mark.parametrize(("page", "trials"), [("config/README.md", 720), ("docs/figures-and-tables.md", 360)])
def test_the_config_examples_are_valid(study, page, trials):
    study.follow(page)
    assert f"To do: {trials} trials" in study.main("plan")


def test_links_lead_somewhere():
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), REPOSITORY / "config/README.md"]:
        for target, anchor in re.findall(r"\]\(([^):#]+)#?([^):]*)\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
            if anchor:
                headings = re.findall("^#+ (.*)", (page.parent / target).read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def quoted_verdicts(page):
    """The claims, the studies and the verdicts that each row of a table of findings names."""
    for table in re.findall(r"^\| Claim \| Study \|.*\n.*\n((?:\|.*\n)+)", page.read_text(), re.MULTILINE):
        for row in table.splitlines():
            cells = [re.findall("`(.*?)`", cell) for cell in row.strip("|").split("|")]
            yield cells[0], cells[1], set(cells[-1])


def test_the_quoted_verdicts_are_those_of_the_published_run():
    published = pd.read_csv(REPOSITORY / "docs/conclusions.csv").groupby(["claim", "study"]).verdict.agg(set)
    quoted = {}
    for name in ("README.md", "docs/findings.md"):
        quoted[name] = set()
        for claims, studies, verdicts in quoted_verdicts(REPOSITORY / name):
            for pair in product(claims, studies):
                assert published[pair] == verdicts, (name, pair)
                quoted[name].add(pair)
    assert quoted["README.md"]
    assert quoted["docs/findings.md"] == set(published.index)

    studies = yaml.safe_load((REPOSITORY / "config/paper.yaml").read_text())["studies"]
    judged = {(claim, name) for name, study in studies.items() for claim in study["claims"]}
    assert judged == set(published.index)
