"""The Folder tab: the command line's cohort run, with nothing loaded into the scene."""

import qt
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError

from ..job import Job
from ..logic import MammoDensityLogic
from ..widgets import SMALL, button, column, label, row
from .activity import Activity
from .paths import PathField

_INTRODUCTION = _(
    "Analyses every exam under a folder into density.csv, density.json and density.html. "
    "A run that was interrupted goes on where it stopped."
)


class FolderSection:
    def __init__(self, logic: MammoDensityLogic) -> None:
        self._logic = logic
        self.images, self.out = PathField(_("Folder of images")), PathField(_("Folder for the results"))
        self.reports = qt.QCheckBox(_("Also a DICOM SR for each exam"))
        self.run_button = button(_("Run"), lambda: self.activity.start(self._submit, self._summary))
        self.activity: Activity = Activity(self.run_button)
        self.widget = column(
            label(_INTRODUCTION, scale=SMALL),
            self.images.widget,
            self.out.widget,
            row(self.reports, self.run_button, stretch=0),
            self.activity.widget,
        )

    def _submit(self) -> Job:
        if not (self.images.path and self.out.path):
            raise MammoDensityError(_("Choose a folder of images and a folder for the results."))
        return self._logic.run_folder(self.images.path, self.out.path, self.reports.checked)

    def _summary(self, summary: str) -> str:
        return _("Finished. Open density.html in the folder for the results.") + f"\n\n{summary}"
