"""The cells of an Excel workbook, as it shows them.

The XML is read here, because openpyxl either makes an object of every cell in a merged range or drops the ranges, and
does not tell an uncomputed formula from an empty cell. Its public helpers interpret formats, dates and cell names.
"""

import io
import posixpath
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from functools import cache
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from ...errors import MammoDensityError
from ...extras import require
from .cells import Broken, broken, formatted, trimmed
from .number_formats import is_percentage, show_number, show_text

MAX_UNPACKED_BYTES = 2**30
MAX_CELLS = 50_000_000
SAVE_AS = 'Save it as "CSV UTF-8" or as an Excel workbook (.xlsx).'

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_ROW, _CELL, _VALUE, _FORMULA, _INLINE, _RUN, _TEXT, _MERGE = (
    _MAIN + tag for tag in ("row", "c", "v", "f", "is", "r", "t", "mergeCell")
)
_RELATION_ID = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_STRICT = "purl.oclc.org/ooxml/spreadsheetml"
# Excel stores only the number of these Chinese, Japanese, Korean and Thai formats (ECMA-376, 18.8.30).
_ASIAN_DATES = dict.fromkeys((*range(27, 37), *range(50, 59), *range(71, 82)), "yyyy-mm-dd")
_NEVER_COMPUTED = "is a formula that was never computed. Open the workbook in Excel or LibreOffice, and save it."

Row = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""


def worksheets(content: bytes, path: Path) -> Iterator[list[Row]]:
    """The sheet that was on screen comes first."""
    require("openpyxl", f"Reading {path}")
    with _explained(path):
        archive = ZipFile(io.BytesIO(content))
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise MammoDensityError(f"The workbook {path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GB; split it.")
        book = _Workbook(archive, path)
        for part in book.sheets:
            with archive.open(part) as source:
                rows = book.rows(source)
            yield rows


def moment_text(value: datetime) -> str:
    return value.date().isoformat() if value.time() == time() else value.isoformat(" ")


class _Workbook:
    """``sheets`` are the worksheets' names in the archive."""

    def __init__(self, archive: ZipFile, path: Path) -> None:
        from openpyxl.styles import numbers
        from openpyxl.utils import cell, datetime

        self._path, self._cells, self._places, self._dates = path, 0, cell, datetime
        [name] = _related(archive, "", "officeDocument").values()
        book = fromstring(archive.read(name))
        if _STRICT in book.tag:
            raise MammoDensityError(
                f'The table {path} is a Strict Open XML workbook. In Excel, save it as "Excel Workbook (*.xlsx)" '
                'or as "CSV UTF-8".'
            )

        def setting(tag: str, attribute: str) -> str:
            return next((element.get(attribute, "0") for element in book.iter(_MAIN + tag)), "0")

        def elements(kind: str, place: str) -> list[Element]:
            parts = _related(archive, name, kind).values()
            return [element for part in parts for element in fromstring(archive.read(part)).iterfind(place)]

        # No spreadsheet has saved such a file, and libraries store 0 as every formula's value.
        self._never_computed = setting("calcPr", "fullCalcOnLoad") in ("1", "true")
        self._epoch = (
            datetime.MAC_EPOCH if setting("workbookPr", "date1904") in ("1", "true") else datetime.WINDOWS_EPOCH
        )
        self._strings = [_rich_text(item).replace("x005F_", "") for item in elements("sharedStrings", "{*}si")]
        own = {int(each.attrib["numFmtId"]): each.attrib["formatCode"] for each in elements("styles", "{*}numFmts/*")}
        codes = numbers.BUILTIN_FORMATS | _ASIAN_DATES | own
        styles = [codes.get(int(style.get("numFmtId", 0)), "General") for style in elements("styles", "{*}cellXfs/*")]
        self._formats = styles or ["General"]
        self._is_date, self._is_duration = cache(numbers.is_date_format), cache(numbers.is_timedelta_format)
        parts, tabs = (
            _related(archive, name, "worksheet"),
            [tab.get(_RELATION_ID) for tab in book.iter(_MAIN + "sheet")],
        )
        on_screen = tabs[int(setting("workbookView", "activeTab")) :][:1]
        self.sheets = [parts[tab] for tab in dict.fromkeys(on_screen + tabs) if tab in parts]

    def rows(self, sheet: IO[bytes]) -> list[Row]:
        rows: dict[int, list[str]] = {}
        merged, number, self._cells = [], 0, 0
        for _, element in iterparse(sheet):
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
            if empty or (self._never_computed and value == "0"):
                return broken("", _NEVER_COMPUTED)
        if kind == "inlineStr":
            value = "".join(map(_rich_text, cell.findall(_INLINE)))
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
        text = trimmed(self._strings[int(value)] if kind == "s" else value)
        return formatted(text, show_text(text, self._formats[style])) if style and text else text

    def _number(self, text: str, style: int) -> str:
        value, code = float(text), self._formats[style]
        if self._is_date(code):
            try:
                return self._moment(self._dates.from_excel(value, self._epoch, self._is_duration(code)))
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


def _related(archive: ZipFile, part: str, kind: str) -> dict[str | None, str]:
    """The parts of one kind that ``part`` refers to, by the reference's ID. The empty name stands for the archive."""
    folder, name = posixpath.split(part)
    return {
        relation.get("Id"): posixpath.normpath(posixpath.join("/", folder, relation.attrib["Target"])).lstrip("/")
        for relation in fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
        if relation.attrib["Type"].endswith(f"/{kind}")
    }


def _rich_text(item: Element) -> str:
    """Without the phonetic guide that Japanese text may have."""
    return "".join(run.findtext(_TEXT, "") for run in (item, *item.findall(_RUN)))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except MammoDensityError:
        raise
    except Exception as error:  # A damaged archive, or its XML, can raise almost anything.
        raise MammoDensityError(f"The table {path} is damaged, or is not an Excel workbook. {SAVE_AS}") from error
