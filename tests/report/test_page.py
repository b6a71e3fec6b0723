"""From a cube to the page, through the judge."""

import json
import shutil
from html.parser import HTMLParser

import pandas as pd
import pytest
from matplotlib.figure import Figure

from robustsweep.core.errors import UserError
from robustsweep.core.model import load_model
from robustsweep.report import study
from robustsweep.report.contents import Contents
from robustsweep.report.figures.requested import requested_figure
from robustsweep.report.page.html import write_report
from robustsweep.theory.files import judge_study

MARKUP = "x<script>alert(1)</script>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def own_figure(cube):
    """Its caption.

    Not this.
    """
    return Figure(figsize=(1, 1))


@pytest.fixture(scope="module")
def results(tmp_path_factory, synthetic):
    results = tmp_path_factory.mktemp("results")
    folder = results / "first"
    folder.mkdir()
    cube = synthetic.cube(["oracle", "robust[size=2]", MARKUP], metrics=["error"], N=[100, 1000])
    cube = cube.assign_coords(seed=cube["seed"] + 1000)
    synthetic.fail(cube, scheme=MARKUP, seed=[1000, 1001]).to_netcdf(folder / "cube.nc")
    judge_study(folder / "cube.nc", folder, load_model(cube.model))
    verdicts, curves = synthetic.verdicts({"claim": "my:rate", "title": MARKUP})
    verdicts.to_csv(folder / "verdicts.csv", index=False)
    curves.to_csv(folder / "curves.csv", index=False)
    conclusions = verdicts[["claim", "scheme", "verdict"]].assign(reason=f"See {MARKUP} with `{MARKUP}`.")
    conclusions.to_csv(folder / "conclusions.csv", index=False)
    study.plot_study(folder, folder, {"own_figure": own_figure, "absent": lambda cube: None})
    write_report(results, Contents(["first"], {"figure_1": {"studies": ["first"], "title": MARKUP}}), results)
    return results


def test_the_page_opens_with_the_conclusions_then_the_answer_and_needs_no_other_file(results):
    page = Page(results / "report.html")
    sections = [attributes["id"] for tag, attributes in page.tags if tag == "section"]
    assert sections[:3] == ["verdicts", "answer", "study.first"]
    assert page.text.index("robust[size=2] ranks first") > page.text.index("Do the claims hold?")
    assert "δ = 0.1" in page.text
    assert len(page.values("src")) == len(list(results.rglob("*.png"))) == 5
    assert all(source.startswith("data:image/png;base64,iVBOR") for source in page.values("src"))


def test_the_main_figure_shows_the_study_that_the_page_opens_with(results, tmp_path):
    for name in ("first", "second"):
        shutil.copytree(results / "first", tmp_path / name)
    figures = {"other": {"studies": ["second"]}, "own": {"studies": ["first"]}}
    write_report(tmp_path, Contents(["first", "second"], figures), tmp_path)
    links = Page(tmp_path / "report.html").values("href")
    assert links.index("figures/own.pdf") < links.index("figures/other.pdf")


def test_every_link_leads_somewhere(results):
    page = Page(results / "report.html")
    links = [attributes["href"] for tag, attributes in page.tags if tag == "a"]
    assert any(link.startswith("#first.claim_my_rate") for link in links)
    assert [
        link for link in links if link[1:] not in page.values("id") and not (results / link).is_file()
    ] == []


def test_users_text_stays_text(results):
    page = Page(results / "report.html")
    assert MARKUP in page.text
    assert "script" not in [tag for tag, _ in page.tags]
    assert r"x\ensuremath{<}script" in (results / "first/tables/errors.tex").read_text()


def test_failures_are_counted_with_their_message(results):
    text = Page(results / "report.html").text
    assert "4 of 60 trials failed" in text
    assert "4 × ValueError: <b>diverged</b>" in text


def test_run_times_have_standard_errors_and_failure_counts(results):
    table = pd.read_csv(results / "first/tables/run_times.csv")
    assert table.groupby("scheme")["failures"].sum().to_dict() == {
        "oracle": 0,
        "robust[size=2]": 0,
        MARKUP: 4,
    }
    assert "mean & mcse" in (results / "first/tables/run_times.tex").read_text()


def test_a_models_own_figure_is_captioned_by_its_docstring(results):
    entries = json.loads((results / "first/figures/captions.json").read_text())
    assert {entry["stem"]: entry["caption"] for entry in entries}["own_figure"] == "Its caption."


def test_a_requested_figure_has_a_column_a_study_and_the_chosen_schemes(results, synthetic):
    figure = requested_figure(results, "f", {"studies": ["first", "first"], "schemes": ["robust"]}).figure
    left, right = (axes.get_position() for axes in figure.axes)
    assert left.y0 == right.y0 and left.x1 < right.x0
    assert synthetic.words(figure).legend == ["robust[size=2]"]
    with pytest.raises(UserError, match=r"figures\.f: the study 'first' has none of the schemes robsut"):
        requested_figure(results, "f", {"studies": ["first"], "schemes": ["robsut"]})


def test_a_requested_figure_shows_the_chosen_metrics(results):
    drawn = requested_figure(results, "f", {"studies": ["first"], "metrics": ["error", "weight_error"]})
    scales = [(axes.get_ylabel(), axes.get_yscale()) for axes in drawn.figure.axes]
    assert scales == [("error", "linear"), ("weight error", "log")]
    assert "error: mean of 10 seeds" in drawn.caption and "weight error: median of" in drawn.caption
    with pytest.raises(UserError, match=r"figures\.f: study first: unknown metric 'eror'. Did you mean"):
        requested_figure(results, "f", {"studies": ["first"], "metrics": ["eror"]})


def test_a_metrics_figure_never_replaces_another(results):
    entries = json.loads((results / "first/figures/captions.json").read_text())
    statistics = {entry["stem"]: entry["caption"].split()[0] for entry in entries}
    assert (statistics["error_vs_N"], statistics["error_vs_N_"]) == ("Median", "Mean")


def test_further_metrics_have_their_own_table(results):
    tables = results / "first/tables"
    errors, metrics = (pd.read_csv(tables / f"{name}.csv") for name in ("errors", "metrics"))
    assert (set(errors["metric"]), set(metrics["metric"])) == ({"weight_error"}, {"error"})
    header = r"N & scheme & failures & mean & mcse & {} \\"
    finished = "mean finished & mcse finished"
    assert header.format(f"median & q90 & {finished}") in (tables / "errors.tex").read_text()
    assert header.format(f"{finished} & sd & sd mcse") in (tables / "metrics.tex").read_text()
    assert "first/tables/metrics.csv" in Page(results / "report.html").values("href")


def test_the_page_says_where_the_seeds_start(results):
    assert "10 seeds from 1000" in Page(results / "report.html").text


def test_a_requested_figure_leaves_shared_settings_to_its_caption(tmp_path, synthetic):
    for d in (2, 5):
        cube = synthetic.cube(p=[0.9, 0.99], d=[d])
        (tmp_path / str(d)).mkdir()
        cube = synthetic.tie(cube, "N", ["d / epsilon"], (d / (1 - cube["p"])).round())
        cube.to_netcdf(tmp_path / str(d) / "cube.nc")
    drawn = requested_figure(tmp_path, "f", {"studies": ["2", "5"]})
    assert synthetic.words(drawn.figure).heading == synthetic.words(drawn.figure).note == ""
    assert "N = d / epsilon" in drawn.caption
    assert [axes.get_title() for axes in drawn.figure.axes] == ["d = 2", "d = 5"]
