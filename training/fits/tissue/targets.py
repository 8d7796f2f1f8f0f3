"""The network's targets in one field: from a drawn mask, or else from a model-labelled one."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, special

from MammoDensityLib.io.mammogram import Labels
from MammoDensityLib.tissue.field import Field, network_input
from MammoDensityLib.tissue.label_image import DENSE, MUSCLE, OUTSIDE

from .geometry import find_body, find_muscle

LAYERS = ("crop", "outline", "body", "muscle", "dense", "sure")
"""A field as it is cached. Where ``sure`` is 0, nobody knows whether the body is breast or muscle."""

_LEAST_STRENGTH = 0.42  # Of a muscle's edge. Weaker ones are often a vessel or the gland's border.
_LABEL_WEIGHT = 0.3  # Of a reader's category, beside the density model's VAS.
_BRIGHTNESS_WEIGHT = 0.7  # Beside the evidence, which knows gland from skin and vessels, but is coarse.
_SKIN_DEPTH = 0.04  # Of the field's width.
_WALL_DEPTH = 0.15  # Fat lies behind the gland, and is bright there because the breast is thick.
_SOFTNESS = 0.12  # Of the dense tissue's edge, in SDs of the score.


def drawn_layers(field: Field, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """``labels`` are upright, and cover the whole image."""
    parts = (field.pixels, field.outline, labels != OUTSIDE, labels == MUSCLE, labels == DENSE)
    return np.stack([*(field.crop(part, shape) for part in parts), np.ones(shape)])


def model_labelled_layers(
    field: Field, evidence: np.ndarray, percent: float, view: str | None, shape: tuple[int, int]
) -> np.ndarray:
    """The dense tissue is the ``percent`` of the breast with the most evidence and brightness.

    ``evidence`` is the density model's, over the whole image.
    """
    crop, outline = field.crop(field.pixels, shape), field.crop(field.outline, shape)
    grey = network_input(crop, outline)[0]
    body = find_body(crop, outline)
    muscle, sure = np.zeros(shape, dtype=bool), np.ones(shape, dtype=bool)
    if view != "CC":
        found = find_muscle(grey, body)
        muscle = found.region & (view == "MLO" or found.strength >= _LEAST_STRENGTH)
        if view != "MLO" or found.strength < _LEAST_STRENGTH:
            sure = np.add.outer(np.arange(shape[0]) / shape[0], np.arange(shape[1]) / shape[1]) > 0.7
    dense = _densest(field.crop(evidence, shape), grey, body, body & ~muscle, percent)
    return np.stack([crop, outline, body, muscle, dense, sure])


def dense_percent(vas: float, labels: Labels, medians: Sequence[float]) -> float:
    """The readers' VAS if there is one. Otherwise the density model's, moved towards the readers' category."""
    if labels.vas is not None:
        return labels.vas
    if labels.density is None:
        return vas
    own, category = special.logit(np.array([vas, medians[labels.density]]) / 101)
    return float(101 * special.expit(own + _LABEL_WEIGHT * (category - own)))


def _densest(
    evidence: np.ndarray, grey: np.ndarray, body: np.ndarray, breast: np.ndarray, percent: float
) -> np.ndarray:
    if not breast.any():
        return np.zeros(breast.shape)

    def standard(values: np.ndarray) -> np.ndarray:
        return (values - values[breast].mean()) / (values[breast].std() + 1e-6)

    likeness = ndimage.gaussian_filter(special.logit(np.clip(evidence, 0.005, 0.995)), 2)
    # The opening takes out what is bright but thin: vessels, folds, wires and ring markers.
    brightness = ndimage.gaussian_filter(ndimage.grey_opening(grey, 3), 1)
    score = standard(standard(likeness) + _BRIGHTNESS_WEIGHT * standard(brightness))
    depth = ndimage.distance_transform_edt(np.maximum.accumulate(body[:, ::-1], axis=1)[:, ::-1])
    score -= 3 * np.clip(1.5 - depth / (_SKIN_DEPTH * body.shape[1]), 0, 1)
    behind = ~breast & np.maximum.accumulate(breast[:, ::-1], axis=1)[:, ::-1]
    behind[:, 0] = True
    score -= 2 * np.clip(1 - ndimage.distance_transform_edt(~behind) / (_WALL_DEPTH * body.shape[1]), 0, 1)
    threshold = np.quantile(score[breast], 1 - np.clip(percent / 100, 0, 1))
    return special.expit((score - threshold) / _SOFTNESS) * breast
