"""The exams that a profile is fitted on, once the networks have said which images they know."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..errors import MammoDensityError
from ..evaluation.duplicates import Duplicates
from ..io.mammogram import Exam
from ..models.folders import HEAD_WORDING
from ..models.outputs import ExamOutputs
from ..profile.site_appearance import SiteAppearance, fit_appearance
from ..results import Skipped
from .dense_scale import measured_part
from .labelled import LEAST_PATIENTS, fittable_heads
from .sample import exam_label


@dataclass(frozen=True)
class Site:
    """``labelled`` holds the exams with each kind of label, and ``heads`` are those that can be fitted.

    ``recognised`` counts the images that are familiar only through ``appearance``.
    """

    heads: Sequence[str]
    labelled: Mapping[str, Sequence[ExamOutputs]]
    appearance: SiteAppearance | None
    recognised: int
    skipped: tuple[Skipped, ...]
    warnings: Sequence[str]

    @property
    def exams(self) -> list[ExamOutputs]:
        fullest_last = (exam for head in reversed(self.heads) for exam in self.labelled[head])
        return list({(exam.patient_id, exam.id): exam for exam in fullest_last}.values())


def distinct_exams(outputs: Iterable[ExamOutputs]) -> tuple[list[ExamOutputs], list[Skipped], list[str]]:
    """The exams with each picture once, what was skipped, and the warnings. The fullest exam keeps a shared picture."""
    duplicates = Duplicates()
    exams = [*map(duplicates.drop, sorted(outputs, key=lambda exam: -len(exam.images)))]
    skipped = [item for exam in exams for item in exam.left_out]
    return [exam for exam in exams if exam.images], skipped, [*duplicates.warnings()]


def gather(outputs: Iterable[ExamOutputs], heads: Collection[str], skipped: Sequence[Skipped]) -> Site:
    """The labels are checked again, since the images that held them may have failed to decode.

    An exam of unfamiliar images alone is left out, as an analysis gives it no calibrated result. When most exams
    are like that, they are all that there is to fit.
    """
    exams, lost, warnings = distinct_exams(outputs)
    skipped = [*skipped, *lost]
    unfamiliar = _unfamiliar_images(exams)
    first = _fittable(exams, heads, skipped)[0]
    appearance = fit_appearance(_with_label(exams, first), first) if first in HEAD_WORDING else None
    if appearance:
        exams = [appearance.recognise(exam) for exam in exams]
    recognised = unfamiliar - _unfamiliar_images(exams)

    wholly_unfamiliar = {exam for exam in exams if all(image.unfamiliar for image in exam.images)}
    if 2 * len(wholly_unfamiliar) < len(exams):
        images = (image for exam in exams if exam in wholly_unfamiliar for image in exam.images)
        skipped += [Skipped(image.info.path, f"unfamiliar: {', and '.join(image.ood_reasons)}") for image in images]
        exams = [exam for exam in exams if exam not in wholly_unfamiliar]
    labelled = {head: _with_label(exams, head) for head in HEAD_WORDING}
    labelled["area"] = _with_label([part for part in map(measured_part, exams) if part.images], "area")
    fittable = _fittable(exams, heads, skipped)
    if "area" in fittable and len({exam.patient_id for exam in labelled["area"]}) < LEAST_PATIENTS:
        raise MammoDensityError(f"Fewer than {LEAST_PATIENTS} patients have a measured image that shows a breast.")
    return Site(fittable, labelled, appearance if recognised else None, recognised, tuple(skipped), warnings)


def _fittable(exams: Sequence[ExamOutputs], heads: Collection[str], skipped: Sequence[Skipped]) -> list[str]:
    plain = [Exam(exam.id, exam.patient_id, tuple(image.info for image in exam.images)) for exam in exams]
    return fittable_heads(plain, heads, skipped)


def _with_label(exams: Sequence[ExamOutputs], head: str) -> list[ExamOutputs]:
    return [exam for exam in exams if exam_label(exam, head) is not None]


def _unfamiliar_images(exams: Sequence[ExamOutputs]) -> int:
    return sum(image.unfamiliar for exam in exams for image in exam.images)
