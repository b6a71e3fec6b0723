import re
import shutil
import subprocess

import pandas as pd
import pytest

from robustsweep.report.tables.latex import escape, tabular
from robustsweep.report.tables.results import printed

NAMES = [
    "[first]",
    "*star",
    r"a_b & 50% #1 $x^2$ {~} \input{nothing}",
    'x < y | "z" -- !`',
    "naïve Çé ε ≤ 10⁻³ ‖Σ̂‖ 中文 🙂",
    "two\n\nparagraphs\x07 ^^5c",
]
EVERY_CHARACTER = "".join(map(chr, [*range(0x500), *range(0x1E00, 0x2300)]))
# Defined by the LaTeX kernel in its default font encoding, OT1.
OWN_COMMANDS = {
    *"#$%&_{}`'^~=.\"uvHcrilLoO",
    *re.findall(
        r"\w+",
        """AE ae OE oe IJ ij ss char ensuremath texttt textsc textsuperscript dagger
        textbar textbackslash textasciicircum
        textasciitilde textendash textemdash textellipsis textsection textquoteleft textquoteright
        textquotedblleft textquotedblright times div cdot to pm leq geq neq approx in infty sqrt Vert ell
        alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma varsigma tau
        upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega""",
    ),
}


def test_escape():
    assert (
        escape("gd_median[size=5] ε é 10⁻³ 中")
        == r"gd\_median{[}size=5{]} \ensuremath{\varepsilon} \'e 10$^{-3}$ (U+4E2D)"
    )


def test_any_text_needs_only_latexs_own_commands():
    source = escape(EVERY_CHARACTER + "".join(NAMES))
    assert source.isascii() and source.isprintable()
    assert set(re.findall(r"\\([A-Za-z]+|.)", source)) <= OWN_COMMANDS
    rest = re.sub(r"\$(\^\{[-\d]+\}|\\[a-z]+)\$|\\[^A-Za-z]", "", source)
    assert set(rest).isdisjoint("#$%&_^~") and rest.count("{") == rest.count("}")


@pytest.mark.install
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_latex_compiles_whatever_the_names(tmp_path, preamble):
    assert shutil.which("pdflatex"), "Install texlive-latex-base and texlive-latex-recommended."
    rows = [[name, "−1.5×10⁻⁷"] for name in NAMES * 20]
    (tmp_path / "table.tex").write_text(
        tabular(["[scheme]", "δ"], rows, [False, True], EVERY_CHARACTER), "ascii"
    )
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}\input{{table}}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]
    assert r"Overfull \vbox" not in run.stdout


def test_names_that_look_like_numbers_or_gaps_are_kept(tmp_path):
    (tmp_path / "differences.csv").write_text("scheme,against,metric,mean\n007,1e3,e,inf\nNA,2,e,\n")
    assert printed(tmp_path / "differences.csv", 10).rows == [["007", "1e3", "∞"], ["NA", "2", ""]]


def test_a_long_table_is_cut_and_says_so(tmp_path):
    table = pd.DataFrame(
        {
            "N": 20000,
            "scheme": list("abcde"),
            "metric": "seconds",
            "mean": 0.12,
            "mcse": 0.001234,
            "failures": 0,
        }
    )
    table.to_csv(tmp_path / "run_times.csv", index=False)
    text = printed(tmp_path / "run_times.csv", 2)
    assert text.header == ["scheme", "mean", "mcse", "failures"]
    assert text.rows == [["a", "0.120", "0.0012", "0"], ["b", "0.120", "0.0012", "0"]]
    assert "N = 20,000" in text.note
    assert "first 2 of 5 rows; run_times.csv has all" in text.note
