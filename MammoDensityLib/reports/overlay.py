"""Drawing the evidence map and the breast outline over a picture."""

import numpy as np
from PIL import Image, ImageFilter

from ..results import Preview

# Orange and sky blue, which people with any common colour blindness tell apart.
_EVIDENCE_COLOUR = (255, 140, 0)
_OUTLINE_COLOUR = (86, 180, 233)
_GREATEST_OPACITY = 0.45


def draw_overlay(picture: np.ndarray, preview: Preview) -> Image.Image:
    """``picture`` is 8-bit grey and covers the same field as ``preview``, at any resolution."""
    canvas = Image.fromarray(picture).convert("RGB")
    if preview.evidence is not None:
        opacity = np.round(255 * _GREATEST_OPACITY * np.clip(preview.evidence, 0, 1)).astype(np.uint8)
        _paint(canvas, _EVIDENCE_COLOUR, Image.fromarray(opacity))
    if preview.breast is not None:
        breast = Image.fromarray(preview.breast).convert("L").filter(ImageFilter.GaussianBlur(1.5))
        # The blur passes half its height on the edge, so a band of values around that is a smooth line.
        edge = breast.point([min(255, max(0, 400 - 4 * abs(value - 128))) for value in range(256)])
        _paint(canvas, _OUTLINE_COLOUR, edge)
    return canvas


def _paint(canvas: Image.Image, colour: tuple[int, int, int], opacity: Image.Image) -> None:
    canvas.paste(colour, mask=opacity.resize(canvas.size, Image.Resampling.BILINEAR))
