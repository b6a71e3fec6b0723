from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from robustsweep.report.error_figures import error_plates
from robustsweep.report.looks import look
from robustsweep.report.sheet import MOST_PANELS
from robustsweep.report.style import style

AWKWARD = ["oracle", r"a$\frac{$ _b 中文", "long_" * 20, *(f"scheme_{number}" for number in range(9))]


@pytest.fixture(autouse=True)
def in_style():
    with style():
        yield


def plates(cube):
    return {plate.name: plate for plate in error_plates(cube)}


def lines(axes, marker):
    return [line for line in axes.lines if line.get_marker() == marker]


def points(axes, scheme):
    return lines(axes, look(scheme).marker)[0].get_xydata()


def test_a_curve_is_the_median_and_its_band_the_outer_deciles(synthetic):
    cube = synthetic.cube(["oracle"], N=[100, 1000, 10000])
    [(name, plate)] = plates(cube).items()
    [axes] = plate.figure.axes
    low, median, high = np.quantile(cube["weight_error"].squeeze(), [0.1, 0.5, 0.9], axis=1)
    assert (name, axes.get_xscale(), axes.get_yscale()) == ("error_vs_N", "log", "log")
    np.testing.assert_allclose(points(axes, "oracle"), np.c_[cube["N"], median])
    band = np.unique(axes.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, np.sort([*low, *high]))
    assert "10% to 90%" in plate.caption


def test_failures_raise_the_curve_and_are_crossed(synthetic):
    cube = synthetic.cube(["oracle"], N=[100, 1000, 10000])
    synthetic.fail(synthetic.fail(cube, N=100), N=1000, seed=[0, 1, 2, 3])
    [axes] = plates(cube)["error_vs_N"].figure.axes
    finished = np.sort(cube["weight_error"].sel(N=1000).values.ravel())[:6]
    crosses = np.concatenate([line.get_xydata() for line in lines(axes, "x")])
    np.testing.assert_allclose(crosses, [[1000, finished[4:].mean()], [100, axes.get_ylim()[1]]])
    assert axes.get_yticklabels()[-1].get_text() == "∞"


def test_a_grid_that_closes_in_on_one_is_drawn_against_epsilon(synthetic):
    cube = synthetic.cube(["oracle"], p=[0.9, 0.99, 0.999])
    [axes] = plates(cube)["error_vs_epsilon"].figure.axes
    median = cube["weight_error"].median("seed").values.ravel()
    np.testing.assert_allclose(points(axes, "oracle"), np.c_[[0.001, 0.01, 0.1], median[::-1]])


def test_a_schemes_option_becomes_an_axis(synthetic):
    cube = synthetic.cube(["robust[size=8]", "oracle", "robust[size=2]"])
    [axes] = plates(cube)["error_vs_scheme_size"].figure.axes
    at_8, oracle, at_2 = cube["weight_error"].median("seed").values.ravel()
    np.testing.assert_allclose(points(axes, "robust"), [[2, at_2], [8, at_8]])
    np.testing.assert_allclose(points(axes, "oracle"), [[2, oracle], [8, oracle]])


def test_attacks_give_an_option_axis_and_a_worst_case(synthetic):
    cube = synthetic.cube(["oracle"], attack=["gross", "rival[strength=1]", "rival[strength=2]"])
    cube["weight_error"].loc[{"attack": "rival[strength=1]"}] *= 10
    median = cube["weight_error"].median("seed").values.ravel()
    found = plates(cube)
    [along], [worst] = (
        found["error_vs_attack_strength"].figure.axes,
        found["worst_error_by_scheme"].figure.axes,
    )
    np.testing.assert_allclose(points(along, "oracle"), [[1, median[1]], [2, median[2]]])
    np.testing.assert_allclose(points(worst, "oracle"), [[median[1], 0]])
    assert "rival[strength=1]" in worst.get_yticklabels()[0].get_text()


def test_traces_name_the_schemes_that_have_none(synthetic):
    cube = synthetic.cube(["thresholding", "mine"]).assign_coords(iteration=[0, 1, 2, 4])
    cube["weight_error_trace"] = (cube["weight_error"] * 0.5 ** cube["iteration"]).where(
        cube["scheme"] != "mine"
    )
    plate = plates(cube)["error_vs_iteration"]
    steps, errors = points(plate.figure.axes[0], "thresholding").T
    np.testing.assert_allclose(errors, errors[0] * 0.5**steps)
    assert "No trace from mine" in plate.caption


def test_slices_that_are_left_out_are_counted(synthetic):
    cube = synthetic.cube(["oracle"], N=list(range(1, 41)), d=list(range(1, 31)))
    plate = next(error_plates(synthetic.fail(cube, d=2)))
    assert "Trials failed in slices that are not shown" in plate.caption
    assert len(plate.figure.axes) == MOST_PANELS
    assert "12 of 30 slices" in plate.figure.texts[-1].get_text().replace("\n", " ")


def test_more_schemes_than_markers_are_split_between_figures(synthetic):
    names = [f"scheme_{number}" for number in range(13)]
    legends = [plate.figure.legends[0] for plate in error_plates(synthetic.cube(names, N=[10, 20]))]
    assert len(legends) == 2
    assert [text.get_text() for legend in legends for text in legend.texts] == names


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
    figure = next(error_plates(cube)).figure
    renderer = FigureCanvasAgg(figure).get_renderer()
    parts = [*figure.texts, *figure.legends]
    for axes in figure.axes:
        texts = [
            axes.title,
            axes.xaxis.label,
            axes.yaxis.label,
            *axes.get_xticklabels(),
            *axes.get_yticklabels(),
        ]
        parts += [axes.patch, *(text for text in texts if text.get_text())]
    boxes = {part: part.get_window_extent(renderer).padded(-0.5) for part in parts}
    assert [part for part, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(a, b) for a, b in combinations(parts, 2) if boxes[a].overlaps(boxes[b])] == []
