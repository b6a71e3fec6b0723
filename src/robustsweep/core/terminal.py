"""What the commands write to the terminal."""

import io
import os
import sys
from pathlib import Path

# `robustsweep.run` sets this variable to a file, from which it takes its exception's message.
FAILURES_TO = "ROBUSTSWEEP_FAILURES_TO"


def tolerate_any_encoding() -> None:
    """Make a terminal without UTF-8 print ε as an escape, rather than fail."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def failure(text: str) -> str:
    """Record why a command fails, and return the line to show."""
    if path := os.environ.get(FAILURES_TO):
        with Path(path).open("a", encoding="utf-8") as file:
            print(text, file=file)
    return f"robustsweep: {text}"
