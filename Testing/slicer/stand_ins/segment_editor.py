"""The Segment Editor's module and widget, around the real logic to which Slicer's widget hands every edit."""

import numpy as np
import slicer
from vtk.util.numpy_support import vtk_to_numpy

from . import strict_qt as qt


class EditorWidget:
    """The calls of qMRMLSegmentEditorWidget that the module uses, and what a user does in it."""

    def __init__(self):
        self._segmentations = slicer.vtkSlicerSegmentationsModuleLogic()  # It registers the representations.
        self._segmentations.SetMRMLApplicationLogic(slicer.app.logic)
        self._segmentations.SetMRMLScene(slicer.mrmlScene)
        self.logic = slicer.vtkSlicerSegmentEditorLogic()
        self.logic.SetMRMLApplicationLogic(slicer.app.logic)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetMaximumNumberOfUndoStates(10)

    def mrmlSegmentEditorNode(self):
        return self.logic.GetSegmentEditorNode()

    def setSegmentationNode(self, node, /):
        self.logic.SetSegmentationNode(node)

    def setSourceVolumeNode(self, node, /):
        """As in Slicer, the volume goes into every view that may show the segmentation."""
        self.logic.SetSourceVolumeNode(node)
        for view in slicer.app.views().values():
            if self.logic.IsSegmentationDisplayableInView(view.mrmlSliceNode()):
                view.mrmlSliceCompositeNode().SetBackgroundVolumeID(node.GetID())

    def setCurrentSegmentID(self, segment_id, /):
        self.logic.SetCurrentSegmentID(segment_id)

    def select(self, name):
        self.setCurrentSegmentID(self.logic.GetSegmentation().GetSegmentIdBySegmentName(name))

    def paint(self, name, where, mode="Add"):
        """``where`` indexes the source volume's own array. The mode Remove is the eraser, and Set is Threshold's."""
        logic = self.logic
        self.select(name)
        logic.UpdateReferenceGeometryImage()
        logic.ResetModifierLabelmapToDefault()
        brush = logic.GetModifierLabelmap()
        np.squeeze(vtk_to_numpy(brush.GetPointData().GetScalars()).reshape(brush.GetDimensions()[::-1]))[where] = 1
        brush.Modified()
        logic.SaveStateForUndo()
        how = getattr(logic, f"ModificationMode{mode}")
        logic.ModifySegmentByLabelmap(logic.GetSegmentationNode(), logic.GetCurrentSegmentID(), brush, how, True, False)

    def add(self, name):
        self.logic.GetSegmentation().GetSegment(self.logic.AddEmptySegment()).SetName(name)

    def remove(self, name):
        self.select(name)
        self.logic.RemoveSelectedSegment()

    def allow_overlap(self):
        self.mrmlSegmentEditorNode().SetOverwriteMode(slicer.vtkMRMLSegmentEditorNode.OverwriteNone)


class SegmentEditorWidget:
    def __init__(self):
        self.parent = qt.QWidget()
        self.layout = qt.QVBoxLayout(self.parent)
        self.editor = EditorWidget()

    def selectParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode("SegmentEditor", "vtkMRMLSegmentEditorNode")
        if node is None:
            node = slicer.vtkMRMLSegmentEditorNode()
            node.SetSingletonTag("SegmentEditor")
            node = slicer.mrmlScene.AddNode(node)
        self.editor.logic.SetSegmentEditorNode(node)

    def enter(self):
        self.selectParameterNode()
        self.parent.show()

    def exit(self):
        self.parent.hide()
