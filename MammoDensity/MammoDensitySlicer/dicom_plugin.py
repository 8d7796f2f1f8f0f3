"""The DICOM browser's reader for mammograms: one volume for each image, and not one stack for each series."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from DICOMLib import DICOMLoadable, DICOMPlugin
from slicer.i18n import tr as _

from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import ImageInfo
from MammoDensityLib.io.read import is_dicom_mammogram
from MammoDensityLib.worker.loading import find_images, needless_projections

from .readers import read_image
from .scene.report_table import is_our_report, load_report
from .wording import image_name, skip_line

# The browser picks the most confident plugin. MultiVolume says 1.0 of views that differ in AcquisitionTime.
_CONFIDENCE = 1.1
# Whoever loads tomosynthesis wants its slices. A tie with Slicer's own plugin loads both those and the projection.
_CONFIDENCE_OF_A_PROJECTION = 0.5


class MammogramPlugin(DICOMPlugin):
    def __init__(self) -> None:
        DICOMPlugin.__init__(self)
        self.loadType = _("Mammogram")

    def examineForImport(self, series: Sequence[Sequence[str]]) -> list[Any]:
        """A series is claimed whole or not at all, since the browser loads it through one plugin."""
        images: list[ImageInfo] = []
        others: list[Any] = []
        for files in series:
            if all(map(is_our_report, files)):
                others += map(_report_loadable, files)
            elif all(map(is_dicom_mammogram, files)):
                with suppress(MammoDensityError):  # Too many to load one by one.
                    found = find_images(files)
                    images += found.images
                    others += [_loadable(ImageInfo(item.path), skip_line(item)) for item in found.unreadable]
        needless = needless_projections(images)
        return [_loadable(info) for index, info in enumerate(images) if index not in needless] + others

    def load(self, loadable: Any) -> Any:
        """The node, or ``None``, which the browser reports."""

        if is_our_report(loadable.files[0]):
            table = load_report(loadable.files[0])
            self.addSeriesInSubjectHierarchy(loadable, table)
            return table
        return read_image(loadable.files, lambda image: self.addSeriesInSubjectHierarchy(loadable, image.node))


def _loadable(info: ImageInfo, warning: str = "") -> Any:
    loadable = DICOMLoadable()
    loadable.files, loadable.selected = [*info.files], True
    loadable.confidence = _CONFIDENCE_OF_A_PROJECTION if info.kind == "projection" else _CONFIDENCE
    loadable.name, loadable.warning = image_name(info), warning
    loadable.tooltip = _("One mammogram, with its own polarity and window")
    return loadable


def _report_loadable(path: str) -> Any:
    loadable = _loadable(ImageInfo(path))
    loadable.name, loadable.tooltip = _("Breast density report"), _("The structured report as a table")
    return loadable
