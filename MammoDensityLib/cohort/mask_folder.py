"""Tissue masks, written while a run goes on."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import MammoDensityError
from ..io.mammogram import Exam, ImageInfo, info_of
from ..reports.names import mask_path
from ..results import ExamResult, ImageResult, Skipped

_EDITED = "was edited, so it stays as it is, and is not used. To use it, name it in the table's column tissue_mask"


@dataclass(frozen=True)
class MaskFolder:
    """``failures`` gathers the images that got no mask, and ``kept`` the files that a person has corrected."""

    folder: Path
    failures: list[Skipped] = field(default_factory=list)
    kept: list[Skipped] = field(default_factory=list)

    def paths(self, exam: Exam) -> list[Path]:
        return [mask_path(self.folder, info_of(source).path) for source in exam.images]

    def write(self, result: ExamResult, exam: Exam) -> ExamResult:
        infos = {info.path: info for info in map(info_of, exam.images)}
        return replace(result, images=tuple(self._with_mask(image, infos[image.path]) for image in result.images))

    def _with_mask(self, image: ImageResult, info: ImageInfo) -> ImageResult:
        from ..reports.masks import is_as_written, write_mask

        path = mask_path(self.folder, image.path)
        if image.preview is None or image.preview.tissue is None:
            return image
        if path.exists() and info.tissue_mask and path.samefile(info.tissue_mask):
            return replace(image, mask=str(path))
        if path.exists() and not is_as_written(path):
            self.kept.append(Skipped(str(path), _EDITED))
            return replace(image, notes=(*image.notes, f"its mask {path} {_EDITED}"))
        try:
            write_mask(path, image.preview.tissue, replace(info, shape=image.shape))
        except MammoDensityError as error:
            self.failures.append(Skipped(image.path, str(error)))
            return image
        return replace(image, mask=str(path))
