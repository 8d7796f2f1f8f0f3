"""One mammogram in the scene: a volume node, and the record that says how to read its voxels."""

import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import slicer
import vtk

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.io.arrays import grey_plane
from MammoDensityLib.io.polarity import lies_on_its_side
from MammoDensityLib.io.sizes import sample
from MammoDensityLib.preprocessing.preview import picture_of
from MammoDensityLib.worker.protocol import Volume

from .stored import Node, from_text, to_text

RECORD = "MammoDensity.Image"
ROLE = "MammoDensity.Role"
"""Marks a volume that is no image of its own: a layer, or a stack whose images were loaded one by one."""


@dataclass(frozen=True)
class Image:
    node: Node
    volume: Volume

    @property
    def voxels(self) -> np.ndarray:
        """Rows by columns, turned as the library's readers turn an NRRD or a NIfTI file."""
        voxels = self._from_the_top()
        return np.ascontiguousarray(voxels.swapaxes(0, 1) if self._on_its_side else voxels)

    @property
    def checksum(self) -> str:
        return f"{zlib.crc32(self.voxels.data):08x}"

    def edit(self, *, used: bool | None = None, **info: Any) -> None:
        """Store another choice of ``used``, or other fields of the image's metadata, such as ``laterality``."""
        used = self.volume.used if used is None else used
        write_record(self.node, replace(self.volume, info=replace(self.volume.info, **info), used=used))

    def glimpse(self) -> tuple[np.ndarray, np.ndarray]:
        """Some of the voxels on a grid, and how bright each should look, from 0 to 1."""
        try:
            voxels = grey_plane(sample(self.voxels), forced=True)
            return voxels, picture_of(self.volume.mammogram(voxels), max(voxels.shape)) / np.float32(255)
        except UnusableImageError:
            return np.zeros((3, 3)), np.zeros((3, 3), np.float32)  # Analyze will give the reason.

    def plane(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix from (column, row, depth) of ``voxels`` to RAS, and (columns, rows)."""
        matrix, sides = self._grid()
        if self._bottom_up:
            matrix[:, 3] += matrix[:, 1] * (sides[1] - 1)
            matrix[:, 1] *= -1
        return (matrix[:, [1, 0, 2, 3]], sides[::-1]) if self._on_its_side else (matrix, sides)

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
    def _on_its_side(self) -> bool:
        """As nibabel and pynrrd store an array."""
        voxels = self._from_the_top()
        step = max(1, min(voxels.shape[:2]) // 256)
        with suppress(UnusableImageError):
            return self.volume.display is None and lies_on_its_side(
                self.volume.mammogram(voxels[::step, ::step]).pixels
            )
        return False


def read_record(node: Node) -> Volume | None:
    text = node.GetAttribute(RECORD)
    return from_text(Volume, text, "Its MammoDensity record") if text else None


def write_record(node: Node, volume: Volume) -> None:
    node.SetAttribute(RECORD, to_text(volume))


def set_window(image: Image) -> None:
    """Slicer's windows are linear, so take the line nearest to the header's window, sigmoid or table."""
    voxels, brightness = image.glimpse()
    grey = (brightness > 0.05) & (brightness < 0.95)
    if not grey.any() or np.ptp(brightness[grey]) == 0:
        return
    width, black = np.polyfit(brightness[grey].astype(float), voxels[grey].astype(float), 1)
    image.node.CreateDefaultDisplayNodes()
    display = image.node.GetDisplayNode()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(abs(width), black + width / 2)
    display.SetInvertDisplayScalarRange(bool(width < 0))
