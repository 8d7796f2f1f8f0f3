"""DICOMLib, the DICOM database and the browser's other plugins, with the behaviour of Slicer 5.12's own."""

import shutil
from pathlib import Path
from typing import ClassVar

import pydicom
import slicer


def header(path):
    return pydicom.dcmread(path, stop_before_pixels=True)


class DICOMDatabase:
    def __init__(self, folder):
        self.isOpen, self.databaseDirectory, self.files = True, str(folder), {}

    def fileForInstance(self, uid, /):
        return self.files.get(uid, "")

    def insert(self, path, copy=True, thumbnail=True, /):
        uid = header(path).SOPInstanceUID
        Path(self.databaseDirectory).mkdir(exist_ok=True)
        self.files[uid] = str(shutil.copy(path, Path(self.databaseDirectory, uid)) if copy else path)

    def updateDisplayedFields(self):
        """For the browser's tables."""

    def fieldForSeries(self, field, uid, /):
        return header(self.filesForSeries(uid)[0]).get(field, "")

    def seriesForStudy(self, uid, /):
        return tuple(
            {each.SeriesInstanceUID for each in map(header, self.files.values()) if each.StudyInstanceUID == uid}
        )

    def filesForSeries(self, uid, /):
        return tuple(path for path in self.files.values() if header(path).SeriesInstanceUID == uid)


class DICOMLoadable:
    def __init__(self):
        self.files, self.name, self.tooltip, self.warning = [], "Unknown", "", ""
        self.selected, self.confidence = False, 0.5


class DICOMPlugin:
    def __init__(self):
        self.loadType = "Generic DICOM"

    def examineForImport(self, series):
        return [loadable for files in series for loadable in self.examineFiles(files)]

    def addSeriesInSubjectHierarchy(self, loadable, dataNode):
        tree, first = slicer.mrmlScene.GetSubjectHierarchyNode(), header(loadable.files[0])
        parent = tree.GetSceneItemID()
        item = tree.CreateItem(parent, dataNode)
        patient = first.get("PatientID") or f"Patient-{first.StudyInstanceUID}"
        for uid, create in ((patient, tree.CreateSubjectItem), (first.StudyInstanceUID, tree.CreateStudyItem)):
            parent = tree.GetItemByUID("DICOM", uid) or create(parent, uid)
            tree.SetItemUID(parent, "DICOM", uid)
        tree.SetItemParent(item, parent)


class ScalarVolumePlugin(DICOMPlugin):
    """Offers any series as one stack."""

    confidence: ClassVar[float] = 0.5

    def examineFiles(self, files):
        loadable = DICOMLoadable()
        loadable.files, loadable.confidence = files, self.confidence
        return [loadable]


class MultiVolumePlugin(ScalarVolumePlugin):
    """Takes images that differ in their time for the frames of a film."""

    confidence = 1.0

    def examineFiles(self, files):
        times = {header(file).get("AcquisitionTime") for file in files}
        return super().examineFiles(files) if len(times) == len(files) > 1 else []
