import pytest

from robustsweep.report.mathematics import as_plain_text, marked


@pytest.mark.parametrize(
    ("label", "text"),
    [
        (r"$\widehat{\mu}$", "μ\N{COMBINING CIRCUMFLEX ACCENT}"),
        (r"$\widetilde{\mu}$", "μ\N{COMBINING TILDE}"),
        (r"$\hat\beta_{\mathrm{MM}}$, \$5", "β\N{COMBINING CIRCUMFLEX ACCENT}_MM, $5"),
        (r"$\sqrt{d/N} \leq \ell_1$", "√(d/N)≤ℓ_1"),
        ("$N^{a+b}$", "N^{a+b}"),
    ],
)
def test_a_formula_is_printed_in_unicode(label, text):
    assert as_plain_text(marked(label)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    "formula", [r"a \ne b", r"\|x\|", r"\det A", r"\frac{a+b}{c}", r"\sqrt[3]{N}", r"\widehat{ab}", "f''"]
)
def test_a_formula_that_unicode_would_change_is_shown_as_its_source(formula):
    assert as_plain_text(marked(f"On ${formula}$")) == f"On ${formula}$"
