"""The 3D Slicer module. Slicer finds these classes by their names; the work is in MammoDensitySlicer."""

from pathlib import Path
from typing import Any

import qt
import slicer
from MammoDensitySlicer import startup
from MammoDensitySlicer.logic import MammoDensityLogic
from MammoDensitySlicer.panel.panel import Panel
from MammoDensitySlicer.readers import FileReader
from MammoDensitySlicer.widgets import ALARM, label
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from MammoDensityLib.errors import MammoDensityError

_HOMEPAGE = "https://REPOSITORY-URL.invalid/SlicerMammoDensity"
_IN_CHECKOUT = Path(__file__).resolve().parents[1] / "docs" / "slicer.md"
_MANUAL = _IN_CHECKOUT.as_uri() if _IN_CHECKOUT.is_file() else f"{_HOMEPAGE}/blob/main/docs/slicer.md"


class MammoDensity(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = "MammoDensity"
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.contributors = ["The MammoDensity contributors"]
        parent.helpText = _(
            "Load a mammography study and click Analyze for its BI-RADS density category and its VAS percentage, "
            "each with its uncertainty, and its tissue areas. Sample Data has a synthetic exam to try. "
            "The default models are for non-commercial use only. "
            'Research use only. Not a medical device. See the <a href="{url}">manual</a>.'
        ).format(url=_MANUAL)
        parent.acknowledgementText = _("Implements the methods of Matthews et al. and of Squires et al.")
        self.startup = startup.Startup()


class MammoDensityWidget(ScriptedLoadableModuleWidget):
    panel: Panel | None = None

    def setup(self) -> None:
        ScriptedLoadableModuleWidget.setup(self)
        try:
            self.logic = MammoDensityLogic()
        except MammoDensityError as error:
            self.layout.addWidget(label(str(error), style=ALARM))
            self.layout.addStretch(1)
        else:
            self.panel = Panel(self.logic)
            self.layout.addWidget(self.panel.widget)
        if self.parent.isEntered:  # Reload makes a new panel in a module that it does not enter again.
            self.enter()

    def enter(self) -> None:
        if self.panel:
            self.panel.enter()

    def exit(self) -> None:
        if self.panel:
            self.panel.exit()

    def cleanup(self) -> None:
        if self.panel:
            self.panel.close()


class MammoDensityFileReader(FileReader):
    """Slicer registers it by this name."""


class MammoDensityFileDialog:
    """Offers to load a dropped folder of mammograms, with no detour through the DICOM database."""

    def __init__(self, dialog: Any) -> None:
        self.dialog = dialog
        self.folders: list[str] = []
        dialog.fileType = "Mammography study"
        dialog.description = _("Load as mammograms (MammoDensity)")
        dialog.action = slicer.qSlicerFileDialog.Read

    def execDialog(self) -> bool:
        return False

    def isMimeDataAccepted(self) -> None:
        paths = [url.toLocalFile() for url in self.dialog.mimeData().urls()]
        self.folders = [path for path in paths if path and Path(path).is_dir()]
        self.dialog.acceptMimeData(startup.holds_mammograms(self.folders))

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
