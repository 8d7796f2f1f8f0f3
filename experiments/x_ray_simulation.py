"""What a detector would have recorded of the breast in a processed picture: a raw image, and tomosynthesis slices.

The picture gives only the share of gland along each ray. The rest is physics that the reader's conversion does not
know: a rounded edge, a tilted paddle, a spectrum that hardens, scatter, the heel effect, photon noise and the detector.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from MammoDensityLib.preprocessing.outline import find_breast
from MammoDensityLib.preprocessing.resize import resize

FIELD_MM = 260.0  # down the picture
# Three energies near 16, 20 and 25 keV: their shares of the beam, and rounded attenuations per millimetre.
_SPECTRUM = np.array([0.25, 0.5, 0.25])
_FAT, _GLAND = np.array([0.072, 0.046, 0.032]), np.array([0.135, 0.080, 0.051])


@dataclass(frozen=True)
class Detector:
    """``air`` is the value of the unattenuated beam, as a share of the range: above 1, air saturates."""

    bits: int
    air: float
    offset: int = 0
    logarithmic: bool = False
    falling: bool = False
    scatter: float = 0.1

    def values(self, signal: np.ndarray) -> np.ndarray:
        top = 2**self.bits - 1
        level = 1 + np.log10(np.maximum(self.air * signal, 1e-4)) / 4 if self.logarithmic else self.air * signal
        stored = np.clip(np.rint(level * top + self.offset), 0, top).astype(np.uint16)
        return top - stored if self.falling else stored


@dataclass(frozen=True, eq=False)
class Breast:
    """``gland`` is its share of each ray, and ``height`` the thickness there as a share of that between the paddles."""

    gland: np.ndarray
    height: np.ndarray
    thickness_mm: float


def breast_in(picture: np.ndarray, thickness_mm: float) -> Breast:
    outline, _ = find_breast(picture)
    inside = resize(outline, picture.shape) > 0.5
    depth_mm = ndimage.distance_transform_edt(inside) * FIELD_MM / len(picture)
    radius_mm = min(thickness_mm / 2, 0.6 * depth_mm.max())
    height = np.sqrt(1 - np.clip(1 - depth_mm / radius_mm, 0, 1) ** 2)
    fat, brightest = np.quantile(picture[depth_mm > 0.2 * depth_mm.max()], [0.02, 0.995])
    gland = np.clip(0.1 + 0.7 * (picture - fat) / (brightest - fat), 0, 1)
    return Breast(gland, height, thickness_mm)


def raw_image(breast: Breast, photons: float, detector: Detector, random: np.random.Generator) -> np.ndarray:
    """``photons`` reach a pixel in air."""
    rows, columns = breast.gland.shape
    from_wall = np.linspace(0, 1, columns)
    if breast.height[:, : columns // 2].sum() < breast.height[:, columns // 2 :].sum():
        from_wall = from_wall[::-1]
    path_mm = breast.thickness_mm * breast.height * (1 - random.uniform(0, 0.08) * from_wall)
    per_mm = _FAT + breast.gland[..., None] * (_GLAND - _FAT)
    primary = np.exp(-path_mm[..., None] * per_mm) @ _SPECTRUM * (1 - 0.12 * from_wall**2)
    scatter = detector.scatter * ndimage.uniform_filter(primary * (path_mm > 0), rows // 8)
    signal = ndimage.gaussian_filter(primary, 0.4) + np.maximum(scatter, 0)
    return detector.values(random.poisson(photons * signal) / photons)


def slices(breast: Breast, count: int, noise: float, sharpening: float, random: np.random.Generator) -> np.ndarray:
    """Twelve-bit slices as a reconstruction from a narrow sweep gives them.

    Each patch of gland lies at a depth of its own, and is smeared along the sweep in the slices above and below it.
    ``sharpening`` is the share of the coarse contrast that the reconstruction's filter removes.
    """
    rows = len(breast.gland)
    field = ndimage.gaussian_filter(random.normal(size=breast.gland.shape), rows / 60)
    centre = 0.5 + 0.15 * field / field.std()
    levels = (np.arange(count) + 0.5) / count
    layers = np.exp(-0.5 * ((levels[:, None, None] - centre) / 0.15) ** 2).astype(np.float32)
    layers *= breast.gland / layers.mean(axis=0)
    sweep = 0.25 * breast.thickness_mm * rows / FIELD_MM  # pixels of smear across the whole thickness, at 15 degrees
    whole = layers.mean(axis=0)
    volume = np.empty(layers.shape, np.uint16)
    for index, level in enumerate(levels):
        ghosts = ndimage.uniform_filter1d(whole, 1 + round(sweep * (0.25 + abs(level - 0.5))), axis=0)
        tissue = 0.4 * np.minimum(layers[index], 1.5) + 0.6 * ghosts
        tissue -= sharpening * (ndimage.uniform_filter(tissue, rows // 8) - tissue[breast.height > 0].mean())
        within = np.clip((breast.height - abs(2 * level - 1)) / 0.3 + 1, 0.5, 1) * (breast.height > 0)
        shown = within * (0.3 + 0.45 * tissue + random.normal(0, noise, tissue.shape))
        volume[index] = np.rint(4095 * np.clip(shown, 0, 1))
    return volume
