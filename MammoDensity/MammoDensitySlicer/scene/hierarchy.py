"""Where a node stands in the subject hierarchy, and what it is called.

The Save dialog names each file after its node, and lets two nodes write one file. So names must differ, within a
scene and between scenes that share a folder, or one woman's scene would open with another's pixels.
"""

import re
from itertools import count

import slicer
from slicer.i18n import tr as _

from MammoDensityLib.io.images.hashing import hash_bytes
from MammoDensityLib.io.mammogram import ImageInfo

from .stored import Node

_NOT_IN_FILE_NAMES = re.compile(r"[^A-Za-z0-9 \-_.()$!~#'%^{}]")  # What the Save dialog drops.
_DICOM = slicer.vtkMRMLSubjectHierarchyConstants


def study_tag(info: ImageInfo) -> str:
    """Tells studies apart in a name, which then names no patient."""
    return f"({hash_bytes(f'{info.patient_id} {info.exam_id or info.path}'.encode(errors='replace'))[:8]})"


def plain_name(node: Node) -> str:
    """Without the study's tag, for the panel."""
    return re.sub(r" \([0-9a-f]{8}\)(_\d+)?", "", node.GetName())


def unique_name(name: str) -> str:
    """A name whose file no node of the scene has."""
    taken = {_file_stem(node.GetName()) for node in slicer.util.getNodesByClass("vtkMRMLStorableNode")}
    return next(each for n in count() if _file_stem(each := f"{name}_{n}" if n else name) not in taken)


def keep_names_apart() -> None:
    """Rename those of our nodes that would share a file, as in merged scenes and those of release 0.1."""
    taken = set()
    for node in sorted(slicer.util.getNodesByClass("vtkMRMLStorableNode"), key=_is_ours):
        if _is_ours(node) and _file_stem(node.GetName()) in taken:
            node.SetName(unique_name(node.GetName()))
        taken.add(_file_stem(node.GetName()))


def put_under_study(node: Node, info: ImageInfo) -> None:
    """With the UIDs that the DICOM module gives a patient and a study, so that its loads join the same items.

    A node that already has a place keeps it.
    """
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    root, item = tree.GetSceneItemID(), _item_of(node)
    if not (info.exam_id and info.sop_instance_uid) or tree.GetItemParent(item) != root:
        return
    patient_uid = info.patient_id or f"Patient-{info.exam_id}"
    if not (patient := _find(root, patient_uid)):
        patient = tree.CreateSubjectItem(root, _plain(info.patient_id or _("No patient ID")))
        tree.SetItemUID(patient, _DICOM.GetDICOMUIDName(), patient_uid)
        tree.SetItemAttribute(patient, _DICOM.GetDICOMPatientIDAttributeName(), patient_uid)
    if not (study := _find(patient, info.exam_id)):
        study = tree.CreateStudyItem(patient, f"{_('Mammography')} {info.study_date or study_tag(info)}")
        tree.SetItemUID(study, _DICOM.GetDICOMUIDName(), info.exam_id)
        tree.SetItemAttribute(study, _DICOM.GetDICOMStudyInstanceUIDAttributeName(), info.exam_id)
        tree.SetItemAttribute(study, _DICOM.GetDICOMStudyDateAttributeName(), (info.study_date or "").replace("-", ""))
    tree.SetItemParent(item, study)


def put_beside(node: Node, neighbour: Node) -> None:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    tree.SetItemParent(_item_of(node), tree.GetItemParent(_item_of(neighbour)))


def _item_of(node: Node) -> int:
    """The desktop makes a node's item itself, but not while the scene is in a batch."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    return tree.GetItemByDataNode(node) or tree.CreateItem(tree.GetSceneItemID(), node)


def _find(parent: int, uid: str) -> int | None:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    items: list[int] = []
    tree.GetItemChildren(parent, items, True)
    return next((item for item in items if tree.GetItemUID(item, _DICOM.GetDICOMUIDName()) == uid), None)


def _is_ours(node: Node) -> bool:
    return any(name.startswith("MammoDensity.") for name in node.GetAttributeNames() or ())


def _file_stem(name: str | None) -> str:
    return _NOT_IN_FILE_NAMES.sub("", name or "").strip().lower()  # Windows and macOS ignore case.


def _plain(text: str) -> str:
    return re.sub(r"[<>&]", "", text)  # An item's tooltip is markup.
