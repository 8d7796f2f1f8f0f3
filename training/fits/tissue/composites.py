"""Composites: a real fatty breast with glandular tissue added, so that the mask of the dense tissue is exact."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft, ndimage, special

Random = np.random.Generator

FATTY_SHARE, DENSE_SHARE = 0.11, 0.35
"""A breast that is less dense than the first can be a base. One that is denser than the second can lend its texture."""

_PLAIN_FAT = 0.1  # Of the composites get no gland at all.
_CONTRAST = 4, 14  # Of thick gland over fat, in SDs of the fat's own texture.


@dataclass(frozen=True, eq=False)
class _Breast:
    """The distances are shares of the field's width, from the skin and from the chest wall or the muscle."""

    region: np.ndarray
    under_skin: np.ndarray
    from_wall: np.ndarray

    @property
    def core(self) -> np.ndarray:
        return self.region & (self.under_skin > min(0.1, self.under_skin[self.region].max() / 2))


def composite(fatty: np.ndarray, dense: np.ndarray, random: Random) -> np.ndarray:
    """Both, and the result, are the layers of ``targets.LAYERS``. Only the texture is taken from ``dense``."""
    layers = fatty.copy()
    crop, outline, breast = layers[0], layers[1], _breast(layers)
    fat_texture = _band(crop, breast.core, 21)[breast.core].std()
    layers[4] = 0
    if random.random() > _PLAIN_FAT:
        fine, coarse = _texture(dense)
        excess = _excess(breast, fine, coarse, random)
        layers[4] = special.expit(ndimage.gaussian_filter(excess, 0.7) / 0.05) * breast.region
        contrast = fat_texture * np.exp(random.uniform(*np.log(_CONTRAST)))
        gland = _thickness(excess, random) * (1 + random.uniform(0.03, 0.16) * fine + random.uniform(0, 0.15) * coarse)
        # Gland takes the place of fat, and with it of the vessels and ligaments that show in fat.
        crop -= random.uniform(0, 0.7) * np.minimum(gland, 1) * _band(crop, breast.region, 9)
        crop += contrast * gland * ndimage.uniform_filter(breast.region.astype(np.float32), 3)
    _process(crop, breast, random)
    if random.random() < 0.25:
        _add_metal(layers, breast, random)
    crop /= np.median(crop[outline > 0.5]) + 1e-6
    return layers


def _breast(layers: np.ndarray) -> _Breast:
    body, muscle = layers[2] > 0.5, layers[3] > 0.5
    behind = muscle.copy()
    behind[:, 0] = True
    filled = np.maximum.accumulate(body[:, ::-1], axis=1)[:, ::-1]
    # Half the resolution is enough for a distance, and four times as quick.
    under_skin, from_wall = (
        ndimage.uniform_filter(ndimage.distance_transform_edt(part[::2, ::2]).repeat(2, 0).repeat(2, 1), 3)
        for part in (filled, ~behind)
    )
    return _Breast(body & ~muscle, *((2 * each / body.shape[1]).astype(np.float32) for each in (under_skin, from_wall)))


def _texture(layers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A real gland's strands and its lobes, each with an SD of 1, and 0 where that breast is not."""
    inside = ndimage.minimum_filter(layers[2] - layers[3], 9, mode="nearest") > 0.5
    fine = _band(layers[0], inside, 7)
    coarse = _band(layers[0], inside, 31) - fine
    fine, coarse = (
        np.clip(band / (band[inside].std() + 1e-6), -3, 3) if inside.any() else band for band in (fine, coarse)
    )
    return fine, coarse


def _excess(breast: _Breast, fine: np.ndarray, coarse: np.ndarray, random: Random) -> np.ndarray:
    """Above 0 in dense tissue: a body behind the nipple, broken up by noise, with fat under the skin and behind it."""
    rows, columns = breast.region.shape
    reach = np.where(breast.region.any(axis=1), columns - breast.region[:, ::-1].argmax(axis=1), 0)
    nipple = np.flatnonzero(reach >= reach.max() - 1).mean()
    down = (np.arange(rows, dtype=np.float32)[:, None] - float(nipple)) / rows + random.normal(0.04, 0.07)
    across = (np.arange(columns, dtype=np.float32) - int(reach.max()) * random.uniform(0.45, 0.9)) / columns
    down = down - random.normal(0.1, 0.2) * across
    envelope = -((down / random.uniform(0.17, 0.36)) ** 2) - (across / random.uniform(0.25, 0.55)) ** 2
    envelope -= 5 * np.exp(-breast.under_skin / random.uniform(0.025, 0.07))
    envelope -= random.uniform(1, 4) * np.exp(-breast.from_wall / random.uniform(0.04, 0.16))
    lobes = random.uniform(0.15, 0.6) * _power_law(fine.shape, random) + random.uniform(0.15, 0.7) * coarse
    excess = (envelope + lobes + random.uniform(0.1, 0.45) * fine).astype(np.float32)
    return excess - np.quantile(excess[breast.region][::5], 1 - 0.02 - 0.86 * random.beta(1.2, 1.8))


def _thickness(excess: np.ndarray, random: Random) -> np.ndarray:
    """About 1 in thick gland. Dense tissue begins at about a third of that, with a sharp edge or a gradual one."""
    edge = random.uniform(0.2, 0.6)
    rise = np.tanh(np.logaddexp(0, 2 * excess) / random.uniform(2.2, 4))
    return edge * special.expit(excess / random.uniform(0.15, 0.5)) + (1.1 - edge) * rise


def _process(crop: np.ndarray, breast: _Breast, random: Random) -> None:
    """Another thickness towards the skin, and another maker's equalisation and window. The skin line stays."""
    level = np.median(crop[breast.region])
    rim = np.exp(-breast.under_skin / random.uniform(0.05, 0.3)) * breast.region
    crop *= 1 - random.uniform(-0.25, 0.4) * rim
    if random.random() < 0.4:
        broad = crop - _band(crop, breast.region, 41)
        crop -= random.uniform(0, 0.4) * np.maximum(broad - level, 0) * breast.region
    if random.random() < 0.4:
        shoulder = random.uniform(1, 3) * max(np.quantile(crop[breast.region][::5], 0.98) - level, 0.01)
        crop[:] = np.where(crop > level, level + shoulder * np.tanh((crop - level) / shoulder), crop)
    np.maximum(crop, 0, out=crop)


def _add_metal(layers: np.ndarray, breast: _Breast, random: Random) -> None:
    """Clips, coarse calcifications and small devices: brighter than any gland, and not dense tissue."""
    crop, places = layers[0], np.argwhere(breast.core)
    white = np.quantile(crop[breast.region][::5], 0.99) * random.uniform(1.1, 1.8)
    down, across = np.indices(crop.shape, dtype=np.float32)
    large = random.random() < 0.25
    for row, column in places[random.integers(len(places), size=1 if large else random.integers(1, 6))]:
        width = crop.shape[1] * (random.uniform(0.03, 0.09) if large else random.uniform(0.007, 0.02))
        turned = (down - row + 1j * (across - column)) * np.exp(1j * random.uniform(0, np.pi))
        cover = np.clip(width + 0.5 - np.hypot(turned.real / random.uniform(1, 3), turned.imag), 0, 1) * layers[2]
        crop += cover * (white - crop)
        layers[4] *= 1 - cover


def _band(values: np.ndarray, inside: np.ndarray, width: int) -> np.ndarray:
    """What is finer than ``width`` pixels, without the step at the edge of ``inside``."""
    weight = inside.astype(np.float32)
    around = ndimage.uniform_filter(values * weight, width) / (ndimage.uniform_filter(weight, width) + 1e-4)
    return (values - around) * weight


def _power_law(shape: tuple[int, ...], random: Random) -> np.ndarray:
    """Noise whose power falls as a mammogram's does, with about the third power of the frequency."""
    spectrum = fft.rfft2(random.standard_normal(shape, dtype=np.float32))
    noise = fft.irfft2(spectrum * _frequencies(shape) ** -np.float32(random.uniform(1.3, 1.8)), shape)
    return (noise - noise.mean()) / noise.std()


@cache
def _frequencies(shape: tuple[int, ...]) -> np.ndarray:
    """In cycles across the field, and never under the few of which the envelope takes care."""
    down, across = fft.fftfreq(shape[0]) * shape[1], fft.rfftfreq(shape[1]) * shape[1]
    return np.maximum(np.hypot(down[:, None], across), 3).astype(np.float32)
