"""What the terminal shows of a finished sweep: errors by scheme, which is best, and the conclusions."""

import json
import shutil
import textwrap
from collections import Counter
from itertools import zip_longest

from tabulate import tabulate

from robustsweep.core.csv_fields import read_csv
from robustsweep.report.page.answer_file import read_answer
from robustsweep.sweep.store.paths import Store

_MOST_TABLES = 3  # studies; of more, only the first is shown
_MOST_REASONS, _MOST_CONCLUSIONS = 4, 30


def print_answers(store: Store, studies: list[str]) -> None:
    for study in studies[:1] if len(studies) > _MOST_TABLES else studies:
        answer = read_answer(store.results / study)
        for table, findings in zip(answer.terminal_tables, answer.findings, strict=True):
            print(f"\n{study}. {table}")
            _print_wrapped(" ".join(findings))
        if answer.searches:
            print(f"\n{study}. What the searches found")
        for sentence in answer.searches:
            _print_wrapped(sentence, indent="  ")
        if answer.recommendation:
            _print_wrapped(answer.recommendation)
    if len(studies) > _MOST_TABLES:
        print(f"\nThe page has the errors of all {len(studies)} studies.")
    _print_conclusions(store, studies)


def _print_conclusions(store: Store, studies: list[str]) -> None:
    rows = []
    for study in studies:
        listed = json.loads((store.results / study / "claims.json").read_text())["claims"]
        header, *table = read_csv(store.results / study / "conclusions.csv")
        for row in (dict(zip(header, fields, strict=True)) for fields in table):
            title, paper, place = listed.get(row["claim"], (row["claim"], "", 0))
            rows.append(((paper, place), row | {"title": title, "study": study}))
    conclusions = [row for _, row in sorted(rows, key=lambda pair: pair[0])]
    if not conclusions:
        return
    print("\nConclusions")
    idle = [row for row in conclusions if row["verdict"] == "not_applicable"]
    conclusions = [row for row in conclusions if row["verdict"] != "not_applicable"]
    unsettled = [row for row in conclusions if row["verdict"] in ("violated", "inconclusive")]
    explained = conclusions if len(conclusions) <= _MOST_REASONS else unsettled[: 2 * _MOST_REASONS]
    if len(conclusions) > _MOST_CONCLUSIONS:
        counts = Counter(row["verdict"] for row in conclusions).most_common()
        print("  " + ", ".join(f"{count:,} {verdict}" for verdict, count in counts))
        conclusions = [row for row in conclusions if row["verdict"] == "violated"][:_MOST_CONCLUSIONS]
    table = [[row["verdict"], _subject(row, names_study=len(studies) > 1)] for row in conclusions]
    if idle:
        table.append(["not applicable", _not_applicable(idle)])
    lines = tabulate(
        [[verdict, " ".join(text.split())] for verdict, text in table],
        tablefmt="plain",
        disable_numparse=True,
    )
    for line, row in zip_longest(lines.splitlines(), conclusions):
        print(f"  {line}")
        if row in explained:
            _print_wrapped(row["reason"], indent="    ")


def _subject(row: dict[str, str], *, names_study: bool) -> str:
    about = " in ".join(filter(None, [row["scheme"], row["study"] if names_study else ""]))
    subject = f"{row['title']} ({about})" if about else row["title"]
    return f"{subject}; {row['not_varied']} not varied" if row.get("not_varied") else subject


def _not_applicable(rows: list[dict[str, str]]) -> str:
    """Return one line for all the claims that do not apply."""
    if len(rows) == 1:
        return f"{_subject(rows[0], names_study=False)}: {rows[0]['reason']}"
    claims = list(dict.fromkeys(row["claim"] for row in rows))
    named = ", ".join(claims) if len(claims) <= _MOST_REASONS else f"{len(claims)} claims"
    return f"{len(rows)} conclusions, on {named}; conclusions.csv says why"


def _print_wrapped(text: str, indent: str = "") -> None:
    width = min(shutil.get_terminal_size((110, 24)).columns, 110)
    print(
        textwrap.fill(
            text,
            width,
            initial_indent=indent,
            subsequent_indent=indent,
            break_long_words=False,
            break_on_hyphens=False,
        )
    )
