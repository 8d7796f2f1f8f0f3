"""The panel. The scene is the only state: after any change, ``refresh`` shows what the scene now holds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError

from ..logic import Loaded, MammoDensityLogic, PathLike
from ..masks.section import MasksSection
from ..reading.section import ReadingSection
from ..scene import hanging, layouts
from ..scene.images import Image
from ..scene.loading import decoder
from ..scene.results import find_result
from ..scene.studies import Study, Survey, survey
from ..scene.views import show_inferred_views, views
from ..timing import settling_timer
from ..widgets import SMALL, button, column, combo, label, row, say, scrolling, section, shortcut
from ..wording import skip_lines
from .activity import Activity
from .calibration import CalibrationSection
from .details import DetailsSection
from .export import ExportControls
from .folder import FolderSection
from .image_table import ImageTable
from .overlays import Overlays
from .result_view import ResultView
from .settings import SettingsSection
from .shown import Section, Shown
from .window import Window

STUDY, READING, SITE, FOLDER, SETTINGS = range(5)
_LEAST_WIDTH_IN_LINES = 23
_TABS = (_("Study"), _("Reading list"), _("Site"), _("Folder"), _("Settings"))
_EMPTY = _("Drop a folder of mammograms on the window, or use Load, the DICOM module, Add Data or Sample Data.")
_ELSEWHERE = _("The views show another volume. Choose a study to bring it back.")


class Panel:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self.logic = logic
        self.shown = Shown()
        self._found = Survey((), ())
        self._held: Shown | None = None
        self._hung: object = None
        self._entered = False
        self._window = Window()
        self._observers = slicer.util.VTKObservationMixin()
        self._soon = settling_timer(self.refresh)
        logic.while_installing = self._disabled

        self.tabs = qt.QTabBar()
        for title in _TABS:
            self.tabs.addTab(title)
        self.studies = combo([], -1, self._choose)
        self.studies.sizeAdjustPolicy = qt.QComboBox.AdjustToMinimumContentsLengthWithIcon
        self.load_button = button(_("Load…"), self._browse, _("Load a folder of mammograms"))
        self.hint = label()
        self.images = ImageTable(self.refresh, self._bring_forward)
        self.images_section = section(_("Images"), self.images.widget, collapsed=False)
        self.analyze_button = button(_("Analyze"), self._analyze)
        self.analyze_button.font = label(bold=True).font
        self.activity = Activity(self.analyze_button, self.load_button)
        self.result, self.details, self.overlays = ResultView(logic), DetailsSection(), Overlays()
        self.masks = MasksSection(logic.masks, self.overlays.show_masks)
        self.export = ExportControls(logic)
        self._fitted = settling_timer(self._show_verdict)
        self.calibration = CalibrationSection(logic, lambda: self.reading.session, lambda: self._fitted.start())
        self.folder = FolderSection(logic)
        self.settings = SettingsSection(logic, lambda: self._soon.start())
        self.reading = ReadingSection(logic, self.hold, self.release)
        self.on_close: list[Callable[[], None]] = [
            self.reading.close,
            logic.cancel,
            self.masks.close,
            self.settings.close,
        ]
        self.sections: list[Section] = [
            *(self.result, self.details, self.masks, self.overlays),
            *(self.export, self.calibration, self.settings),
        ]
        self._exam = column(
            self.hint,
            row(self.analyze_button, self.export.widget, stretch=0),
            *(self.activity.widget, self.export.activity.widget, self.result.widget, self.overlays.widget),
            *(self.masks.widget, self.details.widget, self.images_section),
        )
        self._pages = [
            (row(self.studies, self.load_button, stretch=0), (STUDY, SITE)),
            (self.reading.widget, (READING,)),
            (self._exam, (STUDY,)),
            (self.calibration.widget, (SITE,)),
            (self.folder.widget, (FOLDER,)),
            (self.settings.widget, (SETTINGS,)),
        ]
        notice = label(_("Research use only. Not a medical device."), bold=True, scale=SMALL)
        self.scroll = scrolling(self.settings.download_notice, *(page for page, _tabs in self._pages))
        self.widget = column(notice, self.tabs, self.scroll)
        self.widget.layout().setContentsMargins(4, 0, 2, 0)
        # Slicer widens its dock to a module's preferred width, which one long path in a message would set.
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Expanding)
        self.widget.minimumWidth = _LEAST_WIDTH_IN_LINES * self.widget.fontMetrics().height()
        self._escape = shortcut(self.widget, "Esc", self._leave_field)
        self._escape.context = qt.Qt.WidgetWithChildrenShortcut
        self.tabs.connect("currentChanged(int)", self._turn_page)
        self._scene_observers = slicer.util.VTKObservationMixin()
        for event in (slicer.mrmlScene.EndCloseEvent, slicer.mrmlScene.EndImportEvent):
            self._scene_observers.addObserver(slicer.mrmlScene, event, self._on_new_scene)
        self.on_close.append(self._scene_observers.removeObservers)
        self._show_tab()

    @property
    def study(self) -> Study | None:
        return self.shown.study

    def enter(self) -> None:
        self._entered = True
        self._window.borrow()
        self.scroll.verticalScrollBar().value = 0
        self.refresh()

    def exit(self) -> None:
        """While another module is in front, the user has their own layout and the panel leaves the views alone."""
        self._entered = False
        self._soon.stop()
        self._fitted.stop()
        self._observers.removeObservers()
        self._window.give_back()
        hanging.give_back()
        if not layouts.is_ours():
            self._hung = None

    def close(self) -> None:
        self.exit()
        for action in self.on_close:
            action()

    def load(self, paths: Iterable[PathLike]) -> None:
        """Starts to. Cancel keeps the images that have arrived."""
        if self._held is None:
            self.tabs.currentIndex = STUDY
        if job := self.activity.start(lambda: self.logic.start_loading(paths), self._show_loaded):
            job.watch(lambda job: self.refresh())  # At once: the last result must not stand beside new images.

    def hold(self, study: Study | None, prior: Study | None = None, blinded: bool = False) -> None:
        """Show this study, whatever else arrives in the scene, until ``release``."""
        self._set_held(Shown(study, prior=prior, blinded=blinded))

    def release(self) -> None:
        self._set_held(None)

    def refresh(self, wanted: Iterable[str] = ()) -> None:
        """Select the study of the ``wanted`` nodes, or else one that has just arrived or been put on screen."""
        if not self._entered:
            return
        before, self._found = self._found, survey()
        if self._found.stacks and not self._held and self.analyze_button.enabled and not decoder().job:
            return self.load(self._found.take_stacks())
        if held := self._held:
            return self._select(self._as_now(held.study), self._as_now(held.prior), held.blinded)
        known = [image.node for image in before.images]
        arrived = [image.node.GetID() for image in reversed(self._found.images) if image.node not in known]
        current = self.study.node_ids if self.study else []
        shown = hanging.shown_ids()
        arrived.sort(key=lambda node_id: node_id not in shown)  # A reopened scene goes on with its study.
        order = [*wanted, *arrived, *(node_id for node_id in shown if node_id not in current)]
        if not shown or self._found.study_of(shown):  # Else the views show, say, a CT, and no result belongs there.
            order += [*current, *(image.node.GetID() for image in self._found.images)]
        self._select(self._found.study_of(order))

    def _set_held(self, held: Shown | None) -> None:
        if held and not self._held:
            self.tabs.currentIndex = READING
        self._held = held
        for tab in (STUDY, SITE, FOLDER):
            self.tabs.setTabEnabled(tab, held is None)
        self._show_tab()
        self.refresh()

    def _as_now(self, study: Study | None) -> Study | None:
        nodes = [image.node for image in study.images] if study else []
        return self._found.study_of(node.GetID() for node in nodes if slicer.mrmlScene.IsNodePresent(node))

    def _select(self, study: Study | None, prior: Study | None = None, blinded: bool = False) -> None:
        same = study and self.study and study.images[0].node is self.study.images[0].node
        if study != self.study and not same and self.analyze_button.enabled:
            self.activity.forget()
            self.export.activity.forget()
        self.studies.clear()
        self.studies.addItems([each.title for each in self._found.studies] or [_("No study in the scene")])
        if self._found.studies:
            self.studies.currentIndex = self._found.studies.index(study) if study else -1
        say(self.hint, "" if study or self._held or decoder().job else _ELSEWHERE if self._found.studies else _EMPTY)
        self.images.update(study, self._found)
        self.images_section.visible = bool(study or self._found.others) and self._held is None
        self._show(study, prior, blinded, self._hang(study, prior))

    def _hang(self, study: Study | None, prior: Study | None) -> bool:
        images, earlier = study.images if study else (), prior.images if prior else ()
        others_shown = self._found.study_of(hanging.shown_ids()) not in (study, None)
        changed, self._hung = (images, earlier) != self._hung or others_shown, (images, earlier)
        if changed and (images or self._held):
            hanging.hang(images, prior=earlier)
        return changed

    def _show(self, study: Study | None, prior: Study | None, blinded: bool, rehung: bool) -> None:
        try:
            stored = find_result(study) if study else None
        except MammoDensityError as error:
            stored = None
            self.activity.tell(error=str(error))
        if (stored and stored.table) != (self.shown.stored and self.shown.stored.table):
            self.images_section.collapsed = stored is not None
        self.shown = Shown(study, stored, prior, blinded, rehung, self._held is not None)
        for part in self.sections:
            part.update(self.shown)
        show_inferred_views(self.shown.answer.inferred_views if self.shown.answer else {})
        self._observe()

    def _observe(self) -> None:
        scene = slicer.mrmlScene
        events = [(scene, event) for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndCloseEvent)]
        events += [(view.composite, "ModifiedEvent") for view in views().values()]
        events += [(self.shown.stored.table, "ModifiedEvent")] if self.shown.stored else []
        for image in self.study.images if self.study else ():
            events += [(image.node, "ModifiedEvent"), (image.node, image.node.ImageDataModifiedEvent)]
        self._observers.removeObservers()
        for subject, event in events:
            self._observers.addObserver(subject, event, self._on_change)
        self._soon.stop()  # What has changed until now is already shown.

    def _on_change(self, caller: Any, event: str) -> None:
        self._soon.start()

    def _on_new_scene(self, caller: Any, event: str) -> None:
        """What was said of the last scene is not true of this one."""
        for part in (self, self.export, self.masks, self.calibration):
            part.activity.forget()

    def _turn_page(self, _index: int) -> None:
        self._show_tab()
        self.scroll.verticalScrollBar().value = 0

    def _show_verdict(self) -> None:
        """It lies under the fit's figures, which fill a small screen."""
        if self.calibration.use_button.visible:
            self.scroll.ensureWidgetVisible(self.calibration.use_button)

    def _show_tab(self) -> None:
        """A reading list shows the cohort's numbers, which another analysis or a changed view would replace."""
        tab, held = self.tabs.currentIndex, self._held is not None
        for page, tabs in self._pages:
            page.visible = tab in tabs or (page is self._exam and held and tab == READING)
        self.analyze_button.visible = not held

    def _leave_field(self) -> None:
        """So that the letters are keys again."""
        self.reading.discard_typing()
        if field := qt.QApplication.focusWidget():
            field.clearFocus()

    def _show_loaded(self, loaded: Loaded) -> str:
        self._hung = None
        self.refresh(loaded.studies[-1].node_ids if loaded.studies else ())
        if not loaded.studies:
            raise MammoDensityError(_("No mammogram was loaded.") + "\n" + skip_lines(loaded.skipped))
        return skip_lines(loaded.skipped)

    def _choose(self, index: int) -> None:
        if self._found.studies:
            self._hung = None
            self.refresh(self._found.studies[index].node_ids)

    def _bring_forward(self, image: Image | None) -> None:
        study, prior = self.shown.study, self.shown.prior
        if study:
            hanging.hang(study.images, image, prior.images if prior else ())
            self._show(study, prior, self.shown.blinded, rehung=True)

    def _browse(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(self.widget, _("Load a folder of mammograms"), ""):
            self.load([folder])

    def _analyze(self) -> None:
        self.refresh()
        if self.study is None and len(self._found.studies) == 1:
            self._choose(0)
        self.activity.start(lambda: self.logic.analyze(self.study), lambda result: self.refresh())

    @contextmanager
    def _disabled(self) -> Iterator[None]:
        self.widget.enabled = False
        try:
            yield
        finally:
            self.widget.enabled = True
