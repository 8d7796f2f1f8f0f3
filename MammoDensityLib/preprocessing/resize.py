"""The one resampler. Kernels differ by enough to move a result, so training and inference share this one."""

import numpy as np
from PIL import Image


def resize(
    pixels: np.ndarray,
    shape: tuple[int, int],
    *,
    cubic: bool = False,
    box: tuple[float, float, float, float] | None = None,
) -> np.ndarray:
    """Resample with anti-aliasing to (rows, columns); ``box`` is (left, top, right, bottom) in pixels."""
    kernel = Image.Resampling.BICUBIC if cubic else Image.Resampling.BILINEAR
    image = Image.fromarray(np.ascontiguousarray(pixels, dtype=np.float32))
    return np.array(image.resize(shape[::-1], kernel, box=box, reducing_gap=3.0))


def shrink(pixels: np.ndarray, longest: int) -> np.ndarray:
    """Reduce, keeping the aspect ratio, until no side is over ``longest``."""
    scale = longest / max(pixels.shape)
    rows, columns = (max(1, round(side * scale)) for side in pixels.shape)
    return resize(pixels, (rows, columns)) if scale < 1 else pixels
