"""The answer that ends a training: is the new model better than the default, or would a site profile do as well?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from MammoDensityLib.adaptation.birads import adapt_birads, candidates_of, exam_probabilities, unadapted_probabilities
from MammoDensityLib.adaptation.sample import Sample, sample_of
from MammoDensityLib.adaptation.vas_scale import adapt_vas
from MammoDensityLib.errors import MammoDensityError
from MammoDensityLib.io.mammogram import Exam
from MammoDensityLib.models.folders import HEAD_WORDING
from MammoDensityLib.models.outputs import ExamOutputs
from MammoDensityLib.pipeline.pipeline import Pipeline
from MammoDensityLib.progress import progress_bar
from MammoDensityLib.statistics.agreement import linear_kappa, log_losses
from MammoDensityLib.statistics.bootstrap import Estimate, bootstrap
from MammoDensityLib.statistics.vas_errors import rmse
from MammoDensityLib.uncertainty.head_kinds import Head
from MammoDensityLib.uncertainty.readouts import read_out, readouts_of

from ..data.split import FEWEST_TO_CALIBRATE, shuffled

_MOST_PATIENTS = 300
_DEFAULT, _ADAPTED = "the default", "the default with a site profile"


@dataclass(frozen=True)
class HeldOut:
    """A new head's logits for labelled exams, from fits that did not see their patients."""

    name: str
    head: Head
    exams: Sequence[ExamOutputs]


def verdict(heads: Sequence[HeldOut], workers: int) -> str:
    """The model is on the disk by now, so a failure here is a remark."""
    try:
        default = Pipeline(device="cpu", workers=min(workers, 2))
        return "\n  ".join(["Verdict", *(line for each in heads for line in _lines(each, default))])
    except MammoDensityError as error:
        return f"There is no verdict, since the default model did not run. {error}"


def _lines(held_out: HeldOut, default: Pipeline) -> Iterator[str]:
    name, bundle = held_out.name, default.scorer.bundles[held_out.name]
    ours, theirs = _by_both(_new_to(held_out.exams, {*bundle.training_data.pixel_hashes}), default)
    if (patients := len({exam.patient_id for exam in ours})) < FEWEST_TO_CALIBRATE:
        yield (
            f"{HEAD_WORDING[name]}: the held-out patients who are new to the default ({patients}) are too few to tell "
            "which model is better. With few labels, `mammodensity adapt` is the safer way."
        )
        return
    own, sample = sample_of(ours, name), sample_of(theirs, name)
    answers = {"this model": _plain(own, name, held_out.head), _DEFAULT: _plain(sample, name, bundle.heads[name])}
    answers[_ADAPTED] = _adapted(sample, name, bundle.heads[name])
    labels, measure = sample.labels, "log loss" if name == "birads" else "RMSE"

    def loss(model: str, rows: np.ndarray | slice = slice(None)) -> float:
        given = answers[model][rows]
        return log_losses(labels[rows], given).mean() if name == "birads" else rmse(labels[rows], given)

    def excess(other: str) -> Estimate:
        return bootstrap(lambda rows: loss("this model", rows) - loss(other, rows), sample.patients)

    yield f"{HEAD_WORDING[name]}, on {patients:,} held-out patients:"
    for model, given in answers.items():
        kappa = f", kappa {linear_kappa(labels, given.argmax(axis=1)):.2f}" if name == "birads" else ""
        yield f"  {model:<34}{measure} {loss(model):.2f}{kappa}"
    gaps = {other: excess(other) for other in (_DEFAULT, _ADAPTED)}
    for other, gap in gaps.items():
        finding = "better than" if gap.high < 0 else "worse than" if gap.low > 0 else "not shown to be better than"
        yield f"This model is {finding} {other}: its {measure} differs by {gap:+.2f}."
    if not gaps[_ADAPTED].high < 0:
        yield "`mammodensity adapt` does as well on these labels, as far as they can tell, and needs no training."


def _new_to(exams: Sequence[ExamOutputs], seen: set[str]) -> list[ExamOutputs]:
    known = {exam.patient_id for exam in exams if any(image.pixel_hash in seen for image in exam.images)}
    chosen = {*shuffled({str(exam.patient_id) for exam in exams if exam.patient_id not in known}, 0)[:_MOST_PATIENTS]}
    return [exam for exam in exams if exam.patient_id in chosen]


def _by_both(exams: Sequence[ExamOutputs], default: Pipeline) -> tuple[list[ExamOutputs], list[ExamOutputs]]:
    """The same exams from each model. Whether an image is familiar to it plays no part."""
    if len({exam.patient_id for exam in exams}) < FEWEST_TO_CALIBRATE:
        return [*exams], []
    sources = [Exam(exam.id, exam.patient_id, tuple(image.info for image in exam.images)) for exam in exams]
    with progress_bar("Comparing with the default") as progress:
        pairs = [
            pair for pair in zip(exams, default.outputs(sources, progress, areas=False), strict=True) if pair[1].images
        ]
    ours, theirs = [], []
    for own, other in pairs:
        logits = {image.info.path: image.logits for image in own.images}
        images = [replace(image, ood_reasons=()) for image in other.images]
        theirs.append(replace(other, images=tuple(images)))
        shared = (replace(image, logits=logits[image.info.path]) for image in images)
        ours.append(replace(other, images=tuple(shared)))
    return ours, theirs


def _plain(sample: Sample, name: str, head: Head) -> np.ndarray:
    if name == "birads":
        return unadapted_probabilities(sample, head)
    return sample.mixing @ read_out(sample.logits, head, readouts_of(head.kind)[0]).mean


def _adapted(sample: Sample, name: str, head: Head) -> np.ndarray:
    """Cross-validated, as ``adapt`` reports it."""
    if name == "birads":
        layers, _ = adapt_birads(sample, candidates_of("auto", sample.patient_count))
        return layers.predictions(lambda layer: exam_probabilities(sample, layer))
    estimates = read_out(sample.logits, head, readouts_of(head.kind)[0])
    return adapt_vas(sample, estimates)[0].predictions(lambda scale: sample.mixing @ scale.means(estimates.mean))
