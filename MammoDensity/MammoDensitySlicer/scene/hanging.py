"""Four views as a radiologist hangs them: CC above MLO, the right breast on the left, chest walls back to back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import qt
import slicer

from MammoDensityLib.io.turn import Turn
from MammoDensityLib.preprocessing.orientation import chest_wall_is_right

from . import layouts
from .images import Image
from .layouts import Place


@dataclass(frozen=True)
class _Hung:
    image: Image
    turn: Turn
    wall_is_right: bool


def shown_ids() -> list[str]:
    """The volumes in the four places of the current exam."""
    ids = (view.mrmlSliceCompositeNode().GetBackgroundVolumeID() for view in layouts.views())
    return [node_id for node_id in ids if node_id]


def hang(images: Sequence[Image], first: Image | None = None, prior: Sequence[Image] = ()) -> None:
    """Of several images that want one place, ``first`` gets it. A ``prior`` exam hangs beside them."""
    if slicer.app.layoutManager():
        layouts.take(with_prior=bool(prior))
        _fill(layouts.CURRENT, _places(images, first))
        _fill(layouts.PRIOR, _places(prior, None))


def _fill(names: Mapping[Place, str], placed: Mapping[Place, _Hung]) -> None:
    manager = slicer.app.layoutManager()
    for place, name in names.items():
        if view := manager.sliceWidget(name):
            composite = view.mrmlSliceCompositeNode()
            composite.SetBackgroundVolumeID(placed[place].image.node.GetID() if place in placed else None)
            composite.SetForegroundVolumeID(None)
            composite.SetLabelVolumeID(None)

    def frame() -> None:
        for (side, row), hung in placed.items():
            view = manager.sliceWidget(names[side, row])
            if view and view.mrmlSliceCompositeNode().GetBackgroundVolumeID() == hung.image.node.GetID():
                _frame(view.mrmlSliceNode(), hung, wall_goes_right=side == "R")

    frame()
    qt.QTimer.singleShot(100, frame)  # Views that the layout has just made get their size from the event loop.


def _places(images: Sequence[Image], first: Image | None) -> dict[Place, _Hung]:
    def rank(image: Image) -> tuple[bool, ...]:
        info = image.volume.info
        lesser = info.kind == "projection", info.kind == "raw", info.kind == "synthetic"
        return image != first, not image.volume.used, *lesser, info.view not in ("CC", "MLO"), not info.laterality

    placed: dict[Place, _Hung] = {}
    for image in sorted(images, key=rank):
        info, glimpse = image.volume.info, image.glimpse()
        brightness = glimpse.brightness
        wall_is_right = bool(brightness.any()) and chest_wall_is_right(brightness)
        side = info.laterality or ("R" if wall_is_right else "L")
        # Archives strip the view. In an oblique one, tissue runs on into the axilla at the top of the image.
        oblique = "CC" not in info.view if info.view else np.mean(brightness[2] > 0.2) > 0.1
        rows = (1, 0) if oblique else (0, 1)
        free = [(side, row) for row in rows if (side, row) not in placed]
        if free:
            placed[free[0]] = _Hung(image, glimpse.turn, wall_is_right)
    return placed


def _frame(slice_node: Any, hung: _Hung, wall_goes_right: bool) -> None:
    """Fit the image to the view, with its chest wall at the edge where the two breasts meet."""
    matrix, sides = hung.image.plane(hung.turn)
    mirror = hung.wall_is_right != wall_goes_right
    spacing = np.linalg.norm(matrix[:3, :3], axis=0)
    axes = matrix[:3, :3] / spacing * [-1 if mirror else 1, -1, 1]  # To the right, up, and through the image.
    size, window = sides * spacing[:2], np.maximum(slice_node.GetDimensions()[:2], 1)
    field = window * max(size / window)
    centre = (matrix @ [*(sides - 1) / 2, 0, 1])[:3]
    to_ras = np.eye(4)
    to_ras[:3, :3] = axes
    to_ras[:3, 3] = centre + axes[:, 0] * (field[0] - size[0]) / (-2 if wall_goes_right else 2)
    slicer.util.updateVTKMatrixFromArray(slice_node.GetSliceToRAS(), to_ras)
    slice_node.SetXYZOrigin(0, 0, 0)
    slice_node.SetFieldOfView(*field, slice_node.GetFieldOfView()[2])
    slice_node.UpdateMatrices()
