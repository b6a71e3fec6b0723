"""What the terminal shows of a finished sweep: errors by scheme, which is best, and the conclusions."""

import json
import shutil
import textwrap
from collections import Counter

from tabulate import tabulate

from robustsweep.core.csv_fields import read_csv
from robustsweep.report.page.answer_file import read_answer
from robustsweep.sweep.store.paths import Store

_MOST_TABLES = 3  # studies; of more, only the first is shown
_MOST_REASONS, _MOST_CONCLUSIONS = 3, 30


def print_answers(store: Store, studies: list[str]) -> None:
    for study in studies[:1] if len(studies) > _MOST_TABLES else studies:
        answer = read_answer(store.results / study)
        for table, findings in zip(answer.terminal_tables, answer.findings, strict=True):
            print(f"\n{study}. {table}")
            _print_wrapped(" ".join(findings))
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
    if len(conclusions) > _MOST_CONCLUSIONS:
        counts = Counter(row["verdict"] for row in conclusions).most_common()
        print("  " + ", ".join(f"{count:,} {verdict.replace('_', ' ')}" for verdict, count in counts))
        conclusions = [row for row in conclusions if row["verdict"] == "violated"][:_MOST_CONCLUSIONS]
    table = []
    for row in conclusions:
        about = " in ".join(filter(None, [row["scheme"], row["study"] if len(studies) > 1 else ""]))
        subject = f"{row['title']} ({about})" if about else row["title"]
        table.append([row["verdict"].replace("_", " "), " ".join(subject.split())])
    lines = tabulate(table, tablefmt="plain", disable_numparse=True).splitlines()
    for row, line in zip(conclusions, lines, strict=True):
        print(f"  {line}")
        if len(rows) <= _MOST_REASONS:
            _print_wrapped(row["reason"], indent="    ")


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
