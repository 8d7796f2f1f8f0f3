"""The result as tables that Excel, R and pandas open as they are."""

import csv
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..results import Result
from ..storage.atomic import atomic_path
from .result_rows import ManifestText, Rows, SheetText, exam_rows, image_rows
from .workbook import write_workbook

DECIMALS = 7

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")
_NUMBER = r"(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"
_NEGATIVE_NUMBER = re.compile(f"-{_NUMBER}")
_SIGNS_OR_NUMBER = re.compile(f"[+-]+|[+-]{_NUMBER}%?")


def write_csv(result: Result, path: str | os.PathLike[str], per_image: bool = False) -> None:
    """A row for each exam, with skipped files in ``skipped_path(path)``; or a row for each file, skipped or not."""
    write_rows(image_rows(result) if per_image else exam_rows(result), path)
    if not per_image:
        write_skipped(result, path)


def write_skipped(result: Result, table: str | os.PathLike[str]) -> None:
    beside = skipped_path(table)
    if result.skipped or beside.exists():  # An earlier run's list must not outlive its table.
        write_rows(Rows({"path": str, "reason": str}, ((item.path, item.reason) for item in result.skipped)), beside)


def skipped_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).with_suffix(".skipped.csv")


def write_rows(table: Rows, path: str | os.PathLike[str]) -> None:
    """A workbook if the name says so. In a CSV file, Excel needs the byte-order mark to read UTF-8."""
    if Path(path).suffix.lower() == ".xlsx":
        with atomic_path(path) as scratch:
            return write_workbook(table, scratch)
    writers = [_WRITERS[kind] for kind in table.columns.values()]
    with (
        atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        lines = csv.writer(file)
        lines.writerow(map(_text, table.columns))
        lines.writerows(
            ["" if cell is None else write(cell) for write, cell in zip(writers, row, strict=True)]
            for row in table.rows
        )


def _text(cell: str) -> str:
    """What a spreadsheet would compute stays text."""
    return cell if cell[:1].isalnum() or not _FORMULA.match(cell) else f"'{cell}"


_WRITERS: dict[type, Callable[[Any], object]] = {
    str: _text,
    int: str,
    float: lambda cell: round(cell, DECIMALS),
    bool: lambda cell: "TRUE" if cell else "FALSE",
    ManifestText: lambda cell: cell if _NEGATIVE_NUMBER.fullmatch(cell) else _text(cell),
    SheetText: lambda cell: cell if _SIGNS_OR_NUMBER.fullmatch(cell) else _text(cell),
}
