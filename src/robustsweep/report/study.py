"""Writes one study's figures and tables."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

import pandas as pd
import xarray as xr

from robustsweep.core.calling import Function
from robustsweep.core.errors import UserError, describe_with_line
from robustsweep.report.answer import answer_of
from robustsweep.report.answer_file import write_answer
from robustsweep.report.chosen_styles import ChosenStyles
from robustsweep.report.claim_figures import claim_figures
from robustsweep.report.design import error_names, fixed_settings, further_metric_names, open_cube
from robustsweep.report.gallery import CaptionedFigure, IndexEntry, save_figures
from robustsweep.report.methods_table import default_tables, methods_table, write_methods_table
from robustsweep.report.metric_figures import metric_figures
from robustsweep.report.ranking import rank
from robustsweep.report.search_figures import search_figures
from robustsweep.report.tables import read_table, write_tables


def plot_study(
    folder: Path,
    out: Path,
    figures: Mapping[str, Function] | None = None,
    styles: ChosenStyles | None = None,
    kept: Iterable[IndexEntry] = (),
) -> None:
    """Read the cube and the judge's files in `folder`, and write `out/figures` and `out/tables`."""
    verdicts, curves = read_table(folder / "verdicts.csv"), read_table(folder / "curves.csv")
    with open_cube(folder, styles) as cube:
        schemes = cube["scheme"].values.tolist()
        claims = claim_figures(verdicts, curves, fixed_settings(cube, chief=True), schemes, styles)
        own = _model_figures(cube, figures or {})
        save_figures(chain(claims, search_figures(cube), own, metric_figures(cube)), out / "figures", kept)
        rankings = [rank(cube, error) for error in error_names(cube)]
        ranking = pd.concat(each.table() for each in rankings) if len(schemes) > 1 else None
        write_tables(folder, out / "tables", further_metric_names(cube), ranking, styles)
        write_answer(answer_of(cube, rankings), out)
        for name, request in default_tables(cube).items():
            write_methods_table(methods_table(cube, folder.name, request), out / "tables" / name)


def _model_figures(cube: xr.Dataset, figures: Mapping[str, Function]) -> Iterator[CaptionedFigure]:
    """The model's own figures. The first paragraph of a function's docstring is its caption."""
    for name, draw in figures.items():
        try:
            figure = draw(cube)
        except Exception as error:
            raise UserError(f"the figure {name} failed: {describe_with_line(error)}") from error
        if figure is not None:
            caption = " ".join((inspect.getdoc(draw) or "").partition("\n\n")[0].split())
            yield CaptionedFigure(
                name, name.replace("_", " ").capitalize(), caption, figure, is_external=True
            )
