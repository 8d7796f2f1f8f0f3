"""Files to the voxels and records of Slicer's volumes. It needs only the packages that Slicer ships."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from ..errors import MammoDensityError, UnusableImageError
from ..exams.redundant_images import redundant
from ..exams.slices import merge_slices
from ..io.files import walk
from ..io.images.raw import as_processed
from ..io.mammogram import ImageInfo, Mammogram
from ..io.read import is_dicom_mammogram, read_display, read_info, read_mammogram, read_stored
from ..preprocessing.preview import picture_of
from ..results import Preview, Skipped
from .protocol import Volume

MOST_FILES = 2000
MOST_IMAGES = 64
_INSTEAD = "Choose one study's folder, or use the Folder tab, which loads nothing into the scene."
_SKETCH_ROWS = 500


@dataclass(frozen=True)
class Found:
    images: tuple[ImageInfo, ...]
    unreadable: tuple[Skipped, ...]
    needless: tuple[Skipped, ...]

    @property
    def skipped(self) -> list[Skipped]:
        return [*self.unreadable, *self.needless]


def identity(info: ImageInfo) -> str:
    """What keeps an image from being loaded twice."""
    return f"{Path(info.path)}|{info.patient_id}|{info.sop_instance_uid}"


def belongs_in_scene(info: ImageInfo) -> bool:
    """A spot view does, where the user can see it and override its skip. A CT slice does not."""
    return info.exclusion is None or is_dicom_mammogram(info.path)


def find_images(paths: Iterable[str]) -> Found:
    """The images in files and folders, from their headers alone. The slices of tomosynthesis are one image."""
    files = list(islice(chain.from_iterable(walk(Path(path)) for path in paths), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise MammoDensityError(f"There are more than {MOST_FILES:,} files to load. {_INSTEAD}")
    skipped = [item for item in files if isinstance(item, Skipped)]
    images = []
    for path in (str(item) for item in files if isinstance(item, Path)):
        try:
            info = read_info(path)
            if not belongs_in_scene(info):
                raise UnusableImageError(info.exclusion)
            images.append(info)
        except UnusableImageError as error:
            skipped.append(Skipped(path, str(error)))
    images = merge_slices(images)
    needless = needless_projections(images)
    left_out = tuple(Skipped(images[index].path, reason) for index, reason in needless.items())
    images = [info for index, info in enumerate(images) if index not in needless]
    if len(images) > MOST_IMAGES:
        raise MammoDensityError(f"There are {len(images)} images to load, and the limit is {MOST_IMAGES}. {_INSTEAD}")
    return Found(tuple(images), tuple(skipped), left_out)


def files_of_image(path: Path) -> list[str]:
    """The file, with the other slices in its folder if it is one slice of tomosynthesis."""
    headers = []
    with suppress(UnusableImageError):
        for file in islice(path.parent.iterdir(), MOST_FILES) if read_info(path).slice_number is not None else ():
            with suppress(UnusableImageError):
                headers += [read_info(str(file))] if file.is_file() else []
    return next(([*info.files] for info in merge_slices(headers) if str(path) in info.files), [str(path)])


def preview_of(mammogram: Mammogram) -> Preview:
    return Preview(mammogram.turn.undo(picture_of(as_processed(mammogram))))


def needless_projections(images: Sequence[ImageInfo]) -> dict[int, str]:
    """Projecting takes long, and a 2D image of the same view would win anyway."""
    reasons = {}
    for key in {(info.patient_id, info.exam_id) for info in images if info.kind == "projection"}:
        exam = [i for i, info in enumerate(images) if (info.patient_id, info.exam_id) == key and not info.exclusion]
        for place, reason in redundant([images[index] for index in exam], prefer_raw=False).items():
            if images[exam[place]].kind == "projection":
                reasons[exam[place]] = reason
    return reasons


def sketch(info: ImageInfo) -> tuple[Volume, np.ndarray] | None:
    """A small picture to look at while a large image is decoded. JPEG 2000 gives it in a tenth of the time."""
    if info.shape and info.shape[0] > 4 * _SKETCH_ROWS and info.kind not in ("projection", "raw"):
        with suppress(UnusableImageError):
            picture = read_mammogram(info, _SKETCH_ROWS).pixels
            return Volume(ImageInfo(info.path, laterality=info.laterality, view=info.view)), picture
    return None


def decode_image(info: ImageInfo) -> tuple[Volume, np.ndarray]:
    """A DICOM image keeps its stored values, turned over if MONOCHROME1 so that dense tissue is high, as in GDCM."""
    display = read_display(info.path)
    volume = Volume(info, display, used=info.exclusion is None)
    if display is None:
        mammogram = read_mammogram(info)
        return volume, mammogram.turn.undo(mammogram.pixels)
    voxels = read_stored(info)
    if display.inverted:
        return replace(volume, inverted=True), sum(display.stored_range) - voxels
    return volume, voxels
