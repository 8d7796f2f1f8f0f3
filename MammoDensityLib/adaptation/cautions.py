"""What a site should know about its fit. None of it stops the fit."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..categories import CATEGORIES
from ..models.bundle import Bundle
from ..models.folders import LABEL_WORDING
from ..models.outputs import ExamOutputs
from ..statistics.vas_errors import spearman
from ..uncertainty.conformal import patients_needed
from .birads import LEAST_FOR_CALIBRATIONS
from .figures import HeadFit
from .fitting_exams import Site
from .sample import Sample

_REGIONS = {"birads": "prediction sets", "vas": "intervals", "area": "intervals"}
_LEAST_FOR_A_TREND = 9


def patients_in_training(exams: Sequence[ExamOutputs], bundle: Bundle) -> int:
    seen = set(bundle.training_data.pixel_hashes)
    return len({exam.patient_id or exam for exam in exams if any(image.pixel_hash in seen for image in exam.images)})


def about_images(site: Site, bundles: Sequence[Bundle]) -> Iterator[str]:
    exams = site.exams
    yield from site.warnings
    if trained_on := max((patients_in_training(exams, bundle) for bundle in bundles), default=0):
        yield (
            f"The model was trained on images of {trained_on} of these patients. It does better on them than on new "
            "ones, so the figures are too good and the sets and intervals may be too narrow. Use other patients."
        )
    if site.recognised:
        yield (
            f"{site.recognised} of your images are unlike the model's training images, but like your others. Under "
            "this profile such images are no longer flagged as unfamiliar. Check that they are mammograms."
        )
    unfamiliar = [[image.unfamiliar for image in exam.images] for exam in exams]
    if left_out := sum(sum(flags) for flags in unfamiliar if not all(flags)):
        yield f"Unfamiliar images were left out, as an analysis leaves them out: {left_out} in all."
    if wholly := sum(map(all, unfamiliar)):
        yield (
            f"In {wholly} of {len(exams)} exams every image is unfamiliar to the model. They were fitted on, and such "
            "exams stay flagged and uncalibrated under the profile. Check that they are mammograms, and label more."
        )


def about_categories(sample: Sample) -> Iterator[str]:
    if missing := [name for index, name in enumerate(CATEGORIES) if index not in sample.labels]:
        yield (
            f"No exam has the category {' or '.join(missing)}. The profile cannot check how the model reads such "
            "exams, and may name them too seldom. Add some if your site sees them."
        )


def about_direction(head: str, sample: Sample, densities: np.ndarray) -> Iterator[str]:
    """``densities`` is any score of the model's that rises with density, for each image."""
    if sample.patient_count >= _LEAST_FOR_A_TREND and spearman(sample.labels, sample.mixing @ densities) <= 0:
        yield (
            f"The {LABEL_WORDING[head]} labels do not rise with the model's density. Check that they belong to these "
            "images and that higher means denser. Do not use this profile until they do."
        )


def about_fit(head: str, fit: HeadFit, level: float) -> Iterator[str]:
    name, needed = LABEL_WORDING[head], patients_needed(level)
    if fit.patients < needed:
        yield (
            f"The {name} {_REGIONS[head]} are uncalibrated at the level {level:g}: that needs {needed} labelled "
            f"patients, and there are {fit.patients}. Label {needed - fit.patients} more."
        )
    if fit.method in ("vector", "matrix") and fit.patients < LEAST_FOR_CALIBRATIONS:
        yield (
            f"{fit.method.capitalize()} calibration needs about {LEAST_FOR_CALIBRATIONS} patients, however many images "
            f"each has, and there are {fit.patients}."
        )
