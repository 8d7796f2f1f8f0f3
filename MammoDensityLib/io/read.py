"""One image in, from any format. Each decoder is imported when a file first needs it."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ..errors import UnusableImageError
from .arrays import grey_plane, render_plain
from .display import Display, Rendered, render_stored, stored_values
from .files import format_of
from .hashing import hash_pixels
from .mammogram import ImageInfo, Mammogram, Source
from .polarity import has_white_background, lies_on_its_side
from .sizes import reduce, reduction_factor
from .validation import checked_info, checked_pixels

PathLike = str | os.PathLike[str]

# Real headers break the standard in many harmless ways, and this package has its own limit on size.
warnings.filterwarnings("ignore", category=UserWarning, module=r"pydicom\.|PIL\.")
warnings.filterwarnings("ignore", message="Image size .* could be decompression bomb")


def read_info(path: PathLike) -> ImageInfo:
    """What a file's header says, without decoding its pixels."""
    path = os.fspath(path)
    with _as_reason():
        file_format = format_of(path)
        if file_format == "dicom":
            from .dicom.header import info_from
            from .dicom.tags import read_header

            return info_from(read_header(path), path)
        if file_format == "picture":
            from .pictures import read_picture_info

            return read_picture_info(path)
        from .volumes import read_volume_info

        return read_volume_info(path, file_format)


def read_mammogram(source: Source | PathLike, min_rows: int | None = None) -> Mammogram:
    """Decode an image, reduced by the largest whole factor that leaves ``min_rows`` rows.

    Raises :class:`UnusableImageError`. The rules on which images count are for :func:`exams.scan` to apply.
    """
    if isinstance(source, Mammogram):
        return _checked(source, min_rows)
    info = source if isinstance(source, ImageInfo) else read_info(source)
    with _as_reason():
        file_format = format_of(info.path)
        if file_format == "dicom":
            from .dicom.pixels import read_dicom

            return _finished(*read_dicom(info, min_rows), info)
        if file_format == "picture":
            from .pictures import read_picture

            return mammogram_from_array(read_picture(info.path), info, min_rows)
        from .volumes import read_volume

        values = grey_plane(read_volume(info.path, file_format), info.forced)
        mammogram = mammogram_from_array(values, info, min_rows)
        # nibabel and pynrrd write an array's first axis as x, where ITK writes its last.
        if lies_on_its_side(mammogram.pixels):
            turned = replace(info, spacing_mm=info.spacing_mm and (info.spacing_mm[1], info.spacing_mm[0]))
            mammogram = mammogram_from_array(np.ascontiguousarray(values.T), turned, min_rows)
            return replace(mammogram, window=f"{mammogram.window}, transposed")
        return mammogram


def mammogram_from_array(array: np.ndarray, info: ImageInfo, min_rows: int | None = None) -> Mammogram:
    """Treat an array of any scale and polarity as the pixels of a PNG or NRRD file would be."""
    values = grey_plane(np.asarray(array), info.forced)
    rendered = render_plain(values, min_rows, raw=info.kind == "raw")
    return _finished(rendered, hash_pixels(values), replace(info, shape=(values.shape[0], values.shape[1])))


def read_display(path: PathLike) -> Display | None:
    """How a DICOM file says that its stored values are shown; ``None`` for colour pixels and other formats."""
    from .dicom.decoders import is_grey
    from .dicom.header import display_from
    from .dicom.tags import read_header

    with _as_reason():
        if format_of(os.fspath(path)) != "dicom":
            return None
        header = read_header(os.fspath(path))
        return display_from(header) if is_grey(header) else None


def is_dicom_mammogram(path: PathLike) -> bool:
    """Whether a file's header positively points to a mammogram, for a viewer that must leave other images alone."""
    from .dicom.rules import is_mammography
    from .dicom.tags import read_header

    try:
        with _as_reason():
            return format_of(os.fspath(path)) == "dicom" and is_mammography(read_header(os.fspath(path)))
    except UnusableImageError:
        return False


def read_stored(path: PathLike) -> np.ndarray:
    """A DICOM file's stored values, at full resolution."""
    from .dicom import pixels

    with _as_reason():
        return pixels.read_stored(os.fspath(path))


def mammogram_from_stored(
    voxels: np.ndarray, info: ImageInfo, display: Display, *, inverted: bool = False, rescaled: bool = False
) -> Mammogram:
    """A DICOM image from voxels in memory, which their reader may have ``inverted`` and ``rescaled``."""
    stored = stored_values(grey_plane(voxels, info.forced), display, rescaled=rescaled, inverted=inverted)
    return _finished(render_stored(stored, display, None), hash_pixels(stored), info)


def _checked(mammogram: Mammogram, min_rows: int | None) -> Mammogram:
    info, pixels = checked_info(mammogram.info), checked_pixels(mammogram.pixels)
    info = replace(info, shape=info.shape or (pixels.shape[0], pixels.shape[1]))
    reduced = reduce(pixels, reduction_factor(pixels.shape, min_rows))
    rendered = Rendered(reduced, mammogram.window, tuple(mammogram.warnings))
    return _finished(rendered, mammogram.pixel_hash or hash_pixels(pixels), info)


def _finished(rendered: Rendered, pixel_hash: str, info: ImageInfo) -> Mammogram:
    reasons = list(rendered.warnings)
    if info.forced and info.exclusion:
        reasons.append(f"it was analysed on request, but it {info.exclusion}")
    if info.kind != "raw" and has_white_background(rendered.pixels):
        reasons.append("its background is white, so it may be inverted or unprocessed")
    elif info.kind != "raw" and lies_on_its_side(rendered.pixels):
        reasons.append("it seems to lie on its side; the chest wall belongs at the left or the right")
    return Mammogram(rendered.pixels, info, rendered.window, tuple(dict.fromkeys(reasons)), pixel_hash)


@contextmanager
def _as_reason() -> Iterator[None]:
    """Turn whatever a damaged file makes a library raise into that file's reason."""
    try:
        yield
    except UnusableImageError:
        raise
    except FileNotFoundError as error:
        raise UnusableImageError("does not exist") from error
    except MemoryError as error:
        raise UnusableImageError("cannot be decoded in the memory that is free") from error
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise UnusableImageError(f"cannot be read: {error.strerror}") from error
        cause = (str(error).strip() or type(error).__name__).splitlines()[-1].strip()
        # ITK's messages name memory addresses and its own source files, and seldom the fault.
        detail = "" if "ITK" in str(error) else f" ({cause[:200]})"
        raise UnusableImageError(f"is damaged, truncated or cannot be decoded{detail}") from error
