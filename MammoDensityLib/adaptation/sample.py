"""A site's exams for one head, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ..io.mammogram import ImageInfo
from ..io.tables.labels import exam_density, exam_vas, percent_dense_label
from ..models.outputs import ExamOutputs, ImageOutputs, image_weights
from ..statistics.arrays import codes


@dataclass(frozen=True, eq=False)
class Sample:
    """``patients`` and ``labels`` have a row for each exam; the other arrays have one for each image.

    ``mixing @ values`` averages images into exams as an analysis does. ``patients`` are codes from 0.
    """

    patients: np.ndarray
    labels: np.ndarray
    mixing: csr_array
    features: np.ndarray
    logits: np.ndarray
    image_labels: np.ndarray

    @property
    def patient_count(self) -> int:
        return int(self.patients.max()) + 1

    @cached_property
    def shares(self) -> np.ndarray:
        """Each exam's share of its patient, so that a woman who came ten times counts once."""
        return 1 / np.bincount(self.patients)[self.patients]

    @cached_property
    def exam_of_image(self) -> np.ndarray:
        return np.arange(len(self.labels)).repeat(np.diff(self.mixing.indptr))

    @cached_property
    def image_shares(self) -> np.ndarray:
        return self.shares @ self.mixing

    @cached_property
    def representatives(self) -> np.ndarray:
        """The row of one exam of each patient. A patient's exams are in no meaningful order."""
        return np.unique(self.patients, return_index=True)[1]

    def subset(self, exams: np.ndarray) -> "Sample":
        """``exams`` is a mask."""
        images = exams[self.exam_of_image]
        return Sample(
            codes(self.patients[exams]),
            self.labels[exams],
            self.mixing[exams][:, images],
            self.features[images],
            self.logits[images],
            self.image_labels[images],
        )


def label_of(infos: Sequence[ImageInfo], head: str) -> float | None:
    return exam_density(infos) if head == "birads" else exam_vas(infos)


def dense_label(image: ImageOutputs) -> float | None:
    """The reader's figure, or else the percent dense of her mask."""
    figure, area = percent_dense_label(image.info), image.area
    return area.percent_dense if figure is None and area and area.source == "edited" else figure


def exam_label(exam: ExamOutputs, head: str) -> float | None:
    if head == "area":
        counted = [
            (label, weight) for image, weight in counted_images(exam) if (label := dense_label(image)) is not None
        ]
        return (
            float(np.average([pair[0] for pair in counted], weights=[pair[1] for pair in counted])) if counted else None
        )
    return label_of([image.info for image in exam.images], head)


def counted_images(exam: ExamOutputs) -> list[tuple[ImageOutputs, float]]:
    """The images that an analysis would count, with their weights."""
    weighted = zip(exam.images, image_weights(exam.images), strict=True)
    return sorted((pair for pair in weighted if pair[1] > 0), key=lambda pair: pair[0].pixel_hash)


def sample_of(exams: Sequence[ExamOutputs], head: str) -> Sample:
    """Every exam must have a label for ``head``, unless the fit reads none.

    Exams are ordered by the hashes of their pixels. That shuffles them, so folds can be dealt in turn, and it gives
    one profile however the table is sorted and the patients are named.
    """
    exams = sorted(exams, key=lambda exam: sorted(image.pixel_hash for image in exam.images))
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(exam.patient_id for exam in exams))}
    rows, images, weights = zip(
        *((row, image, weight) for row, exam in enumerate(exams) for image, weight in counted_images(exam)), strict=True
    )
    return Sample(
        patients=np.array([numbers[exam.patient_id] for exam in exams]),
        labels=np.array([exam_label(exam, head) for exam in exams]),
        mixing=csr_array((weights, (rows, range(len(images))))),
        features=np.array([image.features[head] for image in images], dtype=np.float32),
        logits=np.array([image.logits[head] for image in images], dtype=float),
        image_labels=np.array([_image_label(image, exams[row], head) for row, image in zip(rows, images, strict=True)]),
    )


def _image_label(image: ImageOutputs, exam: ExamOutputs, head: str) -> float | None:
    """A table often labels one row of a breast or of an exam, and leaves the others empty."""
    if head == "area":
        return dense_label(image)
    breast = [other.info for other in exam.images if other.info.laterality == image.info.laterality]
    labels = label_of([image.info], head), label_of(breast, head), exam_label(exam, head)
    return next((label for label in labels if label is not None), None)
