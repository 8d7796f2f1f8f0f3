"""Drawing over a picture: the evidence map with the breast's outline, and the tissue mask."""

import numpy as np
from PIL import Image, ImageFilter

from ..results import Preview
from ..tissue.label_image import DENSE, MUSCLE, NON_DENSE, OUTSIDE, SEGMENTS, on_grid

# Orange and sky blue, which people with any common colour blindness tell apart.
_EVIDENCE_COLOUR = (255, 140, 0)
_OUTLINE_COLOUR = (86, 180, 233)
_GREATEST_OPACITY = 0.45
_FILL_OPACITY = {NON_DENSE: 0.0, DENSE: 0.22, MUSCLE: 0.22}  # The tissue must show through, to be checked.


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


def draw_mask(labels: np.ndarray, shape: tuple[int, ...]) -> Image.Image:
    """A transparent layer of these rows and columns, with each segment outlined. A palette keeps its PNG small."""
    labels = on_grid(labels, shape)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(labels, 2, mode="edge"), (5, 5))
    near = [around[..., row, column] for row, column in ((0, 2), (4, 2), (2, 0), (2, 4))]
    edge = np.where(labels == NON_DENSE, np.minimum.reduce(near) == OUTSIDE, (np.array(near) != labels).any(axis=0))
    layer = Image.fromarray((2 * labels + edge).astype(np.uint8))
    palette = [0] * 8
    for label, segment in SEGMENTS.items():
        palette += [*segment.colour, round(255 * _FILL_OPACITY[label]), *segment.colour, 230]
    layer.putpalette(palette, "RGBA")
    return layer


def _paint(canvas: Image.Image, colour: tuple[int, int, int], opacity: Image.Image) -> None:
    canvas.paste(colour, mask=opacity.resize(canvas.size, Image.Resampling.BILINEAR))
