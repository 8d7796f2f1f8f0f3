"""How unlike the training images an image is: the Mahalanobis distance of its features (Lee et al. 2018).

The covariance is that of probabilistic PCA: the leading components, and one variance for all the rest.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

PREFIX = "familiarity."
LEAST_IMAGES = 200
UNLIKE_TRAINING = "it is unlike the training images"

_MOST_IMAGES = 10_000
_COMPONENTS = 128
_FOLDS = 5
_FLAGGED = 0.005  # Of held-out patients' images. It leaves room for scanners that the training data lacks.


def fit_familiarity(features: np.ndarray, groups: Sequence[Any] | np.ndarray) -> dict[str, np.ndarray]:
    """Tensors to store with a model; none with too few images. ``groups`` names each image's patient."""
    chosen = np.random.default_rng(0).permutation(len(features))[:_MOST_IMAGES]
    features, folds = features[chosen], np.unique(np.asarray(groups)[chosen], return_inverse=True)[1] % _FOLDS
    if len(features) < LEAST_IMAGES or folds.max() < _FOLDS - 1:
        return {}
    held_out = [_distances(_fit(features[folds != fold]), features[folds == fold]) for fold in range(_FOLDS)]
    limit, *percentiles = np.quantile(np.concatenate(held_out), [1 - _FLAGGED, *np.linspace(0, 1, 101)])
    fitted = _fit(features) | {"limit": np.array([limit]), "percentiles": np.array(percentiles) / limit}
    return {PREFIX + name: np.ascontiguousarray(tensor, dtype=np.float32) for name, tensor in fitted.items()}


def unfamiliarity(tensors: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """Distances in units of the limit, so that over 1 is unfamiliar. A model without the tensors gives 0."""
    fitted = {name.removeprefix(PREFIX): tensor for name, tensor in tensors.items()}
    return _distances(fitted, features) / fitted["limit"] if fitted else np.zeros(len(features))


def percentile_of(tensors: Mapping[str, np.ndarray], distance: float) -> float | None:
    """Of an ``unfamiliarity``, among held-out training images. Models from before default-3 do not know theirs."""
    known = tensors.get(f"{PREFIX}percentiles")
    return None if known is None else round(float(np.interp(distance, known, np.arange(len(known)))), 1)


def _fit(features: np.ndarray) -> dict[str, np.ndarray]:
    mean, sd = features.mean(axis=0), features.std(axis=0)
    scale = sd + 0.01 * sd.mean() + 1e-12  # A unit that is dead in training must not decide alone.
    standard = (features - mean) / scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    count = min(_COMPONENTS, min(standard.shape) // 4)
    rest = max(variances[:-count].mean(), 1e-6)
    shares = np.sqrt(1 - rest / np.maximum(variances[-count:], rest))
    return {"mean": mean, "scale": scale * np.sqrt(rest), "explained": axes[:, -count:] * shares}


def _distances(fitted: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    standard = ((features - fitted["mean"]) / fitted["scale"]).astype(np.float64)
    return np.sqrt(np.maximum((standard**2).sum(axis=1) - ((standard @ fitted["explained"]) ** 2).sum(axis=1), 0))
