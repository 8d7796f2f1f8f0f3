"""Keeping the whole of an image in its view. Slicer crops the sides of a view that gets narrower."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import qt
import slicer

from MammoDensityLib.io.turn import Turn
from MammoDensityLib.preprocessing.orientation import chest_wall_is_right

from .images import Image

_SLACK_PIXELS = 2


@dataclass(frozen=True)
class Hung:
    """An image with what its pixels say of how it stands."""

    image: Image
    turn: Turn
    wall_is_right: bool
    oblique: bool

    @classmethod
    def of(cls, image: Image) -> Self:
        glimpse, view = image.glimpse(), image.volume.info.view
        brightness = glimpse.brightness
        # Archives strip the view. In an oblique one, tissue runs on into the axilla at the top of the image.
        oblique = "CC" not in view if view else bool(np.mean(brightness[2] > 0.2) > 0.1)
        return cls(image, glimpse.turn, bool(brightness.any()) and chest_wall_is_right(brightness), oblique)

    @property
    def side(self) -> str:
        return self.image.volume.info.laterality or ("R" if self.wall_is_right else "L")


class FramedView:
    """A slice view that fits its image again at every change of size, unless the user has zoomed or panned."""

    def __init__(self, widget: Any) -> None:
        self.node, self.composite = widget.mrmlSliceNode(), widget.mrmlSliceCompositeNode()
        self.hung: Hung | None = None
        self._size, self._whole = self.node.GetDimensions(), True
        self._soon = qt.QTimer()
        self._soon.setSingleShot(True)
        self._soon.connect("timeout()", lambda: self.frame())
        self._observers = slicer.util.VTKObservationMixin()
        self._observers.addObserver(self.node, "ModifiedEvent", self._on_geometry)
        self._observers.addObserver(self.composite, "ModifiedEvent", self._on_layers)

    def show(self, hung: Hung | None) -> None:
        self.hung = hung
        self.composite.SetBackgroundVolumeID(hung and hung.image.node.GetID())
        self.frame()

    def frame(self) -> None:
        """Fit the image, with its chest wall at the edge where the two breasts meet."""
        self._size, self._whole = self.node.GetDimensions(), True
        if not (hung := self._present()):
            return
        matrix, sides = hung.image.plane(hung.turn)
        wall_goes_right = hung.side == "R"
        mirror = hung.wall_is_right != wall_goes_right
        spacing = np.linalg.norm(matrix[:3, :3], axis=0)
        axes = matrix[:3, :3] / spacing * [-1 if mirror else 1, -1, 1]  # To the right, up, and through the image.
        size, window = sides * spacing[:2], np.maximum(self._size[:2], 1)
        field = window * max(size / window)
        centre = (matrix @ [*(sides - 1) / 2, 0, 1])[:3]
        to_ras = np.eye(4)
        to_ras[:3, :3] = axes
        to_ras[:3, 3] = centre + axes[:, 0] * (field[0] - size[0]) / (-2 if wall_goes_right else 2)
        with slicer.util.NodeModify(self.node):
            slicer.util.updateVTKMatrixFromArray(self.node.GetSliceToRAS(), to_ras)
            self.node.SetXYZOrigin(0, 0, 0)
            self.node.SetFieldOfView(*field, self.node.GetFieldOfView()[2])
            self.node.UpdateMatrices()

    def close(self) -> None:
        self._soon.stop()
        self._observers.removeObservers()

    def on_other_volume(self) -> None:
        """Something else than ``show`` has changed what the view holds."""
        raise NotImplementedError

    def _present(self) -> Hung | None:
        node = self.hung and self.hung.image.node
        return self.hung if node and node.GetScene() and node.GetImageData() else None

    def _on_geometry(self, caller: Any, event: str) -> None:
        if self.node.GetDimensions() != self._size and self._whole:
            self._soon.start(0)  # The node is in the middle of updating its matrices, and would ignore new ones.
        elif hung := self._present():
            self._size, self._whole = self.node.GetDimensions(), _is_whole(self.node, hung.image)

    def _on_layers(self, caller: Any, event: str) -> None:
        hung = self._present()
        if self.composite.GetBackgroundVolumeID() != (hung and hung.image.node.GetID()) or hung is not self.hung:
            self.on_other_volume()


def _is_whole(slice_node: Any, image: Image) -> bool:
    matrix, sides = image.plane()
    corners = np.array([[*corner, 0, 1] for corner in product(*((0, side - 1) for side in sides))]).T
    on_screen = (np.linalg.pinv(slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS())) @ matrix @ corners)[:2].T
    size = np.array(slice_node.GetDimensions()[:2])
    return bool((on_screen >= -_SLACK_PIXELS).all() and (on_screen <= size + _SLACK_PIXELS).all())
