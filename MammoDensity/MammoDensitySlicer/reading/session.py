"""A reading list on screen, for scripts and the panel alike.

>>> reading = logic.open_reading_list("cohort.json", "AB", flagged=True).wait()
>>> reading.list.read(category="c")
>>> reading.step(1).wait()
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from slicer.i18n import tr as _

from MammoDensityLib.cohort.reading_list import ReadingList
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.results import Preview
from MammoDensityLib.worker.protocol import PREVIEWS_FILE, Request, Settings, unpack_previews

from ..client import WorkerClient, send_voxels
from ..job import Job
from ..masks import mask_files
from ..masks.corrections import Corrections
from ..masks.tissue_mask import Mask
from .exam_in_scene import ExamInScene

_NO_MASKS = _("Masks are shown only where the cohort's run wrote them. {cause}")
_OTHER_MODEL = _("These results have no areas from the tissue model that is chosen under Settings.")


class Session:
    """``watchers`` are called after every change. ``notices`` are what the reader should know of this exam.

    ``answered`` says that the cohort's result is in the scene.
    """

    def __init__(self, reading: ReadingList, worker: WorkerClient, masks: Corrections, settings: Settings) -> None:
        self.list, self._worker, self._masks, self._settings = reading, worker, masks, settings
        self.watchers: list[Callable[[], None]] = []
        self.notices: list[str] = []
        self._jobs: list[Job] = []
        self.answered = self._saving = False
        self._unwatch = masks.watch(self._save_mask)
        self._open()

    @property
    def busy(self) -> bool:
        return any(job.running for job in self._jobs)

    def wait(self) -> Self:
        """For scripts: until the exam, its masks and its prior are on screen."""
        while job := next((job for job in self._jobs if job.running), None):
            with suppress(MammoDensityError):  # It is among the notices.
                job.wait()
        return self

    def step(self, by: int) -> Self:
        """At either end of the list, it stays."""
        index = self.list.index + by
        return self.go_to(index) if index in range(len(self.list.entries)) else self

    def go_to(self, index: int) -> Self:
        self._masks.flush()  # The last stroke of an edit belongs to this exam.
        before = self.list.index
        try:
            self.list.go_to(index)
        finally:
            if self.list.index != before or index == before:
                self._clear()
                self._open()
        return self

    def reveal(self) -> Self:
        """In blinded mode the answer is nowhere in the scene until now."""
        if self.list.hidden:
            self.list.reveal()
            self._show_answer()
            self._changed()
        return self

    def close(self) -> None:
        self._masks.flush()
        self._unwatch()
        self._clear()

    def _open(self) -> None:
        results, exam = self.list.results, self.list.exam
        self.notices = []
        self.current = ExamInScene(results, exam)
        self.prior = ExamInScene(results, earlier) if (earlier := results.prior(exam)) else None
        self._run(lambda: self.current.load(self._changed), self._loaded)

    def _clear(self) -> None:
        jobs, self._jobs = self._jobs, []
        self.answered = self._saving = False
        for job in jobs:
            job.cancel()
        for exam in filter(None, (self.current, self.prior)):
            exam.remove()

    def _run(self, submit: Callable[[], Job], then: Callable[[Any, str | None], None]) -> None:
        """``then`` gets the value and the error, unless the reader has left this exam."""

        def watch(job: Job) -> None:
            if not job.running and job in self._jobs:
                try:
                    then(job.value, job.error or (_("Cancelled.") if job.cancelled else None))
                except MammoDensityError as error:
                    self.notices.append(str(error))
                self._changed()

        try:
            self._jobs.append(job := submit())
        except MammoDensityError as error:
            then(None, str(error))
        else:
            job.watch(watch)
        self._changed()

    def _loaded(self, value: None, error: str | None) -> None:
        self.notices += filter(None, [error, *self.current.problems])
        if self.current.whole:
            self.list.found({path: image.volume.info.files for path, image in self.current.images.items()})
            self._show_answer()
        if (prior := self.prior) and not error:
            self._run(lambda: prior.load(self._changed), partial(self._prior_loaded, prior))

    def _prior_loaded(self, prior: ExamInScene, value: None, error: str | None) -> None:
        self.notices += (_("Prior exam: {problem}").format(problem=each) for each in (error, *prior.problems) if each)

    def _show_answer(self) -> None:
        if self.current.whole and not self.list.hidden:
            self._run(self._segment, self._store)

    def _segment(self) -> Job:
        images, model = [*self.current.images.values()], self.list.results.model
        areas = (image.area if model.profile else None for image in self.current.exam.images)
        percents = [area.percent_dense if area and area.source == "model" else None for area in areas]

        def conclude(answer: dict[str, Any], scratch: str) -> list[Preview]:
            if answer["tissue_hash"] != model.tissue_hash:
                raise MammoDensityError(_OTHER_MODEL)
            return unpack_previews(Path(scratch, PREVIEWS_FILE).read_bytes())

        arguments = {"tissue_hash": model.tissue_hash, "percents": percents}
        request = Request("tissue", self._settings, tuple(image.volume for image in images), arguments=arguments)
        return self._worker.submit(request, conclude, fill=partial(send_voxels, images), ends_with_scene=True)

    def _store(self, previews: list[Preview] | None, error: str | None) -> None:
        if not self.current.whole:  # The scene was closed.
            return
        self.notices += [_NO_MASKS.format(cause=error)] if error else []
        self.current.store(self.list.result, self._settings, previews)
        self.answered = True
        self._masks.of(self.current.study)
        for path, image in self.current.images.items():
            if file := self.list.mask_of(path):
                self._masks.load(image, file)
        self._masks.flush()
        self._saving = True  # Not before: the model's mask on its way to the reader's is no Reset.

    def _save_mask(self, mask: Mask) -> None:
        for path, image in self.current.images.items():
            if self._saving and image.node is mask.image.node:
                write = partial(mask_files.write_file, mask) if mask.edited else None
                self.notices = [notice for notice in self.notices if not notice.startswith(_("Not saved:"))]
                try:
                    self.list.correct_mask(path, mask.checksum, mask.area, write)
                except MammoDensityError as error:
                    self.notices.append(f"{_('Not saved:')} {error}")
                self._changed()

    def _changed(self) -> None:
        for watcher in self.watchers:
            watcher()
