"""What a site's images look like, so that a profile can accept images that the model alone finds unfamiliar.

A new scanner is often unlike the training data, and that is when a site calibrates. Its labels then show how the
model does on such images. They show nothing about a chest radiograph, which must stay flagged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..models.outputs import ExamOutputs, ImageOutputs
from ..uncertainty.unfamiliar import UNLIKE_TRAINING
from .corrections import check_width

_LEAST_PATIENTS = 9
_FOLDS = 5
_LIMIT = 1.4  # Times the median distance. A site's own mammograms seldom pass it; other pictures lie beyond 1.7.


@dataclass(frozen=True)
class SiteAppearance:
    """An image belongs to the site when the RMS of (features - ``mean``) / ``reach`` is at most 1."""

    head: str
    mean: tuple[float, ...]
    reach: tuple[float, ...]

    def __post_init__(self) -> None:
        if not (np.isfinite([self.mean, self.reach]).all() and min(self.reach) > 0):
            raise ValueError("the appearance of the site's images is not finite")

    def recognise(self, exam: ExamOutputs) -> ExamOutputs:
        """An image like the site's is familiar, unless it has another fault than being unlike the training images."""
        return replace(exam, images=tuple(map(self._recognise, exam.images)))

    def _recognise(self, image: ImageOutputs) -> ImageOutputs:
        if image.ood_reasons != (UNLIKE_TRAINING,) or self.head not in image.features:
            return image
        check_width(image.features[self.head], self.mean)
        if _distances(image.features[self.head], np.array(self.mean), np.array(self.reach)) > 1:
            return image
        return replace(image, ood_reasons=(), notes=(*image.notes, f"{UNLIKE_TRAINING}, but like the site profile's"))


def fit_appearance(exams: Sequence[ExamOutputs], head: str) -> SiteAppearance | None:
    """``None`` when the model knows all these images, or the patients are too few to describe the site.

    Distances are measured on held-out patients, and images beyond the limit are left out of the fit.
    """
    images = [
        (image, exam.patient_id) for exam in exams for image in exam.images if {*image.ood_reasons} <= {UNLIKE_TRAINING}
    ]
    images.sort(key=lambda pair: pair[0].pixel_hash)
    numbers = {patient: number for number, patient in enumerate(dict.fromkeys(patient for _, patient in images))}
    if len(numbers) < _LEAST_PATIENTS or not any(image.unfamiliar for image, _ in images):
        return None
    features = np.array([image.features[head] for image, _ in images])
    folds, distances = np.array([numbers[patient] % _FOLDS for _, patient in images]), np.zeros(len(images))
    for fold in np.unique(folds):
        distances[folds == fold] = _distances(features[folds == fold], *_mean_and_sd(features[folds != fold]))
    limit = _LIMIT * max(float(np.median(distances)), 1)
    mean, sd = _mean_and_sd(features[distances <= limit])
    return SiteAppearance(head, tuple(mean.tolist()), tuple((limit * sd).tolist()))


def _mean_and_sd(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sd = features.std(axis=0)
    return features.mean(axis=0), sd + 0.01 * sd.mean() + 1e-12  # A unit that is dead here must not decide alone.


def _distances(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(np.square((features - mean) / scale, dtype=float), axis=-1))
