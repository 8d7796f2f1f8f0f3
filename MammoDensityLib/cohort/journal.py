"""The journal of a long run: a line of JSON for each finished exam, under a key of all that its result depends on.

Lines are only ever appended, each in one write, so two runs can share a journal. A line that a kill or a full
disk tore is passed over, and its exam is computed again.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ..errors import MammoDensityError
from ..io.mammogram import Exam, ImageInfo, Labels
from ..results import ExamResult
from ..storage.digests import digest
from ..storage.documents import from_plain, to_plain

FORMAT_VERSION = 1
_DETACHED_HEADERS = (".nhdr", ".mhd", ".hdr")


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._offsets: dict[str, int] = {}
        offset, line = file.seek(0), b"\n"
        for line in file:
            with suppress(KeyError, TypeError, ValueError):
                record = json.loads(line)
                if record["format_version"] == FORMAT_VERSION:
                    self._offsets[record["key"]] = offset
            offset += len(line)
        if not line.endswith(b"\n"):
            self._write(b"\n")

    def __contains__(self, key: object) -> bool:
        """Whether the key was there when the journal was opened."""
        return key in self._offsets

    def __getitem__(self, key: str) -> ExamResult:
        with suppress(AttributeError, KeyError, OSError, TypeError, ValueError):
            self._file.seek(self._offsets[key])
            record = json.loads(self._file.readline())
            if record["key"] == key:
                return from_plain(ExamResult, record["exam"])
        raise MammoDensityError(f"The journal {self._path} was changed by another program. Delete it and run again.")

    def append(self, key: str, exam: ExamResult) -> None:
        record = {"format_version": FORMAT_VERSION, "key": key, "exam": to_plain(exam)}
        self._write(json.dumps(record, separators=(",", ":")).encode() + b"\n")

    def _write(self, line: bytes) -> None:
        with _writing(self._path), self._path.open("ab") as file:
            file.write(line)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b")
    with file:
        yield Journal(path, file)


def exam_key(exam: Exam, settings: str) -> str | None:
    """There is no key for pixels that their own file cannot vouch for: those in memory, or beside a detached header.

    Labels are left out: no result depends on them, and their row numbers move whenever a table is edited.
    """
    infos = [replace(source, labels=Labels()) for source in exam.images if isinstance(source, ImageInfo)]
    if len(infos) < len(exam.images) or any(info.path.lower().endswith(_DETACHED_HEADERS) for info in infos):
        return None
    return digest(settings, exam.id, exam.patient_id, infos, stamps(Path(info.path) for info in infos))


def stamps(paths: Iterable[Path]) -> list[tuple[str, int, int, int] | None]:
    """What changes when a file does. Copying tools restore the time of modification, but not ``st_ctime``."""
    found: list[tuple[str, int, int, int] | None] = []
    for path in paths:
        try:
            status = path.stat()
            found.append((str(path.absolute()), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError:
            found.append(None)
    return found


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MammoDensityError(f"Cannot write {path}: {error.strerror or error}") from error
