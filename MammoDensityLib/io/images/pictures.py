"""PNG, JPEG, TIFF, JPEG 2000, BMP, PGM, PPM, GIF and WebP files, through Pillow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from ...errors import UnusableImageError
from ..mammogram import ImageInfo
from .sizes import LIMIT_WORDING, check_size

_FORMATS = ("PNG", "JPEG", "TIFF", "JPEG2000", "BMP", "PPM", "GIF", "WEBP")
_PLAIN_MODES = {"L", "LA", "I", "I;16", "I;16B", "I;16L", "F", "RGB", "RGBA"}
_ORIENTATION, _TURNED = 0x0112, (5, 6, 7, 8)


def read_picture_info(path: str) -> ImageInfo:
    with _open(path) as image:
        columns, rows = image.size
        # Asking a PNG for its EXIF decodes it, and Pillow turns a TIFF by itself.
        if image.format in ("JPEG", "MPO") and image.getexif().get(_ORIENTATION) in _TURNED:
            rows, columns = columns, rows
        stack = image.format in ("TIFF", "PNG", "GIF", "WEBP") and _is_stack(image)
    exclusion = "holds several pages, not one mammogram; save each view as its own image" if stack else None
    return ImageInfo(path, shape=(rows, columns), exclusion=exclusion)


def read_picture(path: str) -> np.ndarray:
    """(rows, columns), or (rows, columns, channels)."""
    with _open(path) as image:
        if image.mode in ("RGB", "RGBA") and image.format in ("PNG", "TIFF") and ";16" in str(image.tile[0].args):
            from .volumes import read_with_itk  # Pillow keeps only the upper byte of each channel

            return read_with_itk(path, f"{image.format}ImageIO")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in _PLAIN_MODES:
            return np.asarray(image)
        return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


@contextmanager
def _open(path: str) -> Iterator[ImageFile.ImageFile]:
    # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is to be turned.
    with Path(path).open("rb") as stream:
        try:
            image = Image.open(stream, formats=_FORMATS)
        except Image.DecompressionBombError as error:
            raise UnusableImageError(f"claims too many pixels; {LIMIT_WORDING}") from error
        except UnidentifiedImageError as error:
            raise UnusableImageError("is damaged, or has an unusual pixel type; save it as a 16-bit PNG") from error
        check_size(image.height, image.width)
        yield image


def _is_stack(image: Image.Image) -> bool:
    """A second page of another size is a thumbnail or a pyramid's next level."""
    if not getattr(image, "is_animated", False):
        return False
    size = image.size
    if image.format == "TIFF":
        image.seek(1)
    return image.size == size
