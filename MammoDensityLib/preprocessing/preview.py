"""Putting what the model saw back where it lies in the source image."""

import numpy as np
from scipy import ndimage

from ..io.mammogram import Mammogram
from ..results import Preview
from .resize import shrink
from .spec import NetworkInput, Placement


def picture_of(mammogram: Mammogram, longest: int = 768) -> np.ndarray:
    """An 8-bit copy to look at."""
    pixels = shrink(mammogram.pixels, longest)
    if mammogram.info.kind == "raw":
        attenuation = -np.log(np.maximum(pixels, 1e-4))
        pixels = (attenuation - attenuation.min()) / max(np.ptp(attenuation), 1e-6)
    return np.round(255 * np.clip(pixels, 0, 1)).astype(np.uint8)


def make_preview(picture: np.ndarray, seen: NetworkInput, evidence: np.ndarray | None) -> Preview:
    """``evidence`` covers the network's input, at any resolution."""
    if seen.placement is None or evidence is None:
        return Preview(picture)
    breast = _place(seen.array[1], seen.placement, picture.shape) > 0.5
    return Preview(picture, breast, _place(evidence, seen.placement, picture.shape) * breast)


def _place(crop: np.ndarray, placement: Placement, shape: tuple[int, ...]) -> np.ndarray:
    left, top, right, bottom = placement.box
    crop = crop[:: -1 if placement.flipped else 1, :: -1 if placement.mirrored else 1]
    crop = crop.T if placement.transposed else crop
    down = ((np.arange(shape[0]) + 0.5) / shape[0] - top) / (bottom - top)
    across = ((np.arange(shape[1]) + 0.5) / shape[1] - left) / (right - left)
    where = np.meshgrid(down * crop.shape[0] - 0.5, across * crop.shape[1] - 0.5, indexing="ij")
    covered = np.outer(abs(down - 0.5) <= 0.5, abs(across - 0.5) <= 0.5)
    return ndimage.map_coordinates(crop.astype(np.float32), where, order=1, mode="nearest") * covered
