import json

import numpy as np
import pytest
from scipy.stats import sem

from robustsweep.cube.reader import Cube
from robustsweep.report.figures.layout import MOST_PANELS
from robustsweep.report.figures.metrics import metric_figures
from robustsweep.report.figures.scheme_styles import scheme_styles
from robustsweep.report.study_view import StudyView
from robustsweep.report.style import style


@pytest.fixture(autouse=True)
def in_style():
    with style():
        yield


def figures(cube):
    return {drawn.name: drawn for drawn in metric_figures(StudyView(Cube(cube)))}


def lines(axes, marker):
    return [line for line in axes.lines if line.get_marker() == marker]


def points(axes, scheme):
    return lines(axes, scheme_styles([scheme])[scheme].marker)[0].get_xydata()


def test_a_curve_is_the_median_and_its_band_the_outer_deciles(synthetic):
    cube = synthetic.cube(["oracle"], N=[100, 1000, 10000])
    [(name, drawn)] = figures(cube).items()
    [axes] = drawn.figure.axes
    low, median, high = np.quantile(cube["weight_error"].squeeze(), [0.1, 0.5, 0.9], axis=1)
    assert (name, axes.get_xscale(), axes.get_yscale()) == ("error_vs_N", "log", "log")
    np.testing.assert_allclose(points(axes, "oracle"), np.c_[cube["N"], median])
    band = np.unique(axes.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, np.sort([*low, *high]))
    assert "10% to 90%" in drawn.caption


def test_failures_raise_the_curve_and_are_crossed(synthetic):
    cube = synthetic.cube(["oracle"], N=[100, 1000, 10000])
    synthetic.fail(synthetic.fail(cube, N=100), N=1000, seed=[0, 1, 2, 3])
    [axes] = figures(cube)["error_vs_N"].figure.axes
    finished = np.sort(cube["weight_error"].sel(N=1000).values.ravel())[:6]
    crosses = np.concatenate([line.get_xydata() for line in lines(axes, "x")])
    np.testing.assert_allclose(crosses, [[1000, finished[4:].mean()], [100, axes.get_ylim()[1]]])
    assert axes.get_yticklabels()[-1].get_text() == "∞"


def test_a_grid_that_closes_in_on_one_is_drawn_against_epsilon(synthetic):
    cube = synthetic.cube(["oracle"], p=[0.9, 0.99, 0.999])
    [axes] = figures(cube)["error_vs_epsilon"].figure.axes
    median = cube["weight_error"].median("seed").values.ravel()
    np.testing.assert_allclose(points(axes, "oracle"), np.c_[[0.001, 0.01, 0.1], median[::-1]])


def test_a_schemes_option_becomes_an_axis(synthetic):
    cube = synthetic.cube(["robust[size=8]", "oracle", "robust[size=2]"])
    [axes] = figures(cube)["error_vs_scheme_size"].figure.axes
    at_8, oracle, at_2 = cube["weight_error"].median("seed").values.ravel()
    np.testing.assert_allclose(points(axes, "robust"), [[2, at_2], [8, at_8]])
    np.testing.assert_allclose(points(axes, "oracle"), [[2, oracle], [8, oracle]])


def test_attacks_give_an_option_axis_and_a_worst_case(synthetic):
    cube = synthetic.cube(["oracle"], attack=["gross", "rival[strength=1]", "rival[strength=2]"])
    cube["weight_error"].loc[{"attack": "rival[strength=1]"}] *= 10
    median = cube["weight_error"].median("seed").values.ravel()
    found = figures(cube)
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
    drawn = figures(cube)["error_vs_iteration"]
    steps, errors = points(drawn.figure.axes[0], "thresholding").T
    np.testing.assert_allclose(errors, errors[0] * 0.5**steps)
    assert "No trace from mine" in drawn.caption


def test_slices_that_are_left_out_are_counted(synthetic):
    cube = synthetic.cube(["oracle"], N=list(range(1, 41)), d=list(range(1, 31)))
    drawn = next(synthetic.figures(synthetic.fail(cube, d=2)))
    assert "Trials failed in slices that are not shown" in drawn.caption
    assert len(drawn.figure.axes) == MOST_PANELS
    assert "12 of 30 slices" in synthetic.words(drawn.figure).note


def test_more_schemes_than_markers_are_split_between_figures(synthetic):
    names = [f"scheme_{number}" for number in range(13)]
    legends = [
        synthetic.words(drawn.figure).legend for drawn in synthetic.figures(synthetic.cube(names, N=[10, 20]))
    ]
    assert len(legends) == 2
    assert [name for legend in legends for name in legend] == names


def test_a_further_metric_is_a_mean_with_two_standard_errors_on_a_linear_axis(synthetic):
    cube = synthetic.cube(["oracle"], metrics=["bias"], N=[100, 1000, 10000])
    cube["bias"] -= 0.03
    cube["bias"].loc[{"N": 100, "seed": 0}] = np.nan
    found = figures(synthetic.fail(cube, N=1000, seed=[1, 2]))
    assert list(found) == ["error_vs_N", "bias_vs_N"]
    [axes], values = found["bias_vs_N"].figure.axes, cube["bias"].squeeze().values
    mean, error = np.nanmean(values, axis=1), sem(values, axis=1, nan_policy="omit")
    assert axes.get_yscale() == "linear" and mean.min() < 0
    np.testing.assert_allclose(points(axes, "oracle"), np.c_[cube["N"], mean])
    band = np.unique(axes.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, np.sort([*(mean - 2 * error), *(mean + 2 * error)]))
    np.testing.assert_allclose(lines(axes, "x")[0].get_xydata(), [[1000, mean[1]]])
    assert "Failed trials are left out" in found["bias_vs_N"].caption
    assert "Undefined values are left out" in found["bias_vs_N"].caption


def test_a_point_without_a_finite_mean_is_shown_apart(synthetic):
    cube = synthetic.fail(synthetic.cube(["oracle"], metrics=["width"], N=[100, 1000, 10000]), N=100)
    cube["width"].loc[{"N": 10000, "seed": 0}] = np.inf
    [axes] = figures(cube)["width_vs_N"].figure.axes
    top = axes.get_ylim()[1]
    assert axes.get_yticklabels()[-1].get_text() == "none"
    on_edge = lines(axes, scheme_styles(["oracle"])["oracle"].marker)[1]
    assert sorted(on_edge.get_xydata().tolist()) == [[100, top], [10000, top]]
    assert lines(axes, "x")[0].get_xydata().tolist() == [[100, top]]
    [bar] = axes.collections[0].get_segments()
    assert np.ptp(bar[:, 1]) == pytest.approx(4 * sem(cube["width"].sel(N=1000).values.ravel()))


def test_a_metric_that_is_never_defined_has_no_figure(synthetic):
    cube = synthetic.cube(["oracle"], metrics=["covered"])
    cube["covered"] *= np.nan
    assert list(figures(cube)) == ["error_by_scheme"]


def test_a_tied_study_has_one_curve_and_its_formula_in_the_heading(synthetic):
    cube = synthetic.cube(["oracle"], p=[0.9, 0.99, 0.999])
    cube = synthetic.tie(cube, "N", ["d / epsilon"], (5 / (1 - cube["p"])).round())
    cube = synthetic.tie(cube, "noise", "1 / d", 1 / cube["d"])
    [drawn] = figures(cube).values()
    [axes] = drawn.figure.axes
    assert points(axes, "oracle")[:, 0].tolist() == [0.001, 0.01, 0.1]
    heading = synthetic.words(drawn.figure).heading
    assert heading == "N = d / epsilon, d = 5, attack = gross, noise = 1 / d = 0.2"


def test_formulas_for_epsilon_are_shown_as_the_config_gave_them(synthetic):
    cube = synthetic.cube(["oracle"], p=[0.8, 0.9])
    cube = synthetic.tie(cube, "p", ["1 - (1 / d)", "0.9"], ("p", [0.8, 0.9]))
    [axes] = figures(cube.assign_attrs(config='{"epsilon": [0.1, 0.2]}'))["error_by_epsilon"].figure.axes
    assert [text.get_text() for text in axes.get_yticklabels()] == ["ε = 1 / d", "ε = 0.1"]
    assert list(figures(cube)) == ["error_by_p"]


def test_a_study_that_set_epsilon_is_drawn_against_it(synthetic):
    cube = synthetic.cube(["oracle"], p=[0.8, 0.9, 1.0], N=[10, 20])
    assert "error_vs_p" in figures(cube)
    found = figures(cube.assign_attrs(config=json.dumps({"epsilon": [0, 0.1, 0.2]})))
    assert list(found) == ["error_vs_epsilon", "error_vs_N"]
    assert [axes.get_title() for axes in found["error_vs_N"].figure.axes] == ["ε = 0.2", "ε = 0.1", "ε = 0"]


def test_too_many_schemes_to_draw_are_thinned_evenly_and_the_caption_says_so(synthetic):
    found = figures(synthetic.cube([f"s{number}" for number in range(56)], N=[100, 1000]))
    assert list(found) == ["error_vs_N"] and "Shows 12 of 56 schemes" in found["error_vs_N"].caption
    assert synthetic.words(found["error_vs_N"].figure).legend == [f"s{number}" for number in range(0, 56, 5)]
