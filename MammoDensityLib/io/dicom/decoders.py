"""Stored values from one frame, through the fastest decoder that is installed."""

import struct
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import pixel_array

from ...errors import UnusableImageError
from ..display import Display
from .tags import number, term, text

_JPEG = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)
_START_OF_FRAME = {0xC0, 0xC1, 0xC2, 0xC3, 0xF7}


def syntax_of(dataset: Dataset) -> uid.UID:
    """The transfer syntax. A file with no meta information has the one in which it was parsed."""
    if not text(dataset.file_meta, "TransferSyntaxUID"):
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    syntax = uid.UID(dataset.file_meta.TransferSyntaxUID)
    if syntax not in (*_JPEG, *uid.JPEG2000TransferSyntaxes, uid.RLELossless, *uid.UncompressedTransferSyntaxes):
        raise UnusableImageError(f"is compressed as {syntax.name}, which cannot be decoded; export it uncompressed")
    return syntax


def encoded_frame(dataset: Dataset) -> bytes:
    frames = _frames(dataset)
    frame = get_frame(dataset.PixelData, frames // 2, number_of_frames=frames)
    # Some decoders fill in what is missing without a word. A few bytes of padding may follow the end marker.
    if syntax_of(dataset) != uid.RLELossless and b"\xff\xd9" not in frame.rstrip(b"\0")[-16:]:
        raise UnusableImageError("is truncated: its compressed pixel data has no end marker")
    return frame


def check_encoded_shape(found: tuple[int, int], declared: tuple[int, int]) -> None:
    if found != declared:
        raise UnusableImageError(
            f"is damaged: its header declares {declared[0]} x {declared[1]} pixels, "
            f"and its compressed data {found[0]} x {found[1]}"
        )


def is_grey(dataset: Dataset) -> bool:
    return number(dataset, "SamplesPerPixel", 1) == 1 and term(dataset, "PhotometricInterpretation") != "PALETTE COLOR"


def decode(dataset: Dataset, shape: tuple[int, int], display: Display) -> np.ndarray:
    """The middle frame at full resolution, with channels last if it is in colour."""
    syntax = syntax_of(dataset)
    if syntax in _JPEG:
        frame = encoded_frame(dataset)
        bits, rows, columns = _jpeg_header(frame)
        check_encoded_shape((rows, columns), shape)
        # pydicom's own decoders, Pillow and pyjpegls, are as fast as any for the other two.
        if syntax in (uid.JPEGBaseline8Bit, *uid.JPEGLSTransferSyntaxes):
            values = _decode_with_pydicom(dataset, display)
        else:
            values = _decode_jpeg(frame, syntax, dataset)
        filler = 1 << (bits - 1)  # libjpeg goes on in mid-grey when the data runs out
        if np.all(values[-1] == filler) and np.mean(values[0] == filler) < 0.1:
            raise UnusableImageError("is truncated: its compressed pixel data ends before its last row")
        return values
    if syntax == uid.RLELossless and is_grey(dataset) and find_spec("imagecodecs"):
        import imagecodecs

        kind = np.dtype(f"<u{int(number(dataset, 'BitsAllocated')) // 8}")
        return np.frombuffer(imagecodecs.dicomrle_decode(encoded_frame(dataset), kind), kind).reshape(shape)
    if not syntax.is_compressed:
        _check_length(dataset, shape)
    return _decode_with_pydicom(dataset, display)


def without_unused_bits(values: np.ndarray, display: Display) -> np.ndarray:
    """Drop the bits above BitsStored, which may hold an overlay, and restore the sign."""
    lowest, highest = display.stored_range
    if values.dtype.kind == "f" or (values.max() <= highest and (values.dtype.kind == "u" or values.min() >= lowest)):
        return values
    wide: np.ndarray = values.astype(np.int32 if display.bits_stored <= 16 else np.int64)
    return ((wide - lowest) & (highest - lowest)) + lowest


def _frames(dataset: Dataset) -> int:
    return max(1, int(number(dataset, "NumberOfFrames")))


def _check_length(dataset: Dataset, shape: tuple[int, int]) -> None:
    expected = shape[0] * shape[1] * _frames(dataset) * int(number(dataset, "BitsAllocated")) // 8
    if "PixelData" in dataset and (found := len(dataset.PixelData or b"")) < expected:
        raise UnusableImageError(f"is truncated: it has {found} bytes of pixel data, and its header needs {expected}")


def _jpeg_header(frame: bytes) -> tuple[int, int, int]:
    """Bits, rows and columns."""
    position = 2
    while position + 9 < len(frame) and frame[position] == 0xFF:
        marker = frame[position + 1]
        if marker in _START_OF_FRAME:
            return struct.unpack_from(">B2H", frame, position + 4)
        position += 1 if marker == 0xFF else 2 + struct.unpack_from(">H", frame, position + 2)[0]
    raise UnusableImageError("is damaged: its pixel data is not the JPEG that its header declares")


def _decode_with_pydicom(dataset: Dataset, display: Display) -> np.ndarray:
    # Stripped headers lack attributes that pydicom insists on.
    defaults = {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelRepresentation": 0}
    for keyword, value in defaults.items():
        if not text(dataset, keyword):
            setattr(dataset, keyword, value)
    dataset.BitsStored, dataset.NumberOfFrames = display.bits_stored, _frames(dataset)
    return pixel_array(dataset, index=_frames(dataset) // 2)


def _decode_jpeg(frame: bytes, syntax: uid.UID, dataset: Dataset) -> np.ndarray:
    if find_spec("imagecodecs"):
        import imagecodecs

        try:
            return imagecodecs.jpeg8_decode(frame)
        except imagecodecs.Jpeg8Error:
            pass  # libjpeg-turbo refuses the faulty Huffman tables of some scanners, which GDCM knows
    return _decode_with_gdcm(frame, syntax, dataset)


def _decode_with_gdcm(frame: bytes, syntax: uid.UID, source: Dataset) -> np.ndarray:
    """SimpleITK reads only files, and inverts and rescales by their headers; so it gets the frame under a bare one."""
    import SimpleITK as sitk

    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = syntax
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, uid.generate_uid()
    colour = number(source, "SamplesPerPixel") == 3
    bare.SamplesPerPixel, bare.PhotometricInterpretation = (3, "RGB") if colour else (1, "MONOCHROME2")
    bare.PixelRepresentation = 0
    bare.Rows, bare.Columns, bare.BitsAllocated = source.Rows, source.Columns, source.BitsAllocated
    bare.BitsStored, bare.HighBit = source.BitsAllocated, source.BitsAllocated - 1
    bare.PixelData = encapsulate([frame])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frame.dcm")
        bare.save_as(path, enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))[0]
