"""Augmentation for the frozen fit: copies of a mammogram that look different, and have the same density."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from MammoDensityLib.preprocessing.outline import find_breast
from MammoDensityLib.preprocessing.resize import resize, shrink


def exported(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The same picture after another export: shifted, smaller, with another gamma, and compressed."""
    pixels = shrink(pixels, 640)
    moved = ndimage.shift(pixels, random.integers(-8, 9, 2), order=0)
    smaller = shrink(moved, round(max(pixels.shape) * random.uniform(0.4, 0.8)))
    return as_jpeg(smaller ** np.exp(random.uniform(-0.3, 0.3)), int(random.integers(80, 100)))


def restyled(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The same breast as another scanner might show it.

    Vendors differ in the contrast that they give to each scale of detail, in how far they make up for the thinning
    of the breast's edge, and in their tone curve. Positioning differs too.
    """
    pixels = shrink(pixels, 512)
    outline, air = find_breast(pixels)
    if not outline.any():
        return pixels
    mask = resize(outline, pixels.shape)
    size = np.sqrt(mask.sum())
    tissue = np.maximum(pixels - air, 0)
    coarse = [_blur(tissue * mask, size * scale) / (_blur(mask, size * scale) + 1e-6) for scale in (0.006, 0.03, 0.15)]
    bands = -np.diff([tissue, *coarse, np.full_like(tissue, np.average(tissue, weights=mask))], axis=0)
    tissue = tissue + np.tensordot(np.expm1(random.normal(0, [0.5, 0.35, 0.25, 0.5])), bands, 1)
    edge = np.clip(2 - 2 * _blur(mask, size * random.uniform(0.02, 0.1)), 0, 1)
    tissue = tissue * (1 + random.uniform(-0.6, 0.5) * edge)
    toned = _toned(tissue, tissue[mask > 0.5], random) + random.normal(0, random.uniform(0, 0.015), pixels.shape)
    return _repositioned(np.clip(toned, 0, 1) * mask, random)


def as_jpeg(pixels: np.ndarray, quality: int) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(np.round(255 * np.clip(pixels, 0, 1)).astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file), dtype=np.float32) / 255


def _blur(array: np.ndarray, sd: float) -> np.ndarray:
    """Two box filters, whose time does not grow with the width."""
    width = 2 * round(1.2 * sd) + 1
    return ndimage.uniform_filter(ndimage.uniform_filter(array, width), width)


def _toned(tissue: np.ndarray, inside: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random rising curve, which puts the darkest tissue anywhere from near black to mid grey."""
    low, high = np.quantile(inside, [0.02, 0.998])
    rise = np.append(0, np.exp(random.normal(0, 0.35, 4)).cumsum())
    floor = random.uniform(0.06, 0.5)
    return np.interp(tissue, np.linspace(low, high, len(rise)), floor + (1 - floor) * rise / rise[-1])


def _repositioned(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    turned = Image.fromarray(pixels.astype(np.float32)).rotate(random.uniform(-5, 5), Image.Resampling.BILINEAR)
    top, bottom, left, right = (random.uniform(0, [0.05, 0.05, 0.025, 0.025]) * np.repeat(pixels.shape, 2)).astype(int)
    return np.array(turned)[top : pixels.shape[0] - bottom, left : pixels.shape[1] - right]
