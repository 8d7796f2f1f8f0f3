"""The 3D Slicer module. Slicer finds these classes by their names; the work is in MammoDensitySlicer."""

from pathlib import Path
from typing import Any

import qt
import slicer
from MammoDensitySlicer import startup
from MammoDensitySlicer.logic import MammoDensityLogic
from MammoDensitySlicer.panel.panel import Panel
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)


class MammoDensity(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = "MammoDensity"
        parent.categories = ["Quantification"]
        parent.contributors = ["The MammoDensity contributors"]
        parent.helpText = (
            "Load a mammography study and click Analyze for its BI-RADS density category and its VAS percentage, "
            "each with its uncertainty. Sample Data has a synthetic exam to try. "
            "Research use only. Not a medical device."
        )
        parent.acknowledgementText = "Implements the methods of Matthews et al. and of Squires et al."
        self.startup = startup.Startup()


class MammoDensityWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        self.logic = MammoDensityLogic()
        self.panel = Panel(self.logic)
        self.layout.addWidget(self.panel.widget)
        self.layout.addStretch(1)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.exit()
        self.logic.cancel()


class MammoDensityFileDialog:
    """Offers to load a folder that is dropped on the window, with no detour through the DICOM database."""

    def __init__(self, dialog: Any) -> None:
        self.dialog = dialog
        self.folders: list[str] = []
        dialog.fileType = "Mammography study"
        dialog.description = "Load as mammograms (MammoDensity)"
        dialog.action = slicer.qSlicerFileDialog.Read

    def execDialog(self) -> bool:
        return False

    def isMimeDataAccepted(self) -> None:
        paths = [url.toLocalFile() for url in self.dialog.mimeData().urls()]
        self.folders = [path for path in paths if path and Path(path).is_dir()]
        self.dialog.acceptMimeData(bool(self.folders))

    def dropEvent(self) -> None:
        folders = self.folders
        qt.QTimer.singleShot(0, lambda: startup.load_in_panel(folders))  # The file manager waits for the drop's end.


class MammoDensityTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_the_phantom_is_analysed()

    def test_the_phantom_is_analysed(self) -> None:
        slicer.mrmlScene.Clear()
        logic = MammoDensityLogic()
        logic.configure(models=(), profile=None, readout=None)
        try:
            [study] = logic.load(startup.write_phantom()).studies
            result = logic.analyze(study).wait()
        finally:
            logic.cancel()
        [exam] = result.exams
        self.assertEqual(len(exam.images), 4)
        self.assertIn(exam.birads.category, exam.birads.prediction_set)
        self.assertEqual(logic.result(study), result)
        self.delayDisplay("The synthetic exam was analysed")
