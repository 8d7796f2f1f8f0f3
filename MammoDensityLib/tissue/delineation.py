"""From the network's coarse maps to labels on the image's own pixels. Needs only NumPy and Pillow."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..preprocessing.resize import resize
from .label_image import MUSCLE, breast_of
from .regions import dilated, main_region, reached

Rescale = Callable[[float], float]
"""From the share of the breast that the model finds dense to the share that the mask marks."""

_BODY_LOGIT = -0.5  # A little generous, because the pixels then trim the air away.
_DETAIL = 0.3  # The weight of the local contrast, beside the logit of dense tissue.
_FAR = 8.0  # A logit that leaves no doubt.
_IMPLANT_STEP = 1.15  # An implant's brightness over that of the tissue around it, at least.
_STEPS = 64  # Of denseness, on each side of the threshold.


@dataclass(frozen=True, eq=False)
class Delineation:
    """``oblique`` is the logit that the view is an MLO and not a CC. ``share`` is dense on the model's own scale."""

    labels: np.ndarray
    denseness: np.ndarray
    oblique: float
    share: float


def delineate(maps: np.ndarray, contrast: np.ndarray, above_air: np.ndarray, rescale: Rescale) -> Delineation | None:
    """All with the chest wall left. The result has the shape of ``above_air``, and is ``None`` without a breast."""
    body, muscle, dense, oblique = maps
    body = _one_region(body - _BODY_LOGIT)
    muscle = _one_region(np.minimum(muscle, body + _FAR / 2))
    coarse_breast = (body > 0) & (muscle <= 0)
    inside = resize(body, above_air.shape) > 0
    inside &= _spans(inside & above_air)
    labels = inside.astype(np.uint8)
    if muscle.max() > 0:
        labels[inside & (resize(muscle, above_air.shape) > 0)] = MUSCLE
    breast = breast_of(labels)
    if not (coarse_breast.any() and breast.any()):
        return None
    # The mean probability is the share that the network expects. Counting those above a half would exaggerate it.
    share = float(np.mean(0.5 + 0.5 * np.tanh(dense[coarse_breast] / 2)))
    score = resize(resize(dense, contrast.shape) + _DETAIL * contrast, above_air.shape)
    denseness = np.zeros(labels.shape, dtype=np.float32)
    denseness[breast] = _ranked(score[breast], rescale(share))
    labels += denseness > 0.5
    return Delineation(labels, denseness, float(oblique[body > 0].mean()), share)


def with_smooth_tissue(maps: np.ndarray, crop: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """The network takes a region without texture for an implant. One that is no brighter than its surroundings is not.

    ``crop``, with air at 0, and the rough ``outline`` have the maps' shape.
    """
    body = maps[0] > _BODY_LOGIT
    lost = outline & ~body
    if lost.sum() < (outline & body).sum():  # Then it knew the skin line, and what lies in front of that stays outside.
        lost &= np.maximum.accumulate(body[:, ::-1], axis=1)[:, ::-1]
    middle = np.zeros_like(lost)
    middle[len(lost) // 3 : -len(lost) // 3] = True  # The abdomen lies lower.
    lost = reached(middle, lost)
    if not lost.any():
        return maps
    around = dilated(lost, 4) & ~dilated(lost, 1) & body & ~dilated(~outline, 2)
    if around.any() and np.median(crop[lost]) > _IMPLANT_STEP * np.median(crop[around]):
        return maps
    return np.stack([np.where(lost, _FAR, maps[0]), *maps[1:]])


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
    whole = main_region(logits > 0)
    return np.where(whole == (logits > 0), logits, np.where(whole, _FAR, -_FAR))
