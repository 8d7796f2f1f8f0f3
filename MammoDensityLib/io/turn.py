"""From an image as it is stored to the same image as radiologists hang it.

Patient Orientation (PS3.3 C.7.6.1.1.1) names the directions along a row and down a column. As hung, a right CC is
P\\L, a left CC A\\R, a right MLO P\\FL and a left MLO A\\FR.
"""

import re
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

T = TypeVar("T")

_FROM_ABOVE = ("CC", "XCC", "XCCL", "XCCM", "FB")
_DIRECTION = re.compile("[APLRHF]{1,3}")
_OPPOSITE = str.maketrans("APLRHF", "PARLFH")


@dataclass(frozen=True)
class Turn:
    """A transposition and then the flips, which together make any quarter turn or mirror image."""

    transposed: bool = False
    rows_flipped: bool = False
    columns_flipped: bool = False

    def apply(self, stored: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self._flipped(stored.swapaxes(0, 1) if self.transposed else stored))

    def undo(self, upright: np.ndarray) -> np.ndarray:
        flipped = self._flipped(upright)
        return np.ascontiguousarray(flipped.swapaxes(0, 1) if self.transposed else flipped)

    def sides(self, pair: tuple[T, T]) -> tuple[T, T]:
        """A (rows, columns) pair, such as a shape or a spacing, on the other side of the turn."""
        return (pair[1], pair[0]) if self.transposed else (pair[0], pair[1])

    def _flipped(self, array: np.ndarray) -> np.ndarray:
        return array[:: -1 if self.rows_flipped else 1, :: -1 if self.columns_flipped else 1]

    def __str__(self) -> str:
        steps = {"transposed": self.transposed, "upended": self.rows_flipped, "mirrored": self.columns_flipped}
        return ", ".join(step for step, taken in steps.items() if taken)


def declared_turn(orientation: tuple[str, str] | None, laterality: str | None, view: str | None) -> Turn:
    """No turn for directions that no view of a breast has: exactly one must run between chest wall and nipple."""
    if orientation is None or not all(map(_is_direction, orientation)):
        return Turn()
    across, down = orientation
    transposed = down[0] in "AP"
    if transposed:
        across, down = down, across
    if across[0] not in "AP" or down[0] in "AP":
        return Turn()
    mirrored = (laterality, across[0]) in (("R", "A"), ("L", "P"))
    return Turn(transposed, _points_up(down, laterality, view), mirrored)


def _points_up(direction: str, laterality: str | None, view: str | None) -> bool:
    """The head belongs at the top, and in a view from above the armpit does, which is on the breast's own side."""
    if view in _FROM_ABOVE or (view is None and not {"H", "F"} & set(direction)):
        return laterality is not None and laterality in direction
    return "H" in direction


def _is_direction(letters: str) -> bool:
    return bool(_DIRECTION.fullmatch(letters)) and not set(letters) & set(letters.translate(_OPPOSITE))
