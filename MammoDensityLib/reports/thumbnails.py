"""An exam's pictures, hung as a radiologist expects: back to back, the right breast on the left, CC before MLO."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import zip_longest

from PIL import Image, ImageOps

from ..preprocessing.orientation import chest_wall_is_right, leans_right
from ..results import ImageResult, Preview
from .overlay import draw_mask, draw_overlay
from .page import data_uri

_VIEW_ORDER = {"CC": 0, "MLO": 1}


@dataclass(frozen=True)
class Thumbnail:
    """The pictures are data URIs. A model that gives no evidence has no ``overlay``; ``mask`` is transparent."""

    image: ImageResult
    picture: str
    overlay: str | None
    mirrored: bool
    mask: str | None


def hanging(images: Sequence[ImageResult]) -> list[list[ImageResult]]:
    """Pairs of one view, right before left. An image with no partner, or of unknown side, hangs alone."""
    views: dict[str, dict[str | None, list[ImageResult]]] = defaultdict(lambda: defaultdict(list))
    for image in sorted(images, key=_height):
        views[image.view or ""][image.laterality].append(image)
    groups = []
    for view in sorted(views, key=lambda view: (_VIEW_ORDER.get(view, len(_VIEW_ORDER)), not view, view)):
        groups += [[*filter(None, pair)] for pair in zip_longest(views[view]["R"], views[view]["L"])]
        groups += [[image] for image in views[view][None]]
    return groups


def _height(image: ImageResult) -> int:
    """Where the headers name no view, this still pairs like with like: an MLO is taller than a CC."""
    breast = image.preview.breast if image.preview else None
    return 0 if breast is None else int(breast.any(axis=1).sum())


def thumbnails(images: Sequence[ImageResult]) -> list[list[Thumbnail]]:
    groups = ([_thumbnail(image, image.preview) for image in group if image.preview] for group in hanging(images))
    return [group for group in groups if group]


def hangs_mirrored(image: ImageResult, preview: Preview) -> bool:
    if not image.laterality or image.unfamiliar:
        return False
    right = chest_wall_is_right(preview.picture / 255) if preview.breast is None else leans_right(preview.breast)
    return right != (image.laterality == "R")


def _thumbnail(image: ImageResult, preview: Preview) -> Thumbnail:
    mirrored = hangs_mirrored(image, preview)
    overlay = None if preview.evidence is None else _jpeg(draw_overlay(preview.picture, preview), mirrored)
    mask = None if preview.tissue is None else _png(draw_mask(preview.tissue, preview.picture.shape), mirrored)
    return Thumbnail(image, _jpeg(Image.fromarray(preview.picture), mirrored), overlay, mirrored, mask)


def _jpeg(picture: Image.Image, mirrored: bool) -> str:
    buffer = BytesIO()
    (ImageOps.mirror(picture) if mirrored else picture).save(buffer, "JPEG", quality=80, subsampling=0)
    return data_uri(buffer.getvalue(), "image/jpeg")


def _png(layer: Image.Image, mirrored: bool) -> str:
    buffer = BytesIO()
    (ImageOps.mirror(layer) if mirrored else layer).save(buffer, "PNG")
    return data_uri(buffer.getvalue(), "image/png")
