"""A DICOM image's frames, still encoded and one at a time, so that a volume is never in memory."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pydicom
from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.encaps import generate_frames

from ...errors import UnusableImageError
from .header import frame_count, shape_of
from .tags import LEFT_ON_DISK, number, term, text

JPEG = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
READABLE = (*JPEG, *uid.JPEG2000TransferSyntaxes, uid.RLELossless, *uid.UncompressedTransferSyntaxes)
_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


@dataclass(frozen=True, eq=False)
class Frame:
    """``keyword`` names the attribute that held ``data``."""

    header: Dataset
    syntax: uid.UID
    keyword: str
    data: bytes


def frames_of(content: str | Dataset) -> Iterator[Frame]:
    """From a file, or from a data set, which is left as it is."""
    if isinstance(content, Dataset):
        value = content[_keyword(content)].value or b""
        yield from _frames(content, io.BytesIO(value), len(value))
        return
    with Path(content).open("rb") as file:
        dataset = pydicom.dcmread(file, defer_size=LEFT_ON_DISK, force=True)
        element = dataset.get_item(_keyword(dataset), keep_deferred=True)
        if isinstance(element, RawDataElement) and element.value is None:
            stream: Any = dataset.buffer if _syntax(dataset) == uid.DeflatedExplicitVRLittleEndian else file
            stream.seek(element.value_tell)
            yield from _frames(dataset, stream, element.length)
        else:
            yield from frames_of(dataset)


def middle_frame(content: str | Dataset) -> Frame:
    frames = frames_of(content)
    frame = next(frames)
    middle = frame_count(frame.header) // 2
    return next(islice(frames, middle - 1, None)) if middle else frame


def _keyword(dataset: Dataset) -> str:
    for keyword in _KEYWORDS:
        if keyword in dataset:
            return keyword
    raise UnusableImageError("is truncated, or was saved without its pixel data")


def _syntax(dataset: Dataset) -> uid.UID:
    """A file with no meta information has the transfer syntax in which it was parsed."""
    assumed = uid.ExplicitVRBigEndian if dataset.original_encoding[1] is False else uid.ExplicitVRLittleEndian
    syntax = uid.UID(text(getattr(dataset, "file_meta", Dataset()), "TransferSyntaxUID") or assumed)
    if syntax not in READABLE:
        raise UnusableImageError(f"is compressed as {syntax.name}, which cannot be decoded; export it uncompressed")
    return syntax


def _frames(dataset: Dataset, stream: Any, length: int) -> Iterator[Frame]:
    syntax, keyword = _syntax(dataset), _keyword(dataset)
    for data in _compressed(dataset, stream, syntax) if syntax.is_compressed else _native(dataset, stream, length):
        yield Frame(dataset, syntax, keyword, data)


def _compressed(dataset: Dataset, stream: Any, syntax: uid.UID) -> Iterator[bytes]:
    count = frame_count(dataset)
    found = generate_frames(stream, number_of_frames=count)
    for index in range(count):
        if (data := next(found, None)) is None:
            raise UnusableImageError(f"is truncated: it has {index} frames, and its header declares {count}")
        # Some decoders fill in what is missing without a word. A few bytes of padding may follow the end marker.
        if syntax != uid.RLELossless and b"\xff\xd9" not in data.rstrip(b"\0")[-16:]:
            raise UnusableImageError("is truncated: its compressed pixel data has no end marker")
        yield data


def _native(dataset: Dataset, stream: Any, length: int) -> Iterator[bytes]:
    rows, columns = shape_of(dataset)
    halved = term(dataset, "PhotometricInterpretation") == "YBR_FULL_422"
    samples = 2 if halved else number(dataset, "SamplesPerPixel", 1)
    size, count = int(rows * columns * samples * number(dataset, "BitsAllocated")) // 8, frame_count(dataset)
    for start in range(0, count * size, size):
        data = stream.read(min(size, length - start))
        if len(data) < size:
            raise UnusableImageError(
                f"is truncated: it has {start + len(data)} bytes of pixel data, and its header needs {count * size}"
            )
        yield data
