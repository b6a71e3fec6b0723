"""The choices that a user can make about how a file is read, and the limits on its size."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from annotated_types import Ge

from robustsweep.core.errors import UserError

MAX_TEXT_BYTES = 200_000_000
MAX_WORKBOOK_BYTES = 200_000_000  # unzipped
MAX_CELLS = 100_000_000


def _option(default: Any, metavar: str, help: str) -> Any:
    return field(default=default, metadata={"metavar": metavar, "help": help})


@dataclass(frozen=True, kw_only=True)
class Reading:
    """The options for reading a file. Each is a flag of `robustsweep fit`, and a key of a study's `table`."""

    columns: tuple[str, ...] = _option((), "NAME", "use only these columns (default: all that hold numbers)")
    exclude: tuple[str, ...] = _option((), "NAME", "leave these columns out")
    missing: tuple[str, ...] = _option((), "TEXT", "further spellings of an empty cell, such as -999")
    keep: tuple[str, ...] = _option((), "TEXT", "take this text as an ordinary value, such as NA or Total")
    strip: tuple[str, ...] = _option(
        (), "UNIT", "remove this unit from numbers, such as kg or a percent sign"
    )
    skip_rows: tuple[Annotated[int, Ge(1)], ...] = _option((), "ROW", "leave these data rows out, from 1")
    header_row: Annotated[int, Ge(0)] | None = _option(None, "LINE", "the line of the names; 0 for none")
    separator: str | None = _option(None, "CHARACTER", "what divides the cells: a character, tab or space")
    decimal: Literal["point", "comma"] | None = _option(None, "MARK", "the decimal mark: point or comma")
    encoding: str = _option("utf-8", "NAME", "of a text file, such as cp1252 or utf-16 (default: utf-8)")
    sheet: str | None = _option(None, "NAME", "the sheet of a workbook")

    def __post_init__(self) -> None:
        if (self.header_row or 0) < 0 or min(self.skip_rows, default=1) < 1:
            raise UserError("--header-row counts lines from 1, or is 0, and --skip-rows counts rows from 1.")


def refuse_too_many_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise UserError(
            f"it has {rows:,} rows of {columns:,} columns, and the limit is {MAX_CELLS:,} cells. "
            "Save a sample of its rows, or fewer columns."
        )


def refuse_too_many_bytes(size: int, limit: int, kind: str) -> None:
    if size > limit:
        raise UserError(
            f"it holds {size / 1e6:,.1f} MB, and the limit for {kind} is {limit / 1e6:,.0f} MB. "
            f"Save it as Parquet or .npy, which may have {MAX_CELLS:,} cells."
        )
