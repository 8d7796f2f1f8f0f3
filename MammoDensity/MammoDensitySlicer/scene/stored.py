"""Versioned documents in node attributes, which survive saving, reopening and merging scenes."""

import json
from typing import Any, TypeVar

import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.storage.documents import parse_document, to_plain

T = TypeVar("T")
Node = Any

FORMAT_VERSION = 1


def to_text(value: Any) -> str:
    return json.dumps({"format_version": FORMAT_VERSION, **to_plain(value)})


def from_text(kind: type[T], text: str, what: str) -> T:
    try:
        document = json.loads(text)
    except ValueError as error:
        raise MammoDensityError(_("{what} is damaged ({cause}).").format(what=what, cause=error)) from error
    return parse_document(kind, document, what=what, newest=FORMAT_VERSION)


def remove_node(node: Node) -> None:
    """With its item, display and storage nodes, which only the desktop's modules would tidy away."""
    # A slice bar would put the next volume of the scene in its place, which may be another woman's.
    for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if composite.GetForegroundVolumeID() == node.GetID():
            composite.SetForegroundVolumeID(None)
        if composite.GetBackgroundVolumeID() == node.GetID():
            composite.SetBackgroundVolumeID(None)
    display = node.GetDisplayNode() if node.IsA("vtkMRMLDisplayableNode") else None
    for each in (display, node.GetStorageNode()):  # First: a segmentation then looks for its item.
        if each and each.GetScene():
            slicer.mrmlScene.RemoveNode(each)
    if node.GetScene():
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        if item := tree.GetItemByDataNode(node):
            tree.RemoveItem(item, False, False)  # Neither the node nor the item's children.
        slicer.mrmlScene.RemoveNode(node)
