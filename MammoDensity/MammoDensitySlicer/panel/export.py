"""The result on screen, into a file or into Slicer's DICOM database."""

from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ..logic import MammoDensityLogic
from ..scene.studies import Study
from ..widgets import button, menu_button, row
from .activity import Activity
from .shown import Shown

_FILES = {"html": "HTML", "csv": "CSV", "json": "JSON"}
_KINDS = {
    "html": _("Report (HTML)…"),
    "csv": _("Table (CSV)…"),
    "json": _("Whole result (JSON)…"),
    "sr": _("DICOM structured report…"),
    "capture": _("DICOM page of results (secondary capture)…"),
    "seg": _("DICOM segmentations of the masks…"),
}


class ExportControls:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self._logic, self._folder = logic, Path.home()
        self._study: Study | None = None
        self.button = menu_button(_("Export"), {name: partial(self._export, kind) for kind, name in _KINDS.items()})
        hint = _("Put the structured report into Slicer's DICOM database, under its study")
        self.database_button = button(_("To database"), self._add_to_database, hint)
        self.activity = Activity(self.button, self.database_button)
        self.widget = row(self.button, self.database_button)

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
            chosen = qt.QFileDialog.getExistingDirectory(
                self.widget, _("Folder for the DICOM files"), str(self._folder)
            )
        if not chosen:
            return
        path = Path(chosen)
        self._folder = path.parent if kind in _FILES else path
        if kind in _FILES and not path.suffix and not path.with_suffix(f".{kind}").exists():
            path = path.with_suffix(f".{kind}")  # Not every system's dialog adds it, or would ask before replacing.
        done = _("Exported to {path}")
        self.activity.start(lambda: self._logic.export(kind, path, study), lambda path: done.format(path=path))
