"""The shapes in a view, with the chest wall left. A point is complex: mm from the wall + i * mm from the top."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

FIELD_MM = (290.0, 232.0)

# Skin from top to bottom, in breast depths and half-heights about the nipple's level. Both end behind the wall.
_SKIN = {
    "CC": (
        (-0.5, -1.2), (-0.05, -1.05), (0.25, -1.0), (0.6, -0.8), (0.88, -0.48), (1.01, -0.12), (1.01, 0.16),
        (0.87, 0.5), (0.58, 0.8), (0.24, 0.94), (0.04, 0.97), (-0.02, 1.2), (-0.5, 1.4),
    ),
    "MLO": (
        (-2.0, -4.0), (0.55, -3.0), (0.43, -1.7), (0.45, -1.3), (0.62, -0.95), (0.88, -0.55), (1.02, -0.12),
        (1.0, 0.2), (0.8, 0.56), (0.45, 0.73), (0.15, 0.7), (0.0, 0.66), (0.06, 0.9),
        (0.0, 1.2), (-0.5, 1.8),
    ),
}  # fmt: skip
_NIPPLE_LEVEL = {"CC": 0.5, "MLO": 0.62}


@dataclass(frozen=True)
class Build:
    """What a woman's four views share."""

    depth_mm: float = 122.0
    half_height_mm: float = 108.0


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Maps over the columns that the breast can reach. A distance is positive inside the skin, or the muscle."""

    points: np.ndarray
    pixel_mm: float
    nipple: complex
    under_skin_mm: np.ndarray
    in_muscle_mm: np.ndarray

    @property
    def tissue(self) -> np.ndarray:
        """The breast without the muscle: the area of which density is a percentage."""
        return (self.under_skin_mm > 0) & (self.in_muscle_mm < 0)

    def heading(self, points: np.ndarray) -> np.ndarray:
        """The angle of the fibres, which run on arcs that follow the skin and meet just beyond the nipple."""
        front, behind = self.nipple + 6, self.nipple - 2.3 * self.nipple.real
        return np.angle((front - points) * (points - behind))


def lay_out(build: Build, view: str, rows: int, random: np.random.Generator) -> Anatomy:
    pixel_mm = FIELD_MM[0] / rows
    reach_mm = FIELD_MM[0], 1.05 * build.depth_mm + 10
    down, across = (pixel_mm * (np.arange(round(side / pixel_mm), dtype=np.float32) + 0.5) for side in reach_mm)
    points = across + 1j * down[:, None]
    level = FIELD_MM[0] * _NIPPLE_LEVEL[view] + random.normal(0, 3)
    corners = (_SKIN[view] + random.normal(0, 0.012, (len(_SKIN[view]), 2))) @ (
        build.depth_mm,
        1j * build.half_height_mm,
    )
    skin = _rounded(corners) + 1j * level
    nipple = complex(skin[np.abs(skin - (build.depth_mm + 1j * level)).argmin()])
    return Anatomy(
        points, pixel_mm, nipple, _inside_mm(skin, points.shape, pixel_mm), _muscle(points, nipple, view, random)
    )


def _rounded(corners: np.ndarray) -> np.ndarray:
    """Chaikin's corner cutting, which tends to a quadratic spline."""
    for _ in range(5):
        corners = (corners[:-1, None] + np.diff(corners)[:, None] * (0.25, 0.75)).ravel()
    return corners


def _inside_mm(skin: np.ndarray, shape: tuple[int, ...], pixel_mm: float) -> np.ndarray:
    canvas = Image.new("1", (shape[1], shape[0]))
    ImageDraw.Draw(canvas).polygon([(point.real, point.imag) for point in skin / pixel_mm], fill=1)
    inside = np.array(canvas)
    distance = ndimage.distance_transform_edt(inside) - ndimage.distance_transform_edt(~inside) - (inside - 0.5)
    return ndimage.gaussian_filter((pixel_mm * distance).astype(np.float32), 1.2)


def _muscle(points: np.ndarray, nipple: complex, view: str, random: np.random.Generator) -> np.ndarray:
    """On MLO, a wedge with a convex edge that reaches about the nipple's level. On CC it is behind the wall."""
    if view == "CC":
        return -20 - points.real
    along = points.imag / (nipple.imag * random.uniform(0.9, 1.05))
    return nipple.real * random.uniform(0.33, 0.39) * (1 - 0.65 * along - 0.35 * along**2) - points.real
