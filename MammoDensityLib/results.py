"""The result of an analysis. Field names are the keys of the JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .categories import CATEGORIES, FIRST_DENSE, RESEARCH_ONLY
from .reasons import code_of_stored, open_codes
from .storage.documents import NOT_STORED, parse_document, to_plain

FORMAT_VERSION = 1


@dataclass(frozen=True)
class BiradsResult:
    """``calibrated_on`` names the labels behind the set; with ``None`` the level is only nominal.

    ``borderline`` follows from the set: it has both dense and non-dense categories.
    """

    category: str
    probabilities: Mapping[str, float]
    prediction_set: tuple[str, ...]
    level: float
    calibrated_on: str | None
    borderline: bool = False

    def __post_init__(self) -> None:
        sides = {member in CATEGORIES[FIRST_DENSE:] for member in self.prediction_set}
        object.__setattr__(self, "borderline", len(sides) > 1)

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


@dataclass(frozen=True)
class Area:
    """Without the pectoral muscle. The cm2 are ``None`` when the size is unknown. ``source`` is model or edited.

    Only an exam has an ``interval`` of percent dense, and only under a site profile that has calibrated it.
    """

    breast_cm2: float | None
    dense_cm2: float | None
    non_dense_cm2: float | None
    percent_dense: float
    source: str = "model"
    interval: tuple[float, float] | None = None
    level: float | None = None
    calibrated_on: str | None = None


@dataclass(frozen=True)
class Change:
    """This exam minus the woman's prior one, over the sides and views that both have.

    A limit is what measurement noise alone stays within for 95% of women. ``note`` says why one is wide or withheld.
    """

    prior_id: str
    days: int
    vas: float | None
    vas_limit: float | None
    percent_dense: float | None
    beyond_noise: bool | None
    percent_dense_limit: float | None = None
    views: tuple[str, ...] = ()
    note: str | None = None


@dataclass(frozen=True, eq=False)
class Preview:
    """Arrays of one shape that cover the whole source image, as it is stored, at a lower resolution.

    ``picture`` is 8-bit grey. ``breast`` is the boolean region that the model saw, and ``evidence`` runs from 0
    (fatty, or air) to 1 (dense); a model that does not find the breast has neither. ``tissue`` has the mask's
    labels: 0 outside, 1 non-dense breast, 2 dense, 3 muscle. ``denseness`` runs from 0 to 1, and is dense above 0.5.
    """

    picture: np.ndarray
    breast: np.ndarray | None = None
    evidence: np.ndarray | None = None
    tissue: np.ndarray | None = None
    denseness: np.ndarray | None = None


@dataclass(frozen=True)
class ImageResult:
    """``weight`` is the image's share of its exam; ``columns`` are the manifest's other columns.

    ``mask`` is the file that its tissue mask was written to. ``shape`` and ``spacing_mm`` are (rows, columns) of the
    source. ``inferred_view`` is the one that the picture shows, where no header or table gives the ``view``.
    ``pixel_hash`` is how masks and readers' decisions know the image, whatever it is called. ``distance_percentile`` is
    the share of training images whose features are nearer to the rest. ``features`` are kept only on request.
    """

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
    area: Area | None = None
    mask: str | None = None
    inferred_view: str | None = None
    shape: tuple[int, int] | None = None
    spacing_mm: tuple[float, float] | None = None
    scanner_model: str | None = None
    thickness_mm: float | None = None
    force_n: float | None = None
    kvp: float | None = None
    pixel_hash: str | None = None
    station_name: str | None = None
    serial_number: str | None = None
    software_version: str | None = None
    distance_percentile: float | None = None
    features: np.ndarray | None = field(default=None, compare=False, repr=False, metadata=NOT_STORED)

    @property
    def likely_view(self) -> str | None:
        return self.view or self.inferred_view


@dataclass(frozen=True)
class BreastResult:
    laterality: str
    birads: BiradsResult | None
    vas: VasResult | None
    area: Area | None = None


@dataclass(frozen=True)
class ModelSummary:
    """``hashes`` identifies the model behind each head; ``notes`` are its limits and terms of use.

    ``tissue`` is the name of the tissue model. ``profile_hash`` tells apart two site profiles of one name.
    """

    name: str
    version: str
    profile: str | None = None
    hashes: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    tissue_hash: str | None = None
    tissue: str | None = None
    profile_hash: str | None = None


@dataclass(frozen=True)
class ExamResult:
    """``review`` lists the reasons that a person should look, unfamiliar images first.

    ``review_codes`` has the code of each. Only an exam of a store that was analysed with another model or profile than
    the store's latest has a ``model`` of its own.
    """

    id: str
    patient_id: str | None
    birads: BiradsResult | None
    vas: VasResult | None
    review: tuple[str, ...]
    images: tuple[ImageResult, ...]
    breasts: tuple[BreastResult, ...] = ()
    study_date: str | None = None
    age_years: int | None = None
    area: Area | None = None
    change: Change | None = None
    review_codes: tuple[str, ...] = ()
    accession_number: str | None = None
    model: ModelSummary | None = None

    def __post_init__(self) -> None:
        if len(self.review_codes) != len(self.review):
            raise ValueError(f"exam {self.id} has {len(self.review)} reasons, and {len(self.review_codes)} codes")

    @staticmethod
    def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
        """Release 0.1.0 stored no codes."""
        if "review_codes" in stored:
            return stored
        return stored | {"review_codes": [*map(code_of_stored, stored["review"])]}

    @property
    def open_codes(self) -> tuple[str, ...]:
        return open_codes(self.review_codes)

    @property
    def needs_review(self) -> bool:
        return bool(self.open_codes)

    @property
    def unfamiliar(self) -> bool:
        return any(image.unfamiliar for image in self.images)


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str


@dataclass(frozen=True)
class Result:
    """``notes`` are the remarks that the command line prints beside a run."""

    model: ModelSummary
    exams: Sequence[ExamResult]
    skipped: Sequence[Skipped]
    notes: tuple[str, ...] = field(default=(), compare=False, kw_only=True, metadata=NOT_STORED)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "notice": RESEARCH_ONLY, **to_plain(self)}

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> Self:
        return parse_document(cls, document, what="The result", newest=FORMAT_VERSION)
