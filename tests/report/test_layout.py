from itertools import combinations

import numpy as np
import pytest
from matplotlib.lines import Line2D

from robustsweep.report.figures.gallery import save
from robustsweep.report.figures.layout import Panel, compose
from robustsweep.report.figures.scales import error_scale, grid_scale
from robustsweep.report.figures.wrapping import text_width, wrapped
from robustsweep.report.mathematics import marked
from robustsweep.report.style import style
from robustsweep.report.widths import COLUMN_WIDTH, PAGE_WIDTH

AWKWARD = [
    "oracle",
    r"a$\frac{$ _b 中文",
    "long_" * 20,
    "W" * 60,
    *(f"scheme_{number}" for number in range(8)),
]


@pytest.fixture(autouse=True)
def in_style():
    with style():
        yield


def assert_legible(figure):
    assert figure.get_figwidth() in (COLUMN_WIDTH, PAGE_WIDTH)
    figure.draw_without_rendering()
    parts = [*figure.texts, *figure.legends]
    for axes in figure.axes:
        assert axes.bbox.width > figure.dpi and axes.bbox.height > 0.4 * figure.dpi
        texts = [
            axes.title,
            axes.xaxis.label,
            axes.yaxis.label,
            *axes.get_xticklabels(),
            *axes.get_yticklabels(),
        ]
        parts += [axes.patch, *(text for text in texts if text.get_text())]
    boxes = {part: part.get_window_extent().padded(-0.5) for part in parts}
    assert [part for part, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(a, b) for a, b in combinations(parts, 2) if boxes[a].overlaps(boxes[b])] == []


@pytest.mark.parametrize(
    "design",
    [
        {"seeds": 1},
        {"N": [100, 10**6], "activation": ["linear", "smooth_leaky_relu" * 3, "relu"]},
        {"errors": ("covariance_error", "bias_error"), "m": [np.nan, 2.0]},
    ],
)
def test_no_text_is_cut_off_or_covers_anything(synthetic, design):
    cube = synthetic.fail(synthetic.cube(AWKWARD, **design), scheme="scheme_0")
    cube[next(iter(cube))].loc[{"scheme": "oracle"}] = 0
    assert_legible(next(synthetic.figures(cube)).figure)


def test_wide_tick_labels_stay_apart_in_a_narrow_panel(synthetic):
    cube = synthetic.fail(synthetic.cube(AWKWARD[:5]), scheme="oracle")
    cube["weight_error"] *= 1e-4
    figure = next(synthetic.figures(cube)).figure
    assert_legible(figure)
    labels = [text.get_text() for text in figure.axes[0].get_xticklabels()]
    assert labels[-1] == "∞" and "" in labels and len(list(filter(None, labels))) > 2


def test_long_names_fit_in_a_claims_figure(synthetic):
    changes = ({"scheme": name, "title": "Title " * 40} for name in AWKWARD[:4])
    [drawn] = synthetic.claims(*changes, y_label="A metric with a long name, size of the mean")
    assert_legible(drawn.figure)


def test_tall_formulas_and_long_y_labels_fit_without_a_heading():
    tall = marked(r"$\dfrac{\widehat{A}^2}{\sum_i x_i}$")
    x, y = grid_scale(tall, [1, 10**6]), error_scale("A label that is as long as one can be", [1e-9, np.inf])
    panels = [Panel(title, x, y, lambda axes: None) for title in ("", "", "", tall, "")]
    assert_legible(compose(panels, 3, [(Line2D([], []), tall)]))


def test_wrapping_keeps_settings_whole_and_breaks_before_options():
    text = "p = 0.95, N = 20,000, attack = gross"
    assert (
        wrapped(text, text_width("p = 0.95, N = 20,000, attack")) == "p = 0.95, N = 20,000,\nattack = gross"
    )
    assert wrapped("thresholding[tolerance=1e-08]", 1.2) == "thresholding\n[tolerance=1e-08]"
    assert wrapped("x" * 500 + "_7", 1).endswith("7")
    assert wrapped("$a$ 中", 3) == r"\$a\$ <U+4E2D>"


def test_the_same_figure_gives_the_same_bytes(synthetic, tmp_path):
    for name in "ab":
        save(next(synthetic.figures(synthetic.cube(N=[10, 20]))).figure, tmp_path / name)
    for suffix in ("png", "pdf"):
        assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
