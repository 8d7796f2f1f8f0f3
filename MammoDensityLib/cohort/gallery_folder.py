"""The gallery's pictures, drawn while a run goes on, and its pages, which need the whole cohort."""

from pathlib import Path

from ..errors import MammoDensityError
from ..io.mammogram import Exam
from ..reports.gallery import write_gallery, write_outlines
from ..reports.names import GALLERY_PICTURES, OUTLINES_SUFFIX
from ..results import ExamResult, Result, Skipped
from .image_files import ImageFiles


class GalleryFolder(ImageFiles):
    def __init__(self, gallery: Path) -> None:
        super().__init__(gallery / GALLERY_PICTURES, OUTLINES_SUFFIX)

    def write(self, result: ExamResult, exam: Exam) -> ExamResult:
        self.claim(result)
        for image in result.images:
            assert image.preview
            try:
                write_outlines(image, image.preview, self.path_of(result, image))
            except MammoDensityError as error:
                self.failures.append(Skipped(image.path, str(error)))
        return result

    def write_pages(self, result: Result) -> None:
        write_gallery(result, self.folder.parent, self.path_of)
