"""A study that came over the network, analysed together with what a store has of it and of the woman."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..exams.women import why_not_one_woman
from ..io.mammogram import ImageInfo
from ..models.outputs import ExamOutputs, ImageOutputs
from ..pipeline.pipeline import Pipeline
from ..pipeline.review import missing_view_reasons, with_reasons
from ..reasons import Reason
from ..reports.sr_sources import OF_THE_STUDY, header_of
from ..results import ExamResult, ModelSummary, Skipped
from .change import linked
from .kept_images import KeptImage, hashes_of
from .store import Store, StoredExam

_OTHER_MODEL = "was analysed by another model, and its pixels are no longer kept; send it again"


@dataclass(frozen=True)
class AnalysedStudy:
    """All of the study's exams, and the reasons for its skipped images by SOP Instance UID."""

    model: ModelSummary
    exams: tuple[StoredExam, ...]
    skipped: Mapping[str, str]


def analyse_study(pipeline: Pipeline, store: Store, study: str, files: Mapping[str, str]) -> AnalysedStudy:
    """``files`` are the paths of the new images by SOP Instance UID. Each replaces the stored image of its UID."""
    model = pipeline.summary
    earlier = {uid: image for uid, image in store.images_of(study).items() if uid not in files}
    usable = {uid: own for uid, image in earlier.items() if (own := image.under(model))}
    uids = {path: uid for uid, path in files.items()} | {image.info.path: uid for uid, image in usable.items()}
    pipeline = pipeline.knowing({image.info.path: _unnamed(image) if files else image for image in usable.values()})
    inventory = pipeline.scan([*map(ImageInfo, uids)])
    exams, skipped = [], [*inventory.skipped]
    for outputs in pipeline.stream(inventory.exams, True, lambda: None):
        skipped += outputs.left_out
        if outputs.images:
            exams.append(_stored(pipeline, outputs, uids, earlier))
    mixed = len({exam.result.patient_id for exam in exams}) > 1
    reasons = [Reason("grouping", "The images of its study carry different patient IDs")] * mixed
    return AnalysedStudy(
        model,
        tuple(replace(exam, result=_with_priors(exam, reasons, pipeline, store, study)) for exam in exams),
        dict.fromkeys(earlier.keys() - usable.keys(), _OTHER_MODEL) | _by_uid(skipped, uids),
    )


def _unnamed(image: ImageOutputs) -> ImageOutputs:
    """A study's later images correct its earlier ones' name and birth date, and are no other woman for that."""
    return replace(image, info=replace(image.info, patient_name_hash=None, birth_date=None, age_years=None))


def _stored(
    pipeline: Pipeline, outputs: ExamOutputs, uids: Mapping[str, str], earlier: Mapping[str, KeptImage]
) -> StoredExam:
    result = pipeline.scorer.score(outputs)
    new = {image.path: header_of(image) for image in result.images if uids[image.path] not in earlier}
    latest = {key: value for header in new.values() for key, value in header.items() if value and key in OF_THE_STUDY}
    images = {}
    for image in outputs.images:
        path = image.info.path
        if not new:
            image = replace(image, info=earlier[uids[path]].outputs.info)
        header = new.get(path) or {**earlier[uids[path]].header, **latest}
        images[uids[path]] = KeptImage(image, header, hashes_of(pipeline.summary))
    return StoredExam(result, images)


def _with_priors(exam: StoredExam, reasons: list[Reason], pipeline: Pipeline, store: Store, study: str) -> ExamResult:
    """Her other exams are scored again, so that a new site profile is not taken for a change."""
    result = exam.result
    others = store.other_exams(result.patient_id, study) if result.patient_id else []
    result = with_reasons(result, [*reasons, *missing_view_reasons(result), *_shared_id(exam, others)])
    priors = []
    for images in others:
        if usable := [pipeline.on_own_scale(each) for image in images if (each := image.under(pipeline.summary))]:
            priors.append(
                pipeline.scorer.score(ExamOutputs(str(usable[0].info.exam_id), result.patient_id, (*usable,)))
            )
    cohort = linked([*priors, result])
    cohort.history.judge_by(pipeline.summary)
    return cohort[-1]


def _shared_id(exam: StoredExam, others: Sequence[Sequence[KeptImage]]) -> Iterator[Reason]:
    images = [*exam.images.values(), *(image for each in others for image in each)]
    issuers = {image.header["IssuerOfPatientID"] for image in images} - {""}
    why = why_not_one_woman(image.outputs.info for image in images) or (len(issuers) > 1 and "different issuers")
    if why:
        yield Reason("shared_id", f"No change is given, since the exams under her patient ID have {why}")


def _by_uid(skipped: Sequence[Skipped], uids: Mapping[str, str]) -> dict[str, str]:
    """A reason may name another file, which will not be there when it is read."""
    reasons = {}
    for item in skipped:
        reason = item.reason
        for path in filter(reason.__contains__, uids):
            reason = reason.replace(path, f"image {uids[path]}")
        reasons[uids[item.path]] = reason
    return reasons
