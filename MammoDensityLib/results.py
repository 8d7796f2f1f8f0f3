"""The result of an analysis. Field names are the keys of the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .categories import CATEGORIES, FIRST_DENSE, RESEARCH_ONLY
from .formats import NOT_STORED, parse_document, to_plain

FORMAT_VERSION = 1


@dataclass(frozen=True)
class BiradsResult:
    """``calibrated_on`` names the labels behind the set; with ``None`` the level is only nominal."""

    category: str
    probabilities: Mapping[str, float]
    prediction_set: tuple[str, ...]
    level: float
    calibrated_on: str | None

    @property
    def dense(self) -> bool:
        return CATEGORIES.index(self.category) >= FIRST_DENSE

    @property
    def probability_dense(self) -> float:
        return sum(self.probabilities[category] for category in CATEGORIES[FIRST_DENSE:])

    @property
    def expected_category(self) -> float:
        """The mean category, from 1 for a to 4 for d."""
        return sum(number * self.probabilities[category] for number, category in enumerate(CATEGORIES, 1))


@dataclass(frozen=True)
class VasResult:
    """Percent density. ``source`` is readers or categories.

    Only an exam has a ``distribution``, over the bins 1..100. Only an image has ``uncertainty``, the score
    that Squires et al. define for the read-out.
    """

    mean: float
    sd: float
    interval: tuple[float, float]
    level: float
    calibrated_on: str | None
    source: str
    readout: str
    distribution: tuple[float, ...] | None = None
    uncertainty: float | None = None


@dataclass(frozen=True, eq=False)
class Preview:
    """Arrays of one shape that cover the whole source image, as it is stored, at a lower resolution.

    ``picture`` is 8-bit grey. ``breast`` is the boolean region that the model saw, and ``evidence`` runs from 0
    (fatty, or air) to 1 (dense); a model that does not find the breast has neither.
    """

    picture: np.ndarray
    breast: np.ndarray | None = None
    evidence: np.ndarray | None = None


@dataclass(frozen=True)
class ImageResult:
    """``weight`` is the image's share of its exam; ``columns`` are the manifest's other columns."""

    path: str
    laterality: str | None
    view: str | None
    unfamiliar: bool
    birads: BiradsResult | None
    vas: VasResult | None
    weight: float = 1.0
    kind: str = "unknown"
    manufacturer: str | None = None
    sop_instance_uid: str | None = None
    window: str = ""
    notes: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    preview: Preview | None = field(default=None, compare=False, repr=False, metadata=NOT_STORED)


@dataclass(frozen=True)
class BreastResult:
    laterality: str
    birads: BiradsResult | None
    vas: VasResult | None


@dataclass(frozen=True)
class ExamResult:
    """``review`` lists the reasons that a person should look, unfamiliar images first."""

    id: str
    patient_id: str | None
    birads: BiradsResult | None
    vas: VasResult | None
    review: tuple[str, ...]
    images: tuple[ImageResult, ...]
    breasts: tuple[BreastResult, ...] = ()
    study_date: str | None = None
    age_years: int | None = None

    @property
    def unfamiliar(self) -> bool:
        return any(image.unfamiliar for image in self.images)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class ModelSummary:
    """``hashes`` identifies the model behind each head; ``notes`` are its limits and terms of use."""

    name: str
    version: str
    profile: str | None = None
    hashes: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    model: ModelSummary
    exams: Sequence[ExamResult]
    skipped: Sequence[Skipped]

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "notice": RESEARCH_ONLY, **to_plain(self)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Result":
        return parse_document(cls, document, what="The result", newest=FORMAT_VERSION)
