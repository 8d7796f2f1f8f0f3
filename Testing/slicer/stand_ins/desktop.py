"""Slicer's Python modules that slicer-core lacks, cut down to what the module uses, with Slicer's own signatures."""

import sys
import unittest
from importlib import metadata
from types import ModuleType, SimpleNamespace

import slicer
from packaging.requirements import Requirement
from PySide6 import QtCore, QtWidgets

from . import dicom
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


class ScriptedLoadableModuleLogic:
    def __init__(self, parent=None):
        self.moduleName = type(self).__name__.removesuffix("Logic")

    def getParameterNode(self):
        node = slicer.mrmlScene.GetSingletonNode(self.moduleName, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self.moduleName)
            node.SetName(self.moduleName)
            node = slicer.mrmlScene.AddNode(node)
        node.SetAttribute("ModuleName", self.moduleName)  # Closing the scene removes it.
        return node


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        self.last_message = message


class ModuleWindow(qt.QWidget):
    """What Slicer gives a module's widget as its parent."""

    def __init__(self):
        qt.QWidget.__init__(self)
        qt.QVBoxLayout(self)
        self.isEntered = False


def registerCustomSampleDataSource(
    category="Custom", sampleName=None, uris=None, fileNames=None, customDownloader=None, thumbnailFileName=None
):
    if len(uris) != len(fileNames):  # A TypeError if either is left out, even beside a custom downloader.
        raise ValueError("All fields of sample data source must have the same length")
    source = SimpleNamespace(sampleName=sampleName, customDownloader=customDownloader)
    slicer.modules.sampleDataSources.setdefault(category, []).append(source)


def pip_check(requirement):
    wanted = Requirement(requirement)
    try:
        return metadata.version(wanted.name) in wanted.specifier
    except metadata.PackageNotFoundError:
        return False


def pip_ensure(requirements, constraints=None, **options):
    assert all(map(pip_check, requirements)), "a test must not install anything"


def add_module(name, **members):
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(members)


def install(home):
    sys.modules["qt"] = qt
    add_module("ctk", ctkCollapsibleButton=qt.wrap_class(CollapsibleButton))
    add_module("DICOMLib", DICOMLoadable=dicom.DICOMLoadable, DICOMPlugin=dicom.DICOMPlugin)
    samples = SimpleNamespace(registerCustomSampleDataSource=registerCustomSampleDataSource)
    add_module("SampleData", SampleDataLogic=samples)
    add_module("slicer.packaging", pip_check=pip_check, pip_ensure=pip_ensure, isPipInstallInProgress=lambda: False)
    translate = slicer.app.translate
    add_module("slicer.i18n", tr=lambda text: translate("", text), translate=translate)
    bases = (
        ScriptedLoadableModule,
        ScriptedLoadableModuleWidget,
        ScriptedLoadableModuleLogic,
        ScriptedLoadableModuleTest,
    )
    add_module("slicer.ScriptedLoadableModule", **{base.__name__: base for base in bases})
    plugins = {
        "DICOMScalarVolumePlugin": dicom.ScalarVolumePlugin,
        "MultiVolumeImporterPlugin": dicom.MultiVolumePlugin,
    }
    slicer.modules = SimpleNamespace(sampleDataSources={}, dicomPlugins=plugins)
    slicer.dicomDatabase = dicom.DICOMDatabase(home / "database")
    slicer.qSlicerFileDialog = SimpleNamespace(Read=0)
    slicer.util.mainWindow = lambda: None  # What the module does to the window is tested in the desktop application.
    slicer.util.selectModule = slicer.app.select_module
    slicer.util.selectedModule = lambda: slicer.app.selected
    slicer.util.getModuleWidget = lambda name: slicer.app.module_widgets[name]
