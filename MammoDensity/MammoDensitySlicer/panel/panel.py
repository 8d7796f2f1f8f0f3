"""The panel. The scene is the only state: after any change, ``refresh`` shows what the scene now holds."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import qt
import slicer

from MammoDensityLib.categories import RESEARCH_ONLY
from MammoDensityLib.errors import MammoDensityError

from ..logic import MammoDensityLogic, PathLike
from ..scene import hanging
from ..scene.images import Image
from ..scene.results import StoredResult, find_result
from ..scene.studies import Study, Survey, survey
from ..timing import settling_timer
from ..wording import skip_lines
from .activity import Activity
from .advanced import AdvancedSection
from .calibration import CalibrationSection
from .folder import FolderSection
from .image_table import ImageTable
from .result_tools import EvidenceControls, ExportControls
from .result_view import ResultView
from .widgets import CAUTION, SMALL, button, column, combo, label, row, say, section

_EMPTY = "Drop a folder of mammograms on the window, or use Load, the DICOM module, Add Data or Sample Data."
_ELSEWHERE = "The views show another volume. Choose a study to bring it back."
_OUTDATED = "The settings have changed since this result. Click Analyze to apply them."


class Panel:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self.logic = logic
        self.study: Study | None = None
        self._found = Survey((), ())
        self._hung: object = None
        self._stored: StoredResult | None = None
        self._entered = self._loading = False
        self._observers = slicer.util.VTKObservationMixin()
        self._soon = settling_timer(self.refresh)

        self.studies = combo([], -1, self._choose)
        self.studies.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.load_button = button("Load…", self._browse, "Load a folder of mammograms")
        self.hint = label()
        self.images = ImageTable(self.refresh, self._bring_forward)
        self.images_section = section("Images", self.images.widget, collapsed=False)
        self.analyze_button = button("Analyze", self._analyze)
        self.analyze_button.font = label(bold=True, scale=1.15).font
        self.analyze_button.minimumHeight = 2 * self.analyze_button.fontMetrics().height()
        self.activity = Activity(logic.cancel, self.analyze_button, self.load_button)
        self.outdated = label(style=CAUTION)
        self.result = ResultView()
        self.evidence = EvidenceControls()
        self.export = ExportControls(logic, lambda: self.study)
        self.calibration = CalibrationSection(logic, self._adopt_profile)
        self.folder = FolderSection(logic)
        self.advanced = AdvancedSection(logic, self.refresh)
        self.widget = column(
            label(RESEARCH_ONLY, bold=True, scale=SMALL),
            row(self.studies, self.load_button, stretch=0),
            self.hint,
            self.images_section,
            self.analyze_button,
            self.activity.widget,
            self.outdated,
            self.result.widget,
            self.evidence.widget,
            *(part.widget for part in (self.export, self.calibration, self.folder, self.advanced)),
        )

    def enter(self) -> None:
        self._entered = True
        self.advanced.show_settings()
        self.refresh()

    def exit(self) -> None:
        """The panel leaves the views alone while another module is in front."""
        self._entered = False
        self._soon.stop()
        self._observers.removeObservers()

    def load(self, paths: Iterable[PathLike]) -> None:
        def progress(done: int, total: int) -> None:
            self.activity.tell(f"Loading image {done + 1} of {total}…")
            slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)

        with self.activity.attempt():
            self._loading = True
            try:
                loaded = self.logic.load(paths, progress)
            finally:
                self._loading = False
            self._hung = None
            self.refresh(loaded.studies[-1].node_ids if loaded.studies else ())
            skipped = skip_lines(loaded.skipped)
            if not loaded.studies:
                raise MammoDensityError(f"No mammogram was loaded.\n{skipped}")
            self.activity.tell(skipped)

    def refresh(self, wanted: Iterable[str] = ()) -> None:
        """Select the study of the ``wanted`` nodes, or else one that has just arrived or been put on screen."""
        if self._loading or not self._entered:
            return
        before, self._found = self._found, survey()
        known = [image.node for image in before.images]
        arrived = [image.node.GetID() for image in reversed(self._found.images) if image.node not in known]
        current = self.study.node_ids if self.study else []
        shown = hanging.shown_ids()
        arrived.sort(key=lambda node_id: node_id not in shown)  # A reopened scene goes on with its study.
        order = [*wanted, *arrived, *(node_id for node_id in shown if node_id not in current)]
        if not shown or self._found.study_of(shown):  # Else the views show, say, a CT, and no result belongs there.
            order += [*current, *(image.node.GetID() for image in self._found.images)]
        self._select(self._found.study_of(order))

    def _select(self, study: Study | None) -> None:
        same = study and self.study and study.images[0].node is self.study.images[0].node
        if study != self.study and not same and self.analyze_button.enabled:
            self.activity.tell()
            self.export.activity.tell()
        self.study = study
        self.studies.clear()
        self.studies.addItems([each.title for each in self._found.studies] or ["No study in the scene"])
        if self._found.studies:
            self.studies.currentIndex = self._found.studies.index(study) if study else -1
        say(self.hint, "" if study else _ELSEWHERE if self._found.studies else _EMPTY)
        self.images.update(study, self._found)
        self.images_section.visible = bool(study or self._found.others)
        rehung = self._hang(study)
        self._show_result(study, rehung)
        self.calibration.update(study)
        self._observe()

    def _hang(self, study: Study | None) -> bool:
        images = study.images if study else ()
        strangers = self._found.study_of(hanging.shown_ids()) not in (study, None)
        changed, self._hung = images != self._hung or strangers, images
        if changed and images:
            hanging.hang(images)
        return changed

    def _show_result(self, study: Study | None, rehung: bool) -> None:
        try:
            stored = find_result(study) if study else None
        except MammoDensityError as error:
            stored = None
            self.activity.tell(error=str(error))
        if stored != self._stored:
            self._stored = stored
            self.result.show(stored.result if stored else None)
            self.images_section.collapsed = stored is not None
        settings = self.logic.settings
        outdated = stored and replace(stored.analysis.settings, device=settings.device) != settings
        say(self.outdated, _OUTDATED if outdated else "")
        self.export.widget.visible = stored is not None
        self.evidence.update(study, stored, rehung)

    def _observe(self) -> None:
        scene = slicer.mrmlScene
        events = [(scene, event) for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndCloseEvent)]
        events += [(view.mrmlSliceCompositeNode(), "ModifiedEvent") for view in hanging.views()]
        for image in self.study.images if self.study else ():
            events += [(image.node, "ModifiedEvent"), (image.node, image.node.ImageDataModifiedEvent)]
        self._observers.removeObservers()
        for subject, event in events:
            self._observers.addObserver(subject, event, self._on_change)
        self._soon.stop()  # What has changed until now is already shown.

    def _on_change(self, caller: Any, event: str) -> None:
        self._soon.start()

    def _choose(self, index: int) -> None:
        if self._found.studies:
            self._hung = None
            self.refresh(self._found.studies[index].node_ids)

    def _bring_forward(self, image: Image) -> None:
        if self.study:
            hanging.hang(self.study.images, first=image)
            self._show_result(self.study, rehung=True)

    def _browse(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, "Load a folder of mammograms", ""):
            self.load([folder])

    def _analyze(self) -> None:
        self.refresh()
        if self.study is None and len(self._found.studies) == 1:
            self._choose(0)
        self.activity.start(lambda: self.logic.analyze(self.study), lambda result: self.refresh())

    def _adopt_profile(self, path: str) -> None:
        self.logic.configure(remember=True, profile=path)
        self.advanced.show_settings()
        self.refresh()
