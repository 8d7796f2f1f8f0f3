"""The two textures from which every tissue is made: power-law noise, and curved strands."""

import numpy as np
from scipy import fft, ndimage

from .anatomy import Anatomy


def power_law(anatomy: Anatomy, exponent: float, largest_mm: float, random: np.random.Generator) -> np.ndarray:
    """Noise of SD 1 whose power falls as frequency ** -exponent. In mammograms the exponent is near 3."""
    shape = anatomy.points.shape
    frequency = np.hypot(fft.fftfreq(shape[0], anatomy.pixel_mm)[:, None], fft.rfftfreq(shape[1], anatomy.pixel_mm))
    amplitude = (1 + (largest_mm * frequency.astype(np.float32)) ** 2) ** (-exponent / 4)
    phases = random.standard_normal((*amplitude.shape, 2), dtype=np.float32).view(np.complex64)[..., 0]
    return standardised(fft.irfft2(amplitude * phases, shape))


def strands(
    anatomy: Anatomy,
    count: int,
    length_mm: float,
    width_mm: float,
    random: np.random.Generator,
    *,
    scatter: float = 0.3,
    wander: float = 0.1,
) -> np.ndarray:
    """Tapered curves along the fibres, each about 1 at its brightest where the pixels can resolve it.

    A strand starts ``scatter`` radians off the fibres' heading, and drifts by ``wander`` radians in its first mm.
    """
    starts = random.choice(anatomy.points[anatomy.under_skin_mm > 0], count)[:, None]
    steps = max(3, round(1.5 * length_mm / anatomy.pixel_mm))
    step_mm = length_mm / steps * random.uniform(0.4, 1.2, (count, 1))
    turns = wander * np.sqrt(step_mm) * random.standard_normal((count, steps))
    angles = random.normal(0, scatter, (count, 1)) + turns.cumsum(axis=1) + np.pi * random.integers(2, size=(count, 1))
    straight = starts + step_mm * np.arange(steps) * np.exp(1j * (anatomy.heading(starts) + angles[:, :1]))
    path = starts + (step_mm * np.exp(1j * (anatomy.heading(straight) + angles))).cumsum(axis=1)
    ink = step_mm * random.lognormal(-0.3, 0.45, (count, 1)) * np.sin(np.pi * (np.arange(steps) + 0.5) / steps)
    blur = np.hypot(width_mm / 2.5 / anatomy.pixel_mm, 0.3)
    return ndimage.gaussian_filter(_deposit(anatomy, path, ink), blur) * width_mm / anatomy.pixel_mm**2


def standardised(values: np.ndarray, where: np.ndarray | None = None) -> np.ndarray:
    sample = values if where is None else values[where]
    return (values - sample.mean()) / sample.std()


def _deposit(anatomy: Anatomy, path: np.ndarray, ink: np.ndarray) -> np.ndarray:
    rows, columns = anatomy.points.shape
    down, across = (np.floor(part / anatomy.pixel_mm).astype(int) for part in (path.imag, path.real))
    seen = (down >= 0) & (down < rows) & (across >= 0) & (across < columns)
    total = np.bincount((down * columns + across)[seen], ink[seen], minlength=rows * columns)
    return total.reshape(rows, columns).astype(np.float32)
