"""A raw image of the breast in a processed picture, under physics that is drawn anew each time.

The picture gives only where the gland is. How much of each ray that is, the breast's shape, the beam, the scatter and
the detector are random, so that a model learns none of them.
"""

import numpy as np
from scipy import ndimage

from MammoDensityLib.preprocessing.outline import find_breast
from MammoDensityLib.preprocessing.resize import resize, shrink

_FIELD_MM = 260.0  # Down the picture.
# Per millimetre, rounded, at a soft and a hard end of the spectrum.
_FAT, _GLAND = (0.065, 0.033), (0.12, 0.053)


def raw_twin(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray | None:
    """The signal from 0 to 1, or ``None`` if the picture shows no breast."""
    picture, between = shrink(pixels, 512), random.uniform
    outline, air = find_breast(picture)
    depth_mm = resize(ndimage.distance_transform_edt(outline), picture.shape) * _FIELD_MM / len(outline)
    if not outline.any() or outline.all() or depth_mm.max() < 10:
        return None
    thickness_mm = between(25, 85)
    rim = np.clip(depth_mm / min(between(0.15, 0.7) * thickness_mm, 0.7 * depth_mm.max()), 0, 1)
    from_wall = np.linspace(0, 1, picture.shape[1], dtype=np.float32)
    from_wall = from_wall if depth_mm[:, 0].sum() > depth_mm[:, -1].sum() else from_wall[::-1]
    down = np.linspace(-1, 1, len(picture), dtype=np.float32)[:, None]
    tilt = 1 - between(0, 0.15) * from_wall + between(-0.03, 0.03) * down
    path_mm = thickness_mm * (1 - (1 - rim) ** 2) ** between(0.4, 1.2) * tilt
    gland = _gland(picture, air, depth_mm > 0.2 * depth_mm.max(), random)
    soft = between(0.1, 0.8)
    primary = sum(
        share * np.exp(-path_mm * (fat + gland * (dense - fat)))
        for share, fat, dense in zip((soft, 1 - soft), _FAT, _GLAND, strict=True)
    ) * (1 - between(0, 0.2) * from_wall**2)
    spread = ndimage.uniform_filter(primary * (rim > 0) ** random.integers(2), len(picture) // random.integers(5, 16))
    signal = primary + between(0, 0.25) * np.maximum(spread, 0)
    signal += np.sqrt(signal / 10 ** between(4, 5.5)) * random.standard_normal(signal.shape, np.float32)
    exposure = between(1, 3) if random.random() < 0.4 else between(0.5, 0.8)
    return np.clip(exposure * signal + between(0, 0.004), 1e-4, 1).astype(np.float32)


def _gland(picture: np.ndarray, air: float, core: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Its share of each ray: the picture's greys on any rising curve, with less of the detail that processing added."""
    picture = picture + random.uniform(0, 0.7) * (ndimage.uniform_filter(picture, 7) - picture)
    darkest = random.choice([air, np.quantile(picture[core][::5], random.uniform(0.01, 0.15))])
    level = np.maximum(picture - darkest, 0) / max(np.quantile(picture[core][::5], 0.995) - darkest, 1e-6)
    return np.minimum(random.uniform(0, 0.15) + random.uniform(0.4, 0.9) * level ** random.uniform(0.7, 1.7), 1)
