"""A PNG for each image, of the source's size and orientation, that shows where the model sees dense tissue."""

import os

from PIL import Image, ImageDraw, ImageFont

from ..categories import RESEARCH_ONLY
from ..errors import UnusableImageError
from ..io.images.raw import as_processed
from ..io.mammogram import Source
from ..io.read import read_mammogram
from ..preprocessing.orientation import leans_right
from ..preprocessing.preview import picture_of
from ..results import ImageResult, Preview
from ..storage.atomic import atomic_path
from .overlay import draw_overlay


def write_evidence(image: ImageResult, source: Source, path: str | os.PathLike[str]) -> None:
    """Raises :class:`UnusableImageError` for an image that can have no picture."""
    picture = _picture(image, source)
    with atomic_path(path) as scratch:
        picture.save(scratch, "PNG", compress_level=1)


def _picture(image: ImageResult, source: Source) -> Image.Image:
    if image.preview is None or image.preview.evidence is None:
        raise UnusableImageError("has no evidence map, because this model gives none")
    # The analysis decoded the file at a reduced resolution, if it could.
    mammogram = as_processed(read_mammogram(source))
    picture = draw_overlay(
        mammogram.turn.undo(picture_of(mammogram, longest=max(mammogram.pixels.shape))), image.preview
    )
    _caption(picture, image.preview, image.unfamiliar)
    return picture


def _caption(picture: Image.Image, preview: Preview, unfamiliar: bool) -> None:
    """In the lower corner away from the chest wall, which is air."""
    lines = ["UNFAMILIAR image: do not rely on this map"] if unfamiliar else []
    lines += ["Orange: evidence of dense tissue", "Blue: the region that the model saw", RESEARCH_ONLY]
    size = max(8, min(picture.size) // 50)
    left = preview.breast is not None and leans_right(preview.breast)
    ImageDraw.Draw(picture).multiline_text(
        (size if left else picture.width - size, picture.height - size),
        "\n".join(lines),
        fill="white",
        font=ImageFont.load_default(size),
        anchor="ld" if left else "rd",
        align="left" if left else "right",
        stroke_width=max(1, size // 10),
        stroke_fill="black",
    )
