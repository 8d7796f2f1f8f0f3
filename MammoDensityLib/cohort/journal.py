"""The journal of a long run: a line of JSON for each finished exam, under a key of all that its result depends on.

Lines are only ever appended, under a lock, so two runs can share a journal. A line that a kill or a full
disk tore, or that was edited and so fails its checksum, is passed over, and its exam is computed again. So is
every line of another release, since a key includes a digest of the code.
"""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ..errors import MammoDensityError
from ..io.files import DETACHED_HEADERS
from ..io.mammogram import Exam, ImageInfo, Labels
from ..results import ExamResult
from ..storage.atomic import append, writing
from ..storage.digests import digest
from ..storage.documents import from_plain, to_plain

FORMAT_VERSION = 2
_CHECKED = re.compile(rb'\{"format_version":2,"check":"(\w{32})",("key":"([^"]*)".*\})\s*')
_CTIME_IS_LAST_CHANGE = os.name != "nt"  # On Windows it is the time of creation, which overwriting a file keeps.


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        self._lines: dict[str, tuple[int, str]] = {}
        offset, line = file.seek(0), b"\n"
        for line in file:
            key, _, stamp = (_key_of(line) or "").partition(" ")
            self._lines[key] = offset, stamp
            offset += len(line)
        if not line.endswith(b"\n"):
            append(path, b"\n")

    def stamp_of(self, key: str) -> str | None:
        """What the key's last line was appended with, if it was there when the journal was opened."""
        return self._lines[key][1] if key in self._lines else None

    def __getitem__(self, key: str) -> ExamResult:
        with suppress(AttributeError, KeyError, OSError, TypeError, ValueError):
            offset, stamp = self._lines[key]
            self._file.seek(offset)
            if _key_of(line := self._file.readline()) == f"{key} {stamp}":
                return from_plain(ExamResult, json.loads(line)["exam"])
        raise MammoDensityError(f"The journal {self._path} was changed by another program. Delete it and run again.")

    def append(self, key: str, exam: ExamResult, stamp: str = "") -> None:
        rest = json.dumps({"key": f"{key} {stamp}", "exam": to_plain(exam)}, separators=(",", ":")).encode()[1:]
        append(self._path, b'{"format_version":%d,"check":"%s",%s\n' % (FORMAT_VERSION, _checksum(rest), rest))


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+b")
    with file:
        yield Journal(path, file)


def exam_key(exam: Exam, settings: str) -> str | None:
    """An exam has no key if a change to its pixels could go unnoticed: in memory, or beside a detached header.

    Labels are left out: no result depends on them, and their row numbers move whenever a table is edited.
    """
    infos = [replace(source, labels=Labels()) for source in exam.images if isinstance(source, ImageInfo)]
    if len(infos) < len(exam.images) or any(info.path.lower().endswith(DETACHED_HEADERS) for info in infos):
        return None
    files = [file for info in infos for file in (*info.files, info.tissue_mask) if file]
    return digest(settings, exam.id, exam.patient_id, infos, len(exam.lost), stamps(map(Path, files)))


def stamps(paths: Iterable[Path]) -> list[tuple[str, int, int, int | str] | None]:
    """What changes when a file does. Copying tools restore the time of modification, so that alone will not do."""
    found: list[tuple[str, int, int, int | str] | None] = []
    for path in paths:
        try:
            status = path.stat()
            changed = status.st_ctime_ns if _CTIME_IS_LAST_CHANGE else _content_hash(path)
            found.append((str(path.absolute()), status.st_size, status.st_mtime_ns, changed))
        except OSError:
            found.append(None)
    return found


def _key_of(line: bytes) -> str | None:
    match = _CHECKED.fullmatch(line)
    return match[3].decode() if match and _checksum(match[2]) == match[1] else None


def _content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksum(text: bytes) -> bytes:
    return hashlib.sha256(text).hexdigest()[:32].encode()
