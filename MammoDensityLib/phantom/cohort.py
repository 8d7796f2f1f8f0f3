"""A cohort of phantoms of known density, scored by two simulated readers."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.special import betaincinv, expit, logit

from ..categories import CATEGORIES
from ..errors import MammoDensityError
from ..storage.atomic import atomic_path
from .anatomy import Build
from .render import VIEWS, render

_DENSITY_BETA = (1.5, 2.8)
_CATEGORY_LIMITS = (10, 30, 65)  # Between the categories' published median area densities of 6, 15, 51 and 78%.
_HARD_SHARE = 0.3

# On the logit scale, where equal noise is widest in points at 50%, as real readers' is.
_BREAST_SD, _VIEW_SD = 0.1, 0.08
_READER_BIASES = (-0.1, 0.1)
_READER_SD_BY_WOMAN, _READER_SD_BY_IMAGE = 0.25, 0.2
_HARD_READER_FACTOR = 2.5


def write_cohort(folder: str | os.PathLike[str], women: int, *, seed: int = 0, rows: int = 160) -> Path:
    """Write four PNG views of each woman, and return their manifest.

    Beside the usual columns, ``true_density`` is the image's dense area in percent, and ``difficulty`` is 0 or, for
    a harder image, up to 1. The women's densities are evenly spaced quantiles, so a few already span the scale.
    """
    if women < 1:
        raise MammoDensityError(f"A cohort needs at least one woman; found {women}.")
    folder = Path(folder)
    random = np.random.default_rng(seed)
    densities = betaincinv(*_DENSITY_BETA, (random.permutation(women) + 0.5) / women)
    table = [
        row
        for number, density in enumerate(densities, start=1)
        for row in _write_woman(folder, f"simulated-{seed}-{number:04}", density, rows, random)
    ]
    manifest = folder / "manifest.csv"
    with atomic_path(manifest) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)
    return manifest


def _write_woman(
    folder: Path, patient: str, density: float, rows: int, random: np.random.Generator
) -> Iterator[dict[str, object]]:
    size = random.uniform(0.75, 1.1)
    build = Build(Build.depth_mm * size * random.uniform(0.85, 1.15), Build.half_height_mm * size)
    sides = {side: random.normal(logit(density), _BREAST_SD) for side in "RL"}
    truths = random.normal([sides[side] for side, _ in VIEWS], _VIEW_SD)
    difficulties = (random.random() < _HARD_SHARE) * random.uniform(0.5, 1, len(VIEWS))
    scores = _read(truths, difficulties, random)
    category = CATEGORIES[np.searchsorted(_CATEGORY_LIMITS, scores.mean())]
    for (side, view), truth, difficulty, readers in zip(VIEWS, truths, difficulties, scores, strict=True):
        picture = render(build, side, view, float(100 * expit(truth)), rows, random, float(difficulty))
        path = f"images/{patient}-{side}-{view}.png"
        with atomic_path(folder / path) as scratch:
            Image.fromarray(np.rint(255 * picture.pixels).astype(np.uint8)).save(scratch)
        yield {
            "path": path,
            "patient_id": patient,
            "exam_id": patient,
            "laterality": side,
            "view": view,
            "density": category,
            "vas_1": readers[0],
            "vas_2": readers[1],
            "true_density": f"{100 * picture.dense.sum() / picture.tissue.sum():.1f}",
            "difficulty": f"{difficulty:.2f}",
        }


def _read(truths: np.ndarray, difficulties: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Scores, (views, readers). A reader's impression of the woman carries over all of her views."""
    impressions = random.normal(0, _READER_SD_BY_WOMAN, len(_READER_BIASES))
    errors = random.normal(impressions, _READER_SD_BY_IMAGE, (len(truths), len(impressions)))
    errors *= 1 + (_HARD_READER_FACTOR - 1) * difficulties[:, None]
    return np.clip(np.rint(100 * expit(truths[:, None] + _READER_BIASES + errors)), 1, 100).astype(int)
