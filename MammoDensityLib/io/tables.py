"""The cells of a CSV or Excel table as text, under the header row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import MammoDensityError

MAX_BYTES = 200 * 2**20  # over a million rows
_TITLE_ROWS = 50
_SAVE_AS = 'Save it as "CSV UTF-8" or as an Excel workbook (.xlsx).'

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    rows: list[Row]


def column_key(name: str) -> str:
    """``Patient Id``, ``PatientID`` and ``patient_id`` are one name."""
    return re.sub(r"[\W_]", "", name).casefold()


def read_sheet(path: Path, required: str) -> Sheet:
    """The table whose header is the first row that has the ``required`` column. Empty rows are dropped."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise MammoDensityError(f"Cannot read the table {path}: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise MammoDensityError(f"The table {path} is over {MAX_BYTES >> 20} MB; split it.")
    candidates = (
        _worksheets(content, path) if content.startswith(b"PK\x03\x04") else _separated(content, path, required)
    )
    first_row: list[str] = []
    for candidate in candidates:
        rows = ((number, cells) for number, cells in candidate if any(cells))
        for _, cells in islice(rows, _TITLE_ROWS):
            if required in map(column_key, cells):
                return Sheet(cells, [row for row in rows if row[1] != cells])
            first_row = max(first_row, cells, key=len)
    found = f"Its columns seem to be: {', '.join(filter(None, first_row))[:300]}." if first_row else "It is empty."
    raise MammoDensityError(f"The table {path} needs a header row with a column called {required}. {found}")


def _separated(content: bytes, path: Path, required: str) -> list[Iterable[Row]]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MammoDensityError(f"The table {path} is neither UTF-8 text nor an .xlsx workbook. {_SAVE_AS}") from error
    if "\0" in text:
        raise MammoDensityError(f"The table {path} is not UTF-8 text. {_SAVE_AS}")
    lines = list(islice(io.StringIO(text, newline=""), 10 * _TITLE_ROWS))

    def columns(separator: str) -> int:
        rows = (next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), []) for line in lines)
        return next((len(cells) for cells in rows if required in map(column_key, cells)), 0)

    return [_csv_rows(text, max(",;\t|", key=columns), path)]


def _csv_rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    number = 0
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [_trimmed(cell) for cell in cells]
    except csv.Error as error:
        raise MammoDensityError(
            f"Row {number + 1} of the table {path} has a quotation mark out of place ({error}). {_SAVE_AS}"
        ) from error


def _worksheets(content: bytes, path: Path) -> list[Iterable[Row]]:
    """The sheet that was on screen comes first."""
    try:
        import openpyxl
    except ImportError as error:
        raise MammoDensityError(
            f'Reading {path} needs openpyxl. Install it, or save the table as "CSV UTF-8".'
        ) from error
    try:
        book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    except Exception as error:  # openpyxl passes on the errors of zipfile and of the XML parser
        raise MammoDensityError(f"The table {path} is damaged, or is not an Excel workbook. {_SAVE_AS}") from error
    return [_sheet_rows(sheet) for sheet in sorted(book.worksheets, key=lambda sheet: sheet is not book.active)]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    # Only the cells that exist: formatting in a far corner would make iter_rows create billions.
    texts = {place: text for place, cell in sheet._cells.items() if (text := _cell_text(cell))}
    last_row = max((row for row, _ in texts), default=0)
    for merged in sheet.merged_cells.ranges:  # a patient's ID is often merged down her rows
        if top := texts.get((merged.min_row, merged.min_col)):
            texts |= {(row, merged.min_col): top for row in range(merged.min_row, min(merged.max_row, last_row) + 1)}
    rows: dict[int, list[str]] = {}
    for (row, column), text in sorted(texts.items()):
        cells = rows.setdefault(row, [])
        cells += [""] * (column - 1 - len(cells)) + [text]
    yield from rows.items()


def _cell_text(cell: Any) -> str:
    """What the cell shows, where that differs in meaning from what it holds."""
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else _trimmed(str(value))
    if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
        return f"{100 * value:.10g}%"
    if abs(value) >= 1e15:  # Excel keeps 15 digits, and shows that it dropped the rest
        return f"{value:.5E}"
    if value != int(value):
        return repr(value)
    return str(int(value)).zfill(len(cell.number_format) if re.fullmatch("0+", cell.number_format) else 0)


def _trimmed(cell: str) -> str:
    """Without the spaces around it, and without the ``="007"`` that keeps leading zeros in Excel."""
    cell = cell.strip().strip("\u200b\ufeff")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
