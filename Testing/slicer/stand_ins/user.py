"""What a user does to Slicer, and sees in it."""

import re
import sys
from types import SimpleNamespace

import pydicom
import slicer
import vtk
from PySide6 import QtCore, QtTest, QtWidgets


class User:
    """The half of the application that tests drive. Slicer's readers here are the real ones."""

    def add_data(self, path, single_file=True):
        """File > Add Data, which leaves a storage node and reads DICOM with GDCM."""
        node = self.volumes.AddArchetypeVolume(str(path), path.name.partition(".")[0], 4 if single_file else 0)
        assert node is not None
        return node

    def browse_with_scalar_plugin(self, path, approach):
        """What Slicer's own DICOM plugin does with the reader GDCM or DCMTK: it leaves only an instance UID."""
        reader = slicer.vtkITKArchetypeImageSeriesScalarReader()
        reader.SetArchetype(str(path))
        reader.AddFileName(str(path))
        reader.SetSingleFile(0)
        reader.SetOutputScalarTypeToNative()
        reader.SetDesiredCoordinateOrientationToNative()
        reader.SetUseNativeOriginOn()
        getattr(reader, f"SetDICOMImageIOApproachTo{approach}")()
        reader.Update()
        assert reader.GetErrorCode() == 0
        image = vtk.vtkImageData()
        image.ShallowCopy(reader.GetOutput())
        image.SetSpacing(1, 1, 1)
        image.SetOrigin(0, 0, 0)
        node = self.scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", path.stem)
        node.SetAndObserveImageData(image)
        node.SetRASToIJKMatrix(reader.GetRasToIjkMatrix())
        node.CreateDefaultDisplayNodes()
        uid = pydicom.dcmread(path, stop_before_pixels=True).SOPInstanceUID
        slicer.dicomDatabase.files[uid] = str(path)
        node.SetAttribute("DICOM.instanceUIDs", uid)
        return node

    def examine(self, *series):
        """The DICOM browser imports the files, and selects the most confident plugin's offers for each series."""
        chosen = []
        for files in ([*map(str, files)] for files in series):
            for file in files:
                slicer.dicomDatabase.insert(file, False)
            plugins = [plugin() for plugin in slicer.modules.dicomPlugins.values()]
            offers = [(plugin, loadable) for plugin in plugins for loadable in plugin.examineForImport([files])]
            best = max(loadable.confidence for _, loadable in offers)
            chosen += [(plugin, loadable) for plugin, loadable in offers if loadable.confidence == best]
        return chosen

    def browse_with_our_plugin(self, files):
        chosen = self.examine(files)
        assert {plugin.loadType for plugin, _ in chosen} == {"Mammogram"}
        return [plugin.load(loadable) for plugin, loadable in chosen]

    def drop(self, path):
        """Whether the module's dialog takes it. Slicer then preselects that dialog."""
        accepted, mime = [], self.qt.QMimeData()
        mime.setUrls([self.qt.QUrl.fromLocalFile(str(path))])
        host = SimpleNamespace(mimeData=lambda: mime, acceptMimeData=accepted.append)
        dialog = sys.modules["MammoDensity"].MammoDensityFileDialog(host)
        dialog.isMimeDataAccepted()
        if accepted == [True]:
            dialog.dropEvent()
            self.settle()
            self.finish()
            self.settle()
        return accepted == [True]

    def save_as_files(self, path):
        """The Save dialog names each file after its node, less some characters, and does not make the names unique."""
        self.scene.SetRootDirectory(str(path.parent))
        for node in slicer.util.getNodesByClass("vtkMRMLStorableNode"):
            saved = node.GetSaveWithScene() and not node.GetHideFromEditors() and node.AddDefaultStorageNode()
            if saved and (storage := node.GetStorageNode()):
                stem = re.sub(r"[^\w \-.()$!~#'%^{}]", "", node.GetName(), flags=re.ASCII)
                storage.SetFileName(str(path.with_name(f"{stem}.{storage.GetDefaultWriteFileExtension()}")))
                assert storage.WriteData(node)
        assert self.scene.Commit(str(path))

    def save_scene(self, path):
        for node in slicer.util.getNodesByClass("vtkMRMLVolumeNode"):
            node.AddDefaultStorageNode()
            node.GetStorageNode().SetUseCompression(False)  # Only for speed.
        assert self.scene.WriteToMRB(str(path))

    def open_scene(self, path, clear=True):
        """As on another machine, whose DICOM database knows none of the files."""
        slicer.dicomDatabase.files.clear()
        if path.suffix == ".mrb":
            assert self.scene.ReadFromMRB(str(path), clear)
        else:
            self.scene.SetURL(str(path))
            assert self.scene.Connect() if clear else self.scene.Import()
        self.settle()

    def click(self, button):
        """Click, and wait for the job that it starts."""
        self.processEvents()
        assert button.enabled
        assert button.isVisibleTo(button.window())
        button.click()
        self.finish()

    def load(self, *paths):
        """As the Load button does."""
        self.widget.panel.load(paths)
        self.finish()

    def finish(self):
        from MammoDensitySlicer.scene.loading import decoder

        self.run_until(lambda: not (self.widget.logic.worker.job or decoder().job))
        self.processEvents()

    def open_tab(self, title):
        tabs = self.widget.panel.tabs
        tabs.currentIndex = [*map(tabs.tabText, range(tabs.count))].index(title)

    def export(self, item):
        [action] = [each for each in self.widget.panel.export.button.menu().actions() if item in each.text]
        action.trigger()
        self.finish()

    def pick(self, combo, text):
        index = combo.findText(text)
        assert index >= 0
        combo.currentIndex = index
        combo._native.activated.emit(index)
        self.processEvents()

    def type(self, field, text):
        field.edit.text = str(text)
        field.edit._native.editingFinished.emit()

    def press(self, keys):
        """Real key events, to whatever has the focus. A line break is Enter."""
        window = self.widget.parent._native
        window.activateWindow()
        self.processEvents()
        for key in keys:
            QtTest.QTest.keyClick(window.focusWidget() or window, QtCore.Qt.Key.Key_Return if key == "\n" else key)
            self.processEvents()

    def labels(self, widget=None):
        """The labels on screen, from the top down."""
        self.processEvents()
        window = self.widget.parent._native
        found = (widget._native if widget else window).findChildren(QtWidgets.QLabel)
        shown = [label for label in found if label.isVisible()]
        return sorted(shown, key=lambda label: label.mapTo(window, label.rect().topLeft()).toTuple()[::-1])

    def text(self, widget=None):
        return "\n".join(label.text() for label in self.labels(widget))

    def views(self):
        """The slice views by place, such as R0 for the upper one of the right breast."""
        return {place: self.layoutManager().sliceWidget(f"MammoDensity{place}") for place in ("R0", "L0", "R1", "L1")}

    def hung(self):
        """The names of the volumes by place, without their study's tag."""
        ids = {place: view.mrmlSliceCompositeNode().GetBackgroundVolumeID() for place, view in self.views().items()}
        names = {place: self.scene.GetNodeByID(node_id).GetName() for place, node_id in ids.items() if node_id}
        return {place: re.sub(r" \([0-9a-f]{8}\)$", "", name) for place, name in names.items()}
