"""The cells of an Excel workbook, as it shows them.

openpyxl reads the styles and the shared strings. The sheets are read here, because openpyxl either makes an object
of every cell in a merged range or drops the ranges, and does not tell an uncomputed formula from an empty cell.
"""

import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from ...errors import MammoDensityError
from .cells import Broken, broken, formatted, trimmed
from .number_formats import is_percentage, show_number, show_text

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 50_000_000
SAVE_AS = 'Save it as "CSV UTF-8" or as an Excel workbook (.xlsx).'

_ROW, _CELL, _VALUE, _FORMULA, _INLINE, _RUN, _TEXT, _MERGE = (
    f"{{http://schemas.openxmlformats.org/spreadsheetml/2006/main}}{tag}"
    for tag in ("row", "c", "v", "f", "is", "r", "t", "mergeCell")
)
_STRICT = b"purl.oclc.org/ooxml/spreadsheetml"
_LEFT_FOR_EXCEL = re.compile(rb'fullCalcOnLoad="(1|true)"')
_NEVER_COMPUTED = "is a formula that was never computed. Open the workbook in Excel or LibreOffice, and save it."

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""


def worksheets(content: bytes, path: Path) -> Iterator[list[Row]]:
    """The sheet that was on screen comes first."""
    try:
        import openpyxl
    except ImportError as error:
        raise MammoDensityError(
            f'Reading {path} needs openpyxl. Install it, or save the table as "CSV UTF-8".'
        ) from error
    with _explained(path):
        archive = ZipFile(io.BytesIO(content))
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise MammoDensityError(f"The workbook {path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB; split it.")
        settings = b"".join(archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        if _STRICT in settings:
            raise MammoDensityError(
                f'The table {path} is a Strict Open XML workbook. In Excel, save it as "Excel Workbook (*.xlsx)" '
                'or as "CSV UTF-8".'
            )
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, keep_links=False)
        for sheet in sorted(book.worksheets, key=lambda sheet: sheet is not book.active):
            yield _SheetReader(sheet, path, bool(_LEFT_FOR_EXCEL.search(settings))).rows()


def moment_text(value: datetime) -> str:
    return value.date().isoformat() if value.time() == time() else value.isoformat(" ")


class _SheetReader:
    """``stale`` says that no spreadsheet has saved the file: libraries then store 0 as every formula's value."""

    def __init__(self, sheet: Any, path: Path, stale: bool) -> None:
        from openpyxl.cell.read_only import ReadOnlyCell
        from openpyxl.utils import cell, datetime

        self._sheet, self._path, self._stale = sheet, path, stale
        self._places, self._dates = cell, datetime
        self._format = cache(lambda style: ReadOnlyCell(sheet, 1, 1, None, style_id=style).number_format)
        self._cells = 0

    def rows(self) -> list[Row]:
        rows: dict[int, list[str]] = {}
        merged, number = [], 0
        with self._sheet._get_source() as source:
            for _, element in iterparse(source):
                if element.tag == _ROW:
                    number = int(element.get("r", number + 1))
                    if cells := self._row(element):
                        rows[number] = cells
                    element.clear()
                elif element.tag == _MERGE:
                    merged.append(element.attrib["ref"])
        numbers = sorted(rows)
        for reference in merged:  # A patient's ID is often merged down her rows.
            column, top, _, bottom = self._places.range_boundaries(reference)
            top, bottom, column = top or 1, bottom or 2**20, column or 1
            for text in rows.get(top, [])[column - 1 : column]:
                for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
                    self._put(rows[number], column, text)
        return [(number, rows[number]) for number in numbers]

    def _row(self, row: Element) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row.findall(_CELL):
            letters = cell.get("r", "").rstrip("0123456789")
            column = self._places.column_index_from_string(letters) if letters else column + 1
            if len(cell) and ((text := self._text(cell)) or isinstance(text, Broken)):
                self._put(cells, column, text)
        return cells

    def _put(self, cells: list[str], column: int, text: str) -> None:
        gap = column - len(cells)
        self._cells += max(gap, 1)
        if self._cells > MAX_CELLS:
            raise MammoDensityError(f"The table {self._path} spans over {MAX_CELLS:,} cells; remove those far from it.")
        cells += [""] * gap
        cells[column - 1] = text

    def _text(self, cell: Element) -> str:
        kind, value, style = cell.get("t", "n"), cell.findtext(_VALUE), int(cell.get("s", 0))
        if cell.find(_FORMULA) is not None:
            empty = value is None if kind == "str" else not value and kind != "inlineStr"
            if empty or (self._stale and value == "0"):
                return broken("", _NEVER_COMPUTED)
        if kind == "inlineStr":
            runs = [part for inline in cell.findall(_INLINE) for part in (inline, *inline.findall(_RUN))]
            value = "".join(run.findtext(_TEXT, "") for run in runs)
        if not value:
            return ""
        if kind == "n":
            return self._number(value, style)
        if kind == "e":
            return broken(value, f"is {value}, a spreadsheet's error. Correct it.")
        if kind == "b":
            return str(value != "0")
        if kind == "d":
            return self._moment(self._dates.from_ISO8601(value))
        text = trimmed(self._sheet._shared_strings[int(value)] if kind == "s" else value)
        return formatted(text, show_text(text, self._format(style))) if style and text else text

    def _number(self, text: str, style: int) -> str:
        value, code, book = float(text), self._format(style), self._sheet.parent
        if style in book._date_formats:
            try:
                return self._moment(self._dates.from_excel(value, book.epoch, style in book._timedelta_formats))
            except (OverflowError, ValueError):
                return broken(text, f"is {text}, formatted as a date that cannot be. Correct the cell's format.")
        if is_percentage(code):
            return f"{100 * value:.10g}%"
        if abs(value) >= 1e15:  # Excel keeps 15 digits, and shows that it dropped the rest
            return f"{value:.5E}"
        digits = str(int(value)) if value.is_integer() else repr(value)
        return digits if code == "General" else formatted(digits, show_number(digits, code))

    @staticmethod
    def _moment(value: object) -> str:
        return moment_text(value) if isinstance(value, datetime) else str(value)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MammoDensityError:
        raise
    except Exception as error:  # openpyxl passes on the errors of zipfile and of the XML parser
        raise MammoDensityError(f"The table {path} is damaged, or is not an Excel workbook. {SAVE_AS}") from error
