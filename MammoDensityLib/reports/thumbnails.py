"""An exam's pictures, for a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from PIL import Image, ImageOps

from ..results import ImageResult, Preview
from .hanging import hanging, hangs_mirrored
from .overlay import draw_mask, draw_overlay
from .page import data_uri


@dataclass(frozen=True)
class Thumbnail:
    """The pictures are data URIs. A model that gives no evidence has no ``overlay``; ``mask`` is transparent."""

    image: ImageResult
    picture: str
    overlay: str | None
    mirrored: bool
    mask: str | None


def thumbnails(images: Sequence[ImageResult]) -> list[list[Thumbnail]]:
    groups = ([_thumbnail(image, image.preview) for image in group if image.preview] for group in hanging(images))
    return [group for group in groups if group]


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
