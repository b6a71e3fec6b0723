"""Rebuilds the tables, figures and page of a results folder, from that folder alone.

None of the user's code is imported. So what only that code can give, the verdicts on the user's own claims
and the figures of the user's model, is kept as it was stored.
"""

import csv
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from robustsweep.core.csv_fields import read_csv, write_csv
from robustsweep.core.errors import UserError
from robustsweep.core.model import ON_TABLE, Model, builtin_models, find_claims, load_model
from robustsweep.cube.reader import open_cube
from robustsweep.report.contents import CONTENTS, Contents, read_contents
from robustsweep.report.figures.gallery import IndexEntry, read_index
from robustsweep.report.page.html import write_report
from robustsweep.report.study import plot_study
from robustsweep.sweep.store.paths import Store
from robustsweep.sweep.store.writing import read_json
from robustsweep.theory import claim_index
from robustsweep.theory.files import judge_study
from robustsweep.theory.verdict import VERDICT_ORDER

Rows = list[dict[str, str]]


def rebuild(store: Store) -> list[str]:
    """Rebuild the folder, and return the names of its studies."""
    contents = _contents(store)
    for study in contents.studies:
        _rebuild_study(store, study, contents)
    # Release 0.1 did not record how the config's figures were drawn.
    kept = [
        each
        for each in read_index(store.results / "figures")
        if each.is_external or not (store.results / CONTENTS).exists()
    ]
    with _replacing_files(store.results, kept) as (out, kept):
        write_report(store.results, contents, out, kept)
    return contents.studies


def _contents(store: Store) -> Contents:
    recorded = read_contents(store.results)
    present = sorted(path.parent.name for path in store.results.glob("*/cube.nc"))
    planned = (read_json(store.plan) or {}).get("studies", present)
    contents = recorded or Contents([study for study in planned if study in present])
    if absent := [study for study in contents.studies if study not in present]:
        raise UserError(f"{store.results / absent[0] / 'cube.nc'} is missing. Copy the whole results folder.")
    if not contents.studies:
        raise UserError(f"{store.results} holds no STUDY/cube.nc. Name the results folder of a finished run.")
    return contents


def _rebuild_study(store: Store, study: str, contents: Contents) -> None:
    folder = store.results / study
    cube = folder / "cube.nc"
    with open_cube(cube) as opened:
        config, name = opened.config, opened.model
    path = name + ON_TABLE if opened.is_of_table else name
    model = load_model(path) if name in builtin_models() else None
    is_judged = claim_index.judges(folder, cube)
    if not is_judged and claim_index.judges(store.judged(study), cube):
        shutil.copytree(store.judged(study), folder, dirs_exist_ok=True)
        is_judged = True
    _judge_again(folder, model, config.get("claims"), is_judged=is_judged)
    figures = (
        {each: model.presentation.figures[each].load() for each in model.presentation.figures}
        if model
        else {}
    )
    kept = [each for each in read_index(folder / "figures") if each.is_external and is_judged and not model]
    with _replacing_files(folder, kept) as (out, kept):
        plot_study(folder, out, figures, contents.styles.get(study), kept)


def _judge_again(folder: Path, model: Model | None, named: list[str] | None, *, is_judged: bool) -> None:
    builtin = None if named is None else [name for name in named if ":" not in name]
    claims = find_claims(model, builtin) if model and not is_judged else {}
    with _replacing_files(folder) as (out, _):
        judge_study(folder / "cube.nc", out, model, claims=claims)
        if is_judged:  # The summaries are always made anew, since a spreadsheet may have saved over them.
            for table in (*claim_index.CLAIM_TABLES, claim_index.INDEX):
                (out / table).unlink()
            return
        is_of_release_1 = not any((folder / name).exists() for name in (claim_index.INDEX, "conclusions.csv"))
        stored = _rows(folder / "verdicts.csv")
        others = [
            name for name in named or dict.fromkeys(row["claim"] for row in stored) if name not in claims
        ]
        lines = [row for row in stored if row["claim"] in others and is_of_release_1]
        kept_claims = {row["claim"] for row in lines}
        _append(out / "verdicts.csv", lines)
        _append(
            out / "curves.csv", [row for row in _rows(folder / "curves.csv") if row["claim"] in kept_claims]
        )
        _append(
            out / "conclusions.csv",
            [*_conclusions_of_release_1(lines), *map(_not_judged, sorted({*others} - kept_claims))],
        )


def _conclusions_of_release_1(lines: Rows) -> Iterator[dict[str, str]]:
    """Conclude each claim from its worst line, since release 0.1 stored no conclusions."""
    weight = ["violated", "inconclusive", "holds", "tight", *VERDICT_ORDER].index
    for key in dict.fromkeys((row["claim"], row["scheme"]) for row in lines):
        own = [row for row in lines if (row["claim"], row["scheme"]) == key]
        line = min(own, key=lambda row: weight(row["verdict"]))
        yield line | {"reason": f"As release 0.1 judged it; run the study to judge it anew. {line['reason']}"}


def _not_judged(claim: str) -> dict[str, str]:
    reason = "Not judged: the folder has no verdict on this cube, and lacks the claim's code. Run the study."
    return {"claim": claim, "verdict": "not_applicable", "reason": reason}


def _rows(path: Path) -> Rows:
    with suppress(FileNotFoundError), path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
    return []


def _append(path: Path, rows: Rows) -> None:
    header, *stored = read_csv(path)
    added = [[row.get(column, "") for column in header] for row in rows]
    write_csv(path, [header, *stored, *added], verbatim=True)


@contextmanager
def _replacing_files(
    folder: Path, kept: list[IndexEntry] | None = None
) -> Iterator[tuple[Path, list[IndexEntry]]]:
    """Yield a new folder, whose files then replace those of `folder`, except the `kept` figures."""
    earlier = {each.stem: each for each in read_index(folder / "figures")} if kept is not None else {}
    kept = [
        replace(each, is_external=True)
        for each in kept or ()
        if (folder / f"figures/{each.stem}.png").exists()
    ]
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        out = Path(scratch)
        (out / "figures").mkdir()
        for path in (folder / f"figures/{each.stem}.{kind}" for each in kept for kind in ("png", "pdf")):
            with suppress(FileNotFoundError):
                shutil.copy(path, out / "figures")
        yield out, kept
        for stem in earlier.keys() - {each.stem for each in read_index(out / "figures")}:
            for kind in ("png", "pdf"):
                (folder / f"figures/{stem}.{kind}").unlink(missing_ok=True)
        for path in [path for path in out.rglob("*") if path.is_file()]:
            target = folder / path.relative_to(out)
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
