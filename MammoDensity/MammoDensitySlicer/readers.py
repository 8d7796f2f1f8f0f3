"""For Slicer's own ways of loading, which want a node in return: Add Data, and the DICOM browser."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import slicer
import vtk
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.files import format_of
from MammoDensityLib.io.read import is_dicom_mammogram
from MammoDensityLib.worker.loading import files_of_image

from .dependencies import check_slicer
from .scene.hanging import hang
from .scene.hierarchy import put_under_study
from .scene.images import Image
from .scene.loading import decoder, start_loading
from .scene.stored import Node
from .scene.studies import survey
from .wording import skip_line

# Add Data preselects the most confident reader. DICOM import says 0.6, and Volume a little over 0.5.
_PRESELECTED, _OFFERED = 0.65, 0.3


class FileReader:
    """Add Data's description "Mammogram": one volume for each file, read as the command line reads it."""

    def __init__(self, parent: Any) -> None:
        self.parent = parent

    def description(self) -> str:
        return _("Mammogram")

    def fileType(self) -> str:
        return "MammogramFile"

    def extensions(self) -> list[str]:
        return [_("Mammogram") + " (*.dcm *.png *.jpg *.jpeg *.tif *.tiff *.jp2 *.bmp)"]

    def canLoadFileConfidence(self, path: str) -> float:
        """Nothing says that a picture is a mammogram, unless the user has this module in front."""
        with suppress(MammoDensityError, OSError):
            check_slicer()
            if format_of(path) == "picture":
                in_front = slicer.app.layoutManager() and slicer.util.selectedModule() == "MammoDensity"
                return _PRESELECTED if in_front else _OFFERED
            return _PRESELECTED if is_dicom_mammogram(path) else 0.0
        return 0.0

    def load(self, properties: dict[str, Any]) -> bool:
        files = files_of_image(Path(properties["fileName"]).absolute())
        node = read_image(files, lambda image: put_under_study(image.node, image.volume.info), self._tell)
        self.parent.loadedNodes = [node.GetID()] if node else []
        return node is not None

    def _tell(self, message: str) -> None:
        self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, message)


def read_image(
    files: Sequence[str], arrived: Callable[[Image], None], tell: Callable[[str], None] = logging.error
) -> Node | None:
    """Load and hang the image in ``files``, or ``tell`` why not."""
    if earlier := decoder().job:
        with suppress(MammoDensityError):
            earlier.wait(interactive=False)
    try:
        job = start_loading(files, survey().images, arrived, lambda *found: found, sketch=False)
        images, skipped = job.wait(interactive=False)
        if not images:
            raise MammoDensityError("\n".join(map(skip_line, skipped)))
    except MammoDensityError as error:
        tell(str(error))
        return None
    if study := survey().study_of([images[0].node.GetID()]):
        hang(study.images)
    return images[0].node
