"""The desktop application around slicer-core's real scene: a layout manager, a module selector and an event loop."""

import atexit
import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import slicer
import vtk
from PySide6 import QtCore
from vtk.util.numpy_support import vtk_to_numpy

from . import desktop
from . import strict_qt as qt
from .user import User

VIEW_SIZE = (480, 400)


class SliceWidget:
    """A real slice logic, which composes the view's picture without OpenGL."""

    def __init__(self, node, application_logic):
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application_logic)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.SetSliceNode(node)
        self.logic.ResizeSliceNode(*VIEW_SIZE)
        self._frame, self._bar, self._corners = qt.QWidget(), qt.QWidget(), vtk.vtkCornerAnnotation()
        qt.QVBoxLayout(self._frame)

    def layout(self):
        return self._frame.layout()

    def sliceController(self):
        return self._bar

    def sliceView(self):
        return SimpleNamespace(cornerAnnotation=lambda: self._corners)

    def mrmlSliceNode(self):
        return self.logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self.logic.GetSliceCompositeNode()

    def picture(self):
        """What the user sees, as rows of RGB from the top."""
        columns, rows, _ = self.mrmlSliceNode().GetDimensions()
        port = self.logic.GetImageDataConnection()
        if port is None:
            return np.zeros((rows, columns, 3), np.uint8)
        port.GetProducer().Update()
        rgba = vtk_to_numpy(port.GetProducer().GetOutput().GetPointData().GetScalars()).reshape(rows, columns, 4)
        return (rgba[::-1, :, :3] * (rgba[::-1, :, 3:] > 0)).astype(np.uint8)


class LayoutManager:
    def __init__(self, application_logic):
        self._application_logic, self._widgets = application_logic, {}
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)

    @property
    def layout(self):
        return self._logic.GetLayoutNode().GetViewArrangement()

    def layoutLogic(self):
        return self._logic

    def setLayout(self, number, /):
        assert self._logic.GetLayoutNode().IsLayoutDescription(number)
        self._logic.GetLayoutNode().SetViewArrangement(number)
        for node in self._logic.GetViewNodes():
            if node.IsA("vtkMRMLSliceNode") and node.GetLayoutName() not in self._widgets:
                self._widgets[node.GetLayoutName()] = SliceWidget(node, self._application_logic)

    def sliceWidget(self, name, /):
        return self._widgets.get(name)


class Application(User):
    def __init__(self, home):
        self.temporaryPath = str(home / "temporary")
        self.widget, self.qt, self.slicer = None, qt, slicer
        self.module_widgets, self.selected, self.translations = {}, "Welcome", {}
        self._layout_manager, self._slots = None, {"startupCompleted()": [], "aboutToQuit()": []}
        scene = self.scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)
        self._files, cache = slicer.vtkDataIOManager(), slicer.vtkCacheManager()
        cache.SetRemoteCacheDirectory(str(home / "cache"))
        self._files.SetCacheManager(cache)
        scene.SetDataIOManager(self._files)
        scene.SetCacheManager(cache)
        self.logic = slicer.vtkSlicerApplicationLogic()
        self.logic.SetMRMLScene(scene)
        self._colours, self.volumes = slicer.vtkMRMLColorLogic(), slicer.vtkSlicerVolumesLogic()
        for name, logic in (("Colors", self._colours), ("Volumes", self.volumes)):
            logic.SetMRMLApplicationLogic(self.logic)
            logic.SetMRMLScene(scene)
            self.logic.SetModuleLogic(name, logic)

    def startupEnvironment(self):
        return qt.QProcessEnvironment.systemEnvironment()

    def connect(self, signature, slot, /):
        self._slots[signature].append(slot)

    def complete_startup(self):
        """Slicer makes its modules first, and its window afterwards."""
        self._layout_manager = LayoutManager(self.logic)
        self._layout_manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        for slot in self._slots["startupCompleted()"]:
            slot()

    def quit(self):
        for slot in self._slots["aboutToQuit()"]:
            slot()
        self.scene.Clear()  # VTK's own teardown has no order, and can crash on a volume that is in a view.

    def open_panel(self):
        """In a window as wide as Slicer's module panel."""
        window = desktop.ModuleWindow()
        window.setFixedSize(450, 2000)
        self._make_widget(window)
        self.select_module("MammoDensity")
        window.show()
        return self.widget

    def reload(self):
        """The developers' Reload: a new widget in the same window, which is set up but not entered."""
        window = self.widget.parent
        self.widget.cleanup()
        while item := window._native.layout().takeAt(0):
            if item.widget():
                item.widget().hide()
        self._make_widget(window)

    def _make_widget(self, window):
        self.widget = self.module_widgets["MammoDensity"] = sys.modules["MammoDensity"].MammoDensityWidget(window)
        self.widget.setup()

    def select_module(self, name):
        """Modules that are not in ``module_widgets`` do nothing."""
        if name != self.selected:
            leaving, self.selected = self.module_widgets.get(self.selected), name
            self.widget.parent.isEntered = name == "MammoDensity"
            if leaving:
                leaving.exit()
            if name in self.module_widgets:
                self.module_widgets[name].enter()

    def translate(self, context, text, /):
        return self.translations.get(text, text)

    def layoutManager(self):
        return self._layout_manager

    def processEvents(self, *flags):
        qt.QCoreApplication.processEvents(*flags)
        QtCore.QCoreApplication.sendPostedEvents(None, QtCore.QEvent.Type.DeferredDelete)

    def run_until(self, condition, seconds=300):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "the application never got there"
            self.processEvents()
            time.sleep(0.005)

    def settle(self):
        """Long enough for the module's timers, and for those that they start."""
        self.processEvents()
        start = time.monotonic()
        self.run_until(lambda: time.monotonic() - start > 0.13)
        self.processEvents()
        self.run_until(
            lambda: self.scene.IsBatchProcessing() or not any(t.active and t.isSingleShot() for t in qt.timers)
        )


def start(home, module_folder):
    """Load the module in ``module_folder`` as Slicer does, with the user's settings under ``home``."""
    QtCore.QCoreApplication.setOrganizationName("Test")
    QtCore.QSettings.setDefaultFormat(QtCore.QSettings.Format.IniFormat)
    QtCore.QSettings.setPath(QtCore.QSettings.Format.IniFormat, QtCore.QSettings.Scope.UserScope, str(home))
    _add_launcher(home / "bin")
    app = slicer.app = Application(home)
    desktop.install(home)
    sys.path.insert(0, str(module_folder))
    import MammoDensity

    app.module = MammoDensity.MammoDensity(SimpleNamespace(path=str(Path(module_folder, "MammoDensity.py"))))
    app.complete_startup()
    atexit.register(app.quit)
    return app


def _add_launcher(folder):
    """Like the real one, it starts the interpreter as a child, which outlives it, and ends with 1 on any failure."""
    folder.mkdir(parents=True)
    launcher = folder / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\nprintf "The launcher has the same stdout"\n"{sys.executable}" "$@" || exit 1\n')
    launcher.chmod(0o755)
    os.environ["PATH"] += f"{os.pathsep}{folder}"
