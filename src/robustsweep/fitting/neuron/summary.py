"""Words the result of `robustsweep fit neuron` for the terminal."""

from robustsweep.fitting.command import Result
from robustsweep.fitting.output import paragraph, printable, tabulated


def summary(result: Result, scheme: str, *, lists_predictions: bool) -> list[str]:
    """Return the paragraphs of the printed summary."""
    target, level = printable(result["target"]), f"{100 * result['level']:g}%"
    headings, keys = ["coef"], []
    caveat = ""
    if any(error is not None for error in result["stderr"]):
        headings += ["stderr", f"{level} low", f"{level} high", "p"]
        keys = ["stderr", "conf_low", "conf_high", "p_value"]
        caveat = (
            f"Intervals and p-values use Student's t with {result['degrees_of_freedom']:,} degrees of "
            "freedom. They assume independent rows, and do not allow for bias from outliers that go "
            "unflagged."
        )
    numbers = [
        *zip(result["coef"], *(result[key] for key in keys), strict=True),
        (result["intercept"], *(result[f"intercept_{key}"] for key in keys)),
    ]
    names = [*result["columns"], "(intercept)"]
    parts = [
        f"A {result['activation']} neuron for {target}, fitted by {scheme}",
        tabulated(["column", *headings], names, numbers, digits=[6, 4, 6, 6, 2]),
        f"Scale of the noise: {result['scale']:.4g}",
        paragraph(caveat),
    ]
    if lists_predictions and (predictions := result.get("predictions")):
        rows = [str(row + 1) for row in range(len(predictions))]
        parts.append(tabulated(["data row", f"predicted {target}"], rows, [[value] for value in predictions]))
    return parts
