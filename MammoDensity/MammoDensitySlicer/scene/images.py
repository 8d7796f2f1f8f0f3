"""One mammogram in the scene: a volume node, and the record that says how to read its voxels."""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.io.images.arrays import grey_plane
from MammoDensityLib.io.images.polarity import lies_on_its_side
from MammoDensityLib.io.images.sizes import known_spacing, sample
from MammoDensityLib.io.turn import Turn
from MammoDensityLib.preprocessing.preview import picture_of
from MammoDensityLib.worker.protocol import Volume

from .stored import Node, from_text, to_text

RECORD = "MammoDensity.Image"
ROLE = "MammoDensity.Role"
"""Marks a volume that is no image of its own: a layer, a sketch, or a stack whose images were loaded one by one."""
PRINT_SPACING = "MammoDensity.PrintSpacing"
"""The spacing that Slicer's reader made of a picture's dots per inch, which say nothing of the breast's size."""


@dataclass(frozen=True, eq=False)
class Glimpse:
    """Some of an image's voxels on a grid, and how bright each should look, from 0 to 1, after ``turn``."""

    voxels: np.ndarray
    brightness: np.ndarray
    turn: Turn


@dataclass(frozen=True)
class Image:
    node: Node
    volume: Volume

    @property
    def voxels(self) -> np.ndarray:
        """Rows by columns, turned as the library's readers turn an NRRD or a NIfTI file. Previews cover these."""
        voxels = self._from_the_top()
        return np.ascontiguousarray(voxels.swapaxes(0, 1) if self.on_its_side else voxels)

    @property
    def checksum(self) -> str:
        return f"{zlib.crc32(self.voxels.data):08x}"

    @property
    def spacing_mm(self) -> tuple[float, float] | None:
        """Of ``voxels``, from the DICOM header or else from the node, whose spacing the user may have set."""
        if self.volume.info.sop_instance_uid or self.volume.display:
            return self.volume.info.spacing_mm
        if (as_read := self.node.GetAttribute(PRINT_SPACING)) and np.allclose(
            json.loads(as_read), self.node.GetSpacing(), rtol=1e-4
        ):
            return None
        columns, rows = np.linalg.norm(self.plane()[0][:3, :2], axis=0).round(6).tolist()
        return known_spacing(rows, columns)

    def edit(self, *, used: bool | None = None, **info: Any) -> None:
        """Store another choice of ``used``, or other fields of the image's metadata, such as ``laterality``."""
        used = self.volume.used if used is None else used
        write_record(self.node, replace(self.volume, info=replace(self.volume.info, **info), used=used))

    def glimpse(self) -> Glimpse:
        try:
            voxels = grey_plane(sample(self.voxels), forced=True)
            mammogram = self.volume.mammogram(voxels)
        except UnusableImageError:
            return Glimpse(np.zeros((3, 3)), np.zeros((3, 3), np.float32), Turn())  # Analyze will give the reason.
        brightness = picture_of(mammogram, max(voxels.shape)) / np.float32(255)
        return Glimpse(mammogram.turn.apply(voxels), brightness, mammogram.turn)

    def plane(self, turn: Turn | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from (column, row, depth) of ``voxels``, after any ``turn``, to RAS, and (columns, rows)."""
        plane = _turned(*self._grid(), Turn(rows_flipped=self._bottom_up))
        return _turned(*_turned(*plane, Turn(transposed=self.on_its_side)), turn or Turn())

    def _grid(self) -> tuple[np.ndarray, np.ndarray]:
        """The same for the node's own order of voxels, whichever of its axes is the flat one."""
        matrix = vtk.vtkMatrix4x4()
        self.node.GetIJKToRASMatrix(matrix)
        sides = np.array(self.node.GetImageData().GetDimensions())
        axes = np.argsort(sides == 1, kind="stable")
        return slicer.util.arrayFromVTKMatrix(matrix)[:, [*axes, 3]], sides[axes[:2]]

    def _from_the_top(self) -> np.ndarray:
        voxels = np.squeeze(slicer.util.arrayFromVolume(self.node))
        return voxels[::-1] if self._bottom_up else voxels

    @property
    def _bottom_up(self) -> bool:
        """As dcm2niix stores the rows."""
        matrix = self._grid()[0]
        return self.volume.display is None and bool(matrix[0, 0] < 0 < matrix[1, 1])

    @cached_property
    def on_its_side(self) -> bool:
        """As nibabel and pynrrd store an array."""
        voxels = self._from_the_top()
        step = max(1, min(voxels.shape[:2]) // 256)
        with suppress(UnusableImageError):
            return self.volume.display is None and lies_on_its_side(
                self.volume.mammogram(voxels[::step, ::step]).pixels
            )
        return False


def _turned(matrix: np.ndarray, sides: np.ndarray, turn: Turn) -> tuple[np.ndarray, np.ndarray]:
    if turn.transposed:
        matrix, sides = matrix[:, [1, 0, 2, 3]], sides[::-1]
    for axis, flipped in enumerate((turn.columns_flipped, turn.rows_flipped)):
        if flipped:
            matrix[:, 3] += matrix[:, axis] * (sides[axis] - 1)
            matrix[:, axis] *= -1
    return matrix, sides


def read_record(node: Node) -> Volume | None:
    text = node.GetAttribute(RECORD)
    return from_text(Volume, text, _("Its MammoDensity record")) if text else None


def write_record(node: Node, volume: Volume) -> None:
    node.SetAttribute(RECORD, to_text(volume))


def set_window(image: Image) -> None:
    """Slicer's windows are linear, so take the line nearest to the header's window, sigmoid or table."""
    glimpse = image.glimpse()
    voxels, brightness = glimpse.voxels, glimpse.brightness
    grey = (brightness > 0.05) & (brightness < 0.95)
    if not grey.any() or np.ptp(brightness[grey]) == 0:
        return
    width, black = np.polyfit(brightness[grey].astype(float), voxels[grey].astype(float), 1)
    image.node.CreateDefaultDisplayNodes()
    display = image.node.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(abs(width), black + width / 2)
    display.SetInvertDisplayScalarRange(bool(width < 0))
