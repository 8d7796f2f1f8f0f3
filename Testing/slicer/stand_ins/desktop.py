"""Slicer's Python modules that slicer-core lacks, cut down to what the module uses, with Slicer's own signatures."""

import sys
import unittest
from importlib import metadata
from types import ModuleType, SimpleNamespace

import slicer
from packaging.requirements import Requirement
from PySide6 import QtCore, QtWidgets

from . import strict_qt as qt


class CollapsibleButton(QtWidgets.QWidget):
    """A title bar that hides the widgets under it."""

    def __init__(self):
        super().__init__()
        self.bar = QtWidgets.QPushButton(self)
        self.bar.setStyleSheet("text-align: left; padding-left: 6px")
        self.setContentsMargins(0, 24, 0, 0)
        self._text, self._collapsed = "", False

    def resizeEvent(self, event):
        self.bar.setGeometry(0, 0, self.width(), 24)

    def _set(self, text, collapsed):
        self._text, self._collapsed = text, collapsed
        self.bar.setText(f"{'▸' if collapsed else '▾'}  {text}")
        self.setMaximumHeight(24 if collapsed else 2**20)
        for child in self.children():
            if isinstance(child, QtWidgets.QWidget) and child is not self.bar:
                child.setHidden(collapsed)

    text = QtCore.Property(str, lambda self: self._text, lambda self, text: self._set(text, self._collapsed))
    collapsed = QtCore.Property(bool, lambda self: self._collapsed, lambda self, value: self._set(self._text, value))


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        """The real one adds the developers' Reload section."""


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        self.last_message = message


class DICOMLoadable:
    def __init__(self):
        self.files, self.name, self.tooltip, self.warning = [], "Unknown", "", ""
        self.selected, self.confidence = False, 0.5


class DICOMPlugin:
    def __init__(self):
        self.loadType, self.filed = "Generic DICOM", []

    def addSeriesInSubjectHierarchy(self, loadable, dataNode):
        self.filed.append(dataNode)


class DICOMDatabase:
    isOpen = True

    def __init__(self):
        self.files = {}

    def fileForInstance(self, uid, /):
        return self.files.get(uid, "")


def registerCustomSampleDataSource(category="Custom", sampleName=None, customDownloader=None, thumbnailFileName=None):
    source = SimpleNamespace(sampleName=sampleName, customDownloader=customDownloader, thumbnail=thumbnailFileName)
    slicer.modules.sampleDataSources.setdefault(category, []).append(source)


def pip_check(requirement):
    wanted = Requirement(requirement)
    try:
        return metadata.version(wanted.name) in wanted.specifier
    except metadata.PackageNotFoundError:
        return False


def pip_ensure(requirements, prompt_install=True, prompt_restart=True, requester=None, skip_in_testing=True):
    assert all(map(pip_check, requirements)), "a test must not install anything"


def install():
    def add(name, **members):
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)

    sys.modules["qt"] = qt
    add("ctk", ctkCollapsibleButton=qt.wrap_class(CollapsibleButton))
    add("DICOMLib", DICOMLoadable=DICOMLoadable, DICOMPlugin=DICOMPlugin)
    add("SampleData", SampleDataLogic=SimpleNamespace(registerCustomSampleDataSource=registerCustomSampleDataSource))
    add("slicer.packaging", pip_check=pip_check, pip_ensure=pip_ensure)
    bases = (ScriptedLoadableModule, ScriptedLoadableModuleWidget, ScriptedLoadableModuleTest)
    add("slicer.ScriptedLoadableModule", **{base.__name__: base for base in bases})
    slicer.modules = SimpleNamespace(sampleDataSources={})
    slicer.dicomDatabase = DICOMDatabase()
    slicer.qSlicerFileDialog = SimpleNamespace(Read=0)
    slicer.util.selectModule = lambda name: slicer.app.widget.enter()
    slicer.util.getModuleWidget = lambda name: slicer.app.widget
