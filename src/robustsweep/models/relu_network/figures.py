"""The batch-size window (11) of Theorem 1, and the error floor that it leaves."""

import json
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from robustsweep.core.annotations import Array
from robustsweep.core.status import FAILED
from robustsweep.cube.reader import Cube
from robustsweep.cube.statistics import quantile
from robustsweep.models.relu_network.claims import MEDIAN, smallest_batch
from robustsweep.models.relu_network.estimators.filters import largest_batch
from robustsweep.report.figures.scheme_styles import COLOURS, MARKERS
from robustsweep.report.style import INK, SMALL_FONT_SIZE, style
from robustsweep.report.widths import PAGE_WIDTH

MOST_SHARES = 5


def batch_window(cube: xr.Dataset) -> Figure | None:
    """The window (11) promises an error only above the grey curve, and only left of each p's dashed
    limit, so small errors are out of its reach. Beside it are the measured errors: a small batch leaves
    a floor that more samples do not lower, and past the limit most batches hold an outlier.
    """
    study = Cube(cube)
    cube = _batch_sizes(study)
    if cube.sizes["scheme"] < 2 or study.tied:
        return None
    options, delta, errors = study.schemes[cube["scheme"].values[0]].options, study.delta, study.errors
    sizes = cube["scheme_batch_size"].values
    shares = cube["p"].values[-MOST_SHARES:].tolist()
    limits = [largest_batch(p, options["delta"], options["zeta"]) for p in shares]
    with style():
        figure = Figure(figsize=(PAGE_WIDTH, 2.75))
        window, *panels = figure.subplots(1, 1 + len(errors), sharex=True)
        _draw_window(window, sizes, limits, delta)
        for axes, error in zip(panels, errors, strict=True):
            _draw_errors(axes, cube, error, shares, delta)
        for axes in (window, *panels):
            axes.set(xscale="log", yscale="log", xlabel="Batch size", xlim=(sizes[0] / 1.2, sizes[-1] * 1.2))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
                axis.set_minor_locator(NullLocator())
            if np.ptp(np.log10(axes.get_ylim())) < 3:
                axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            for limit, colour in zip(limits, COLOURS[1:], strict=False):
                if limit < np.inf:
                    axes.axvline(limit, color=colour, linewidth=0.8, linestyle=(0, (4, 2)))
        figure.legend(handles=list(_legend(cube, shares)), loc="outside lower center", ncols=4)
        fixed = ", ".join(f"{name} = {cube[name].item()}" for name in ("d", "attack"))
        figure.suptitle(f"{cube['estimator'].values[0]}, {fixed}", size=SMALL_FONT_SIZE, parse_math=False)
    return figure


def _batch_sizes(study: Cube) -> xr.Dataset:
    """The most median schemes that differ in batch size alone, at the first value of each other setting."""
    families: dict[str, dict[int, int]] = {}
    for place, scheme in enumerate(study.schemes.values()):
        options = dict(scheme.options)
        if scheme.estimator in MEDIAN and not scheme.oracle and (size := options.pop("batch_size")):
            families.setdefault(json.dumps(options), {})[size] = place
    family = max((families[key] for key in sorted(families)), key=len, default={})
    others = set(study.sizes) - {"p", "N", "scheme"}
    return study.dataset.isel(dict.fromkeys(others, 0)).isel(scheme=[family[size] for size in sorted(family)])


def _draw_window(axes: Axes, sizes: Array, limits: list[float], delta: float) -> None:
    def least_error(size: Array) -> Array:
        return np.sqrt(smallest_batch(1, delta) / size)

    axes.plot(sizes, least_error(sizes), color="#717581")
    # The theorem speaks of errors below 1. Wider windows are drawn first, under the narrower ones.
    for limit, colour in reversed(list(zip(limits, COLOURS[1:], strict=False))):
        allowed = np.geomspace(smallest_batch(1, delta), min(limit, sizes[-1]))
        if allowed[-1] > allowed[0]:
            axes.fill_between(allowed, least_error(allowed), 1, color="white", linewidth=0)
            axes.fill_between(allowed, least_error(allowed), 1, color=colour, alpha=0.35, linewidth=0)
    axes.set(title="The window, with constant 1", ylabel="Promised error")
    axes.update_datalim([(sizes[0], 0.09), (sizes[0], 1.1)])


def _draw_errors(axes: Axes, cube: xr.Dataset, error: str, shares: list[float], delta: float) -> None:
    values = cube[error].where(cube["status"] != FAILED, np.inf)
    for p, colour, marker in zip(shares, COLOURS[1:], MARKERS, strict=False):
        curves = quantile(values.sel(p=p).transpose("N", "scheme", "seed").values, 1 - delta)
        axes.plot(cube["scheme_batch_size"], curves[-1], color=colour, marker=marker, markersize=3)
        axes.plot(cube["scheme_batch_size"], curves[0], color=colour, linestyle=":", linewidth=0.9)
    axes.set(title=f"Measured {1 - delta:g} quantile", ylabel=cube[error].attrs["long_name"])


def _legend(cube: xr.Dataset, shares: list[float]) -> Iterator[Line2D]:
    for p, colour, marker in zip(shares, COLOURS[1:], MARKERS, strict=False):
        yield Line2D([], [], color=colour, marker=marker, markersize=3, label=f"p = {p:g}")
    yield Line2D([], [], color=INK, label=f"N = {cube['N'].values[-1]:,}")
    if cube.sizes["N"] > 1:
        yield Line2D([], [], color=INK, linestyle=":", linewidth=0.9, label=f"N = {cube['N'].values[0]:,}")
    yield Line2D([], [], color=INK, linewidth=0.8, linestyle=(0, (4, 2)), label="largest batch in (11)")
