"""What an output may replace: only an earlier output of its own kind, and never an input."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from ..errors import MammoDensityError
from ..storage.writable import check_writable

_START_BYTES = 1 << 16
_JSON, _CSV = rb'\{\s*"format_version": ?\d+,\s*', rb"\xef\xbb\xbf"
_UNLABELLED = rb"(?![^\r]*,(?i:density|vas(_\d+)?)[,\r])"  # A user may have typed her labels into our table.
_EXAMS = _UNLABELLED + rb"exam_id,patient_id,study_date,age_years,manufacturer,kind,"
_PAGE = rb"<!DOCTYPE html>.*?<title>%s[^<]* MammoDensity</title>"
_SKIPPED = _CSV + rb"path,reason\r"
_OWN_STARTS = {
    "--json": _JSON + rb'("notice": "[^"]*",\s*)?"model"',
    "--csv": _CSV + _EXAMS + rb"images,(?![^\r]*,(missing_reason,|discordance\r))",
    "--csv-images": _CSV + _EXAMS + rb"path,",
    "--csv-patients": _CSV + rb"[^\r]*,(mammodensity_)?missing_reason,",
    "--html": _PAGE % b"Breast density",
    "--drift": _JSON + rb'"alarms"',
    "--gallery": _PAGE % b"Gallery",
    "the list of skipped files": _SKIPPED,
    "the women's skipped files": _SKIPPED,
    "the list of unmatched images": _CSV + rb"patient_id,exam_id,path\r",
    "the journal": rb'[\s\0]*(\{"format_version":\d+,"(check|key|settings)|[^\n]*\Z)',  # A power cut can leave zeros.
    "--out": _JSON + rb'"name"',
    "metrics.json": _JSON + rb'"mammodensity"',
    "exams.csv": _CSV + _EXAMS + rb"[^\r]*,(mammodensity_)*discordance\r",
    "report.html": _PAGE % b"Evaluation",
}


class Outputs:
    """The files that a workflow will write, by the names that a message gives them."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files
        self._existing = {identity: name for name, path in files.items() if (identity := _identity(path))}

    def check(self, inputs: Iterable[Path]) -> None:
        """Before any work. ``inputs`` are needed as they are, even those that an earlier run wrote."""
        for path in inputs:
            self.keep(path)
        for name, path in self._files.items():
            check_writable(path)
            if path.is_file() and not _is_earlier_output(path, name):
                raise MammoDensityError(
                    f"{name} would overwrite {path}, which is not an earlier output of that kind. "
                    "Name a new file, or delete that one."
                )

    def keep(self, path: Path) -> None:
        if name := self._writer_of(path):
            raise MammoDensityError(f"{name} would overwrite the input {path}. Name a new file.")

    def replaces(self, path: Path) -> bool:
        """For a file that lies among the inputs: whether it is an earlier output, as ``check`` has made sure."""
        return bool(self._writer_of(path))

    def _writer_of(self, path: Path) -> str | None:
        return self._existing.get(identity) if self._existing and (identity := _identity(path)) else None


def _is_earlier_output(path: Path, name: str) -> bool:
    """An empty file is nobody's work. A workbook of ours has its header as its comment, until it is edited."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    with suppress(BadZipFile), ZipFile(path) as workbook:
        start = workbook.comment or start
    return not start.strip() or bool(re.match(_OWN_STARTS[name], start, re.S))


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of a file: through a link, or in another letter case."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino or hash(path.resolve())  # Some network drives number no file.
