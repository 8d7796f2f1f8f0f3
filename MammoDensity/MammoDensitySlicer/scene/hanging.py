"""Four views as a radiologist hangs them: CC above MLO, the right breast on the left, chest walls back to back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import qt
import slicer

from MammoDensityLib.preprocessing.orientation import chest_wall_is_right

from .images import Image

LAYOUT_ID = 6266
VIEWS = {(side, row): f"MammoDensity{side}{row}" for row in (0, 1) for side in "RL"}


def register_layout() -> None:
    """A saved scene holds a layout's number but not its description, so this is done at start-up."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    node = manager.layoutLogic().GetLayoutNode()
    if not node.IsLayoutDescription(LAYOUT_ID):
        rows = [_box("horizontal", [_view(side, row) for side in "RL"]) for row in (0, 1)]
        node.AddLayoutDescription(LAYOUT_ID, _box("vertical", rows))


def views() -> list[Any]:
    """The slice widgets of the layout, once it has been shown."""
    manager = slicer.app.layoutManager()
    return [widget for name in VIEWS.values() if manager and (widget := manager.sliceWidget(name))]


def shown_ids() -> list[str]:
    return [node_id for view in views() if (node_id := view.mrmlSliceCompositeNode().GetBackgroundVolumeID())]


def hang(images: Sequence[Image], first: Image | None = None) -> None:
    """Of several images that want one place, ``first`` gets it."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    register_layout()
    manager.setLayout(LAYOUT_ID)
    placed = _places(images, first)
    for place, name in VIEWS.items():
        composite = manager.sliceWidget(name).mrmlSliceCompositeNode()
        composite.SetBackgroundVolumeID(placed[place][0].node.GetID() if place in placed else None)
        composite.SetForegroundVolumeID(None)
        composite.SetLabelVolumeID(None)

    def frame() -> None:
        for (side, row), (image, wall_is_right) in placed.items():
            view = manager.sliceWidget(VIEWS[side, row])
            if view and view.mrmlSliceCompositeNode().GetBackgroundVolumeID() == image.node.GetID():
                _frame(view.mrmlSliceNode(), image, side == "R", mirror=wall_is_right != (side == "R"))

    frame()
    qt.QTimer.singleShot(100, frame)  # Views that the layout has just made get their size from the event loop.


def _places(images: Sequence[Image], first: Image | None) -> dict[tuple[str, int], tuple[Image, bool]]:
    def rank(image: Image) -> tuple[bool, ...]:
        info = image.volume.info
        return image != first, not image.volume.used, info.view not in ("CC", "MLO"), not info.laterality

    placed: dict[tuple[str, int], tuple[Image, bool]] = {}
    for image in sorted(images, key=rank):
        info, brightness = image.volume.info, image.glimpse()[1]
        wall_is_right = bool(brightness.any()) and chest_wall_is_right(brightness)
        side = info.laterality or ("R" if wall_is_right else "L")
        # Archives strip the view. In an oblique one, tissue runs on into the axilla at the top of the image.
        oblique = "CC" not in info.view if info.view else np.mean(brightness[2] > 0.2) > 0.1
        rows = (1, 0) if oblique else (0, 1)
        free = [(side, row) for row in rows if (side, row) not in placed]
        if free:
            placed[free[0]] = image, wall_is_right
    return placed


def _frame(slice_node: Any, image: Image, wall_goes_right: bool, mirror: bool) -> None:
    """Fit the image to the view, with its chest wall at the edge where the two breasts meet."""
    matrix, sides = image.plane()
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


def _view(side: str, row: int) -> str:
    properties = {"orientation": "Axial", "viewlabel": side, "viewcolor": "#8C8C8C"}
    inner = "".join(
        f'<property name="{name}" action="default">{value}</property>' for name, value in properties.items()
    )
    return f'<view class="vtkMRMLSliceNode" singletontag="{VIEWS[side, row]}">{inner}</view>'


def _box(direction: str, items: Sequence[str]) -> str:
    return f'<layout type="{direction}">{"".join(f"<item>{item}</item>" for item in items)}</layout>'
