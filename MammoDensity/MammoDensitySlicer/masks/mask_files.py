"""Corrected masks on their way into files: .seg.nrrd, a table that brings them back, and the pictures of a report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError, UnusableImageError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.results import Preview
from MammoDensityLib.worker.protocol import pack_previews, unpack_previews

from ..scene.images import Image
from ..scene.results import StoredResult
from .tissue_mask import Mask

_SUFFIX = ".seg.nrrd"
_COLUMNS = ("path", "exam_id", "laterality", "view", "spacing_mm", "tissue_mask")


def write_file(mask: Mask, path: Path) -> None:
    from MammoDensityLib.reports.masks import write_mask

    if not path.name.lower().endswith(_SUFFIX):  # Which also keeps an image from being overwritten.
        raise MammoDensityError(_("The name of a mask's file must end in .seg.nrrd; found {path}.").format(path=path))
    _check_breast(mask)
    labels = mask.labels()
    write_mask(path, labels.T if mask.image.on_its_side else labels, _source(mask.image))


def read_file(image: Image, path: Path) -> np.ndarray:
    """Labels that cover the image's voxels."""
    from MammoDensityLib.tissue.mask_reading import read_mask

    try:
        labels = read_mask(str(path), _source(image).shape or ())
    except UnusableImageError as error:
        raise MammoDensityError(f"{image.node.GetName()}: {error}.") from error
    return labels.T if image.on_its_side else labels


def write_folder(masks: Sequence[Mask], folder: Path) -> Path:
    """The edited masks, and a manifest of the exam whose ``tissue_mask`` column names them."""
    from MammoDensityLib.reports.csv_report import write_rows
    from MammoDensityLib.reports.masks import is_as_written
    from MammoDensityLib.reports.result_rows import Rows

    edited = [mask for mask in masks if mask.edited]
    if not edited:
        raise MammoDensityError(_("No mask of this study is edited."))
    # The images' own identities, since the names of nodes repeat from scene to scene.
    files = {mask.node: folder / f"{_stem(mask)}.edited{_SUFFIX}" for mask in edited}
    for mask in edited:
        _check_breast(mask)
        if files[mask.node].exists() and not is_as_written(files[mask.node]):
            message = _("{path} has been edited elsewhere, so it is not replaced. Choose another folder.")
            raise MammoDensityError(message.format(path=files[mask.node]))
    for mask in edited:
        write_file(mask, files[mask.node])
    exam = f"exam-{min(mask.image.checksum for mask in masks)}"
    rows = [(*_cells(mask.image, exam), files[mask.node].name if mask.edited else None) for mask in masks]
    write_rows(Rows(dict.fromkeys(_COLUMNS, str), rows), table := folder / f"{exam}.masks.csv")
    return table


def previews_with_edits(stored: StoredResult, masks: Sequence[Mask]) -> bytes:
    """Packed. The scene keeps the model's previews, which Reset needs."""
    if not any(mask.edited for mask in masks):
        return stored.packed_previews
    previews = unpack_previews(stored.packed_previews)
    places = [index for index, preview in enumerate(previews) if preview.tissue is not None]
    for index, mask in zip(places, masks, strict=True):
        previews[index] = _drawn(previews[index], mask)
    return pack_previews(previews)


def _drawn(preview: Preview, mask: Mask) -> Preview:
    return replace(preview, tissue=mask.labels()) if mask.edited else preview


def _stem(mask: Mask) -> str:
    return f"{mask.name.replace(' ', '-')[:60]}_{mask.image.checksum}"


def _check_breast(mask: Mask) -> None:
    if mask.area is None:
        raise MammoDensityError(_("The mask of {name} marks no breast. Paint it, or reset it.").format(name=mask.name))


def _source(image: Image) -> ImageInfo:
    """The image's file, with its own rows and columns. Add Data leaves its path only on a storage node."""
    info, storage = image.volume.info, image.node.GetStorageNode()
    if not Path(info.path).is_absolute() and storage and storage.GetFileName():
        info = replace(info, path=storage.GetFullNameFromFileName())
    order = -1 if image.on_its_side else 1
    rows, columns = image.plane()[1].tolist()[::-order]
    spacing_mm = image.spacing_mm
    return replace(
        info, shape=(rows, columns), spacing_mm=spacing_mm and (spacing_mm[::order][0], spacing_mm[::order][1])
    )


def _cells(image: Image, exam: str) -> tuple[str | None, ...]:
    """What the scene knows, and the file may not. A DICOM header has its own study and size."""
    info = _source(image)
    if info.sop_instance_uid:
        return info.path, None, info.laterality, info.view, None
    return info.path, exam, info.laterality, info.view, info.spacing_mm and "{:g}x{:g}".format(*info.spacing_mm)
