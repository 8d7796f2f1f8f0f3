"""Seeing a spot or magnification paddle in the pixels, since exports lose the header that names it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from .foreign_objects import Objects
from .orientation import leans_right
from .outline import between, of_squares

_LEAST_FRAMED = 0.035  # Of the picture.
_LEAST_SPAN = 0.24  # Of its rows. The smallest paddles are 7 cm across.
_FRAME_STROKE, _ARM_STROKE = 0.005, 0.015  # Of its rows. A drawn mark is thinner.
_ARM_LENGTH = 0.08  # Of its columns.


@dataclass(frozen=True)
class Paddle:
    """A wide ``frame`` around part of the breast, and an ``arm`` that comes in from the far side of the picture."""

    frame: bool = False
    arm: bool = False


def find_paddle(objects: Objects) -> Paddle:
    if objects.mask is None or objects.breast is None or objects.hidden < 0.005:
        return Paddle()
    mask = objects.mask[:, :: -1 if leans_right(objects.breast) else 1]
    rows, columns = mask.shape
    far = mask[rows // 10 : -rows // 10, -round(_ARM_LENGTH * columns) : -2]
    thick = of_squares(np.minimum, mask, max(3, int(_FRAME_STROKE * rows) | 1))
    parts, _ = ndimage.label(of_squares(np.maximum, thick, rows // 40 | 1))
    largest = parts == np.bincount(parts[parts > 0], minlength=2)[1:].argmax() + 1
    framed = between(largest, axis=0) & ~largest
    spans = framed.any(axis=1).mean() + 1 / 20 >= _LEAST_SPAN
    return Paddle(bool(spans and framed.mean() >= _LEAST_FRAMED), bool(far.all(axis=1).sum() >= _ARM_STROKE * rows))
