"""From a DICOM image, or the slices of a tomosynthesis volume, to pixels that are ready to be looked at."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from pydicom import Dataset
from pydicom.pixels import apply_color_lut
from pydicom.uid import JPEG2000TransferSyntaxes

from ...errors import UnusableImageError
from ..failures import OtherFileError, blaming
from ..images.arrays import grey_plane, render_dicom_values, render_plain
from ..images.display import Rendered, render
from ..images.hashing import hash_bytes, hash_pixels
from ..images.projection import project
from ..images.sizes import reduced_shape, reduction_factor, sample
from ..mammogram import ImageInfo
from . import jpeg2000
from .decoders import check_encoded_shape, decode, is_grey, without_unused_bits
from .frames import Frame, frames_of, middle_frame
from .header import display_from, shape_of
from .tags import term

Parts = Sequence[str | Dataset]
"""An image's file or data set, or one for each of its slices. The first one's header says how they are shown."""


class _NotReducibleError(UnusableImageError):
    """Only the full resolution gives the right picture."""


class DicomPixels:
    def __init__(self, parts: Parts, info: ImageInfo) -> None:
        self._parts, self._forced, self._projected = parts, info.forced, info.kind == "projection"
        self._first = next(frames_of(parts[0])) if self._projected else middle_frame(parts[0])
        self._shape, self._display = shape_of(self._first.header), display_from(self._first.header)
        self._path = info.path
        self._stream_hashes: set[str] = set()

    def rendered(self, min_rows: int | None) -> tuple[Rendered, str]:
        """The pixels and their hash. JPEG 2000 is known by its code stream, since it is seldom decoded in full."""
        try:
            return self._reduced(min_rows), self._stream_hash()
        except (_NotReducibleError, OtherFileError):  # A slice that is really at fault fails again.
            values = self.stored()
        if not is_grey(self._first.header):
            values = grey_plane(values, self._forced)
            return render_plain(values, min_rows), hash_pixels(values)
        pixel_hash = self._stream_hash() if self._stream_hashes else hash_pixels(values)
        return render_dicom_values(values, self._display, min_rows), pixel_hash

    def stored(self) -> np.ndarray:
        """The stored values at full resolution."""
        return self._plane(self._full_frame)

    def _plane(self, decoded: Callable[[Frame], np.ndarray]) -> np.ndarray:
        if not self._projected:
            return decoded(self._first)
        return project(self._slices(decoded), self._display)

    def _slices(self, decoded: Callable[[Frame], np.ndarray]) -> Iterator[np.ndarray]:
        for part in self._parts:
            with blaming(part, self._path):
                for frame in frames_of(part):
                    yield self._on_common_scale(decoded(frame), frame)

    def _on_common_scale(self, values: np.ndarray, frame: Frame) -> np.ndarray:
        """That of the first part, since each file may have a rescale of its own."""
        common = self._display
        own = display_from(frame.header) if len(self._parts) > 1 else common
        if (own.slope, own.intercept) == (common.slope, common.intercept):
            return values
        return (own.rescale(values) - common.intercept) / common.slope

    def _full_frame(self, frame: Frame) -> np.ndarray:
        stream = self._codestream(frame)
        values, bits = (self._decoded(stream, 0), stream.bits) if stream else decode(frame, self._shape)
        if term(frame.header, "PhotometricInterpretation") == "PALETTE COLOR":
            return apply_color_lut(values, frame.header)
        return without_unused_bits(values, self._display, bits) if is_grey(frame.header) else values

    def _codestream(self, frame: Frame) -> jpeg2000.Codestream | None:
        if shape_of(frame.header) != self._shape:
            raise UnusableImageError("has slices of different sizes")
        if frame.syntax not in JPEG2000TransferSyntaxes:
            return None
        stream = jpeg2000.parse(frame.data)
        check_encoded_shape(stream.shape, self._shape)
        return stream if is_grey(frame.header) else None

    def _decoded(self, stream: jpeg2000.Codestream, level: int) -> np.ndarray:
        self._stream_hashes.add(hash_bytes(stream.data))
        return jpeg2000.decode(stream, level)

    def _reduced(self, min_rows: int | None) -> Rendered:
        factor, first = reduction_factor(self._shape, min_rows), self._codestream(self._first)
        level = min(factor.bit_length() - 1, first.levels) if first else 0
        if level == 0 or not self._display.can_be_averaged:
            raise _NotReducibleError
        rendered = render(self._plane(lambda frame: self._reduced_frame(frame, level)), self._display)
        pixels = jpeg2000.align(rendered.pixels, level, self._shape, reduced_shape(self._shape, factor))
        return replace(rendered, pixels=pixels)

    def _reduced_frame(self, frame: Frame, level: int) -> np.ndarray:
        stream = self._codestream(frame)
        if stream is None or stream.signed != self._display.signed:
            raise _NotReducibleError
        try:
            values = self._decoded(stream, level)
        except OSError as error:  # a tile with fewer levels than the main header has
            raise _NotReducibleError from error
        # The wavelet overshoots along a few sharp edges. Any more is bits above BitsStored, which it has smeared.
        lowest, highest = self._display.stored_range
        probe = sample(values)
        if np.mean((probe > highest) | (probe < lowest)) > 0.005 or values.max() > 2 * highest:
            raise _NotReducibleError
        return values

    def _stream_hash(self) -> str:
        hashes = sorted(self._stream_hashes)
        return hashes[0] if len(hashes) == 1 else hash_bytes("".join(hashes).encode())
