"""The folders of secondary captures and of DICOM segmentations, which hold nothing that a PACS would refuse."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pydicom import Dataset

from ..errors import MammoDensityError
from ..io.mammogram import Exam
from ..reports.capture import capture
from ..reports.dicom_objects import as_they_are, save_if_new
from ..reports.names import CAPTURE_SUFFIX, SEG_SUFFIX, exam_words
from ..reports.segmentation import segmentation
from ..reports.sr_sources import Sources, read_sources
from ..results import ExamResult, ImageResult, ModelSummary, Skipped
from .image_files import ImageFiles


class _DicomFolder(ImageFiles):
    def __init__(self, folder: Path, suffix: str, model: ModelSummary) -> None:
        super().__init__(folder, suffix)
        self._model = model

    def _save(self, make: Callable[[Sources], Dataset], images: Sequence[ImageResult], path: Path) -> None:
        with as_they_are():
            try:
                document = make(read_sources(images))
            except MammoDensityError as error:
                self.refused.append(Skipped(images[0].path, str(error)))
                return
            try:
                save_if_new(document, path)
            except MammoDensityError as error:
                self.failures.append(Skipped(images[0].path, str(error)))


class CaptureFolder(_DicomFolder):
    def __init__(self, folder: Path, model: ModelSummary) -> None:
        super().__init__(folder, CAPTURE_SUFFIX, model)

    def path_of(self, result: ExamResult, image: ImageResult) -> Path:
        """All of an exam's images share one page."""
        return self.named(exam_words(result), min(str(each.pixel_hash) for each in result.images))

    def write(self, result: ExamResult, exam: Exam | None = None) -> ExamResult:
        self.claim(result)
        self._save(partial(capture, result, self._model), result.images, self.paths(result)[0])
        return result


class SegmentationFolder(_DicomFolder):
    def __init__(self, folder: Path, model: ModelSummary) -> None:
        super().__init__(folder, SEG_SUFFIX, model)

    def write(self, result: ExamResult, exam: Exam | None = None) -> ExamResult:
        self.claim(result)
        for image in result.images:
            self._save(partial(segmentation, image, self._model), [image], self.path_of(result, image))
        return result
