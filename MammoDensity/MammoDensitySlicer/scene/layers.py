"""The evidence map, over the images on screen. It is made anew from a stored result."""

from collections.abc import Mapping

import numpy as np
import slicer

from MammoDensityLib.results import Preview

from .hierarchy import put_beside, unique_name
from .images import ROLE, Image
from .stored import Node, remove_node
from .views import views

_LAYER = "layer"
_LEAST_SHOWN = 0.5


def show_evidence(previews: Mapping[str, tuple[Image, Preview]]) -> None:
    """``previews`` are keyed by node. Whatever layers there were are removed, so an empty mapping shows none."""
    for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        if node.GetAttribute(ROLE) == _LAYER:
            remove_node(node)
    for view in views().values():
        image, preview = previews.get(view.composite.GetBackgroundVolumeID(), (None, None))
        if image and preview and preview.evidence is not None:
            view.composite.SetForegroundVolumeID(_layer(image, preview.evidence).GetID())


def set_opacity(opacity: float) -> None:
    for view in views().values():
        view.composite.SetForegroundOpacity(opacity)


def _layer(image: Image, evidence: np.ndarray) -> Node:
    """A volume whose larger pixels cover exactly the image's."""
    matrix, sides = image.plane()
    scale = sides / evidence.shape[::-1]
    to_source = np.diag([*scale, 1, 1])
    to_source[:2, 3] = (scale - 1) / 2
    name = unique_name(f"{image.node.GetName()} evidence")
    node = slicer.util.addVolumeFromArray(evidence[None], matrix @ to_source, name)
    put_beside(node, image.node)
    node.SetAttribute(ROLE, _LAYER)
    node.SetAndObserveTransformNodeID(image.node.GetTransformNodeID())
    display = node.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
    display.AutoWindowLevelOff()
    display.SetWindowLevelMinMax(0, 1.6)  # The red and orange part of the colours.
    display.SetThreshold(_LEAST_SHOWN, 1)
    display.ApplyThresholdOn()
    return node
