import numpy as np
import pytest

from robustsweep.report.figures.claims import claim_figures
from robustsweep.report.figures.layout import MOST_PANELS


def test_a_panel_has_the_measurement_the_claim_the_exponent_and_the_shading(synthetic):
    _, curves = synthetic.verdicts({})
    [drawn] = synthetic.claims({})
    [axes] = drawn.figure.axes
    for line, column in zip(axes.lines, ("measured", "theorem"), strict=True):
        np.testing.assert_allclose(line.get_xydata(), curves[["x", column]])
    assert axes.get_title() == "thresholding: tight\n−0.48 [−0.55, −0.41] vs −0.50"
    [shading] = axes.patches
    assert shading.get_x() < 100
    assert shading.get_x() + shading.get_width() == pytest.approx(10**2.5)


def test_a_violation_is_never_among_the_verdicts_left_out(synthetic):
    fine = [{"fixed": {"d": d}} for d in range(20)]
    [drawn] = synthetic.claims(*fine, {"fixed": {"d": 20}, "verdict": "violated"})
    assert len(drawn.figure.axes) == MOST_PANELS
    assert "violated" in drawn.figure.axes[0].get_title()
    assert "21 verdicts" in synthetic.words(drawn.figure).note


def test_a_claim_without_a_curve_has_no_figure(synthetic):
    verdicts, curves = synthetic.verdicts({}, {"claim": "paired"})
    assert [
        drawn.name
        for drawn in claim_figures(
            synthetic.view(synthetic.cube()), verdicts, curves[curves["claim"] == "rate"], {}
        )
    ] == ["claim_rate"]


def test_a_rate_judged_on_the_mean_is_still_worded_as_a_rate(synthetic):
    [drawn] = synthetic.claims({"delta": np.nan}, measure="mean")
    words = synthetic.words(drawn.figure)
    assert "fitted exponent" in words.note and "scaled" in words.note and "δ" not in words.note
    assert words.legend[0] == "measured size of the mean"
    [ratio] = synthetic.claims({"delta": np.nan}, measure="ratio", y_label="Bias, size of the mean")
    assert "exponent" not in synthetic.words(ratio.figure).note


def test_verdicts_of_an_earlier_release_are_drawn_without_their_records(synthetic):
    verdicts, curves = synthetic.verdicts(
        {"delta": np.nan, "slice": "d = 2"}, {"delta": np.nan, "slice": "d = 3"}
    )
    [drawn] = claim_figures(synthetic.view(synthetic.cube()), verdicts, curves, {})
    assert synthetic.words(drawn.figure).legend[0] == "measured size of the mean"
    assert [axes.get_title().splitlines()[0] for axes in drawn.figure.axes] == ["d = 2", "d = 3"]


def test_shared_settings_move_to_the_heading_and_a_formula_is_named_once(synthetic):
    cube = synthetic.cube(d=[5, 20], attack=["a", "b"])
    cube = synthetic.tie(cube, "N", ["max(d, 9)"], ("d", [9, 20]))
    slices = [{"fixed": {"attack": name, "N": "max(d, 9)", "Nε²/d": "10"}} for name in ("a[x=1, y = 2]", "b")]
    [drawn] = synthetic.claims(*slices, cube=cube)
    assert synthetic.words(drawn.figure).heading == "Theorem 1 p = 0.9, N = max(d, 9), Nε²/d = 10"
    titles = [axes.get_title().splitlines()[0] for axes in drawn.figure.axes]
    assert titles == ["attack = a[x=1, y = 2]", "attack = b"]
