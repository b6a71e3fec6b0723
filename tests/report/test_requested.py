"""Heat maps, a setting as the curves, and a formula as the axis."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.contour import ContourSet
from scipy import stats

from robustsweep.api.trial_frames import cube_of_frame
from robustsweep.cube.reader import Cube
from robustsweep.report.figures.requested import requested_figure
from robustsweep.report.figures.summaries import summarise
from robustsweep.report.study_view import StudyView


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The error is d/N, and `found` is 1 where N > 3d. The cell N = 160, d = 20 was not run."""
    grid = [["a"], [10, 20, 40, 80, 160], [5, 10, 20], range(15)]
    frame = pd.MultiIndex.from_product(grid, names=["scheme", "N", "d", "seed"]).to_frame(index=False)
    frame = frame.query("N < 160 or d < 20")
    cube = cube_of_frame(frame, [], {"errors": {"error": "d / N"}, "metrics": {"found": "N > 3 * d"}})
    folder = tmp_path_factory.mktemp("results")
    (folder / "s").mkdir()
    cube.drop_encoding().to_netcdf(folder / "s/cube.nc")
    return folder, cube


def test_curves_collapse_on_a_formula(results, synthetic):
    drawn = requested_figure(results[0], "f", {"studies": ["s"], "curves": "d", "formula": "N / d"})
    assert synthetic.words(drawn.figure).legend == ["d = 5", "d = 10", "d = 20"]
    [axes] = drawn.figure.axes
    assert axes.get_xlabel() == "N / d"
    assert [len(line.get_xdata()) for line in axes.lines] == [5, 5, 4]
    for line in axes.lines:
        np.testing.assert_allclose(line.get_xdata() * line.get_ydata(), 1)


def test_a_heat_map_has_its_contour_where_the_level_is_crossed(results, synthetic):
    request = {"studies": ["s"], "kind": "heatmap", "axis": "N", "y_axis": "d", "contour": [0.3, 50]}
    drawn = requested_figure(results[0], "f", request)
    axes, _ = drawn.figure.axes
    rows = [each.get_array().filled(np.nan)[0] for each in axes.collections if isinstance(each, QuadMesh)]
    expected = np.outer([5, 10, 20], 1 / np.array([10, 20, 40, 80, 160]))
    expected[2, 4] = np.nan
    np.testing.assert_allclose(rows, expected)
    [contour] = [each for each in axes.collections if isinstance(each, ContourSet)]
    on_page = contour.get_transform().transform(contour.get_paths()[0].vertices)
    N, d = axes.transData.inverted().transform(on_page).T
    np.testing.assert_allclose(d / N, 0.3)
    assert synthetic.words(drawn.figure).legend == ["contour at 0.3", "no value"]
    assert "No panel crosses 50." in drawn.caption


@pytest.mark.parametrize("statistic", [None, "mean"])
def test_a_shares_band_is_exact(results, statistic):
    share = summarise(StudyView(Cube(results[1])), ["found"], statistic=statistic).sel(d=5).squeeze()
    for N, count in [(10, 0), (160, 15)]:
        band = [share[end].sel(N=N).item() for end in ("low", "high")]
        assert band == pytest.approx(list(stats.binomtest(count, 15).proportion_ci()))


def test_a_claim_figures_caption_explains_its_shading(synthetic):
    [drawn] = synthetic.claims({})
    assert "shaded band is a 95% confidence interval for each point's quantile" in drawn.caption
    assert "hatching marks the points that miss the claim's hypotheses" in drawn.caption
