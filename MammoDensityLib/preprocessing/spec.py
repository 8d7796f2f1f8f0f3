"""What a model folder says about its input, and what preprocessing returns."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from ..reasons import Reason
from ..storage.rules import whole


@dataclass(frozen=True)
class Preprocessing:
    """``name`` is breast, matthews, squires, unmarked or upright. A released name never changes its meaning."""

    name: str
    rows: Annotated[int, whole(1, 8192)]
    columns: Annotated[int, whole(1, 8192)]


@dataclass(frozen=True)
class Placement:
    """Where an input lies in its source: (left, top, right, bottom) as fractions, and how it was turned.

    The box was first ``transposed``, then ``mirrored`` left to right and ``flipped`` top to bottom.
    """

    box: tuple[float, float, float, float]
    mirrored: bool
    flipped: bool = False
    transposed: bool = False


@dataclass(frozen=True, eq=False)
class NetworkInput:
    """``array`` is float32 (channels, rows, columns).

    ``ood_reasons`` make the image unfamiliar, ``warnings`` ask for a review, and ``notes`` do neither.
    """

    array: np.ndarray
    notes: tuple[str, ...] = ()
    ood_reasons: tuple[str, ...] = ()
    placement: Placement | None = None
    warnings: tuple[Reason, ...] = ()
