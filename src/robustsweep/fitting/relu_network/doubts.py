"""Reasons to doubt a fitted network. The command prints them, and the class warns of them."""

from collections.abc import Sequence

import numpy as np

from robustsweep.core.annotations import Array
from robustsweep.fitting.relu_network.model_check import ModelCheck


def negative_cells(X: Array) -> list[str]:
    count = np.count_nonzero(X < 0)
    return [f"{count:,} cell(s) are negative, which no ReLU can output."] if count else []


def describe_check(check: ModelCheck, names: Sequence[str]) -> str:
    where = "how the columns vary together" if check.column is None else f"column {names[check.column]!r}"
    tested = f"{check.rows_tested:,} unflagged rows and {check.columns_tested} column(s)"
    if check.strays:
        return (
            f"The model fits these data badly, most of all in {where}, where the shares of rows "
            f"that it expects are off by up to {check.gap:.1%} (p <= {check.p_value:.2f}, on {tested})."
            " Treat the estimates, and any flags, with care."
        )
    if check.long_tail:
        return (
            "The model fits these data badly: the flagged rows are a long tail that starts among the others. "
            "Unless they are errors, the data are more skewed than a network's, and the estimates describe "
            "only the smaller values."
        )
    return f"A test on {tested} found no marked misfit (p = {check.p_value:.2f}, gap {check.gap:.1%})."
