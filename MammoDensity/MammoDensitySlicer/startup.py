"""What the module adds to the application, whether or not its panel is ever opened."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.files import walk
from MammoDensityLib.io.read import is_dicom_mammogram

from .dependencies import check_slicer
from .masks.tracker import follow_edits
from .scene import layouts, views
from .scene.adoption import candidate_nodes, keep_headers
from .scene.hanging import shown_ids
from .scene.hierarchy import keep_names_apart, put_under_study
from .scene.images import read_record
from .scene.loading import decoder
from .timing import settling_timer

_RESOURCES = Path(__file__).parents[1] / "Resources"
_FILES_TO_PEEK_AT = 30  # The drag waits for the answer.


class Startup:
    """Lives as long as the module, since it observes the scene."""

    def __init__(self) -> None:
        try:
            check_slicer()
        except MammoDensityError as error:
            logging.warning("%s", error)
            return
        self._soon = settling_timer(_tidy_scene)
        _take_each(_register_plugin)
        if slicer.app.layoutManager():  # Added to a running Slicer, whose start-up is long past.
            qt.QTimer.singleShot(0, self._complete)
        else:
            slicer.app.connect("startupCompleted()", self._complete)

    def _complete(self) -> None:
        _take_each(layouts.register, _register_sample, self._observe_scene, follow_edits, _tidy_at_exit)

    def _observe_scene(self) -> None:
        scene = slicer.mrmlScene
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndCloseEvent, scene.EndImportEvent):
            scene.AddObserver(event, self._on_change)
        self._soon.start()  # For what was loaded from the command line.

    def _on_change(self, caller: Any, event: str) -> None:
        self._soon.start()


def holds_mammograms(folders: Iterable[str]) -> bool:
    """Slicer preselects the module's dialog for every drop that it accepts, so a CT must be left to others."""
    try:
        check_slicer()
    except MammoDensityError:
        return False
    files = chain.from_iterable(islice(walk(Path(folder)), _FILES_TO_PEEK_AT) for folder in folders)
    return any(isinstance(file, Path) and is_dicom_mammogram(file) for file in islice(files, 4 * _FILES_TO_PEEK_AT))


def load_in_panel(paths: list[str]) -> None:
    slicer.util.selectModule("MammoDensity")
    slicer.util.getModuleWidget("MammoDensity").panel.load(paths)


def write_phantom() -> Path:
    from MammoDensityLib.phantom import write_exam

    folder = Path(slicer.app.temporaryPath, "MammoDensity-phantom")
    write_exam(folder)
    return folder


def _take_each(*steps: Callable[[], None]) -> None:
    for step in steps:
        try:
            step()
        except Exception:  # One step that fails must not cost the others.
            logging.exception("MammoDensity goes on without %s", step.__name__)


def _register_plugin() -> None:
    from .dicom_plugin import MammogramPlugin

    if not hasattr(slicer.modules, "dicomPlugins"):  # The DICOM module may be made after this one.
        slicer.modules.dicomPlugins = {}
    slicer.modules.dicomPlugins["MammoDensityPlugin"] = MammogramPlugin


def _register_sample() -> None:
    import SampleData

    SampleData.SampleDataLogic.registerCustomSampleDataSource(
        category="MammoDensity",
        sampleName=_("Synthetic mammogram"),
        uris=[],  # It is generated, but Slicer counts these two.
        fileNames=[],
        customDownloader=lambda source: load_in_panel([str(write_phantom())]),
        thumbnailFileName=str(_RESOURCES / "Icons" / "MammoDensity.png"),
    )


def _tidy_at_exit() -> None:
    """The readers start the decoder and take the layout too, with no panel to clean up after them."""
    slicer.app.connect("aboutToQuit()", decoder().stop)
    slicer.app.connect("aboutToQuit()", layouts.start_next_time_with_the_users)


def _tidy_scene() -> None:
    _take_each(keep_headers, keep_names_apart, _sort_into_studies, views.catch_up, _give_back_idle_layout)


def _sort_into_studies() -> None:
    """Scenes of release 0.1 have their images at the top of the hierarchy."""
    for node in candidate_nodes():
        with suppress(MammoDensityError):
            if volume := read_record(node):
                put_under_study(node, volume.info)


def _give_back_idle_layout() -> None:
    """The scene was closed, or a CT has taken the views."""
    if layouts.is_ours() and not decoder().job:
        flat = {node.GetID() for node in candidate_nodes() if 1 in node.GetImageData().GetDimensions()}
        if not flat.intersection(shown_ids()):
            layouts.give_back()
