import math
import re

import pytest

from robustsweep.report.labels import file_stem, number


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (20000, "20,000"),
        (0.012345, "0.0123"),
        (999.7, "1,000"),
        (-1.5e-7, "−1.5×10⁻⁷"),
        (1e12, "10¹²"),
        (0, "0"),
        (math.inf, "∞"),
        (math.nan, ""),
    ],
)
def test_number(value, text):
    assert number(value) == text


def test_file_stems_are_safe_and_distinct():
    names = ["claim_a:b", "claim_a/b", "claim_a_b", "../up", "-rf", "é", "x" * 300, "x" * 301]
    stems = [file_stem(name) for name in names]
    assert len(set(stems)) == len(names)
    assert all(re.fullmatch(r"\w[\w.-]{0,199}", stem, re.ASCII) for stem in stems)
    assert file_stem("figure_1.2") == "figure_1.2"
