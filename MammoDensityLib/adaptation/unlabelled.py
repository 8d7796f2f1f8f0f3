"""A profile from a site's known percentages of a, b, c and d, and a sample of its exams without labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..exams.scan import Inventory
from ..io.mammogram import Exam
from ..models.outputs import ExamOutputs
from ..profile.site_profile import BiradsAdaptation, Mix, shares_wording
from ..results import Skipped
from ..uncertainty.unfamiliar import UNLIKE_TRAINING
from . import cautions
from .axis import density_scores
from .birads import exam_probabilities, unadapted_probabilities
from .figures import MixFit
from .fit import Adaptable, SiteFit, check_name, profile_of
from .fitting_exams import distinct_exams
from .labelled import check_size, skipped_note
from .mix import expected_calibration, place_thresholds
from .sample import exam_label, sample_of
from .verdict import Verdict

_LEAST_PATIENTS = len(CATEGORIES)
_LEAST_TO_JUDGE = 30
_ENOUGH_PATIENTS = 100
_LABELS_TO_CHECK = 30
# In categories, on average. Under the first, moving the thresholds hardly changes kappa.
_SMALL_SHIFT, _LARGE_SHIFT = 0.25, 0.4


def sample_exams(inventory: Inventory, heads: Iterable[str]) -> tuple[Exam, ...]:
    """The exams to run the network on. What can be refused without it is refused here."""
    if "birads" not in heads:
        raise MammoDensityError("A mix places the BI-RADS thresholds, and this model has no BI-RADS head.")
    check_size(inventory.exams)
    _check_patients(inventory.exams, inventory.skipped)
    return inventory.exams


def fit_mix(
    outputs: Iterable[ExamOutputs],
    model: Adaptable,
    shares: Sequence[float],
    *,
    name: str,
    level: float = 0.9,
    skipped: Sequence[Skipped] = (),
) -> SiteFit:
    """``shares`` come from ``parse_mix``. Labels, if there are any, serve only to check the sample.

    Exams that are merely unlike the training images are among the site's women, and count. Without labels nothing
    shows how the model does on them, so they stay unfamiliar under the profile.
    """
    check_name(name)
    exams, lost, warnings = distinct_exams(outputs)
    unusable = {exam for exam in exams if all({*image.ood_reasons} - {UNLIKE_TRAINING} for image in exam.images)}
    images = (image for exam in exams if exam in unusable for image in exam.images)
    skipped = (*skipped, *lost, *(Skipped(i.info.path, f"unfamiliar: {', and '.join(i.ood_reasons)}") for i in images))
    exams = [exam for exam in exams if exam not in unusable]
    _check_patients(exams, skipped)
    named = [replace(exam, patient_id=exam.patient_id or f"\0{index}") for index, exam in enumerate(exams)]
    sample = sample_of(named, "birads")
    if np.ptp(sample.mixing @ density_scores(sample.logits)) < 1e-6:
        raise MammoDensityError("The model gives all these exams the same score, so no threshold can be placed.")

    layer = place_thresholds(sample, shares)
    before = unadapted_probabilities(sample, model.bundle.heads["birads"]).argmax(axis=1)
    probabilities = exam_probabilities(sample, layer)
    after = probabilities.argmax(axis=1)
    counts = sample.patient_count, len(exams), len(sample.logits)
    fit = MixFit(*counts, tuple(shares), _shares_of(before), _shares_of(after), float(np.mean(before != after)))
    mix = Mix(tuple(shares), len(exams))
    birads = BiradsAdaptation(model.hash, "mix", layer, expected_calibration(probabilities), mix=mix)
    warnings += [*_about_sample(exams, fit), *_about_shares(exams, fit), *_about_images(exams, model)]
    profile = profile_of(name, birads, None, exams)
    return SiteFit(profile, level, {}, {"birads": _judge(fit)}, tuple(warnings), skipped, fit)


def _check_patients(exams: Sequence[Exam | ExamOutputs], skipped: Sequence[Skipped]) -> None:
    count = len({exam.patient_id or index for index, exam in enumerate(exams)})
    if count < _LEAST_PATIENTS:
        raise MammoDensityError(
            f"A mix is placed on the exams of at least {_LEAST_PATIENTS} patients, and should have {_ENOUGH_PATIENTS} "
            f"or more; found {count}.{skipped_note(skipped)}"
        )


def _shares_of(categories: Sequence[int] | np.ndarray) -> tuple[float, ...]:
    return tuple((np.bincount(categories, minlength=len(CATEGORIES)) / len(categories)).tolist())


def _shift(fit: MixFit) -> float:
    """How many categories denser than the mix the model alone reads, on average."""
    return float(np.subtract(fit.before, fit.wanted) @ np.arange(len(CATEGORIES)))


def _differs(found: Sequence[float], wanted: Sequence[float], patients: int) -> bool:
    """Whether the share below some threshold is further off than a random sample would be: 2.4 SEs, for three."""
    below = np.cumsum(wanted)[:-1]
    errors = np.sqrt(np.maximum(below * (1 - below), 1 / patients) / patients)
    return bool((np.abs(np.cumsum(found)[:-1] - below) > 2.4 * errors).any())


def _about_sample(exams: Sequence[ExamOutputs], fit: MixFit) -> Iterator[str]:
    if fit.patients < _ENOUGH_PATIENTS:
        yield (
            f"The sample is small: with {fit.patients} patients, chance alone can put its share of dense breasts "
            f"{98 / fit.patients**0.5:.0f} points off your site's, and the thresholds with it. Use {_ENOUGH_PATIENTS} "
            "or more; they need no labels."
        )
    if nameless := sum(exam.patient_id is None for exam in exams):
        yield (
            f"{nameless:,} of {len(exams):,} exams name no patient, so each counts as another woman. If some are views "
            "of one woman, the sample is smaller than it looks: add a column patient_id."
        )


def _about_shares(exams: Sequence[ExamOutputs], fit: MixFit) -> Iterator[str]:
    a, b, c, d = fit.wanted
    if a + d > b + c:
        yield f"The mix {shares_wording(fit.wanted)} is unusual: most women are b or c. Check that it runs from a to d."
    if abs(shift := _shift(fit)) > _LARGE_SHIFT and _differs(fit.before, fit.wanted, fit.patients):
        yield (
            f"The sample may be enriched: the model alone reads it as {shares_wording(fit.before)}, much "
            f"{'denser' if shift > 0 else 'fattier'} than your mix. A scanner can do that, but so can a sample of "
            "cancers, recalls or one age group, and then the profile is wrong. Use consecutive or random exams."
        )
    if labels := [int(label) for exam in exams if (label := exam_label(exam, "birads")) is not None]:
        yield f"The density labels of {len(labels):,} exams were not fitted on. Without a mix, they calibrate the sets."
        if _differs(found := _shares_of(labels), fit.wanted, len(labels)):
            yield (
                f"The labels in the table come out as {shares_wording(found)}, not as your mix. Either the sample is "
                "enriched, not representative, or the mix is wrong; in both cases so is the profile."
            )


def _about_images(exams: Sequence[ExamOutputs], model: Adaptable) -> Iterator[str]:
    if trained_on := cautions.patients_in_training(exams, model.bundle):
        yield f"The model was trained on images of {trained_on} of these patients. New exams may score otherwise."
    if wholly := sum(all(image.unfamiliar for image in exam.images) for exam in exams):
        yield (
            f"In {wholly} of {len(exams)} exams every image is unfamiliar to the model. They count in the shares, but "
            "such exams stay flagged: only labels can test the model on them. Check that they are mammograms."
        )


def _judge(fit: MixFit) -> Verdict:
    """No label can confirm a gain, so ``better`` is never true."""
    shift = _shift(fit)
    moved = (
        f"The model alone reads this sample {abs(shift):.1f} of a category {'denser' if shift > 0 else 'fattier'} than "
        f"your mix, on average, and the profile changes the category of {fit.changed:.0%} of the exams."
    )
    if fit.patients < _LEAST_TO_JUDGE:
        finding = f"{fit.patients} patients are too few to tell whether the profile is better than none"
    elif abs(shift) > _SMALL_SHIFT and _differs(fit.before, fit.wanted, fit.patients):
        finding = "the profile is probably better than none, if the sample is representative of your mix"
    else:
        finding = "the profile is probably no better than none in its categories, or only a little"
    advice = (
        f"No label has checked this, and the sets carry no guarantee. Labelling about {_LABELS_TO_CHECK} patients "
        "would check it and calibrate them."
    )
    return Verdict(None, _LABELS_TO_CHECK, f"BI-RADS: {finding}. {moved} {advice}")
