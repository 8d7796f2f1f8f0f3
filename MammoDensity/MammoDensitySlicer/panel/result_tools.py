"""What can be done with the result on screen: look at its evidence, and export it."""

from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ..logic import MammoDensityLogic
from ..scene.hanging import shown_ids
from ..scene.layers import set_opacity, show_layers
from ..scene.results import StoredResult
from ..scene.studies import Study
from .activity import Activity
from .shown import Shown
from .widgets import button, column, label, row, set_tooltip

_FILES = {"html": "HTML", "csv": "CSV", "json": "JSON"}
_EVIDENCE_HELP = _(
    "Colour shows where the model sees dense tissue, and the outline is the region that it took for the breast. "
    "It explains the result; it measures nothing."
)


class EvidenceControls:
    def __init__(self) -> None:
        self.check = qt.QCheckBox(_("Evidence and breast outline"))
        self.check.checked = True
        set_tooltip(self.check, _EVIDENCE_HELP)
        self.slider = qt.QSlider(qt.Qt.Horizontal)
        self.slider.setRange(0, 100)
        self.slider.value = 30
        set_tooltip(self.slider, _("Opacity of the evidence"))
        self.widget = row(self.check, self.slider, stretch=1)
        self._subject: tuple[Study, StoredResult] | None = None
        self._shown: object = None
        self.check.connect("toggled(bool)", lambda on: self._draw())
        self.slider.connect("valueChanged(int)", lambda value: set_opacity(value / 100))

    def update(self, shown: Shown) -> None:
        self._subject = (shown.study, shown.answer) if shown.study and shown.answer else None
        state = shown.answer and shown.answer.table, shown_ids()
        if shown.rehung or state != self._shown:
            self._shown = state
            self._draw()

    def _draw(self) -> None:
        previews = self._subject[1].previews(self._subject[0]) if self._subject else {}
        self.widget.visible = any(preview.evidence is not None for _, preview in previews.values())
        self.slider.enabled = self.check.checked
        show_layers(previews if self.check.checked else {})
        if previews:
            set_opacity(self.slider.value / 100)


class ExportControls:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self._logic, self._folder = logic, Path.home()
        self._study: Study | None = None
        kinds = {**_FILES, "sr": "DICOM SR"}
        self.buttons = {kind: button(f"{name}…", partial(self._export, kind)) for kind, name in kinds.items()}
        hint = _("Put the structured report into Slicer's DICOM database, under its study")
        self.buttons["database"] = button(_("To database"), self._add_to_database, hint)
        self.activity = Activity(*self.buttons.values())
        title = label(_("Export"), wrap=False)
        self.widget = column(row(title, *self.buttons.values(), stretch=0), self.activity.widget)

    def update(self, shown: Shown) -> None:
        self._study, self.widget.visible = shown.study, shown.answer is not None

    def _add_to_database(self) -> None:
        words = {True: _("The report is in the DICOM database."), False: _("The database already has this report.")}
        self.activity.start(lambda: self._logic.add_to_database(self._study), words.get)

    def _export(self, kind: str) -> None:
        study = self._study
        if kind in _FILES:
            proposal, name_filter = str(self._folder / f"density.{kind}"), f"{_FILES[kind]} (*.{kind})"
            chosen = qt.QFileDialog.getSaveFileName(self.widget, _("Export the result"), proposal, name_filter)
        else:
            chosen = qt.QFileDialog.getExistingDirectory(self.widget, _("Folder for the report"), str(self._folder))
        if not chosen:
            return
        path = Path(chosen)
        self._folder = path.parent if kind in _FILES else path
        if kind in _FILES and not path.suffix and not path.with_suffix(f".{kind}").exists():
            path = path.with_suffix(f".{kind}")  # Not every system's dialog adds it, or would ask before replacing.
        done = _("Exported to {path}")
        self.activity.start(lambda: self._logic.export(kind, path, study), lambda path: done.format(path=path))
