"""Files to volumes, one for each mammogram. The library decodes them, so what it can analyse also loads."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import slicer

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.io.dicom.tags import number, read_header
from MammoDensityLib.io.files import walk
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import is_dicom_mammogram, read_display, read_info, read_mammogram, read_stored
from MammoDensityLib.results import Skipped
from MammoDensityLib.worker.protocol import Volume

from ..wording import image_name
from .images import Image, set_window, write_record

MOST_FILES = 2000
MOST_IMAGES = 64
_INSTEAD = "Choose one study's folder, or use Run a folder, which loads nothing into the scene."


def is_mammogram_file(path: str) -> bool:
    """Whether its DICOM header itself says that a file is one mammography image, even one that should not count."""
    if not is_dicom_mammogram(path):
        return False
    header = read_header(path)
    return "Rows" in header and number(header, "NumberOfFrames") <= 1


def belongs_in_scene(info: ImageInfo) -> bool:
    """A spot view does, where the user can see it and override its skip. A CT slice does not."""
    return info.exclusion is None or is_mammogram_file(info.path)


def load_paths(
    paths: Iterable[Path], present: Iterable[Image], progress: Callable[[int, int], None]
) -> tuple[list[Image], list[Skipped]]:
    """The images in files and folders. Those that are ``present`` are not loaded again."""
    found = list(islice(chain.from_iterable(map(walk, paths)), MOST_FILES + 1))
    if len(found) > MOST_FILES:
        raise MammoDensityError(f"There are more than {MOST_FILES:,} files to load. {_INSTEAD}")
    skipped = [item for item in found if isinstance(item, Skipped)]
    infos = []
    for path in (str(item) for item in found if isinstance(item, Path)):
        try:
            info = read_info(path)
            if not belongs_in_scene(info):
                raise UnusableImageError(info.exclusion)
            infos.append(info)
        except UnusableImageError as error:
            skipped.append(Skipped(path, str(error)))
    if len(infos) > MOST_IMAGES:
        raise MammoDensityError(f"There are {len(infos)} images to load, and the limit is {MOST_IMAGES}. {_INSTEAD}")
    known = {_identity(image.volume.info): image for image in present}
    images = []
    for done, info in enumerate(infos):
        progress(done, len(infos))
        try:
            images.append(known.get(_identity(info)) or load_image(info))
        except UnusableImageError as error:
            skipped.append(Skipped(info.path, str(error)))
    return images, skipped


def load_image(info: ImageInfo) -> Image:
    """A DICOM image keeps its stored values, turned over if MONOCHROME1 so that dense tissue is high, as in GDCM."""
    volume = Volume(info, read_display(info.path), used=info.exclusion is None)
    if display := volume.display:
        voxels = read_stored(info.path)
        if display.inverted:
            voxels, volume = sum(display.stored_range) - voxels, replace(volume, inverted=True)
    else:
        voxels = read_mammogram(info).pixels
    rows_mm, columns_mm = info.spacing_mm or (1, 1)
    to_ras = np.diag([-columns_mm, -rows_mm, 1.0, 1.0])
    node = slicer.util.addVolumeFromArray(voxels[None], to_ras, image_name(info))
    if info.sop_instance_uid:
        node.SetAttribute("DICOM.instanceUIDs", info.sop_instance_uid)
    write_record(node, volume)
    image = Image(node, volume)
    set_window(image)
    return image


def _identity(info: ImageInfo) -> tuple[str | None, ...]:
    return str(Path(info.path)), info.patient_id, info.sop_instance_uid
