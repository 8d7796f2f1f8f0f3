"""What the module adds to the application, whether or not its panel is ever opened."""

from pathlib import Path
from typing import Any

import qt
import slicer

from .dicom_plugin import MammogramPlugin
from .scene.adoption import keep_headers
from .scene.hanging import register_layout
from .timing import settling_timer

_RESOURCES = Path(__file__).parents[1] / "Resources"


class Startup:
    """Lives as long as the module, since it observes the scene."""

    def __init__(self) -> None:
        if not hasattr(slicer.modules, "dicomPlugins"):  # The DICOM module may be made after this one.
            slicer.modules.dicomPlugins = {}
        slicer.modules.dicomPlugins["MammoDensityPlugin"] = MammogramPlugin
        self._soon = settling_timer(keep_headers)
        if slicer.app.layoutManager():  # Added to a running Slicer, whose start-up is long past.
            qt.QTimer.singleShot(0, self._complete)
        else:
            slicer.app.connect("startupCompleted()", self._complete)

    def _complete(self) -> None:
        register_layout()
        _register_sample()
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.NodeAddedEvent, self._on_node_added)

    def _on_node_added(self, caller: Any, event: str) -> None:
        self._soon.start()


def load_in_panel(paths: list[str]) -> None:
    slicer.util.selectModule("MammoDensity")
    slicer.util.getModuleWidget("MammoDensity").panel.load(paths)


def write_phantom() -> Path:
    from MammoDensityLib.phantom import write_exam

    folder = Path(slicer.app.temporaryPath, "MammoDensity-phantom")
    write_exam(folder)
    return folder


def _register_sample() -> None:
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="MammoDensity",
        sampleName="Synthetic mammogram",
        customDownloader=lambda source: load_in_panel([str(write_phantom())]),
        thumbnailFileName=str(_RESOURCES / "Icons" / "MammoDensity.png"),
    )
