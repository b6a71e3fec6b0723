"""Writes one study's figures and tables, and its answer."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path

import matplotlib

from robustsweep.core.calling import Function
from robustsweep.core.errors import UserError, describe_with_line
from robustsweep.cube.reader import Cube, open_cube
from robustsweep.cube.schema import CUBE_FILE
from robustsweep.report.chosen_styles import ChosenStyles
from robustsweep.report.figures.claims import claim_figures
from robustsweep.report.figures.gallery import CaptionedFigure, IndexEntry, SaveRunner, save_figures
from robustsweep.report.figures.metrics import metric_figures
from robustsweep.report.figures.searches import search_figures
from robustsweep.report.page.answer import answer_of
from robustsweep.report.page.answer_file import write_answer
from robustsweep.report.study_view import StudyView
from robustsweep.report.tables.methods import default_tables, methods_table, write_methods_table
from robustsweep.report.tables.ranking import rank, ranking_rows
from robustsweep.report.tables.results import write_tables
from robustsweep.report.verdict_tables import read_table
from robustsweep.theory.claim_index import read_lines


def plot_study(
    folder: Path,
    out: Path,
    figures: Mapping[str, Function] | None = None,
    styles: ChosenStyles | None = None,
    kept: Iterable[IndexEntry] = (),
    run_saves: SaveRunner | None = None,
) -> None:
    """Read the cube and the judge's files in `folder`, and write `out/figures` and `out/tables`."""
    verdicts, curves = read_table(folder / "verdicts.csv"), read_table(folder / "curves.csv")
    with open_cube(folder / CUBE_FILE) as cube:
        study = StudyView(cube, styles or {})
        drawn = chain(
            claim_figures(study, verdicts, curves, read_lines(folder)),
            search_figures(study),
            _model_figures(cube, figures or {}),
            metric_figures(study),
        )
        save_figures(drawn, out / "figures", kept, run_saves)
        rankings = [rank(cube.aimed_at(error), error) for error in cube.ranked_errors]
        ranking = ranking_rows(rankings) if len(cube.schemes) > 1 else None
        write_tables(folder, out / "tables", cube.further_metrics, ranking, study.styles)
        write_answer(answer_of(study, rankings), out)
        for name, request in default_tables(cube).items():
            write_methods_table(methods_table(study, request), out / "tables" / name)


def _model_figures(cube: Cube, figures: Mapping[str, Function]) -> Iterator[CaptionedFigure]:
    """Yield the model's own figures. The first paragraph of a function's docstring is its caption."""
    for name, draw in figures.items():
        try:
            with matplotlib.rc_context():  # so that its settings do not reach later figures
                figure = draw(cube.dataset)
        except Exception as error:
            raise UserError(f"the figure {name} failed: {describe_with_line(error)}") from error
        if figure is not None:
            caption = " ".join((inspect.getdoc(draw) or "").partition("\n\n")[0].split())
            yield CaptionedFigure(
                name, name.replace("_", " ").capitalize(), caption, figure, is_external=True
            )
