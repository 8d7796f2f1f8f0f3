"""Devices and marks, painted on a mammogram. Training uses some shapes, and the experiments the others too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from MammoDensityLib.preprocessing.orientation import leans_right
from MammoDensityLib.preprocessing.outline import GRID, find_breast
from MammoDensityLib.preprocessing.resize import resize

_SIDE = 1200  # Shapes are drawn on a square of this many pixels, which stands for about 24 cm.


@dataclass(frozen=True)
class _Pen:
    """For a breast whose chest wall is at the left. ``at`` is a point of it, and ``corner`` its top at the wall."""

    draw: ImageDraw.ImageDraw
    at: np.ndarray
    corner: np.ndarray
    random: np.random.Generator

    def size(self, least_mm: float, most_mm: float) -> float:
        return 5 * self.random.uniform(least_mm, most_mm)

    def stroke(self, least_mm: float = 0.3, most_mm: float = 1.3) -> int:
        return round(self.size(least_mm, most_mm))

    def box(self, least_mm: float, most_mm: float, at: np.ndarray | None = None) -> list[float]:
        centre, half = (
            self.at if at is None else at,
            self.size(least_mm, most_mm) / 2 * self.random.uniform(0.8, 1.2, 2),
        )
        return [*(centre - half), *(centre + half)]

    def line(self, length: float, width: int, bend: float = 0, at: np.ndarray | None = None) -> None:
        angles = self.random.uniform(0, 2 * np.pi) + bend * np.linspace(-1, 1, 30)
        points = (self.at if at is None else at) + np.cumsum([np.cos(angles), np.sin(angles)], axis=1).T * length / 30
        self.draw.line(points.ravel().tolist(), 255, width, joint="curve")


def _clips(pen: _Pen) -> None:
    for _ in range(pen.random.integers(2, 9)):
        pen.line(pen.size(3, 8), pen.stroke(0.8, 1.6), at=pen.at + pen.random.normal(0, 50, 2))


def _pacemaker(pen: _Pen) -> None:
    centre = pen.corner + np.array([pen.size(10, 30), pen.size(15, 40)])
    pen.draw.rounded_rectangle(pen.box(35, 50, centre), 70, 255)
    pen.line(pen.size(60, 90), pen.stroke(1.5, 2), 2, centre)


def _text(pen: _Pen) -> None:
    pen.draw.text((*pen.at,), "12.4 mm\nROI 1", 255, ImageFont.load_default(pen.size(5, 10)), anchor="mm")


def _arrow(pen: _Pen) -> None:
    tip, length = pen.at, pen.size(20, 40)
    pen.draw.line([*tip, *(tip + length * 0.7)], 255, pen.stroke(0.6, 1.5))
    pen.draw.polygon([*tip, *(tip + np.array([35, 10])), *(tip + np.array([10, 35]))], 255)


def _paddle(pen: _Pen) -> None:
    """A round or a square frame against the chest wall, on an arm from the far side of the picture."""
    side, width = pen.size(70, 110), pen.stroke(2, 6)
    left, middle = pen.corner[0] + pen.size(-15, 3), float(np.clip(pen.at[1], 0.35 * _SIDE, 0.65 * _SIDE))
    box, arm = [left, middle - side / 2, left + side, middle + side / 2], pen.size(4, 12)
    (pen.draw.ellipse if pen.random.random() < 0.5 else pen.draw.rectangle)(box, outline=255, width=width)
    if pen.random.random() < 0.8:
        pen.draw.rectangle([left + side - width, middle - arm, _SIDE, middle + arm], 255)


SHAPES: dict[str, Callable[[_Pen], None]] = {
    "loop recorder": lambda pen: pen.line(pen.size(40, 60), pen.stroke(7, 9)),
    "wire": lambda pen: pen.line(pen.size(50, 120), pen.stroke(0.3, 0.9), pen.random.uniform(0, 1.5)),
    "box": lambda pen: pen.draw.rectangle(pen.box(20, 55), outline=255, width=pen.stroke()),
    "clips": _clips,
    "pacemaker": _pacemaker,
    "ring": lambda pen: pen.draw.ellipse(pen.box(15, 55), outline=255, width=pen.stroke()),
    "port": lambda pen: pen.draw.regular_polygon((*pen.at, pen.size(9, 15)), 5, fill=255),
    "text": _text,
    "arrow": _arrow,
    "paddle": _paddle,
}
TRAINED = ("loop recorder", "wire", "box", "clips", "pacemaker")


def painted(pixels: np.ndarray, shape: str, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The picture with that shape on its breast, white or nearly so, and how much of each pixel the shape covers."""
    breast = find_breast(pixels)[0]
    if not breast.any():
        return pixels, np.zeros_like(pixels)
    facing = np.s_[:, :: -1 if leans_right(breast) else 1]
    breast, scale = breast[facing], _SIDE / np.array(GRID[::-1])
    depth = ndimage.distance_transform_edt(np.pad(breast, 1))[1:-1, 1:-1]
    wall = int(breast.any(axis=0).argmax())
    at, corner = random.choice(np.argwhere(depth >= 0.4 * depth.max()))[::-1], (wall, breast[:, wall].argmax())
    canvas = Image.new("L", (_SIDE, _SIDE))
    SHAPES[shape](_Pen(ImageDraw.Draw(canvas), at * scale, corner * scale, random))
    cover = resize(np.asarray(canvas.resize(pixels.shape[::-1], Image.Resampling.BOX)) / 255, pixels.shape)[facing]
    white = max(random.choice([1, random.uniform(0.85, 1)]), float(np.quantile(pixels, 0.999)))
    return (pixels + cover * (white - pixels)).astype(np.float32), cover
