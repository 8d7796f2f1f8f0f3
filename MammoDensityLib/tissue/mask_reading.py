"""A user's mask, from any image format, checked against its image."""

from itertools import takewhile
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import UnusableImageError
from ..io.failures import as_reason
from ..io.files import format_of
from ..io.read import read_info, read_stored
from .label_image import MUSCLE, OUTSIDE, SEGMENTS, breast_of, on_grid

_EXPECTED = "0 outside, 1 non-dense breast, 2 dense and 3 pectoral muscle"
_LABEL_OF = {segment.name.casefold(): label for label, segment in SEGMENTS.items()}
_MOST_LISTED = 6
_SURELY_BETTER = 0.1  # In Dice. A breast is nearly symmetric from top to bottom.
_LEAST_ON_THE_BREAST = 0.6
_LEAST_COVERED = 0.7
_LONGEST_HEADER = 1 << 20


def read_mask(path: str, shape: tuple[int, ...]) -> np.ndarray:
    """The labels, for an image with these stored rows and columns. Raises :class:`UnusableImageError`."""
    try:
        with as_reason():
            _check_shape(read_info(path).shape or shape, shape)  # From the header, before a huge file is decoded.
            values = _values(path)
        _check_shape(values.shape, shape)
        return _labels(values)
    except UnusableImageError as error:
        raise UnusableImageError(f"its tissue mask {path} {error}") from error


def misfit(labels: np.ndarray, outline: np.ndarray) -> str | None:
    """Why these labels cannot be of the breast with this rough outline, which has the muscle in it."""
    labels = on_grid(labels, outline.shape)
    marked = labels != OUTSIDE

    def dice(region: np.ndarray) -> float:
        return float(2 * (region & outline).sum() / (region.sum() + outline.sum()))

    for way, turned in ("mirrored", marked[:, ::-1]), ("upside down", marked[::-1]), ("turned", marked[::-1, ::-1]):
        if dice(turned) > dice(marked) + _SURELY_BETTER:
            return f"does not lie on the breast, and seems to be {way}"
    if (marked & outline).sum() < _LEAST_ON_THE_BREAST * marked.sum():
        return "lies largely outside the breast, so it may be another image's"
    if len(np.unique(labels[marked])) == 1 and (marked & outline).sum() < _LEAST_COVERED * outline.sum():
        return f"has one label and covers only part of the breast, like a mask of dense tissue; expected {_EXPECTED}"
    return None


def nrrd_keys(path: str | Path) -> dict[str, str]:
    """The ``key:=value`` lines of an NRRD file's header, which ends at the first empty line."""
    with Path(path).open("rb") as stream:
        lines = takewhile(bytes.strip, stream.read(_LONGEST_HEADER).splitlines())
    pairs = (line.decode(errors="replace").partition(":=") for line in lines)
    return {key: value for key, found, value in pairs if found}


def _values(path: str) -> np.ndarray:
    file_format = format_of(path)
    if file_format == "dicom":
        return read_stored(path)
    if file_format == "picture":
        from ..io.images.pictures import read_picture

        with Image.open(path) as image:
            # A palette only colours the labels.
            return np.asarray(image) if image.mode == "P" else _one_channel(read_picture(path))
    from ..io.images.volumes import read_volume

    values = np.squeeze(read_volume(path, file_format))
    segments = _segments(path) if file_format == "nrrd" else []
    return _from_segments(np.atleast_3d(values), segments) if segments else _one_channel(values)


def _one_channel(values: np.ndarray) -> np.ndarray:
    if values.ndim != 3 or values.shape[2] > 4:
        return values
    if values.shape[2] > 2 and (values[..., 1:3] != values[..., :1]).any():
        raise UnusableImageError(f"is in colour; expected the values {_EXPECTED}")
    return values[..., 0]


def _segments(path: str) -> list[tuple[str, int, int]]:
    """The name, layer and value of each segment, in a file that 3D Slicer would open as a segmentation."""
    header = nrrd_keys(path)
    prefixes = [key.removesuffix("LabelValue") for key in header if key.endswith("_LabelValue")]
    return [
        (header.get(f"{prefix}Name", ""), int(header.get(f"{prefix}Layer", 0)), int(header[f"{prefix}LabelValue"]))
        for prefix in prefixes
    ]


def _from_segments(layers: np.ndarray, segments: list[tuple[str, int, int]]) -> np.ndarray:
    """Slicer renumbers segments and moves them to new layers as they are edited, so names outrank values.

    Only a single layer with no known name goes by its values. Where segments overlap, the higher label wins.
    """
    labels = np.zeros(layers.shape[:2], dtype=np.result_type(layers, np.uint8))
    unnamed = layers.copy()
    by_name = any(name.strip().casefold() in _LABEL_OF or layer for name, layer, _ in segments)
    for name, layer, value in segments:
        region = layers[..., layer] == value
        if label := _LABEL_OF.get(name.strip().casefold()):
            labels[region] = np.maximum(labels[region], label)
            unnamed[..., layer][region] = OUTSIDE
        elif region.any() and by_name:
            known = ", ".join(segment.name for segment in SEGMENTS.values())
            raise UnusableImageError(f"has a segment called {name!r}; expected only {known}")
    return np.where(labels, labels, unnamed.max(axis=2))


def _check_shape(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if tuple(found) != tuple(shape):
        hint = "; its rows and columns seem to be swapped" if tuple(found) == tuple(shape)[::-1] else ""
        sizes = [" x ".join(map(str, sides)) for sides in (found, shape)]
        raise UnusableImageError(f"has {sizes[0]} pixels, and the image has {sizes[1]} (rows x columns){hint}")


def _labels(values: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        labels = values.astype(np.uint8)
    if (wrong := (labels != values) | (labels > MUSCLE)).any():
        others = np.unique(values[wrong])
        listed = ", ".join(f"{value:g}" for value in others[:_MOST_LISTED])
        more = " and more" if len(others) > _MOST_LISTED else ""
        raise UnusableImageError(f"has other labels ({listed}{more}); expected {_EXPECTED}")
    if not breast_of(labels).any():
        raise UnusableImageError(f"marks no breast; expected the labels {_EXPECTED}")
    return labels
