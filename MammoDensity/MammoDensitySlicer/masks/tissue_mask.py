"""One image's mask as it is now, with its areas, and what the user should know of how they were counted."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from slicer.i18n import tr as _

from MammoDensityLib.results import Area, ImageResult, Preview
from MammoDensityLib.tissue.areas import area_of
from MammoDensityLib.tissue.label_image import OUTSIDE, breast_of, on_grid

from ..scene.images import Image
from ..scene.stored import Node
from ..wording import image_name
from .mask_nodes import checksum, read_origin
from .segments import Drawing, read_drawing, threshold_of

_ERASED = _("Erased tissue counts as outside the breast. To make it non-dense, paint it with Non-dense breast.")
_OVERLAP = _("Where segments overlap, muscle counts before dense tissue, and dense before non-dense.")
_EMPTY = _("This mask marks no breast, so the image has no areas and is left out of the means.")


@dataclass(frozen=True)
class Mask:
    """``area`` is ``None`` for a mask with no breast. ``preview`` has the model's mask."""

    image: Image
    node: Node
    name: str
    area: Area | None
    edited: bool
    threshold: float
    remarks: tuple[str, ...]
    checksum: str
    preview: Preview = field(compare=False, repr=False)

    def labels(self) -> np.ndarray:
        """As they are now, over ``image.voxels``: 0 outside, 1 non-dense breast, 2 dense, 3 pectoral muscle."""
        return read_drawing(self.node, self.image).labels


def measure(node: Node, image: Image, preview: Preview, unedited: ImageResult) -> Mask:
    """A mask is edited while it differs from the model's, so undoing an edit takes the mark away."""
    drawing = read_drawing(node, image)
    now = checksum(drawing.labels)
    edited = now != read_origin(node).labels
    spacing_mm = None if image.volume.info.partial else unedited.spacing_mm
    area = area_of(drawing.labels, spacing_mm, source="edited") if edited else unedited.area
    remarks = tuple(_remarks(drawing, preview, area))
    return Mask(image, node, image_name(unedited), area, edited, threshold_of(node), remarks, now, preview)


def _remarks(drawing: Drawing, preview: Preview, area: Area | None) -> Iterator[str]:
    assert preview.tissue is not None
    if area is None:
        yield _EMPTY
    elif (breast_of(preview.tissue) & (on_grid(drawing.labels, preview.tissue.shape) == OUTSIDE)).any():
        yield _ERASED
    if drawing.overlaps:
        yield _OVERLAP
    if drawing.others:
        yield _("Not counted as tissue: {names}.").format(names=", ".join(drawing.others))
