"""Seeing an implant in the pixels, since exports and research archives lose the header that names it."""

import numpy as np
from scipy import ndimage

from .resize import resize

_GRID = (112, 72)
_LEAST_AREA = 0.1  # Of the breast. The sliver of an implant in a displaced view is smaller.
_LEAST_STEP = 0.35  # Of the breast's range of brightness. Dense tissue and muscle fade more gently.


def shows_implant(crop: np.ndarray, mask: np.ndarray) -> bool:
    """Whether a crop with its chest wall left holds a large, bright, flat region with a sharp edge.

    It must lie against the chest wall, as dense tissue does not, and clear of the top, as the muscle does not.
    """
    small, inside = resize(crop, _GRID), resize(mask, _GRID) > 0.5
    low, high = np.quantile(small[inside], [0.1, 0.97])
    level = (small - low) / max(high - low, 1e-6)
    roughness = ndimage.maximum_filter(level, 3) - ndimage.minimum_filter(level, 3)
    regions, count = ndimage.label(ndimage.grey_opening((level > 0.7) & (roughness < 0.08) & inside, 5))
    if not count:
        return False
    flat = regions == np.bincount(regions[regions > 0]).argmax()
    if flat.sum() < _LEAST_AREA * inside.sum() or flat[:6].any() or not flat[:, :6].any():
        return False
    distance = ndimage.distance_transform_edt(~flat)
    ring = (distance > 4) & (distance <= 6) & inside
    return not ring.any() or bool(np.median(level[flat]) - np.median(level[ring]) >= _LEAST_STEP)
