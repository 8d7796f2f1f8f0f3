"""Scored exams beside their labels, cut down so that a cohort's fit in memory, and then stacked into arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..categories import CATEGORIES
from ..io.tables.labels import exam_density, exam_vas
from ..models.outputs import ExamOutputs
from ..results import BiradsResult, ExamResult, VasResult
from ..statistics.arrays import codes
from .percent_dense import Measured, measured


@dataclass(frozen=True, slots=True)
class Case:
    """One exam. A head is ``None`` unless both the model and the readers give it.

    ``image_categories`` are those of the images that count towards the exam.
    """

    patient: str
    birads: tuple[int, BiradsResult] | None
    vas: tuple[float, VasResult] | None
    image_categories: tuple[int, ...]
    flagged: bool
    unfamiliar: bool
    percent_dense: Measured | None = None
    exam: str = ""

    @property
    def labelled(self) -> bool:
        return bool(self.birads or self.vas or self.percent_dense)


def case_of(outputs: ExamOutputs, result: ExamResult) -> Case:
    infos = [image.info for image in outputs.images]
    density, vas = exam_density(infos), exam_vas(infos)
    return Case(
        patient=outputs.patient_id or outputs.id,
        birads=(density, result.birads) if result.birads and density is not None else None,
        vas=(vas, replace(result.vas, distribution=None)) if result.vas and vas is not None else None,
        image_categories=tuple(
            CATEGORIES.index(image.birads.category) for image in result.images if image.birads and image.weight
        ),
        flagged=bool(result.review),
        unfamiliar=result.unfamiliar,
        percent_dense=measured(infos, result.images),
        exam=outputs.id,
    )


def calibrated_on(results: Iterable[BiradsResult | VasResult]) -> str | None:
    """It is the same for all exams, except that some have none, such as one of unfamiliar images alone."""
    return next(filter(None, (result.calibrated_on for result in results)), None)


def measured_exams(cases: Sequence[Case]) -> list[tuple[str, Measured]]:
    return [(case.patient, case.percent_dense) for case in cases if case.percent_dense]


def _patients(cases: Sequence[Case]) -> np.ndarray:
    return codes(np.array([case.patient for case in cases]))


def birads_arrays(cases: Sequence[Case]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Labels, probabilities (N, 4), sets (N, 4) and patients, of the cases that have BI-RADS."""
    pairs = [case.birads for case in cases if case.birads]
    return (
        np.array([label for label, _ in pairs]),
        np.array([[result.probabilities[category] for category in CATEGORIES] for _, result in pairs]),
        np.array([[category in result.prediction_set for category in CATEGORIES] for _, result in pairs]),
        _patients([case for case in cases if case.birads]),
    )


def vas_arrays(cases: Sequence[Case]) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Labels, means, intervals (N, 2) and patients, of the cases that have a VAS."""
    pairs = [case.vas for case in cases if case.vas]
    return (
        np.array([label for label, _ in pairs]),
        np.array([result.mean for _, result in pairs]),
        np.array([result.interval for _, result in pairs]),
        _patients([case for case in cases if case.vas]),
    )
