"""Neither a user's matplotlibrc nor a results folder's own files can steer the report."""

import json
import os
import subprocess
import sys

import pytest

from robustsweep.core.errors import UserError
from robustsweep.report.contents import read_contents
from robustsweep.report.figures.gallery import read_index
from robustsweep.theory.judge import judge_study

WILD_RC = """
font.family: serif
font.weight: bold
font.style: italic
font.size: 20
text.usetex: True
text.color: red
text.antialiased: False
text.parse_math: False
mathtext.fontset: cm
mathtext.default: bf
axes.facecolor: yellow
axes.titlelocation: left
axes.prop_cycle: cycler(color=["pink", "lime"])
xtick.direction: in
ytick.right: True
lines.markerfacecolor: none
legend.markerscale: 3
figure.autolayout: True
savefig.transparent: True
savefig.bbox: tight
path.sketch: 1, 100, 2
pdf.compression: 0
pdf.use14corefonts: True
"""
PLOT = r"""
import sys
from pathlib import Path
from matplotlib.figure import Figure
from robustsweep.report.figures.wrapping import text_width
from robustsweep.report.study import plot_study
from robustsweep.sweep.study.styles import styles_of

def own(cube):
    figure = Figure(figsize=(2, 1))
    figure.add_subplot().plot([1, 2])
    return figure

label = r"$\widehat{\mu}_{\mathcal{R}}$"
[style] = styles_of({"label": label, "color": "C1"}, [{}])
print(text_width(label), text_width("plain"))
plot_study(Path(sys.argv[1]), Path(sys.argv[2]), {"own": own}, {"scheme": {"mine": style.as_chosen()}})
"""


def test_a_wild_matplotlibrc_changes_no_byte_of_a_figure(synthetic, tmp_path):
    synthetic.cube(["mine"], N=[100, 1000]).to_netcdf(tmp_path / "cube.nc")
    judge_study(tmp_path / "cube.nc", tmp_path, None)
    found = []
    for name, settings in {"plain": "", "wild": WILD_RC}.items():
        (tmp_path / f"{name}.rc").write_text(settings)
        environment = os.environ | {"MATPLOTLIBRC": str(tmp_path / f"{name}.rc")}
        command = [sys.executable, "-c", PLOT, tmp_path, tmp_path / name]
        widths = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
        found.append((widths, {path.name: path.read_bytes() for path in (tmp_path / name).glob("figures/*")}))
    assert {"own.pdf", "error_vs_N.png"} < found[0][1].keys()
    assert found[0] == found[1]


@pytest.mark.parametrize("name", ["../up", "/etc/x", "..", ".", "", r"a\b", "C:x", "a\0", 3])
def test_a_name_that_is_no_plain_file_name_is_refused(tmp_path, name):
    entry = {"stem": name, "title": "", "caption": "", "inches": 1}
    (tmp_path / "captions.json").write_text(json.dumps([entry]))
    with pytest.raises(UserError, match=r"captions\.json is damaged .*plain file name"):
        read_index(tmp_path)
    uses = [{"studies": [name]}, {"figures": {"f": {"studies": [name]}}}, {"tables": {"t": {"study": name}}}]
    if isinstance(name, str):
        uses += [{"figures": {name: {"studies": ["s"]}}}, {"tables": {name: {"study": "s"}}}]
    for use in uses:
        (tmp_path / "report.json").write_text(json.dumps({"studies": ["s"]} | use))
        with pytest.raises(UserError, match=r"report\.json is damaged .*plain file name"):
            read_contents(tmp_path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"styles": {"s": {"scheme": {"a": {"label": r"$\input{x}$"}}}}}, "cannot read"),
        ({"styles": {"s": {"attack": {"a": {"label": "two\nlines"}}}}}, "one line"),
        ({"styles": {"s": {"scheme": {"a": {"color": "C1"}}}}}, "should be a code"),
        ({"figures": {"f": {"studies": ["s"], "y_label": "$5"}}}, "figure f: .*without its pair"),
    ],
)
def test_stored_labels_are_checked_like_a_configs(tmp_path, contents, message):
    (tmp_path / "report.json").write_text(json.dumps({"studies": ["s"]} | contents))
    with pytest.raises(UserError, match=message):
        read_contents(tmp_path)
