"""One exam of a cohort's results in the scene: its images, and the cohort's own numbers beside them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from MammoDensityLib.cohort.results_file import ResultsFile
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.reports.masks import is_as_written
from MammoDensityLib.results import ExamResult, ImageResult, Preview, Result, Skipped
from MammoDensityLib.tissue.label_image import on_grid
from MammoDensityLib.worker.loading import files_of_image, preview_of
from MammoDensityLib.worker.protocol import Settings, pack_previews

from ..job import Job
from ..masks import mask_files
from ..masks.mask_nodes import node_of
from ..scene import loading
from ..scene.hierarchy import put_under_study
from ..scene.images import Image, read_record
from ..scene.results import Analysis, remove_results, store_result
from ..scene.stored import remove_node
from ..scene.studies import Study, study_now
from ..wording import skip_line

READING_LIST = " (reading list)"
"""Ends the ID of such an exam in the scene."""

_LOST = _("Cannot find {path}. If the images have moved, open the list again with their folder.")
_OTHER = _("{path} is not the image that was analysed.")


class ExamInScene:
    """Its volumes are its own, also where the scene has the same files. ``problems`` name the images that it lacks."""

    def __init__(self, results: ResultsFile, exam: ExamResult) -> None:
        self._results, self.exam = results, exam
        self._images: dict[str, Image] = {}
        self.problems: list[str] = []

    @property
    def images(self) -> dict[str, Image]:
        """By the result's path, in the result's order."""
        found = ((each.path, self._images.get(each.path)) for each in self.exam.images)
        return {path: image for path, image in found if image and slicer.mrmlScene.IsNodePresent(image.node)}

    @property
    def study(self) -> Study | None:
        return study_now(Study(tuple(images.values()))) if (images := self.images) else None

    @property
    def whole(self) -> bool:
        return len(self.images) == len(self.exam.images)

    def load(self, arrived: Callable[[], None]) -> Job:
        wanted: dict[Path, ImageResult] = {}
        for image in self.exam.images:
            if file := self._results.locate(image.path):
                wanted[file] = image
            else:
                self.problems.append(_LOST.format(path=image.path))

        def take(image: Image) -> None:
            self._take(image, wanted.get(Path(image.volume.info.path)))
            arrived()

        def conclude(images: list[Image], skipped: list[Skipped]) -> None:
            self.problems += map(skip_line, skipped)

        files = [each for file in wanted for each in files_of_image(file)]
        return loading.start_loading(files, (), take, conclude, sketch=False)

    def store(self, result: Result, settings: Settings, made: Sequence[Preview] | None) -> None:
        """``made`` has a preview for each image, from the very tissue model that the cohort's areas came from."""
        study, images = self.study, [*self.images.values()]
        assert study is not None
        own, previews = [], []
        for index, (image, then) in enumerate(zip(images, self.exam.images, strict=True)):
            own.append(replace(then, path=image.volume.info.path, spacing_mm=image.spacing_mm))
            blank = made[index] if made else preview_of(image.volume.mammogram(image.voxels))
            previews.append(self._with_cohorts_mask(blank, image, then))
        result = replace(result, exams=(replace(self.exam, images=tuple(own)),))
        store_result(study, Analysis(study.fingerprint(), settings, result.to_dict()), pack_previews(previews))

    def remove(self) -> None:
        if study := self.study:
            remove_results(study)
        for image in self.images.values():
            if mask := node_of(image):
                remove_node(mask)
            remove_node(image.node)

    def _take(self, image: Image, then: ImageResult | None) -> None:
        """The cohort's table or pattern knew more than the file does."""
        info = image.volume.info
        same = then and then.sop_instance_uid == info.sop_instance_uid and then.shape in (None, info.shape)
        if not (then and same):
            self.problems.append(_OTHER.format(path=info.path))
            return remove_node(image.node)
        known = {"laterality": then.laterality, "view": then.likely_view, "spacing_mm": then.spacing_mm}
        exam = {"patient_id": self.exam.patient_id, "exam_id": self.exam.id + READING_LIST}
        image.edit(used=True, study_date=self.exam.study_date, **known, **exam)
        image.node.SetSpacing(*(then.spacing_mm or (1, 1))[::-1], 1)
        self._images[then.path] = image = Image(image.node, read_record(image.node) or image.volume)
        put_under_study(image.node, image.volume.info)

    def _with_cohorts_mask(self, preview: Preview, image: Image, then: ImageResult) -> Preview:
        """A mask is shown only if the areas beside it are its own."""
        edited = bool(then.area and then.area.source == "edited")
        if (file := then.mask and self._results.locate(then.mask)) and (edited or is_as_written(file)):
            with suppress(MammoDensityError):
                return replace(preview, tissue=on_grid(mask_files.read_file(image, file), preview.picture.shape))
        return Preview(preview.picture) if edited else preview
