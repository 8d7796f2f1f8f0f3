"""The Segmentation nodes that are images' tissue masks: making them, finding them, and the views that show them."""

import zlib
from dataclasses import dataclass

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..scene.hierarchy import put_beside, unique_name
from ..scene.images import Image
from ..scene.stored import Node, from_text, to_text

_RECORD = "MammoDensity.Mask"
_IMAGE = "MammoDensityImage"
"""The role of a mask's reference to its volume. The editor can change the segmentation's own."""


@dataclass(frozen=True)
class Origin:
    """Checksums of the voxels that a mask was made for, and of the labels that it has while nobody has edited it."""

    voxels: str
    labels: str


def checksum(labels: np.ndarray) -> str:
    return f"{zlib.crc32(np.ascontiguousarray(labels).data):08x}"


def mask_nodes() -> list[Node]:
    return [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if node.GetAttribute(_RECORD)]


def volume_of(node: Node) -> Node | None:
    return node.GetNodeReference(_IMAGE)


def node_of(image: Image) -> Node | None:
    """Of a mask and its clones, the first."""
    return next((node for node in mask_nodes() if volume_of(node) is image.node), None)


def add_node(image: Image) -> Node:
    name = unique_name(f"{image.node.GetName()} tissue")
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", name)
    node.SetNodeReferenceID(_IMAGE, image.node.GetID())
    node.SetAndObserveTransformNodeID(image.node.GetTransformNodeID())
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetOpacity2DFill(0.22)
    display.SetVisibility2DFill(False)  # The tissue must show, to be judged.
    display.SetVisibility2D(False)  # Until it has its views.
    put_beside(node, image.node)
    return node


def read_origin(node: Node) -> Origin:
    return from_text(Origin, node.GetAttribute(_RECORD), _("The record of a tissue mask"))


def write_origin(node: Node, origin: Origin) -> None:
    node.SetAttribute(_RECORD, to_text(origin))


def set_aside(node: Node) -> None:
    """An edit that no longer fits its image stays in the scene, as a hidden segmentation like any other."""
    node.RemoveAttribute(_RECORD)
    node.SetName(unique_name(f"{node.GetName()} (of earlier pixels)"))
    node.SetDisplayVisibility(False)


def keep_to_own_views() -> None:
    """All images lie in one place, so a mask may be seen, and painted, only in the views of its own image."""
    shown = [
        (composite.GetBackgroundVolumeID(), view.GetID())
        for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
        if (view := slicer.mrmlScene.GetSingletonNode(composite.GetLayoutName(), "vtkMRMLSliceNode"))
    ]
    for node in mask_nodes():
        if display := node.GetDisplayNode():
            volume = volume_of(node)
            views = [view for background, view in shown if volume and background == volume.GetID()]
            display.SetVisibility2D(bool(views))  # To Slicer, an empty list of views means all of them.
            if views and views != list(display.GetViewNodeIDs()):
                display.SetViewNodeIDs(views)
