"""Volumes that Slicer's own readers loaded. Their headers are copied to the node while the files are still there."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import slicer
from PIL import Image as Picture
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.io.files import format_of
from MammoDensityLib.io.images.arrays import check_plane
from MammoDensityLib.io.images.itk_paths import ascii_path
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import is_dicom_mammogram, read_display, read_info, read_mammogram
from MammoDensityLib.preprocessing.preview import picture_of
from MammoDensityLib.worker.loading import belongs_in_scene
from MammoDensityLib.worker.protocol import Volume

from .hierarchy import put_under_study
from .images import PRINT_SPACING, RECORD, ROLE, Image, read_record, set_window, write_record
from .stored import Node

_GRID = (48, 48)
_GREATEST_DIFFERENCE = 0.04
_MOST_STACKED_PICTURES = 8  # More are the slices of a scan, or an archive.


def candidate_nodes() -> list[Node]:
    nodes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    return [
        node
        for node in nodes
        if node.GetImageData() and node.GetImageData().GetPointData().GetScalars()
        if not (node.IsA("vtkMRMLLabelMapVolumeNode") or node.GetAttribute(ROLE))
        if not node.GetHideFromEditors()
    ]


def adopt(node: Node) -> Image:
    """Raises ``MammoDensityError`` with the reason why a volume is no mammogram."""
    data = node.GetImageData()
    values = data.GetNumberOfScalarComponents()
    check_plane((*data.GetDimensions()[::-1], values if values > 4 else 1), forced=False)  # Up to four are colours.
    _note_print_spacing(node)
    if volume := read_record(node):
        return Image(node, volume)
    files = _files(node, "dicom")
    if not files:
        return Image(node, Volume(ImageInfo(node.GetName())))
    info = read_info(files[0])
    if not belongs_in_scene(info):
        raise UnusableImageError(info.exclusion)
    image = _as_its_reader_left_it(node, Volume(info, read_display(info.path), rescaled=True, used=not info.exclusion))
    write_record(node, image.volume)
    put_under_study(node, info)
    if image.volume.display:
        set_window(image)
    return image


def keep_headers() -> None:
    """Saving a scene turns its DICOM files into NRRD, and the user may save before ever opening the panel.

    Since nobody asked for this, it adopts only the volumes whose headers say that they are mammograms.
    """
    for node in candidate_nodes():
        if not node.GetAttribute(RECORD) and 1 in node.GetImageData().GetDimensions():
            _note_print_spacing(node)
            with suppress(MammoDensityError):
                if any(map(is_dicom_mammogram, _files(node, "dicom"))):
                    adopt(node)


def stacked_files(node: Node) -> list[str]:
    """Slicer's readers make one volume of a series, of tomosynthesis and of numbered pictures. Those are read again."""
    if 1 in node.GetImageData().GetDimensions():
        return []
    if len(pictures := _files(node, "picture")) > _MOST_STACKED_PICTURES:
        message = _(
            "is a stack that Add Data made of {count:,} numbered pictures. If they are mammograms, add those that you "
            "want again, with the description Mammogram"
        )
        raise UnusableImageError(message.format(count=len(pictures)))
    files = _files(node, "dicom")
    return pictures if len(pictures) > 1 else files if all(map(is_dicom_mammogram, files)) else []


def _note_print_spacing(node: Node) -> None:
    """Once, since a saved scene turns the picture into an NRRD that states this spacing."""
    if not node.GetAttribute(PRINT_SPACING) and node.GetSpacing() != (1, 1, 1) and _files(node, "picture"):
        node.SetAttribute(PRINT_SPACING, json.dumps(_spacing_as_read(node)))


def _spacing_as_read(node: Node) -> tuple[float, ...]:
    """From the file, in case the user has set the node's already."""
    from SimpleITK import ImageFileReader

    reader = ImageFileReader()
    with ascii_path(_files(node, "picture")[0]) as path:
        reader.SetFileName(path)
        reader.ReadImageInformation()
    return (*reader.GetSpacing(), 1)[:3]


def _files(node: Node, file_format: str) -> list[str]:
    """The DICOM browser leaves instance UIDs on a node, and Add Data leaves a storage node."""
    database, storage = getattr(slicer, "dicomDatabase", None), node.GetStorageNode()
    uids = (node.GetAttribute("DICOM.instanceUIDs") or "").split()
    paths = [database.fileForInstance(uid) for uid in uids] if database and database.isOpen else []
    if storage and not any(paths):
        paths = [storage.GetFileName(), *map(storage.GetNthFileName, range(storage.GetNumberOfFileNames()))]
    return [path for path in dict.fromkeys(paths) if path and _format(path) == file_format]


def _format(path: str) -> str | None:
    try:
        return format_of(path)
    except (OSError, UnusableImageError):
        return None


def _as_its_reader_left_it(node: Node, volume: Volume) -> Image:
    """GDCM inverts MONOCHROME1 and DCMTK does not, and a node does not say which read it. So ask the file."""
    expected = _coarse(picture_of(read_mammogram(volume.info, min_rows=256)) / np.float32(255))
    polarities = (False, True) if volume.display and volume.display.inverted else (False,)
    readings = [Image(node, replace(volume, inverted=inverted)) for inverted in polarities]
    differences = [np.abs(_coarse(image.glimpse().brightness) - expected).mean() for image in readings]
    best = readings[int(np.argmin(differences))]
    if min(differences) > _GREATEST_DIFFERENCE:
        return Image(node, replace(best.volume, warnings=("the volume does not look like its DICOM file",)))
    return best


def _coarse(brightness: np.ndarray) -> np.ndarray:
    return np.asarray(Picture.fromarray(brightness).resize(_GRID, Picture.Resampling.BOX))
