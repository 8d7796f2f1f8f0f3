"""What the networks give for an exam, before any calibration. Adaptation and evaluation start from here."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..io.mammogram import ImageInfo
from ..reasons import Reason
from ..results import Area, Preview, Skipped


@dataclass(frozen=True, eq=False)
class ImageOutputs:
    """``features`` and ``logits`` are keyed by head. ``ood_reasons`` say why the image is out of distribution.

    ``model_percent_dense`` is the tissue model's own, where ``area`` may be of a user's mask or on her scale.
    """

    info: ImageInfo
    pixel_hash: str
    features: Mapping[str, np.ndarray]
    logits: Mapping[str, np.ndarray]
    ood_reasons: tuple[str, ...] = ()
    warnings: tuple[Reason, ...] = ()
    notes: tuple[str, ...] = ()
    window: str = ""
    preview: Preview | None = None
    area: Area | None = None
    shown_view: str | None = None
    model_percent_dense: float | None = None
    distance_percentile: float | None = None

    @property
    def unfamiliar(self) -> bool:
        """Out of distribution: its pixels or features are unlike those of the training images."""
        return bool(self.ood_reasons)


@dataclass(frozen=True, eq=False)
class ExamOutputs:
    """``images`` is empty when all of them ended in ``skipped``. ``lost`` counts the files that the scan lost."""

    id: str
    patient_id: str | None
    images: tuple[ImageOutputs, ...]
    skipped: tuple[Skipped, ...] = ()
    lost: int = 0
    copies: tuple[Skipped, ...] = ()

    @property
    def left_out(self) -> tuple[Skipped, ...]:
        """The files that failed, and the ``copies`` of its images, which are no loss."""
        return *self.skipped, *self.copies


def image_weights(images: Sequence[ImageOutputs]) -> np.ndarray:
    """Each image's share of its exam: equal within a view, then equal across views.

    Images of unknown side or view are never merged. Unfamiliar images count only when there are no others.
    """
    familiar = [index for index, image in enumerate(images) if not image.unfamiliar]
    views = {index: _view(images[index].info) or index for index in familiar or range(len(images))}
    repeats = Counter(views.values())
    weights = np.zeros(len(images))
    for index, view in views.items():
        weights[index] = 1 / (len(repeats) * repeats[view])
    return weights


def _view(info: ImageInfo) -> tuple[str, str] | None:
    return (info.laterality, info.view) if info.laterality and info.view else None
