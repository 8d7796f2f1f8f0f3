"""What the structured report, the secondary capture and the segmentation have in common."""

import os
import re
import warnings
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from pydicom import Dataset
from pydicom.charset import python_encoding

from ..io.dicom.tags import read_header
from ..storage.atomic import atomic_path
from ..storage.writable import probe_folder
from .sr_sources import Reference, Sources


def as_they_are() -> AbstractContextManager[object]:
    """The libraries warn about names and UIDs that bend the standard, which our objects must repeat as they are."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


def stand_in(sources: Sources, reference: Reference | None = None) -> Dataset:
    """For a source image, with only the attributes that are valid."""
    dataset = Dataset()
    for keyword, value in sources.study.items():
        setattr(dataset, keyword, value)
    if reference:
        dataset.SOPClassUID = reference.sop_class_uid
        dataset.SOPInstanceUID = reference.sop_instance_uid
        dataset.SeriesInstanceUID = reference.series_instance_uid
    return dataset


def set_character_set(document: Dataset, text: str, sources: Sources) -> None:
    """The source's one-byte set if that will do, since in UTF-8 a name may outgrow the bytes that a PACS gives it."""
    if text.isascii():
        return
    document.SpecificCharacterSet = "ISO_IR 192"
    if re.fullmatch(r"ISO_IR 1\d\d", sources.character_set):
        with suppress(KeyError, UnicodeError):
            text.encode(python_encoding[sources.character_set])
            document.SpecificCharacterSet = sources.character_set


def save(document: Dataset, path: Path, workshop: Path | None) -> None:
    with atomic_path(path, workshop) as scratch:
        document.save_as(scratch, enforce_file_format=True)


def save_if_new(document: Dataset, path: Path) -> None:
    """One UID must name one object, so a whole file that has this UID keeps its time of creation."""
    with suppress(Exception):  # A damaged file can make pydicom raise almost anything.
        if read_header(str(path)).SOPInstanceUID == document.SOPInstanceUID and _ends_with(path, document.PixelData):
            return
    save(document, path, workshop_beside(path.parent))


def _ends_with(path: Path, pixels: bytes) -> bool:
    return path.read_bytes().endswith((pixels, pixels + b"\0"))


def workshop_beside(folder: Path) -> Path | None:
    """Where an object is written before it moves in. A killed run's partial file would stop storescu."""
    beside = folder.resolve().parent
    with suppress(OSError):
        if not os.path.ismount(folder.resolve()):
            beside.mkdir(parents=True, exist_ok=True)
            probe_folder(beside)
            return beside
    return None
