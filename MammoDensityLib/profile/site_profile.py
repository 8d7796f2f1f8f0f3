"""The site profile: one JSON file of parameters, scores and hashes. It holds no identifier and no path."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..storage.documents import read_document, to_plain, write_json
from ..uncertainty.conformal import Calibration, patients_needed
from ..uncertainty.vas_estimates import VasEstimates
from .corrections import DenseScale, LastLayer, VasScale
from .site_appearance import SiteAppearance

FORMAT_VERSION = 3  # Version 2 added the mix, and version 3 the area.
LEAST_TO_KNOW_SITE = patients_needed(0.9)
"""Patients. Under a profile of fewer, an analysis still widens the logits by the spread between sites."""


def shares_wording(shares: Sequence[float]) -> str:
    return "/".join(f"{100 * share:.0f}" for share in shares)


@dataclass(frozen=True)
class Mix:
    """The site's ``shares`` of a to d, and on how many unlabelled ``exams`` the thresholds were placed."""

    shares: tuple[float, ...]
    exams: int


@dataclass(frozen=True)
class BiradsAdaptation:
    """``method`` names how ``layer`` was fitted, and ``model_hash`` the only model that it fits.

    ``kinds`` are those of the images with labels for this head; older profiles have only the whole profile's.
    With a ``mix`` there were no labels, and ``calibration`` holds expected scores under an empty name.
    """

    model_hash: str
    method: str
    layer: LastLayer
    calibration: Calibration
    kinds: tuple[str, ...] | None = None
    mix: Mix | None = None

    def probabilities(self, features: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Each image's probabilities, (N, 4)."""
        return self.layer.probabilities(features, logits)


@dataclass(frozen=True)
class VasAdaptation:
    """The correction and the scores hold for one ``readout`` of one model."""

    model_hash: str
    readout: str
    scale: VasScale
    calibration: Calibration
    kinds: tuple[str, ...] | None = None

    def correct(self, estimates: VasEstimates) -> VasEstimates:
        """Images' estimates on the site's scale."""
        return self.scale.correct(estimates)


@dataclass(frozen=True)
class AreaAdaptation:
    """The ``scale`` moves the dense threshold of one tissue model. The scores are those of exams' percent dense."""

    model_hash: str
    scale: DenseScale
    calibration: Calibration
    kinds: tuple[str, ...] = ()


@dataclass(frozen=True)
class SiteProfile:
    """``kinds``, ``manufacturers``, ``scanner_models`` and ``pixel_hashes`` describe the images that it was fitted on.

    ``look``, their appearance, is there only when the model found some of them unfamiliar.
    """

    name: str
    birads: BiradsAdaptation | None
    vas: VasAdaptation | None
    kinds: tuple[str, ...] = ()
    manufacturers: tuple[str, ...] = ()
    pixel_hashes: tuple[str, ...] = ()
    look: SiteAppearance | None = None
    area: AreaAdaptation | None = None
    scanner_models: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        parts = [part for part in (self.birads, self.vas, self.area) if part]
        if not parts:
            raise ValueError("a profile adapts at least one head")
        if not all(0 <= score < np.inf for part in parts for score in part.calibration.scores):
            raise ValueError("a conformal score is negative or not finite")

    @property
    def mix(self) -> Mix | None:
        return self.birads.mix if self.birads else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What every result under this profile repeats."""
        notes = []
        if self.mix:
            notes.append(
                f"The BI-RADS thresholds were placed so that {self.mix.exams:,} unlabelled exams of {self.name} come "
                f"out as {shares_wording(self.mix.shares)}% a/b/c/d. No label has checked them: the sets carry no "
                "guarantee."
            )
        if self.area and self.area.scale != DenseScale():
            notes.append(f"The masks and areas are on the reader's scale of {self.area.calibration.calibrated_on}.")
        return tuple(notes)

    def knows_site(self, head: str) -> bool:
        """Whether it has a mix for the head, or labels enough to stand for the site's readers, at any level."""
        part = getattr(self, head)
        return bool(part) and (
            len(part.calibration.scores) >= LEAST_TO_KNOW_SITE or (head == "birads" and bool(self.mix))
        )

    def kinds_in(self, head: str) -> tuple[str, ...]:
        """The kinds of image that the head was fitted on."""
        part = getattr(self, head)
        return () if not part else self.kinds if part.kinds is None else part.kinds

    @property
    def model_hashes(self) -> dict[str, str]:
        """The model that each adapted head needs."""
        return {head: part.model_hash for head, part in (("birads", self.birads), ("vas", self.vas)) if part}


def read_profile(path: str | os.PathLike[str]) -> SiteProfile:
    return read_document(SiteProfile, Path(path), what="site profile", newest=FORMAT_VERSION)


def write_profile(path: str | os.PathLike[str], profile: SiteProfile) -> None:
    write_json(path, {"format_version": FORMAT_VERSION, **to_plain(profile)})
