"""Users' identifiers made safe to write: in the names of a run's files, and in a line of text."""

import os
import re
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path, PurePath

from ..io.mammogram import ImageInfo
from ..results import ExamResult, ImageResult

SR_SUFFIX = ".density-sr.dcm"
CAPTURE_SUFFIX = ".density-sc.dcm"
SEG_SUFFIX = ".density-seg.dcm"
EVIDENCE_SUFFIX = ".evidence.png"
OUTLINES_SUFFIX = ".outlines.jpg"
GALLERY_SUFFIX = ".gallery.html"
GALLERY_INDEX, GALLERY_PICTURES = "index.html", "pictures"
MASK_SUFFIX = ".seg.nrrd"

_LONGEST_WORD = 24


def printable(line: str) -> str:
    """An identifier from a header must not move the cursor or start a line of its own."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)


def image_words(patient_id: str | None, study_date: str | None, image: ImageInfo | ImageResult) -> str:
    """The start of the name of an image's mask or picture. Without a patient, it has its source's name."""
    who = patient_id or PurePath(image.path).stem
    return "_".join(_safe([who, study_date, " ".join(filter(None, (image.laterality, image.view)))])) or "image"


def exam_words(exam: ExamResult) -> str:
    return "_".join(_safe([exam.patient_id, exam.study_date])) or "exam"


def mask_path_by_file(folder: Path, image_path: str) -> Path:
    """Where release 0.2.0 stored an image's mask."""
    source = Path(image_path).resolve()
    return folder / _file_name([source.parent.name, source.stem], [str(source)], MASK_SUFFIX)


def report_path(folder: str | os.PathLike[str], exam: ExamResult, study_instance_uid: str) -> Path:
    key = [exam.patient_id, exam.id, study_instance_uid]
    return Path(folder, _file_name([exam.patient_id, exam.study_date], key, SR_SUFFIX))


def _file_name(words: Iterable[str | None], key: Iterable[str | None], suffix: str) -> str:
    """A name that every file system takes: ``words`` for a person to read, and a hash of ``key`` to tell it apart.

    The same key always gives the same name, so a rerun replaces its own files and no others.
    """
    return "_".join([*_safe(words), sha256(ascii(list(key)).encode()).hexdigest()[:16]]) + suffix


def _safe(words: Iterable[str | None]) -> list[str]:
    safe = (re.sub(r"[^A-Za-z0-9]+", "-", word or "")[-_LONGEST_WORD:].strip("-") for word in words)
    return [word for word in safe if word]
