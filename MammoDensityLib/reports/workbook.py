"""A table as an Excel workbook."""

import re
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from ..errors import MammoDensityError
from ..extras import require
from .result_rows import Cell, ManifestText, Rows, SheetText

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?")
_MOST_ROWS = 2**20 - 1
_MOST_COMMENT_BYTES = 2**16 - 1


def write_workbook(table: Rows, path: Path) -> None:
    """Text stays text, also where it looks like a formula. A user's own numbers are numbers, but not an ID like 007."""
    require("openpyxl", "Writing a workbook")
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet("MammoDensity")
    sheet.freeze_panes = "A2"

    def cell(value: Cell, kind: type) -> Any:
        if not isinstance(value, str) or not value:
            return value if value != "" else None
        if kind in (ManifestText, SheetText) and _PLAIN_NUMBER.fullmatch(value):
            return float(value)
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("?", value.encode(errors="backslashreplace").decode()))
        text.data_type = "s"
        return text

    sheet.append([cell(title, str) for title in table.columns])
    for count, row in enumerate(table.rows, 1):
        if count > _MOST_ROWS:
            raise MammoDensityError(f"A workbook holds {_MOST_ROWS:,} rows. Name a .csv file instead.")
        sheet.append([*map(cell, row, table.columns.values())])
    book.save(path)
    with ZipFile(path, "a") as archive:  # By which a later run knows its own output.
        archive.comment = f"{','.join(table.columns)}\r".encode("utf-8-sig", "replace")[:_MOST_COMMENT_BYTES]
