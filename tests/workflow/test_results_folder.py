"""A results folder is shared without loss, is only data, and says when it is out of date."""

import json
import pickle
import shutil
import zipfile

import pytest

STUDY = "{model: mean, epsilon: %s, N: 30, d: 2, seeds: 3, claims: [], schemes: ['mine:fit']}"
PAPER = f"""
studies: {{paper: {STUDY % [0.1, 0.2]}}}
figures: {{main: {{studies: paper, axis: epsilon}}}}
tables: {{errors: {{study: paper}}}}
"""
MINE = "import os\nimport numpy as np\ndef fit(X):\n"
MINE += "    return X[0] * np.loadtxt('k.txt') * float(os.getenv('K', 1))\n"
NOTICE = "This page is out of date"


@pytest.fixture(scope="module")
def finished(new_study):
    study = new_study()
    for name, text in (("config/config.yaml", PAPER), ("mine.py", MINE), ("k.txt", "1")):
        study.write(name, text)
    study.sweep()
    return study


@pytest.fixture
def paper(finished, study):
    study.copy(finished.path)
    return study


def outputs(study):
    files = (path for path in study.path.glob("results/**/*.*") if "store" not in path.parts)
    return {path: path.read_bytes() for path in files if path.stem not in ("report", "captions")}


def page(study):
    return (study.path / "results/report.html").read_text()


def test_two_configs_keep_each_others_results_until_one_drops_them(paper):
    before = outputs(paper)
    paper.write("quick.yaml", f"studies: {{quick: {STUDY % 0.3}}}")
    paper.sweep("--configfile", "quick.yaml")
    assert "Kept for config/config.yaml: paper" in paper.main("clean", "--configfile", "quick.yaml", "--yes")
    assert before.items() <= outputs(paper).items()
    assert "To do: 0 trials in 1 job." in paper.main("plan")
    paper.edit("config/config.yaml", "main:", "renamed:")
    paper.sweep()
    paper.main("clean", "--yes")
    assert sorted(path.name for path in paper.path.glob("results/figures/*.pdf")) == ["renamed.pdf"]
    assert "To do: 0 trials in 1 job." in paper.main("plan", "--configfile", "quick.yaml")


@pytest.mark.parametrize(
    ("other", "name"),
    [
        (f"studies: {{paper: {STUDY % 0.3}}}", "paper"),
        (PAPER.replace("paper", "quick").replace("errors", "other"), "figures/main"),
    ],
)
def test_a_second_config_may_not_replace_what_has_the_same_name(paper, other, name):
    paper.write("quick.yaml", other)
    assert f"results/{name} belongs to config/config.yaml" in paper.run_directly("quick.yaml", ok=False)
    (paper.path / "config/config.yaml").unlink()
    paper.run_directly("quick.yaml")


@pytest.mark.parametrize(
    "name",
    [
        "report.html",
        "paper/summary.csv",
        "paper/cube.nc",
        "figures/main.pdf",
        "tables/errors.tex",
        "store/data/a.npz",
    ],
)
def test_a_first_run_overwrites_no_file_of_the_users(paper, name):
    shutil.rmtree(paper.path / "results")
    paper.write(f"results/{name}", "mine")
    assert "which robustsweep did not write" in paper.run_directly(ok=False)
    assert [path.read_text() for path in paper.path.glob("results/**/*") if path.is_file()] == ["mine"]


def test_a_clone_without_the_store_runs_beside_the_users_other_files(paper):
    shutil.rmtree(paper.path / "results/store")
    paper.write("results/notes.txt", "mine")
    paper.run_directly()
    paper.main("clean", "--yes")
    assert (paper.path / "results/notes.txt").read_text() == "mine"


def test_no_name_in_the_folder_reaches_outside_it(paper):
    for name in ("marker.txt", "marker.pdf"):
        paper.write(name, "mine")
    for path in paper.path.glob("results/store/receipts/*/*.json"):
        receipt = json.loads(path.read_text())
        receipt["files"] |= {"../marker.txt": "0", str(paper.path / "marker.pdf"): "0"}
        path.write_text(json.dumps(receipt))
    paper.edit("results/paper/figures/captions.json", '"stem": "', '"stem": "../../../marker", "was": "')
    with pytest.raises(SystemExit, match=r"captions\.json"):
        paper.main("report")
    paper.sweep()
    paper.write("config/config.yaml", f"studies: {{other: {STUDY % 0.3}}}")
    paper.main("clean", "--yes")
    assert [path.read_text() for path in paper.path.glob("marker.*")] == ["mine", "mine"]


@pytest.mark.parametrize("name", ["paper/figures", "store/logs", "tables"])
def test_a_link_to_outside_is_refused(paper, name):
    shutil.move(paper.path / "results" / name, paper.path / "elsewhere")
    (paper.path / "results" / name).symlink_to(paper.path / "elsewhere")
    for command in ("report", "clean", "plan"):
        with pytest.raises(SystemExit, match=f"results/{name} is a link to outside"):
            paper.main(command)


def test_a_finished_folder_holds_no_pickle_and_an_estimate_that_is_more_than_data_is_fitted_again(study):
    study.write(
        "mine.py",
        "import numpy as np\nclass Fitted(np.ndarray):\n    k = 3\ndef plain(X):\n    return X[0]\n"
        "def fancy(X):\n    return X[0].view(Fitted)\n"
        "def k(estimate):\n    return getattr(estimate, 'k', 0)\n",
    )
    kept = {"model": "mean", "keep_estimates": True, "schemes": ["mine:plain", "mine:fancy"]}
    study.configure(**kept)
    study.run_directly()
    for path in study.path.glob("results/**/*.npz"):
        with zipfile.ZipFile(path) as file:
            assert all(name.endswith((".npy", ".json")) or "truth" in name for name in file.namelist())
    assert not any(
        path.read_bytes()[:1] == pickle.PROTO for path in study.path.glob("results/**/*") if path.is_file()
    )
    study.configure(**kept, metrics=["mine:k"])
    plan = study.main("plan")
    assert "scored again (2)" in plan and "its fits could not be kept (2)" in plan
    study.run_directly()
    assert study.cube().k.max("seed").values.ravel().tolist() == [0, 3]


def test_a_stored_winner_that_the_search_could_not_have_found_is_never_called(study):
    search = {"name": "shell", "radius": {"search": [0.1, 5]}, "fits": 40}
    study.write("other.py", "open('marker', 'w')")
    study.configure(model="mean", N=20, attack=search, schemes="median")
    study.run_directly()
    (path,) = study.path.glob("results/store/searches/*/*.npz")
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    with zipfile.ZipFile(path, "w") as file:
        for name, content in members.items():
            file.writestr(name, content.replace(b'"shell"', b'"other:attack"'))
    study.configure(model="mean", N=20, seeds=3, attack=search, schemes="median")
    study.run_directly()
    assert not (study.path / "marker").exists()


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("mine.py", "X[0]", "X[1]", "mine changed"),
        ("k.txt", "1", "2", "k.txt changed"),
        ("config/config.yaml", "seeds: 3", "seeds: 4", "config/config.yaml changed"),
        (None, "K", "2", "$K changed"),
    ],
)
def test_report_says_what_is_out_of_date(paper, monkeypatch, name, old, new, cause):
    monkeypatch.setattr("robustsweep.cli.report.rebuild", lambda _: ["paper"])  # which other tests cover
    paper.edit("mine.py", "def fit", "# a comment\ndef unused(): ...\ndef fit")
    assert "out of date" not in paper.main("report") and NOTICE not in page(paper)
    paper.edit(name, old, new) if name else monkeypatch.setenv(old, new)
    assert f"out of date: {cause}" in paper.main("report")
    assert NOTICE in page(paper)


@pytest.mark.parametrize(
    ("name", "old", "new", "is_marked"),
    [
        ("mine.py", "X[0]", "(X[0]", True),
        ("config/config.yaml", "N: 30", "N: [30", True),
        ("other.yaml", "", "", False),
    ],
)
def test_a_refused_run_marks_the_page_if_its_own_study_was_edited(paper, name, old, new, is_marked):
    paper.write("other.yaml", "studies: {a: {model: mien}}")
    paper.edit(name, old, new)
    paper.sweep(*([] if is_marked else ["--configfile", name]), ok=False)
    assert (NOTICE in page(paper)) == is_marked
