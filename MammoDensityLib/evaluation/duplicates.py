"""One picture under several names, exams or patients must count once. Only its pixels give it away."""

from collections.abc import Iterator
from dataclasses import replace

from ..io.mammogram import ImageInfo
from ..io.tables.labels import percent_dense_label
from ..models.outputs import ExamOutputs, ImageOutputs
from ..results import Skipped


class Duplicates:
    """Remembers the pictures of the exams that pass through it."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, str | None, tuple[float | None, ...]]] = {}
        self._dropped: set[tuple[str | None, str, str]] = set()
        self._count = self._across_patients = self._conflicting = 0

    def drop(self, exam: ExamOutputs) -> ExamOutputs:
        """The exam with the pictures that were seen before in ``skipped``. Within it, a labelled copy stays."""
        reasons = {
            image: reason
            for image in sorted(exam.images, key=lambda image: (_labels(image.info).count(None), image.info.path))
            if (reason := self._repeats(image, exam))
        }
        skipped = (Skipped(image.info.path, reason) for image, reason in reasons.items())
        kept = tuple(image for image in exam.images if image not in reasons)
        return replace(exam, images=kept, skipped=(*exam.skipped, *skipped))

    def drop_again(self, exam: ExamOutputs) -> ExamOutputs:
        """Another model's outputs for an exam that has passed, without the same copies."""
        kept = (image for image in exam.images if (exam.patient_id, exam.id, image.info.path) not in self._dropped)
        return replace(exam, images=tuple(kept))

    def warnings(self) -> Iterator[str]:
        if self._count:
            yield (
                f"Duplicate images: {self._count:,} with the same pixels as another. Each picture counts once, and "
                "its copies are listed as skipped."
            )
        if self._across_patients:
            yield (
                f"The same picture is listed under different patients ({self._across_patients:,} in all). If they are "
                "one woman, her other images count twice: correct their patient_id."
            )
        if self._conflicting:
            yield f"Copies of a picture have different labels ({self._conflicting:,} in all). Only one copy's count."

    def _repeats(self, image: ImageOutputs, exam: ExamOutputs) -> str | None:
        info, labels = image.info, _labels(image.info)
        if not image.pixel_hash or image.pixel_hash not in self._first:
            self._first[image.pixel_hash] = info.path, exam.patient_id, labels
            return None
        path, patient, first_labels = self._first[image.pixel_hash]
        self._dropped.add((exam.patient_id, exam.id, info.path))
        self._count += 1
        self._across_patients += None not in (patient, exam.patient_id) and patient != exam.patient_id
        self._conflicting += any(len({*pair} - {None}) > 1 for pair in zip(labels, first_labels, strict=True))
        row = f" (row {info.labels.row} of the table)" if info.labels.row else ""
        return f"is a duplicate of {path}: the pixels are the same{row}"


def _labels(info: ImageInfo) -> tuple[float | None, ...]:
    return info.labels.density, info.labels.vas, percent_dense_label(info)
