"""One image in, from any format. Each decoder is imported when a file first needs it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..errors import UnusableImageError
from ..reasons import Reason, as_reasons
from .failures import as_reason, blaming
from .files import fingerprint_of, format_of
from .images.arrays import check_plane, grey_plane, render_dicom_values, render_plain
from .images.display import Display, Rendered, dark_rim_share, stored_values
from .images.hashing import hash_pixels
from .images.polarity import has_white_background, lies_on_its_side, stands
from .images.raw import SATURATED, loses_its_rim
from .images.sizes import reduce, reduction_factor, sample, spacing_problem
from .mammogram import ImageInfo, InMemory, Mammogram, Source
from .turn import Turn
from .validation import checked_info, checked_pixels

if TYPE_CHECKING:
    from .dicom.pixels import DicomPixels

PathLike = str | os.PathLike[str]


def read_info(path: PathLike) -> ImageInfo:
    """What a file's header says, without decoding its pixels."""
    path = os.fspath(path)
    with as_reason():
        file_format, fingerprint = format_of(path), fingerprint_of(path)
        if file_format == "dicom":
            from .dicom.header import info_from
            from .dicom.tags import read_header

            info = info_from(read_header(path), path)
        elif file_format == "picture":
            from .images.pictures import read_picture_info

            info = read_picture_info(path)
        else:
            from .images.volumes import read_volume_info

            info = read_volume_info(path, file_format)
    return replace(info, fingerprint=fingerprint)


def info_in_memory(source: InMemory) -> ImageInfo:
    content = source.parts[0]
    if isinstance(content, np.ndarray):
        sides = [side for side in content.shape if side != 1]
        return replace(source.info, shape=check_plane(tuple(sides[:2]), forced=False))
    from .dicom.header import info_from

    with as_reason():
        return info_from(content, source.info.path)


def read_mammogram(source: Source | PathLike, min_rows: int | None = None) -> Mammogram:
    """Decode an image, reduced by the largest whole factor that leaves ``min_rows`` rows.

    Raises :class:`UnusableImageError`. The rules on which images count are for :func:`exams.scan` to apply.
    """
    if isinstance(source, Mammogram):
        return _checked(source, min_rows)
    with as_reason():
        if isinstance(source, InMemory):
            if isinstance(source.parts[0], np.ndarray):
                return mammogram_from_array(source.parts[0], source.info, min_rows)
            return _from_dicom(source, source.info, min_rows)
        info = source if isinstance(source, ImageInfo) else read_info(source)
        mammogram = _from_file(info, min_rows)
        _check_unchanged(info)
        return mammogram


def mammogram_from_array(array: np.ndarray, info: ImageInfo, min_rows: int | None = None) -> Mammogram:
    """Treat an array of any scale and polarity as the pixels of a PNG or NRRD file would be."""
    values = grey_plane(np.asarray(array), info.forced)
    rendered = render_plain(values, _stored_rows(min_rows, info), raw=info.kind == "raw")
    return _hung(rendered, hash_pixels(values), replace(info, shape=(values.shape[0], values.shape[1])))


def read_display(path: PathLike) -> Display | None:
    """How a DICOM file says that its stored values are shown; ``None`` for colour pixels and other formats."""
    from .dicom.decoders import is_grey
    from .dicom.header import display_from
    from .dicom.tags import read_header

    with as_reason():
        if format_of(os.fspath(path)) != "dicom":
            return None
        header = read_header(os.fspath(path))
        return display_from(header) if is_grey(header) else None


def is_dicom_mammogram(path: PathLike) -> bool:
    """Whether a file's header positively points to a mammogram, for a viewer that must leave other images alone."""
    from .dicom.rules import is_mammography
    from .dicom.tags import read_header

    try:
        with as_reason():
            return format_of(os.fspath(path)) == "dicom" and is_mammography(read_header(os.fspath(path)))
    except UnusableImageError:
        return False


def read_stored(source: ImageInfo | PathLike) -> np.ndarray:
    """A DICOM image's stored values at full resolution. Those of tomosynthesis are projected."""
    info = source if isinstance(source, ImageInfo) else read_info(source)
    with as_reason():
        values = _dicom_pixels(info).stored()
        _check_unchanged(info)
        return values


def mammogram_from_stored(
    voxels: np.ndarray, info: ImageInfo, display: Display, *, inverted: bool = False, rescaled: bool = False
) -> Mammogram:
    """A DICOM image from voxels in memory, which their reader may have ``inverted`` and ``rescaled``."""
    stored = stored_values(grey_plane(voxels, info.forced), display, rescaled=rescaled, inverted=inverted)
    return _hung(render_dicom_values(stored, display, None), hash_pixels(stored), info)


def _from_file(info: ImageInfo, min_rows: int | None) -> Mammogram:
    file_format = format_of(info.path)
    if file_format == "dicom":
        return _from_dicom(info, info, min_rows)
    if file_format == "picture":
        from .images.pictures import read_picture

        return mammogram_from_array(read_picture(info.path), info, min_rows)
    from .images.volumes import read_volume

    values = grey_plane(read_volume(info.path, file_format), info.forced)
    mammogram = mammogram_from_array(values, info, min_rows)
    # nibabel and pynrrd write an array's first axis as x, where ITK writes its last.
    if lies_on_its_side(mammogram.pixels):
        turn = Turn(transposed=True)
        turned = mammogram_from_array(turn.apply(values), info, min_rows)
        return replace(turned, info=mammogram.info, window=f"{turned.window}, {turn}", turn=turn)
    return mammogram


def _from_dicom(source: ImageInfo | InMemory, info: ImageInfo, min_rows: int | None) -> Mammogram:
    return _hung(*_dicom_pixels(source).rendered(_stored_rows(min_rows, info)), info)


def _dicom_pixels(source: ImageInfo | InMemory) -> "DicomPixels":
    from .dicom.pixels import DicomPixels

    if isinstance(source, InMemory):
        return DicomPixels(source.parts, source.info)
    return DicomPixels([source.path, *(path for path, _ in source.slices)], source)


def _check_unchanged(info: ImageInfo) -> None:
    """After the pixels were read, so that no moment is left in which to swap the file unseen."""
    for path, fingerprint in ((info.path, info.fingerprint), *info.slices):
        with blaming(path, info.path):
            if fingerprint and fingerprint_of(path) != fingerprint:
                raise UnusableImageError("was replaced or changed after its header was read; run again")


def _stored_rows(min_rows: int | None, info: ImageInfo) -> int | None:
    """The rows to keep of an image that is stored on its side, for ``min_rows`` once it stands."""
    if min_rows and info.shape and info.shape[1] > info.shape[0] and info.declared_turn.transposed:
        return max(1, info.shape[0] // reduction_factor(info.shape[::-1], min_rows))
    return min_rows


def _checked(mammogram: Mammogram, min_rows: int | None) -> Mammogram:
    info, pixels = checked_info(mammogram.info), checked_pixels(mammogram.pixels)
    info = replace(info, shape=info.shape or mammogram.turn.sides((pixels.shape[0], pixels.shape[1])))
    reduced = reduce(pixels, reduction_factor(pixels.shape, min_rows))
    rendered = Rendered(reduced, mammogram.window, as_reasons(mammogram.warnings))
    return _finished(rendered, mammogram.pixel_hash or hash_pixels(pixels), info, mammogram.turn)


def _hung(rendered: Rendered, pixel_hash: str, info: ImageInfo) -> Mammogram:
    turn, pixels = info.declared_turn, rendered.pixels
    # Converters write L\\P, the orientation of a CT slice, on any image.
    if turn.transposed and stands(1 - pixels if info.kind == "raw" else pixels):
        turn = Turn()
    if turn != Turn():
        rendered = replace(rendered, pixels=turn.apply(pixels), window=f"{rendered.window}, {turn}")
    return _finished(rendered, pixel_hash, info, turn)


def _finished(rendered: Rendered, pixel_hash: str, info: ImageInfo, turn: Turn) -> Mammogram:
    if not np.isfinite(rendered.pixels).all():
        raise UnusableImageError("has values that are too large to be an image")
    reasons = dict.fromkeys([*rendered.warnings, *info.cautions, *_reasons(rendered.pixels, info)])
    if info.shape and info.spacing_mm and (problem := spacing_problem(info.shape, info.spacing_mm)):
        reasons[Reason("impossible_size", f"{problem}, so no area is given in cm2")] = None
        info = replace(info, spacing_mm=None)
    if info.kind == "raw" and loses_its_rim(rendered.pixels, info):
        reasons[SATURATED] = None
    return Mammogram(rendered.pixels, info, rendered.window, tuple(reasons), pixel_hash, turn)


def _reasons(pixels: np.ndarray, info: ImageInfo) -> Iterator[Reason]:
    if info.forced and info.exclusion:
        yield Reason("forced", f"it was analysed on request, but it {info.exclusion}")
    if info.partial:
        yield Reason("tiled", "it is one tile of a breast that is larger than the detector, and tiles overlap")
    if info.kind == "raw":
        if dark_rim_share(sample(pixels)) > 0.6:
            text = "its raw signal runs the other way than its header says, or the breast fills the frame"
            yield Reason("polarity", text)
    elif has_white_background(pixels):
        yield Reason("polarity", "its background is white, so it may be inverted or unprocessed")
    elif lies_on_its_side(pixels):
        yield Reason("on_its_side", "it seems to lie on its side; the chest wall belongs at the left or the right")
