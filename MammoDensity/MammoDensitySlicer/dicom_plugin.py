"""The DICOM browser's reader for mammograms: one volume for each image, and not one stack for each series."""

import logging
from collections.abc import Sequence
from typing import Any

from DICOMLib import DICOMLoadable, DICOMPlugin

from MammoDensityLib.errors import UnusableImageError
from MammoDensityLib.io.read import read_info

from .scene.adoption import MOST_IN_A_SERIES
from .scene.hanging import hang
from .scene.loading import is_mammogram_file, load_image
from .scene.studies import survey
from .wording import image_name

_CONFIDENCE = 0.7  # The browser picks the most confident plugin, and its own for scalar volumes says 0.5.


class MammogramPlugin(DICOMPlugin):
    def __init__(self) -> None:
        DICOMPlugin.__init__(self)
        self.loadType = "Mammogram"

    def examineForImport(self, series: Sequence[Sequence[str]]) -> list[Any]:
        """A series is claimed whole or not at all, since the browser loads it through one plugin."""
        loadables: list[Any] = []
        for files in series:
            if len(files) <= MOST_IN_A_SERIES and all(map(is_mammogram_file, files)):
                loadables += map(_loadable, files)
        return loadables

    def load(self, loadable: Any) -> Any:
        """The new node, or ``None``, which the browser reports."""
        try:
            node = load_image(read_info(loadable.files[0])).node
        except UnusableImageError as error:
            logging.error("%s %s", loadable.files[0], error)
            return None
        self.addSeriesInSubjectHierarchy(loadable, node)
        if study := survey().study_of([node.GetID()]):
            hang(study.images)
        return node


def _loadable(path: str) -> Any:
    loadable = DICOMLoadable()
    loadable.files, loadable.selected, loadable.confidence = [path], True, _CONFIDENCE
    loadable.tooltip = "One mammogram, with its own polarity and window"
    try:
        loadable.name = image_name(read_info(path))
    except UnusableImageError as error:
        loadable.name, loadable.warning = "Mammogram", f"The file {error}"
    return loadable
