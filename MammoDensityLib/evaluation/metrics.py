"""``metrics.json``: all the figures, what they rest on, and their warnings. Field names are its keys."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..categories import RESEARCH_ONLY
from ..errors import MammoDensityError
from ..results import ModelSummary, Skipped
from ..statistics.arrays import json_ready
from ..statistics.bootstrap import DRAWS, TAIL
from ..version import __version__
from .birads_assessment import BiradsAssessment, assess_birads
from .breakdown import Breakdown, by_familiarity
from .cases import measured_exams
from .collect import Collector
from .labelled_exams import Selection, nothing_to_evaluate
from .percent_dense import PercentDenseAssessment, assess_percent_dense
from .vas_assessment import VasAssessment, assess_vas

FORMAT_VERSION = 1
_FEW_PATIENTS = 30
_FEW_IN_A_CATEGORY = 10


@dataclass(frozen=True)
class Counts:
    """Each image of the table is in ``images``, ``unlabelled_images`` or ``skipped_images``."""

    exams: int
    patients: int
    images: int
    unfamiliar_exams: int
    unfamiliar_images: int
    unlabelled_images: int
    skipped_images: int


@dataclass(frozen=True)
class Overlap:
    """How many of the images a model or profile was fitted on."""

    kind: str
    name: str
    images: int


@dataclass(frozen=True)
class Evaluation:
    """What ``evaluate`` returns. Its attributes, at every depth, are the keys of metrics.json.

    >>> f"{evaluation.birads.linear_kappa:.2f}"
    '0.64 (0.52 to 0.75)'
    """

    model: ModelSummary
    level: float
    warnings: tuple[str, ...]
    fitted_on: tuple[Overlap, ...]
    counts: Counts
    birads: BiradsAssessment | None
    vas: VasAssessment | None
    by: tuple[Breakdown, ...]
    skipped: tuple[Skipped, ...]
    percent_dense: PercentDenseAssessment | None

    def to_dict(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return {
            "format_version": FORMAT_VERSION,
            "mammodensity": __version__,
            "notice": RESEARCH_ONLY,
            "bootstrap": {"unit": "patient", "draws": DRAWS, "confidence": 1 - 2 * TAIL},
            **json_ready(self),
        }


def evaluate(collected: Collector, selection: Selection, model: ModelSummary) -> Evaluation:
    cases, profile = collected.cases, collected.scorer.profile
    skipped = (*selection.skipped, *collected.skipped)
    if not cases and collected.percent_dense_labels:
        raise MammoDensityError("No image with a percent_dense in the table could be segmented: nothing to compare.")
    if not cases:
        raise nothing_to_evaluate(skipped)
    counts = Counts(
        exams=len(cases),
        patients=len({case.patient for case in cases}),
        images=collected.images,
        unfamiliar_exams=sum(case.unfamiliar for case in cases),
        unfamiliar_images=collected.unfamiliar_images,
        unlabelled_images=selection.unlabelled_images + collected.unlabelled_images,
        skipped_images=len(skipped),
    )
    breakdowns = [grouping.breakdown() for grouping in collected.groupings]
    if 0 < counts.unfamiliar_exams < counts.exams:
        breakdowns.append(by_familiarity(cases))
    evaluation = Evaluation(
        model=model,
        level=collected.scorer.level,
        warnings=(),
        fitted_on=tuple(Overlap(kind, name, count) for (kind, name), count in collected.fitted.items() if count),
        counts=counts,
        birads=assess_birads(cases, collected.unadapted if profile and profile.birads else (), collected.compared),
        vas=assess_vas(
            cases, collected.unadapted if profile and profile.vas else (), collected.vas_images, collected.readings
        ),
        by=tuple(breakdowns),
        skipped=skipped,
        percent_dense=assess_percent_dense(measured_exams(cases)),
    )
    others = [*collected.duplicates.warnings(), *selection.warnings, *sorted(collected.warnings)]
    others += _about_percent_dense(evaluation.percent_dense, collected.percent_dense_labels)
    return replace(evaluation, warnings=tuple(_warnings(evaluation, others)))


def _about_percent_dense(assessment: PercentDenseAssessment | None, labels: int) -> Iterator[str]:
    if lost := labels - (assessment.by_image.count if assessment else 0):
        yield f"Percent dense leaves out {lost:,} of the {labels:,} images with your figure: they have no mask."
    if assessment and assessment.edited_images:
        yield (
            f"Percent dense comes from your own tissue_mask in {assessment.edited_images:,} of the images. Remove that "
            "column to measure the model's masks."
        )


def _warnings(evaluation: Evaluation, others: Sequence[str]) -> Iterator[str]:
    """The overlaps come first, one each, and the page relies on that."""
    counts = evaluation.counts
    for overlap in evaluation.fitted_on:
        yield (
            f"The {overlap.kind} {overlap.name} was fitted on {overlap.images:,} of these {counts.images:,} images, "
            "so the figures are too optimistic. Evaluate on patients that it has never seen."
        )
    if counts.unfamiliar_images:
        yield (
            f"Unfamiliar images: {counts.unfamiliar_images:,} of {counts.images:,}. As in analyze, an exam leaves them "
            "out when it has others; if not, its set or interval spans the whole scale and counts as covering."
        )
    yield from (f"{warning.rstrip('.')}." for warning in others)
    parts = {name: part for name, part in (("BI-RADS", evaluation.birads), ("VAS", evaluation.vas)) if part}
    sized = {**parts, "percent dense": evaluation.percent_dense}
    if few := [f"{part.patients} for {name}" for name, part in sized.items() if part and part.patients < _FEW_PATIENTS]:
        yield f"Few patients have labels ({', '.join(few)}): the figures are rough, and their intervals too narrow."
    for name, part in parts.items():
        if part.coverage.high < evaluation.level:
            yield (
                f"The {name} coverage, {part.coverage:.2f}, falls short of the level {evaluation.level:g}. Calibrate "
                "on other exams like these with `mammodensity adapt`."
            )
    if evaluation.birads:
        exams = {name: figures.exams for name, figures in evaluation.birads.categories.items()}
        if absent := [name for name, count in exams.items() if not count]:
            outcome = "are undefined" if len(absent) == len(exams) - 1 else "rest on the other categories"
            yield f"The readers put no exam in category {' or '.join(absent)}: kappa and AUC {outcome}."
        rare = [f"{count} in {name}" for name, count in exams.items() if 0 < count < _FEW_IN_A_CATEGORY]
        if rare and evaluation.birads.patients >= _FEW_PATIENTS:
            yield f"Some categories have few exams ({', '.join(rare)}): their figures and the macro AUC are rough."
