"""A stored result on its way out of the scene: into a file, or into Slicer's DICOM database."""

import shutil
from pathlib import Path
from typing import Any

import pydicom
import slicer
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.reports.names import SR_SUFFIX
from MammoDensityLib.worker.protocol import PREVIEWS_FILE, Request

from .client import WorkerClient
from .job import Job
from .scene.results import StoredResult

_SUFFIXES = {"json": ".json", "csv": ".csv", "html": ".html", "sr": None, "capture": None, "seg": None}


def check_target(kind: str, path: str) -> None:
    if kind not in _SUFFIXES:
        message = _("The kind of export is one of {kinds}; found {found!r}.")
        raise MammoDensityError(message.format(kinds=", ".join(_SUFFIXES), found=kind))
    suffix = _SUFFIXES[kind]
    if suffix and not path.lower().endswith(suffix):  # Which also keeps an image from being overwritten.
        message = _("The name of a {kind} file must end in {suffix}; found {path}.")
        raise MammoDensityError(message.format(kind=kind.upper(), suffix=suffix, path=path))


def to_file(worker: WorkerClient, stored: StoredResult, previews: bytes, kind: str, path: str) -> Job:
    return worker.submit(
        Request("export", arguments={"kind": kind, "path": path, "result": stored.analysis.result}),
        lambda answer, scratch: Path(path),
        fill=lambda scratch: Path(scratch, PREVIEWS_FILE).write_bytes(previews),
    )


def to_database(worker: WorkerClient, stored: StoredResult) -> Job:
    """The value says whether a report was added, which it is not when the last one there says the same."""
    database = getattr(slicer, "dicomDatabase", None)
    if not (database and database.isOpen):
        message = _("Slicer has no DICOM database yet. In the DICOM module, click Create new database.")
        raise MammoDensityError(message)

    def copy_earlier_reports(scratch: str) -> None:
        """A report names the one before it, which the writer looks for in its folder."""
        for number, series in enumerate(database.seriesForStudy(stored.result.exams[0].id)):
            if database.fieldForSeries("Modality", series) == "SR":
                shutil.copyfile(database.filesForSeries(series)[0], Path(scratch, f"{number}{SR_SUFFIX}"))

    def add(answer: dict[str, Any], scratch: str) -> bool:
        uids = {file: str(pydicom.dcmread(file).SOPInstanceUID) for file in Path(scratch).iterdir()}
        new = {file: uid for file, uid in uids.items() if not database.fileForInstance(uid)}
        for file in new:  # Not through ctkDICOMIndexer, which waits for its thread in a nested event loop.
            database.insert(str(file), True, False)  # As a copy, since the scratch folder goes; no thumbnail.
        database.updateDisplayedFields()
        if not all(map(database.fileForInstance, new.values())):
            raise MammoDensityError(_("The DICOM database did not take the report. Slicer's log has the cause."))
        return bool(new)

    request = Request("export", arguments={"kind": "sr", "result": stored.analysis.result})
    return worker.submit(request, add, fill=copy_earlier_reports)
