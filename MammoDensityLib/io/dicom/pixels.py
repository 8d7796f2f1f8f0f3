"""From a DICOM file to pixels that are ready to be looked at."""

from dataclasses import replace

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.pixels import apply_color_lut
from pydicom.uid import JPEG2000TransferSyntaxes

from ...errors import UnusableImageError
from ..arrays import grey_plane, render_plain
from ..display import Display, Rendered, render, render_stored
from ..hashing import hash_bytes, hash_pixels
from ..mammogram import ImageInfo
from ..sizes import reduced_shape, reduction_factor, sample
from . import jpeg2000
from .decoders import check_encoded_shape, decode, encoded_frame, is_grey, syntax_of, without_unused_bits
from .header import display_from, shape_of
from .tags import term


def read_dicom(info: ImageInfo, min_rows: int | None) -> tuple[Rendered, str]:
    """The pixels and their hash."""
    dataset = _read(info.path)
    shape, display = shape_of(dataset), display_from(dataset)
    stream = _codestream(dataset, shape)
    if stream and (rendered := _render_reduced(stream, display, min_rows)):
        return rendered, hash_bytes(stream.data)
    values = _stored(dataset, shape, display, stream)
    if not is_grey(dataset):
        values = grey_plane(values, info.forced)
        return render_plain(values, min_rows), hash_pixels(values)
    return render_stored(values, display, min_rows), hash_bytes(stream.data) if stream else hash_pixels(values)


def read_stored(path: str) -> np.ndarray:
    """The stored values at full resolution."""
    dataset = _read(path)
    shape = shape_of(dataset)
    return _stored(dataset, shape, display_from(dataset), _codestream(dataset, shape))


def _read(path: str) -> Dataset:
    dataset = pydicom.dcmread(path, force=True)
    if not any(keyword in dataset for keyword in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise UnusableImageError("is truncated, or was saved without its pixel data")
    return dataset


def _codestream(dataset: Dataset, shape: tuple[int, int]) -> jpeg2000.Codestream | None:
    if syntax_of(dataset) not in JPEG2000TransferSyntaxes:
        return None
    stream = jpeg2000.parse(encoded_frame(dataset))
    check_encoded_shape(stream.shape, shape)
    return stream if is_grey(dataset) else None


def _stored(
    dataset: Dataset, shape: tuple[int, int], display: Display, stream: jpeg2000.Codestream | None
) -> np.ndarray:
    values = jpeg2000.decode(stream, 0) if stream else decode(dataset, shape, display)
    if term(dataset, "PhotometricInterpretation") == "PALETTE COLOR":
        return apply_color_lut(values, dataset)
    return without_unused_bits(values, display) if is_grey(dataset) else values


def _render_reduced(stream: jpeg2000.Codestream, display: Display, min_rows: int | None) -> Rendered | None:
    """``None`` when only the full resolution gives the right picture."""
    factor = reduction_factor(stream.shape, min_rows)
    level = min(factor.bit_length() - 1, stream.levels)
    if level == 0 or not display.can_be_averaged or stream.signed != display.signed:
        return None
    try:
        values = jpeg2000.decode(stream, level)
    except OSError:  # a tile with fewer levels than the main header has
        return None
    # The wavelet overshoots along a few sharp edges. Any more is bits above BitsStored, which it has smeared.
    lowest, highest = display.stored_range
    probe = sample(values)
    if np.mean((probe > highest) | (probe < lowest)) > 0.005 or values.max() > 2 * highest:
        return None
    rendered = render(values, display)
    pixels = jpeg2000.align(rendered.pixels, level, stream.shape, reduced_shape(stream.shape, factor))
    return replace(rendered, pixels=pixels)
