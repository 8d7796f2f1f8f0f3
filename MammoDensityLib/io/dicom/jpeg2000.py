"""JPEG 2000 at a reduced resolution: each wavelet level that is left out saves three quarters of the work."""

import io
import struct
from dataclasses import dataclass

import numpy as np
from PIL import Image, Jpeg2KImagePlugin

from ...errors import UnusableImageError

_START = b"\xff\x4f\xff\x51"
_CODING_STYLE, _FIRST_TILE = 0xFF52, 0xFF90


@dataclass(frozen=True)
class Codestream:
    data: bytes
    shape: tuple[int, int]
    bits: int
    signed: bool
    levels: int


def parse(frame: bytes) -> Codestream:
    """The main header (ISO 15444-1 A.5.1 and A.6.1). Archives wrap the codestream in JP2 boxes, against DICOM."""
    start = frame.find(_START)
    if start < 0:
        raise UnusableImageError("is damaged: its pixel data is not the JPEG 2000 that its header declares")
    data = frame[start:]
    right, bottom, left, top = struct.unpack_from(">4I", data, 8)
    position, levels = 2, 0
    while (segment := struct.unpack_from(">2H", data, position))[0] != _FIRST_TILE:
        if segment[0] == _CODING_STYLE and left == top == 0:
            levels = data[position + 9]
        position += 2 + segment[1]
    return Codestream(data, (bottom - top, right - left), (data[42] & 0x7F) + 1, data[42] > 0x7F, levels)


def decode(stream: Codestream, level: int) -> np.ndarray:
    """The stored values at ``1 / 2**level`` of the resolution."""
    step = 1 << level
    image = Jpeg2KImagePlugin.Jpeg2KImageFile(io.BytesIO(stream.data))
    if level:
        # Pillow rounds the reduced size to the nearest where the codec rounds it up, and fails if they differ.
        image._size = (-(-image.width // step) * step, -(-image.height // step) * step)
        image.reduce = level
    values = np.asarray(image)
    values = values >> (8 * values.itemsize - stream.bits)  # Pillow scales up to the full 8 or 16 bits
    return values.astype(np.int32) - (1 << (stream.bits - 1)) if stream.signed else values


def align(pixels: np.ndarray, level: int, source: tuple[int, int], shape: tuple[int, int]) -> np.ndarray:
    """Resample a reduced image to a grid that covers the source exactly.

    A wavelet's sample lies on the first source pixel of its block, not at the block's centre, which shifts the image
    by (2**level - 1) / 2 pixels.
    """
    step = 1 << level
    start = 1 + (step - 1) / (2 * step)
    box = (start, start, start + source[1] / step, start + source[0] / step)
    padded = Image.fromarray(np.pad(pixels, ((1, 2), (1, 2)), mode="edge"))
    return np.array(padded.resize(shape[::-1], Image.Resampling.BILINEAR, box=box))
