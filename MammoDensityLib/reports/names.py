"""Users' identifiers made safe to write: in the names of a run's files, and in a line of text."""

import os
import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from ..results import ExamResult

SR_SUFFIX = ".density-sr.dcm"
EVIDENCE_SUFFIX = ".evidence.png"
MASK_SUFFIX = ".seg.nrrd"

_LONGEST_WORD = 24


def printable(line: str) -> str:
    """An identifier from a header must not move the cursor or start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)


def evidence_path(folder: str | os.PathLike[str], image_path: str) -> Path:
    return _named_after(folder, image_path, EVIDENCE_SUFFIX)


def mask_path(folder: str | os.PathLike[str], image_path: str) -> Path:
    return _named_after(folder, image_path, MASK_SUFFIX)


def _named_after(folder: str | os.PathLike[str], image_path: str, suffix: str) -> Path:
    source = Path(image_path).resolve()
    return Path(folder, _file_name([source.parent.name, source.stem], [str(source)], suffix))


def report_path(folder: str | os.PathLike[str], exam: ExamResult, study_instance_uid: str) -> Path:
    key = [exam.patient_id, exam.id, study_instance_uid]
    return Path(folder, _file_name([exam.patient_id, exam.study_date], key, SR_SUFFIX))


def _file_name(words: Iterable[str | None], key: Iterable[str | None], suffix: str) -> str:
    """A name that every file system takes: ``words`` for a person to read, and a hash of ``key`` to tell it apart.

    The same key always gives the same name, so a rerun replaces its own files and no others.
    """
    safe = (re.sub(r"[^A-Za-z0-9]+", "-", word or "")[-_LONGEST_WORD:].strip("-") for word in words)
    digest = sha256(ascii(list(key)).encode()).hexdigest()[:16]
    return "_".join([*filter(None, safe), digest]) + suffix
