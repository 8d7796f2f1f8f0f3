"""The folder of tissue masks. A mask that a person has edited there is used, and never replaced."""

import shutil
from dataclasses import replace
from pathlib import Path

from ..errors import MammoDensityError
from ..io.mammogram import Exam, ImageInfo, info_of, with_info
from ..models.outputs import ExamOutputs
from ..reports.masks import is_as_written, is_cut_short, write_mask
from ..reports.names import MASK_SUFFIX, image_words, mask_path_by_file
from ..results import ExamResult, ImageResult, Skipped
from ..storage.atomic import atomic_path, writing
from .image_files import ImageFiles


class MaskFolder(ImageFiles):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, MASK_SUFFIX)

    def with_edits(self, exam: Exam, outputs: ExamOutputs) -> Exam | None:
        """The exam with its edited masks, if it has any. They go by the pixels, so are known only after decoding."""
        hashes, edited = {image.info.path: image.pixel_hash for image in outputs.images}, dict[str, str]()
        day = next(filter(None, (image.info.study_date for image in outputs.images)), None)
        for info in map(info_of, exam.images):
            if info.path in hashes and not info.tissue_mask:
                path = self.named(image_words(exam.patient_id, day, info), hashes[info.path])
                try:
                    edited |= {info.path: str(path)} if self._gather(path, info, hashes[info.path]) else {}
                except MammoDensityError as error:
                    self.failures.append(Skipped(info.path, str(error)))
        images = (
            with_info(source, replace(info, tissue_mask=edited.get(info.path, info.tissue_mask)))
            for source, info in zip(exam.images, map(info_of, exam.images), strict=True)
        )
        return replace(exam, images=tuple(images)) if edited else None

    def write(self, result: ExamResult, exam: Exam) -> ExamResult:
        infos = {info.path: info for info in map(info_of, exam.images)}
        images = (self._with_mask(image, infos[image.path], self.path_of(result, image)) for image in result.images)
        return replace(result, images=tuple(images))

    def _gather(self, path: Path, info: ImageInfo, pixel_hash: str) -> bool:
        """Bring the image's earlier files to its present name, and say whether a person has edited that one."""
        by_file = [mask_path_by_file(self.folder, info.path)] if info.fingerprint else []
        with writing(path):
            for other in filter(Path.exists, [*self.others(path, pixel_hash), *by_file]):
                edited = _is_edited(other)
                if edited and _is_edited(path):
                    continue
                if edited:
                    with atomic_path(path) as scratch:
                        shutil.copyfile(other, scratch)
                if other not in self.claimed:
                    other.unlink()
            self.claimed.add(path)
            return _is_edited(path)

    def _with_mask(self, image: ImageResult, info: ImageInfo, path: Path) -> ImageResult:
        if image.preview is None or image.preview.tissue is None:
            return image
        try:
            if not (info.tissue_mask and path.exists() and (path.samefile(info.tissue_mask) or _is_edited(path))):
                write_mask(path, image.preview.tissue, replace(info, shape=image.shape))
            elif not path.samefile(info.tissue_mask):
                return replace(
                    image, notes=(*image.notes, f"the table's tissue_mask is used, and not the edited {path}")
                )
        except MammoDensityError as error:
            self.failures.append(Skipped(image.path, str(error)))
            return image
        return replace(image, mask=str(path))


def _is_edited(path: Path) -> bool:
    return path.exists() and not (is_cut_short(path) or is_as_written(path))
