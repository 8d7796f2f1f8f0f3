"""From the network's coarse maps to labels on the image's own pixels. Needs only NumPy and Pillow."""

from dataclasses import dataclass

import numpy as np

from ..preprocessing.resize import resize
from .label_image import MUSCLE, breast_of

_BODY_LOGIT = -0.5  # A little generous, because the pixels then trim the air away.
_DETAIL = 0.3  # The weight of the local contrast, beside the logit of dense tissue.
_FAR = 8.0  # A logit that leaves no doubt.
_STEPS = 64  # Of denseness, on each side of the threshold.


@dataclass(frozen=True, eq=False)
class Delineation:
    """``oblique`` is the logit that the view is an MLO and not a CC."""

    labels: np.ndarray
    denseness: np.ndarray
    oblique: float


def delineate(maps: np.ndarray, contrast: np.ndarray, above_air: np.ndarray) -> Delineation | None:
    """All with the chest wall left. The result has the shape of ``above_air``, and is ``None`` without a breast."""
    body, muscle, dense, oblique = maps
    body = _one_region(body - _BODY_LOGIT)
    muscle = _one_region(np.minimum(muscle, body + _FAR / 2))
    coarse_breast = (body > 0) & (muscle <= 0)
    inside = resize(body, above_air.shape) > 0
    inside &= _spans(inside & above_air)
    labels = inside.astype(np.uint8)
    labels[inside & (resize(muscle, above_air.shape) > 0)] = MUSCLE
    breast = breast_of(labels)
    if not (coarse_breast.any() and breast.any()):
        return None
    # The mean probability is the share that the network expects. Counting those above a half would exaggerate it.
    share = float(np.mean(0.5 + 0.5 * np.tanh(dense[coarse_breast] / 2)))
    score = resize(resize(dense, contrast.shape) + _DETAIL * contrast, above_air.shape)
    denseness = np.zeros(labels.shape, dtype=np.float32)
    denseness[breast] = _ranked(score[breast], share)
    labels += denseness > 0.5
    return Delineation(labels, denseness, float(oblique[body > 0].mean()))


def muscle_plainness(maps: np.ndarray) -> float:
    """The share of the body that is surely muscle, in what looks like an oblique view."""
    body, muscle, _, oblique = maps
    inside = body > 0
    return float(np.mean(muscle[inside] > 2)) if inside.any() and oblique[inside].mean() > 0 else 0.0


def _ranked(scores: np.ndarray, share: float) -> np.ndarray:
    """From 0 to 1, with ``share`` of them above a half. On each side, equal steps hold equal areas."""
    sample = np.sort(scores[:: len(scores) // 20_000 + 1])
    shares = np.interp(np.arange(2 * _STEPS + 1), [0, _STEPS, 2 * _STEPS], [0, 1 - share, 1])
    return np.interp(scores, sample[np.rint(shares * (len(sample) - 1)).astype(int)], np.linspace(0, 1, len(shares)))


def _spans(region: np.ndarray) -> np.ndarray:
    """Each row from its first pixel to its last: some scanners show the fat inside the skin as black as air."""
    columns = np.arange(region.shape[1], dtype=np.int16)
    first, last = region.argmax(axis=1), region.shape[1] - 1 - region[:, ::-1].argmax(axis=1)
    first[~region.any(axis=1)] = region.shape[1]
    return (columns >= first.astype(np.int16)[:, None]) & (columns <= last.astype(np.int16)[:, None])


def _one_region(logits: np.ndarray) -> np.ndarray:
    """The logits, with only the main region left above 0, and with its holes closed."""
    found = logits > 0
    if not found.any():
        return logits
    places = np.argwhere(found)
    seed = np.zeros_like(found)
    seed[tuple(places[abs(places - np.median(places, axis=0)).sum(axis=1).argmin()])] = True
    main = _reached(seed, found)
    rim = np.pad(np.zeros(np.subtract(found.shape, 2), dtype=bool), 1, constant_values=True)
    whole = ~_reached(rim & ~main, ~main)
    return np.where(whole == found, logits, np.where(whole, _FAR, -_FAR))


def _reached(seeds: np.ndarray, region: np.ndarray) -> np.ndarray:
    """What is connected to the seeds. SciPy would do this too, but importing it would slow every start."""
    runs = [_runs(region), _runs(region.T).T]
    while True:
        grown = seeds & region
        for numbers in runs:  # A whole run of a row, and then of a column, at a time.
            touched = np.zeros(region.size + 1, dtype=bool)
            touched[numbers[grown]] = True
            grown = touched[numbers]
        if np.array_equal(grown, seeds):
            return grown
        seeds = grown


def _runs(region: np.ndarray) -> np.ndarray:
    """Each unbroken stretch of a row gets a number of its own, and the rest 0."""
    starts = region.copy()
    starts[:, 1:] &= ~region[:, :-1]
    return starts.cumsum().reshape(region.shape) * region
