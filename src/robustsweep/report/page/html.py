"""Writes `report.html`: one file that needs no network and runs no script."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from robustsweep.core.errors import error_context
from robustsweep.cube.reader import open_cube
from robustsweep.cube.schema import CUBE_FILE
from robustsweep.report.chosen_styles import ChosenStyles
from robustsweep.report.contents import CONTENTS, Contents
from robustsweep.report.figures.gallery import IndexEntry, read_index, save_figures
from robustsweep.report.figures.requested import requested_figure
from robustsweep.report.labels import axis_name, counted, exponent, file_stem, number
from robustsweep.report.mathematics import as_plain_text
from robustsweep.report.page.answer_file import Answer, read_answer
from robustsweep.report.page.conclusions import JudgedClaim, by_paper, judged_claims
from robustsweep.report.page.provenance import Provenance, provenance
from robustsweep.report.study_view import StudyView
from robustsweep.report.tables.latex_blocks import EntryTable
from robustsweep.report.tables.methods import default_tables, methods_table, write_methods_table
from robustsweep.report.tables.results import TITLES, PrintedTable, printed
from robustsweep.theory.verdict import VERDICT_ORDER

MOST_TABLE_ROWS = 60


@dataclass(frozen=True)
class EmbeddedFigure:
    entry: IndexEntry
    png: str  # in base 64
    link: str  # to its files, without the suffix
    anchor: str


@dataclass(frozen=True)
class StudySection:
    name: str
    answer: Answer
    claims: list[JudgedClaim]
    figures: list[EmbeddedFigure]
    methods_tables: dict[str, EntryTable]
    tables: dict[str, PrintedTable]
    provenance: Provenance


def write_report(results: Path, contents: Contents, out: Path, kept: Iterable[IndexEntry] = ()) -> None:
    """Write `out/report.html`, and the config's figures and tables. `kept` are in `out/figures` already."""
    requested = (requested_figure(results, *request, contents.styles) for request in contents.figures.items())
    save_figures(requested, out / "figures", kept)
    tables = {name: _requested_table(results, name, contents, out) for name in contents.tables}
    sections = [_study_section(results / name, contents.styles.get(name, {})) for name in contents.studies]
    claims = [claim for study in sections for claim in study.claims]
    totals = sum((claim.counts for claim in claims), Counter[str]())
    figures = _embedded_figures(out / "figures", "figures", "")
    main_figure = _main_figure(sections[0], figures, contents)
    papers = by_paper(claims)
    page = page_template().stream(
        studies=sections,
        papers=papers,
        claim_figure=_claim_figure(sections, [claim for group in papers.values() for claim in group]),
        main_figure=main_figure,
        figures=[each for each in figures if each is not main_figure],
        tables=tables,
        totals={verdict: totals[verdict] for verdict in VERDICT_ORDER},
    )
    page.dump(str(out / "report.html"), encoding="utf-8")
    (out / CONTENTS).write_text(contents.as_json())


def _main_figure(
    first: StudySection, requested: list[EmbeddedFigure], contents: Contents
) -> EmbeddedFigure | None:
    """Return the figure that stands beside the first study's findings, and so must show that study."""
    stems = [file_stem(name) for name, each in contents.figures.items() if first.name in each["studies"]]
    candidates = [
        *(each for each in requested if each.entry.stem in stems),
        *(each for each in first.figures if each.entry.shows_errors),
    ]
    return next(iter(candidates), None)


def _claim_figure(sections: list[StudySection], claims: list[JudgedClaim]) -> EmbeddedFigure | None:
    """Return the figure that stands beside the verdicts: the first violated claim's, or else the first's."""
    figures = {figure.anchor: figure for study in sections for figure in study.figures}
    drawn = [claim for claim in claims if claim.figure and claim.with_verdict(applies=True)]
    first = min(drawn, key=lambda claim: not claim.counts["violated"], default=None)
    return figures[first.figure] if first else None


@cache
def page_template() -> Template:
    """Return the page's template. A process that writes many pages, or forks to do so, compiles it once."""

    def without_marks(value: Any) -> Any:
        return as_plain_text(value) if type(value) is str else value

    environment = Environment(
        loader=PackageLoader("robustsweep.report.page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=without_marks,
        optimized=False,  # Each template is rendered once.
    )
    environment.filters.update(
        number=number, exponent=exponent, counted=counted, axis_name=axis_name, stem=file_stem
    )
    templates = {name: environment.get_template(name) for name in environment.list_templates()}
    return templates["report.html"]


def _requested_table(results: Path, name: str, contents: Contents, out: Path) -> EntryTable:
    request = contents.tables[name]
    study = request["study"]
    with open_cube(results / study / CUBE_FILE) as cube, error_context(f"tables.{name}"):
        table = methods_table(StudyView(cube, contents.styles.get(study, {})), request)
    write_methods_table(table, out / "tables" / name, request.get("width"))
    return table.printed


def _study_section(folder: Path, styles: ChosenStyles) -> StudySection:
    figures = _embedded_figures(folder / "figures", f"{folder.name}/figures", file_stem(folder.name))
    paths = {name: folder / "tables" / f"{name}.csv" for name in TITLES if name != "verdicts"}
    with open_cube(folder / CUBE_FILE) as cube:
        study = StudyView(cube, styles)
        return StudySection(
            name=folder.name,
            answer=read_answer(folder),
            claims=judged_claims(folder, [figure.entry.stem for figure in figures], styles),
            figures=figures,
            methods_tables={
                name: methods_table(study, request).printed for name, request in default_tables(cube).items()
            },
            tables={
                name: printed(path, MOST_TABLE_ROWS, study.styles)
                for name, path in paths.items()
                if path.exists()
            },
            provenance=provenance(study),
        )


def _embedded_figures(folder: Path, link: str, prefix: str) -> list[EmbeddedFigure]:
    return [
        EmbeddedFigure(
            entry,
            b64encode((folder / f"{entry.stem}.png").read_bytes()).decode(),
            f"{link}/{entry.stem}",
            f"{prefix}.{entry.stem}",
        )
        for entry in read_index(folder)
    ]
