"""The cells of a CSV file, an Excel workbook or a pandas DataFrame as text, under the header row."""

import csv
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import MammoDensityError
from .cells import Broken, trimmed
from .workbooks import SAVE_AS, Row, moment_text, worksheets

MAX_BYTES = 200 * 2**20  # over a million rows
DATA_FRAME = Path("(DataFrame)")
"""Stands for the path of a table in memory, so its folder is the current one."""

_TITLE_ROWS = 50
_MOST_COLUMNS = 256  # Of a wider table, those with nothing in them are dropped.
_LIKE_PATIENT = re.compile(r"(patient|pat|subject|participant)(id|no|nr|number)?|mrn")

Table = Any
"""The path of a CSV or Excel file, or a pandas DataFrame."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[Row]


def column_key(name: str) -> str:
    """``Patient Id``, ``PatientID`` and ``patient_id`` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def names_the_patient(title: str) -> bool:
    return bool(_LIKE_PATIENT.fullmatch(column_key(title)))


def overflow_problem(number: int, sheet: Sheet) -> str:
    return (
        f"Row {number}: it has more cells than the header's {len(sheet.header)}. Name every column, and put "
        "quotation marks around a value with a comma in it."
    )


def read_sheet(table: Table, required: str, matches: Callable[[str], bool] | None = None) -> Sheet:
    """The table whose header is the first row with the ``required`` column, or with one whose title ``matches``.

    Empty rows are dropped.
    """

    def is_header(cells: list[str]) -> bool:
        return any(map(matches, cells)) if matches else column_key(required) in map(column_key, cells)

    path, candidates = _candidates(table, is_header)
    first_row: list[str] = []
    for candidate in candidates:
        rows = ((number, cells) for number, cells in candidate if any(cells) or Broken in map(type, cells))
        for _, cells in islice(rows, _TITLE_ROWS):
            if is_header(cells):
                return _without_gaps(Sheet(path, [*map(str, cells)], [row for row in rows if row[1] != cells]))
            first_row = max(first_row, cells, key=len)
    found = f"Its columns seem to be: {', '.join(filter(None, first_row))[:300]}." if first_row else "It is empty."
    raise MammoDensityError(f"The table {path} needs a header row with a column called {required}. {found}")


def _without_gaps(sheet: Sheet) -> Sheet:
    """A stray cell far to the right, as in XFD1, must not make every row as long."""
    if len(sheet.header) <= _MOST_COLUMNS:
        return sheet
    rows = [sheet.header, *(cells for _, cells in sheet.rows)]
    used = sorted({index for cells in rows for index, cell in enumerate(cells) if cell or isinstance(cell, Broken)})
    header, *body = ([cells[index] for index in used if index < len(cells)] for cells in rows)
    return Sheet(sheet.path, header, [(number, cells) for (number, _), cells in zip(sheet.rows, body, strict=True)])


def _candidates(table: Table, is_header: Callable[[list[str]], bool]) -> tuple[Path, Iterable[Iterable[Row]]]:
    pandas = sys.modules.get("pandas")  # Whoever holds a DataFrame has imported it.
    if pandas and isinstance(table, pandas.DataFrame):
        return DATA_FRAME, [_frame_rows(table)]
    if not isinstance(table, str | os.PathLike):
        raise MammoDensityError(f"A table is a path or a pandas DataFrame; found {type(table).__name__}.")
    path = Path(os.path.expanduser(table))  # noqa: PTH111  Path's raises on "~$a.xlsx"
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise MammoDensityError(f"Cannot read the table {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise MammoDensityError(f"The table {path} is over {MAX_BYTES >> 20} MB; split it.")
    if content.startswith(b"PK\x03\x04"):
        return path, worksheets(content, path)
    return path, [_separated(content, path, is_header)]


def _separated(content: bytes, path: Path, is_header: Callable[[list[str]], bool]) -> Iterator[Row]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MammoDensityError(f"The table {path} is neither UTF-8 text nor an .xlsx workbook. {SAVE_AS}") from error
    if "\0" in text:
        raise MammoDensityError(f"The table {path} is not UTF-8 text. {SAVE_AS}")
    lines = list(islice(io.StringIO(text, newline=""), 10 * _TITLE_ROWS))

    def columns(separator: str) -> int:
        rows = (next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []) for line in lines)
        return next((len(cells) for cells in rows if is_header(cells)), 0)

    return _csv_rows(text, max(",;\t|", key=columns), path)


def _csv_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    number = 0
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [trimmed(cell) for cell in cells]
    except csv.Error as error:
        raise MammoDensityError(
            f"Row {number + 1} of the table {path} has a quotation mark out of place ({error}). {SAVE_AS}"
        ) from error


def _frame_rows(frame: Any) -> Iterator[Row]:
    """Numbered as in the frame's CSV file. A named index counts as a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    titles = [*named, *frame.columns.get_level_values(-1)]
    columns = [*map(frame.index.get_level_values, named), *(column for _, column in frame.items())]
    yield 1, [trimmed(str(title)) for title in titles]
    yield from enumerate(map(list, zip(*map(_frame_column, columns), strict=True)), 2)


def _frame_column(column: Any) -> list[str]:
    # The array gives each number in its own precision, where the column would widen float32 to float.
    return ["" if missing else _frame_cell(value) for value, missing in zip(column.array, column.isna(), strict=True)]


def _frame_cell(value: object) -> str:
    if isinstance(value, datetime):
        return moment_text(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        # One empty cell makes pandas read a column of IDs as floats, which drops digits only of long ones.
        return str(int(value)) if abs(np.spacing(value)) <= 1 else f"{value:.5E}"
    return trimmed(os.fsdecode(value) if isinstance(value, bytes) else str(value))
