"""Augmentation of a field: other framing and contrast, and objects that the tables show seldom or do not label."""

import numpy as np
import torch
from monai.networks.layers import AffineTransform
from scipy import ndimage

Random = np.random.Generator

_WARP = AffineTransform(normalized=True, align_corners=False, reverse_indexing=False)


def augmented(layers: np.ndarray, view: str | None, random: Random) -> np.ndarray:
    """``layers`` are those of ``targets.LAYERS``."""
    if view == "CC" and random.random() < 0.5:
        layers = layers[:, ::-1].copy()
    layers = _reframed(layers, random) if random.random() < 0.8 else layers.copy()
    for chance, augment in _AUGMENTATIONS:
        if random.random() < chance:
            augment(layers, random)
    return np.maximum(layers, 0)


def _reframed(layers: np.ndarray, random: Random) -> np.ndarray:
    """Cutting at the chest wall leaves a narrow muscle, and cutting elsewhere a breast that runs off the image."""
    left, top, right, bottom = np.array([0.36, 0.2, 0.3, 0.24]) * random.random(4) ** 3 - random.uniform(0, 0.05, 4)
    turn = random.normal(0, 0.05)
    matrix = [[1 - (left + right) / 2, 0, (left - right) / 2], [turn, 1 - (top + bottom) / 2, (top - bottom) / 2]]
    warped = _WARP(torch.from_numpy(layers)[None], torch.tensor(matrix, dtype=torch.float32))[0].numpy()
    warped[-1] = np.maximum(warped[-1], 1 - warped[2])
    return warped


def _fade_muscle(layers: np.ndarray, random: Random) -> None:
    crop, _, body, muscle, dense, _ = layers
    if muscle.sum() > 20:
        fat = np.average(crop, weights=body * (1 - muscle) * (1 - dense) + 1e-6)
        crop -= random.uniform(0.3, 0.9) * muscle * np.maximum(ndimage.uniform_filter(crop, 7) - fat, 0)


def _restyle(layers: np.ndarray, random: Random) -> None:
    """Each maker raises the contrast at scales of its own."""
    crop, outline = layers[:2]
    for width, least, most in ((3, -0.7, 0.7), (9, -0.25, 0.4), (31, -0.2, 0.3)):
        around = ndimage.uniform_filter(crop * outline, width) / (ndimage.uniform_filter(outline, width) + 1e-3)
        crop += random.uniform(least, most) * (crop - around) * (outline > 0.9)
    np.power(np.maximum(crop, 0), np.exp(random.normal(0, 0.15)), out=crop)


def _add_noise(layers: np.ndarray, random: Random) -> None:
    crop = layers[0]
    spread = random.uniform(0, 0.08) * crop[layers[1] > 0.5].std() if (layers[1] > 0.5).any() else 0
    crop += spread * random.standard_normal(crop.shape, dtype=np.float32) * np.minimum(crop + 0.3, 1)


def _add_implant(layers: np.ndarray, random: Random) -> None:
    """From the sliver in a displaced view to most of the breast."""
    crop = layers[0]
    depth = random.uniform(0.08, 0.7)
    height, reach = 0.12 + depth * random.uniform(0.2, 0.4), max(depth * random.uniform(0.55, 1), 0.25)
    radius = _radius(crop.shape, (random.uniform(0.42, 0.6), depth - reach), (height, reach))
    cover = np.clip((1 - radius) * random.uniform(15, 50), 0, 1) * layers[2]
    white = np.quantile(crop[::3, ::3], 0.995) * random.uniform(1, 2.2)
    dome = 1 - random.uniform(0, 0.25) * np.minimum(radius, 1) ** 4
    crop += cover * (white * dome - crop)
    _exclude(layers, cover)


def _add_marker(layers: np.ndarray, random: Random) -> None:
    """A ring, a pellet or a wire on the skin, or the bright line of a fold. The tissue behind it stays what it is."""
    crop = layers[0]
    centre, size = random.uniform(0.1, 0.8, 2), random.choice([0.006, 0.03, 0.4]) * random.uniform(0.7, 1.5)
    away = abs(_radius(crop.shape, centre + size * random.normal(0, 0.7, 2), (size, 1.5 * size)) - 1) * size
    line = np.clip(1.5 - away / random.uniform(0.003, 0.007), 0, 1) * (_radius(crop.shape, centre, (0.2, 0.3)) < 1)
    crop += line * layers[2] * np.ptp(crop[::4, ::4]) * random.uniform(0.15, 0.8)


def _add_label(layers: np.ndarray, random: Random) -> None:
    """Burned-in letters or a film's sticker, which may touch the skin."""
    crop = layers[0]
    rows, columns = (np.array(crop.shape) * random.uniform(0.05, 0.25, 2)).astype(int) + 1
    top, left = random.choice([0, len(crop) - rows]), random.integers(crop.shape[1] // 2, crop.shape[1] - columns + 1)
    place = np.s_[top : top + rows, left : left + columns]
    ink = ndimage.uniform_filter(random.random((rows, columns)), 3) > random.uniform(0.2, 0.55)
    crop[place] += ink * (1 - layers[2][place]) * random.uniform(0.5, 2.5)


def _add_border(layers: np.ndarray, random: Random) -> None:
    """A film's clear margin, often askew, at the top, the bottom or the chest wall."""
    crop = layers[0]
    down, across = np.indices(crop.shape, dtype=np.float32)
    inward, along = ((down, across), (down[::-1], across), (across, down))[random.integers(3)]
    cover = np.clip(random.uniform(1, 0.045 * len(crop)) + random.normal(0, 0.012) * along - inward, 0, 1)
    crop += cover * (crop.max() * random.uniform(1, 1.4) - crop)
    layers[1] *= 1 - cover
    _exclude(layers, cover)


def _exclude(layers: np.ndarray, cover: np.ndarray) -> None:
    layers[2:5] *= 1 - cover


def _radius(shape: tuple[int, ...], centre: np.ndarray | tuple[float, float], axes: tuple[float, float]) -> np.ndarray:
    """1 on an ellipse whose centre and half-axes are shares of the rows and columns."""
    down, across = (((np.arange(n) + 0.5) / n - at) / axis for n, at, axis in zip(shape, centre, axes, strict=True))
    return np.hypot(down[:, None], across, dtype=np.float32)


_AUGMENTATIONS = (
    (0.35, _fade_muscle),
    (0.6, _restyle),
    (0.4, _add_noise),
    (0.07, _add_implant),
    (0.2, _add_marker),
    (0.15, _add_label),
    (0.12, _add_border),
)
