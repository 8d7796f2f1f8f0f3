"""Find files, tell their format by their content, and know them again."""

import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from ..results import Skipped
from .failures import NoImageError, UnknownFormatError

_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|II[*+]\x00|MM\x00[*+]|\0\0\0\x0cjP  |\xff\x4f\xff\x51|BM....\0\0\0\0"
    rb"|P[2356]\s+(#|\d+\s+\d)|GIF8[79]a|RIFF....WEBP",
    re.S,
)
_META = re.compile(rb"^\s*(ObjectType|NDims)\s*=", re.M)
_DICOM_WITHOUT_PREAMBLE = re.compile(rb"[\x02\x08\x10]\x00.[\x00\x01]|\x00\x08\x00.[A-Z]{2}", re.S)
DETACHED_HEADERS = (".nhdr", ".mhd", ".hdr")
_DETACHED_PIXELS = (".raw", ".zraw", ".img", ".raw.gz", ".img.gz")
_PROBE_BYTES = 16384


def walk(path: Path) -> Iterator[Path | Skipped]:
    """The path itself, or all the files in a folder in order of name. Links are followed, each folder once."""
    if not os.path.isdir(path):  # noqa: PTH112  Path.is_dir raises on a name that cannot be looked up
        yield path
        return
    found = False
    for item in _files_under(path):
        found = True
        yield item
    if not found:
        yield Skipped(str(path), "is a folder with no files in it")


def format_of(path: str) -> str:
    """One of dicom, picture, nrrd, nifti and meta."""
    file = Path(path)
    if not stat.S_ISREG(file.stat().st_mode):  # opening a pipe would wait for ever
        raise NoImageError("is not a regular file")
    with file.open("rb") as stream:
        start = stream.read(352)
    if start[128:132] == b"DICM":
        return "dicom"
    if _PICTURE.match(start):
        return "picture"
    if start.startswith(b"NRRD"):
        return "nrrd"
    if start[344:348] in (b"n+1\0", b"ni1\0") or start[4:8] == b"n+2\0" or path.lower().endswith(".nii.gz"):
        return "nifti"
    if _META.search(start):
        return "meta"
    if header := _detached_header(file):
        raise NoImageError(f"holds the pixels of {header.name}, and is read through that file")
    if _DICOM_WITHOUT_PREAMBLE.match(start):
        return "dicom"
    if start.startswith((b"PK\x03\x04", b"\x1f\x8b")) and file.suffix.lower() in (".zip", ".gz", ".tgz"):
        raise NoImageError("is an archive; unpack it first")
    if file.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise NoImageError(
            "is a table, not an image. On the command line, --manifest analyses the images that it lists"
        )
    raise UnknownFormatError("is not a DICOM, PNG, JPEG, TIFF, PGM, NRRD, NIfTI or MHA image" if start else "is empty")


def fingerprint_of(path: str) -> str:
    """A hash of the size, the start and three stretches of the pixels, also of those beside a detached header.

    Times and inodes would not do: a copy can keep the first, and another machine sees other numbers for the second.
    """
    digest = hashlib.sha256()
    for file in (Path(path), *detached_pixels(Path(path))):
        with file.open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            digest.update(str(size).encode())
            for quarter in range(4):
                stream.seek(size * quarter // 4)
                digest.update(stream.read(_PROBE_BYTES))
    return digest.hexdigest()[:16]


def detached_pixels(header: Path) -> list[Path]:
    if header.suffix.lower() not in DETACHED_HEADERS:
        return []
    return [file for file in map(header.with_suffix, _DETACHED_PIXELS) if file.is_file()]


def _files_under(root: Path) -> Iterator[Path | Skipped]:
    # Links wait until the real folders are done, so that a file goes by its real path.
    links: list[Path] = []
    folders, seen = [root], set()
    while folders or links:
        folder = (folders or links).pop()
        try:
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Skipped(str(folder), f"is a folder that cannot be read: {error.strerror}")
            continue
        for entry in entries:
            if not _is_folder(entry):
                yield Path(entry.path)
            else:
                (links if entry.is_symlink() else folders).append(Path(entry.path))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _detached_header(file: Path) -> Path | None:
    data = file.with_suffix("") if file.suffix == ".gz" else file
    if data.suffix.lower() not in _DETACHED_PIXELS:
        return None
    return next((header for header in map(data.with_suffix, DETACHED_HEADERS) if header.is_file()), None)
