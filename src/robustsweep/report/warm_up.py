"""Loads what judging, plotting and the page each load on first use, so that forked jobs share it."""

from functools import cache
from io import BytesIO

import xarray as xr
from matplotlib.figure import Figure

from robustsweep.report.page.html import page_template
from robustsweep.report.style import style


@cache
def warm_up() -> None:
    xr.DataArray([0]).astype(float)  # xarray imports dask.array, if that is installed.
    page_template()
    with style():
        figure = Figure(figsize=(1, 1))
        figure.text(0, 0, "$1$")
        for kind in ("png", "pdf"):
            figure.savefig(BytesIO(), format=kind)
