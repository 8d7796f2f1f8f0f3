"""The VAS of every image by every read-out, kept beside its label for the assessments of Squires et al."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..io.mammogram import Labels
from ..models.bundle import Bundle
from ..models.outputs import ExamOutputs, image_weights
from ..pipeline.scoring import Scorer
from ..profile.site_profile import SiteProfile
from ..uncertainty.readouts import readouts_of
from .cases import Case, case_of

ImageKey = tuple[str | None, str, str]
"""Patient, exam and path."""


@dataclass(frozen=True, slots=True)
class VasImage:
    key: ImageKey
    view: str
    labels: Labels


def vas_images(exam: ExamOutputs) -> Iterator[VasImage]:
    """The images that count towards the exam. One whose side or view is unknown is a view of its own."""
    for image, weight in zip(exam.images, image_weights(exam.images), strict=True):
        info = image.info
        if weight:
            view = f"{info.laterality} {info.view}" if info.laterality and info.view else info.path
            yield VasImage((exam.patient_id, exam.id, info.path), view, info.labels)


class Readings:
    """One read-out of one model. ``images`` holds each image's mean, uncertainty, and lower and upper limit."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self.model = scorer.bundles["vas"].name
        self.kind = scorer.bundles["vas"].heads["vas"].kind
        self.name = self.kind if self.kind == "regression" else f"{self.kind}, {scorer.readout}"
        self.with_profile = bool(scorer.profile and scorer.profile.vas)
        self.name += ", with profile" if self.with_profile else ""
        self.cases: list[Case] = []
        self.images: dict[ImageKey, tuple[float, float, float, float]] = {}

    def add(self, exam: ExamOutputs) -> None:
        result = self._scorer.score(exam)
        self.cases.append(case_of(exam, result))
        for image in result.images:
            assert image.vas is not None and image.vas.uncertainty is not None
            key = exam.patient_id, exam.id, image.path
            self.images[key] = image.vas.mean, image.vas.uncertainty, *image.vas.interval


def readings_of(
    bundle: Bundle, level: float, first: str | None = None, profile: SiteProfile | None = None
) -> list[Readings]:
    """One for each read-out of the model's VAS head, after one for the profile's correction, if it has one."""
    readouts = sorted(readouts_of(bundle.heads["vas"].kind), key=lambda readout: readout != first)
    choices = [(profile, readout) for readout in readouts]
    if profile and profile.vas:
        choices = [choices[0], *((None, readout) for readout in readouts)]
    return [Readings(Scorer({"vas": bundle}, used, level, readout)) for used, readout in choices]
