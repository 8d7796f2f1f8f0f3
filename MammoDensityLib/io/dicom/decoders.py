"""Stored values from one frame, through the fastest decoder that is installed."""

import struct
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import get_decoder

from ...errors import UnusableImageError
from ..images.display import Display
from ..images.itk_paths import ascii_folder
from .frames import JPEG, Frame
from .tags import number, term

_START_OF_FRAME = {0xC0, 0xC1, 0xC2, 0xC3, 0xF7}


def check_encoded_shape(found: tuple[int, int], declared: tuple[int, int]) -> None:
    if found != declared:
        raise UnusableImageError(
            f"is damaged: its header declares {declared[0]} x {declared[1]} pixels, "
            f"and its compressed data {found[0]} x {found[1]}"
        )


def is_grey(dataset: Dataset) -> bool:
    return number(dataset, "SamplesPerPixel", 1) == 1 and term(dataset, "PhotometricInterpretation") != "PALETTE COLOR"


def decode(frame: Frame, shape: tuple[int, int]) -> tuple[np.ndarray, int]:
    """The words at full resolution, with any channels last, and the precision if the compressed data states one."""
    if frame.syntax in JPEG:
        bits, rows, columns = _jpeg_header(frame.data)
        check_encoded_shape((rows, columns), shape)
        # pydicom's own decoders, Pillow and pyjpegls, are as fast as any for the other two.
        if frame.syntax in (uid.JPEGBaseline8Bit, *uid.JPEGLSTransferSyntaxes):
            values = _decode_with_pydicom(frame, shape)
        else:
            values = _decode_jpeg(frame.data, frame.syntax, frame.header)
        filler = 1 << (bits - 1)  # libjpeg goes on in mid-grey when the data runs out
        if np.all(values[-1] == filler) and np.mean(values[0] == filler) < 0.1:
            raise UnusableImageError("is truncated: its compressed pixel data ends before its last row")
        return values, bits
    if frame.syntax == uid.RLELossless and is_grey(frame.header) and find_spec("imagecodecs"):
        import imagecodecs

        kind = np.dtype(f"<u{int(number(frame.header, 'BitsAllocated')) // 8}")
        with suppress(imagecodecs.DicomrleError, ValueError):  # a segment with padding, which pydicom drops
            return np.frombuffer(imagecodecs.dicomrle_decode(frame.data, kind), kind).reshape(shape), 0
    return _decode_with_pydicom(frame, shape), 0


def without_unused_bits(values: np.ndarray, display: Display, precision: int) -> np.ndarray:
    """Drop the bits above BitsStored and restore the sign, unless the compressed data really is of more bits."""
    masked = _masked(values, display)
    if masked is values or precision <= display.bits_stored or not _masking_tears(values, masked, display):
        return masked
    return _masked(values, replace(display, bits_stored=precision)).astype(np.int32)


def _masked(values: np.ndarray, display: Display) -> np.ndarray:
    lowest, highest = display.stored_range
    if values.dtype.kind == "f" or (values.max() <= highest and (values.dtype.kind == "u" or values.min() >= lowest)):
        return values
    wide: np.ndarray = values.astype(np.int32 if display.bits_stored <= 16 else np.int64)
    return ((wide - lowest) & (highest - lowest)) + lowest


def _masking_tears(values: np.ndarray, masked: np.ndarray, display: Display) -> bool:
    """Where the high bits change, the low ones go on smoothly under an overlay, and wrap around in a deeper image."""
    rows = np.s_[:: max(1, len(values) // 256)]
    steps = np.abs(np.diff(masked[rows]))[np.diff(values[rows] - masked[rows]) != 0]
    return bool(steps.size and np.median(steps) > 0.15 * 2**display.bits_stored)


def _jpeg_header(frame: bytes) -> tuple[int, int, int]:
    """Bits, rows and columns."""
    position = 2
    while position + 9 < len(frame) and frame[position] == 0xFF:
        marker = frame[position + 1]
        if marker in _START_OF_FRAME:
            return struct.unpack_from(">B2H", frame, position + 4)
        position += 1 if marker == 0xFF else 2 + struct.unpack_from(">H", frame, position + 2)[0]
    raise UnusableImageError("is damaged: its pixel data is not the JPEG that its header declares")


def _decode_with_pydicom(frame: Frame, shape: tuple[int, int]) -> np.ndarray:
    """With every bit left in place, and defaults for what stripped headers lack."""
    header = frame.header
    bits = int(number(header, "BitsAllocated"))
    decoder: Any = get_decoder(frame.syntax)
    values, _ = decoder.as_array(
        encapsulate([frame.data]) if frame.syntax.is_compressed else frame.data,
        rows=shape[0],
        columns=shape[1],
        number_of_frames=1,
        samples_per_pixel=int(number(header, "SamplesPerPixel", 1)),
        planar_configuration=int(number(header, "PlanarConfiguration")),
        photometric_interpretation=term(header, "PhotometricInterpretation") or "MONOCHROME2",
        bits_allocated=bits,
        bits_stored=bits,
        pixel_representation=0 if frame.syntax in JPEG else int(number(header, "PixelRepresentation")),
        pixel_keyword=frame.keyword,
        pixel_vr=header.get_item(frame.keyword, keep_deferred=True).VR or "OW",
    )
    return values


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
    with ascii_folder() as folder:
        path = folder / "frame.dcm"
        bare.save_as(path, enforce_file_format=True)
        return sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))[0]
