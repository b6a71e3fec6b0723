"""A study's answer as text. The terminal reads it without loading any numerical library."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

_FILE = "tables/answer.json"


@dataclass(frozen=True)
class Answer:
    """Which scheme is best. For each error, `findings` has some sentences and `terminal_tables` a table."""

    findings: list[list[str]]
    recommendation: str
    terminal_tables: list[str]
    searches: list[str] = field(default_factory=list)  # sentences on what the searches found


def write_answer(answer: Answer, study_folder: Path) -> None:
    (study_folder / _FILE).write_text(json.dumps(asdict(answer), indent=1))


def read_answer(study_folder: Path) -> Answer:
    return Answer(**json.loads((study_folder / _FILE).read_text()))
