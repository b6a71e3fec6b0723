"""`report.json`: what the config says of the report, so that a results folder alone can rebuild it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

CONTENTS = "report.json"


@dataclass(frozen=True)
class Contents:
    """The studies in order, the requested figures and tables by name, and the chosen styles by study."""

    studies: list[str]
    figures: dict[str, dict[str, Any]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    styles: dict[str, Any] = field(default_factory=dict)

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=1)


def read_contents(results: Path) -> Contents | None:
    path = results / CONTENTS
    return Contents(**json.loads(path.read_text())) if path.exists() else None
