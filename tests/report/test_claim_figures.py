import numpy as np
import pytest

from robustsweep.report.claim_figures import claim_plates
from robustsweep.report.sheet import MOST_PANELS


def test_a_panel_has_the_measurement_the_claim_the_exponent_and_the_shading(synthetic):
    verdicts, curves = synthetic.verdicts({})
    [plate] = claim_plates(verdicts, curves)
    [axes] = plate.figure.axes
    for line, column in zip(axes.lines, ("measured", "theorem"), strict=True):
        np.testing.assert_allclose(line.get_xydata(), curves[["x", column]])
    assert axes.get_title() == "thresholding: tight\n−0.48 [−0.55, −0.41] vs −0.50"
    [shading] = axes.patches
    assert shading.get_x() < 100
    assert shading.get_x() + shading.get_width() == pytest.approx(10**2.5)


def test_a_violation_is_never_among_the_verdicts_left_out(synthetic):
    fine = [{"slice": f"d = {d}"} for d in range(20)]
    [plate] = claim_plates(*synthetic.verdicts(*fine, {"slice": "d = 20", "verdict": "violated"}))
    assert len(plate.figure.axes) == MOST_PANELS
    assert "violated" in plate.figure.axes[-1].get_title()
    assert "21 verdicts" in plate.figure.texts[-1].get_text().replace("\n", " ")


def test_a_claim_without_a_curve_has_no_figure(synthetic):
    verdicts, curves = synthetic.verdicts({}, {"claim": "paired"})
    assert [plate.name for plate in claim_plates(verdicts, curves[curves["claim"] == "rate"])] == [
        "claim_rate"
    ]
