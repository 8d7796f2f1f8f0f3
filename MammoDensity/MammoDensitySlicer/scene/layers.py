"""The evidence map and the breast's outline, over the images on screen. They are made anew from a stored result."""

from collections.abc import Mapping

import numpy as np
import slicer

from MammoDensityLib.results import Preview

from .hierarchy import put_beside, unique_name
from .images import ROLE, Image
from .layouts import views
from .stored import Node, remove_node

_LAYER = "layer"
_LEAST_SHOWN = 0.5
_SKY_BLUE = 4  # In Slicer's table of label colours.


def show_layers(previews: Mapping[str, tuple[Image, Preview]]) -> None:
    """``previews`` are keyed by node. Whatever layers there were are removed, so an empty mapping shows none."""
    for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if node.GetAttribute(ROLE) == _LAYER:
            remove_node(node)
    for view in views():
        composite = view.mrmlSliceCompositeNode()
        image, preview = previews.get(composite.GetBackgroundVolumeID(), (None, None))
        if image and preview and preview.evidence is not None and preview.breast is not None:
            composite.SetForegroundVolumeID(_evidence(image, preview.evidence).GetID())
            composite.SetLabelVolumeID(_outline(image, preview.breast).GetID())
            view.mrmlSliceNode().SetUseLabelOutline(True)


def set_opacity(opacity: float) -> None:
    for view in views():
        view.mrmlSliceCompositeNode().SetForegroundOpacity(opacity)


def _evidence(image: Image, evidence: np.ndarray) -> Node:
    node = _cover(image, evidence, "evidence", "vtkMRMLScalarVolumeNode")
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(0, 1.6)  # The red and orange part of the colours.
    display.SetThreshold(_LEAST_SHOWN, 1)
    display.ApplyThresholdOn()
    return node


def _outline(image: Image, breast: np.ndarray) -> Node:
    node = _cover(image, breast * np.uint8(_SKY_BLUE), "breast outline", "vtkMRMLLabelMapVolumeNode")
    node.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeLabels")
    node.GetDisplayNode().SetSliceIntersectionThickness(1)
    return node


def _cover(image: Image, array: np.ndarray, what: str, node_class: str) -> Node:
    """A volume whose larger pixels cover exactly the image's."""
    matrix, sides = image.plane()
    scale = sides / array.shape[::-1]
    to_source = np.diag([*scale, 1, 1])
    to_source[:2, 3] = (scale - 1) / 2
    name = unique_name(f"{image.node.GetName()} {what}")
    node = slicer.util.addVolumeFromArray(array[None], matrix @ to_source, name, node_class)
    put_beside(node, image.node)
    node.SetAttribute(ROLE, _LAYER)
    node.SetAndObserveTransformNodeID(image.node.GetTransformNodeID())
    return node
