"""The site profile: one JSON file of parameters, scores and hashes. It holds no identifier and no path."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..storage.atomic import atomic_path
from ..storage.documents import read_document, to_plain
from ..uncertainty.conformal import Calibration
from ..uncertainty.vas_estimates import VasEstimates
from .corrections import LastLayer, VasScale
from .site_appearance import Look

FORMAT_VERSION = 1


@dataclass(frozen=True)
class BiradsAdaptation:
    """``method`` names how ``layer`` was fitted, and ``model_hash`` the only model that it fits."""

    model_hash: str
    method: str
    layer: LastLayer
    calibration: Calibration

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

    def correct(self, estimates: VasEstimates) -> VasEstimates:
        """Images' estimates on the site's scale."""
        return self.scale.correct(estimates)


@dataclass(frozen=True)
class SiteProfile:
    """``kinds``, ``manufacturers`` and ``pixel_hashes`` describe the images that it was fitted on.

    ``look`` is there only when the model found some of them unfamiliar.
    """

    name: str
    birads: BiradsAdaptation | None
    vas: VasAdaptation | None
    kinds: tuple[str, ...] = ()
    manufacturers: tuple[str, ...] = ()
    pixel_hashes: tuple[str, ...] = ()
    look: Look | None = None

    def __post_init__(self) -> None:
        parts = [part for part in (self.birads, self.vas) if part]
        if not parts:
            raise ValueError("a profile adapts at least one head")
        if not all(0 <= score < np.inf for part in parts for score in part.calibration.scores):
            raise ValueError("a conformal score is negative or not finite")

    @property
    def model_hashes(self) -> dict[str, str]:
        """The model that each adapted head needs."""
        return {head: part.model_hash for head, part in (("birads", self.birads), ("vas", self.vas)) if part}


def read_profile(path: str | os.PathLike[str]) -> SiteProfile:
    return read_document(SiteProfile, Path(path), what="site profile", newest=FORMAT_VERSION)


def write_profile(path: str | os.PathLike[str], profile: SiteProfile) -> None:
    document = {"format_version": FORMAT_VERSION, **to_plain(profile)}
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=1, allow_nan=False) + "\n", encoding="utf-8")
