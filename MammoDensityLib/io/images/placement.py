"""Where ITK, and so 3D Slicer, puts an image's file. That differs from the pixel's size at the breast."""

from contextlib import suppress

import numpy as np
import SimpleITK as sitk

from ...errors import UnusableImageError
from ..failures import as_reason
from ..files import format_of
from ..mammogram import ImageInfo
from .itk_paths import ascii_path


def placed(plane: np.ndarray, info: ImageInfo) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For an array that covers the stored image: its voxels, their origin, and the step along each axis, in LPS.

    The plane of a projection is as thick as its volume, so that it shows on every slice.
    """
    with suppress(UnusableImageError), as_reason():  # The source may be in memory, or gone.
        size, origin, steps = _geometry(info.path)
        if format_of(info.path) not in ("dicom", "picture"):
            if [side for side in size[::-1] if side > 1] == [*plane.shape]:
                # The reader turns such a file's rows over, and does the same to a mask that lies like it.
                return plane.reshape(size[::-1])[:, :: -1 if _runs_upwards(steps) else 1], origin, steps
        elif size[1::-1] == plane.shape and not _runs_upwards(steps):
            return plane[None], *_through_the_volume(info, size[2], origin, steps)
    rows_mm, columns_mm = info.spacing_mm or (1, 1)
    return plane[None], np.zeros(3), np.diag([columns_mm, rows_mm, 1.0])


def _geometry(path: str) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
    reader = sitk.ImageFileReader()
    with ascii_path(path) as name:
        reader.SetFileName(name)
        reader.ReadImageInformation()
    count, steps = min(reader.GetDimension(), 3), np.eye(3)
    directions = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))
    steps[:count, :count] = (directions * reader.GetSpacing()).T[:count, :count]
    return (*reader.GetSize(), 1)[:3], np.array([*reader.GetOrigin(), 0][:3], float), steps


def _runs_upwards(steps: np.ndarray) -> bool:
    return bool(steps[0, 0] > 0 > steps[1, 1])


def _through_the_volume(
    info: ImageInfo, frames: int, origin: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    normal = steps[2] / np.linalg.norm(steps[2])
    depths = [0.0, *(float((_geometry(path)[1] - origin) @ normal) for path, _ in info.slices)]
    if np.ptp(depths) == 0:  # The frames of one file, or slices without a position, which Slicer stacks.
        depths = (np.arange(frames + len(info.slices)) * np.linalg.norm(steps[2])).tolist()
    if len(depths) == 1:
        return origin, steps
    thickness = np.ptp(depths) * len(depths) / (len(depths) - 1)
    return origin + normal * (min(depths) + max(depths)) / 2, np.vstack([steps[:2], normal * thickness])
